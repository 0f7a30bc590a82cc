"""An op is one record: a name, a forward function, and one derivative rule per input.

A rule is a vector-Jacobian product. Given `g`, the gradient of the op's output, it returns that
input's share of it. Rules are plain NumPy, and nodes answer NumPy's protocols, so one rule gives
a number when run on numbers and a graph, a formula or code when run on nodes.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

Data: TypeAlias = Any  # a number, an array or a node: ops take all three and answer in kind
Rule: TypeAlias = Callable[..., Data]


class Operand:
    """Something that wants to hear of the ops applied to it. `Node` is the one such class."""

    __slots__ = ()

    @staticmethod
    def _apply(op: "Op", inputs: Sequence[Data], static: Mapping[str, Any]) -> Data:
        raise NotImplementedError


class Op:
    """A differentiable function: `forward(*inputs)`, and `vjps[i](g, out, *inputs)` for input i.

    Keywords, such as an axis, are static: they reach the forward function and every rule, and
    get no gradient. Nor does an input whose rule is `None`. An op that takes any number of
    inputs gives `vjps` as a function from an input's position to its rule.

    >>> import tinygrad_lr as tl
    >>> cube = tl.Op("cube", forward=lambda x: x**3, vjps=[lambda g, out, x: g * 3 * x**2])
    >>> print(cube(2.0), tl.grad(cube)(2.0), tl.grad(tl.grad(cube))(2.0))
    8.0 12.0 12.0
    """

    def __init__(
        self,
        name: str,
        forward: Callable[..., Data],
        vjps: Sequence[Rule | None] | Callable[[int], Rule | None],
    ) -> None:
        self.name, self.forward, self.vjps = name, forward, vjps

    def __call__(self, *inputs: Data, **static: Any) -> Data:
        for x in inputs:
            if isinstance(x, Operand):
                return x._apply(self, inputs, static)
        return self.forward(*inputs, **static)

    def rules(self, n_inputs: int) -> Sequence[Rule | None]:
        """One rule, or None, for each of `n_inputs` inputs."""
        if callable(self.vjps):
            return [self.vjps(position) for position in range(n_inputs)]
        if len(self.vjps) != n_inputs:
            raise TypeError(
                f"{self.name} was given {n_inputs} input(s) but has {len(self.vjps)} rule(s): "
                "it needs one rule per input, and other settings passed as keywords"
            )
        return self.vjps

    def __repr__(self) -> str:
        return f"Op({self.name!r})"
