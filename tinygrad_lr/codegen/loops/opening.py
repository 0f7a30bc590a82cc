"""A tape that sees inside the package's own kernels, by running them on nodes.

So `sigmoid` reaches a loop as the exp and the division of its one definition, in engine/kernels.py.
"""

from typing import Any

from ...engine import ops
from ...engine.observer import Compute, mode
from ...engine.op import Op, Settings
from ...nn import fused, recurrent, windows
from ...symbolic.terms import Tape

OPENED = {
    ops.sigmoid, ops.softplus, ops.logit, ops.relu, ops.mean, ops.softmax, ops.log_softmax, ops.logsumexp,
    fused.linear, fused.logistic_loss, fused.log_loss, fused.class_loss, fused.normal_cdf,
    recurrent.remember, windows.window_max,
}  # fmt: skip


class OpeningTape(Tape):
    def apply(self, compute: Compute, op: Op, inputs: tuple[Any, ...], settings: Settings) -> Any:
        if op not in OPENED:
            return super().apply(compute, op, inputs, settings)
        result = compute(op, inputs, settings)
        if (
            result.index not in self.terms
            and result.size
            and getattr(inputs[0], "dtype", None) == result.dtype
        ):
            with mode.using(grad_enabled=False):
                inside = op.forward(*inputs, **settings)
            if inside.dtype == result.dtype:
                self.terms[result.index] = self.term(inside)
        return super().apply(lambda *_: result, op, inputs, settings)
