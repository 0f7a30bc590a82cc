"""Finding where a NaN or an infinity came from. `detect_anomaly` and the pictures use the same search."""

import linecache
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from .callers import Listener, users_frames
from .engine.backward import unbroadcast
from .engine.discarding import all_finite, can_discard, copy_records, gradients, ignore_discarded
from .engine.node import Node, unwrap
from .engine.observer import Compute, T, observing
from .engine.op import Array, Op, Settings
from .transforms.linearizing import gradient_arrays, gradient_nodes


class AnomalyError(ValueError, FloatingPointError):
    """An op made a NaN or an infinity under `detect_anomaly`."""


class Anomaly(NamedTuple):
    kind: str  # "nan" or "inf"
    entries: str  # where in an array to look, since a preview may not show it


def anomaly_in(result: Array, inputs: Sequence[Any]) -> Anomaly | None:
    """An infinity that was handed in, as by a mask of -inf, does not count."""
    if np.isfinite(result).all():
        return None
    kind, bad = ("nan", np.isnan(result)) if np.isnan(result).any() else ("inf", np.isinf(result))
    if kind == "inf" and any(np.isinf(x).any() for x in inputs):
        return None
    if np.size(result) < 2:
        return Anomaly(kind, "")
    return Anomaly(kind, f" ({bad.sum():,} of {bad.size:,} entries, first at {np.argwhere(bad)[0].tolist()})")


class Share(NamedTuple):
    """What `node` sent back to its input at `position`, and that input's gradient so far."""

    node: Node
    position: int
    value: Array
    total: Array


def shares(nodes: Sequence[Node], grads: Mapping[Node, Array]) -> Iterator[Share]:
    """Each step of the backward pass that gave these nodes, youngest first, their `grads`."""
    records, totals = copy_records(nodes), dict[Node, Array]()
    if can_discard(nodes):
        ignore_discarded(records)
    for node, record in zip(nodes, records, strict=True):
        for position, rule in record.rules if node in grads else ():
            source = node.inputs[position]
            with np.errstate(all="ignore"):
                value = unbroadcast(rule(grads[node], *node.args), source._value, node)
                totals[source] = totals[source] + value if source in totals else value
            yield Share(node, position, value, totals[source])


def first_bad_share(nodes: Sequence[Node], grads: Mapping[Node, Array]) -> tuple[Share, Anomaly] | None:
    """The step at which a backward pass first made a NaN or an infinity."""
    if all_finite(grads.values()):
        return None
    for share in shares(nodes, grads):
        if found := anomaly_in(share.total, [grads[share.node]]):
            return share, found
    return None


def _describe(op: Op, inputs: Sequence[Any], values: Sequence[Any]) -> str:
    texts = []
    for x, value in zip(inputs, map(np.asarray, values), strict=True):
        text = np.array2string(value, threshold=6, edgeitems=2, precision=4).replace("\n", "")
        name = f"{x.label}=" if isinstance(x, Node) and x.label else ""
        texts.append(name + (f"{text} of shape {value.shape}" if value.ndim else f"{value:g}"))
    return f"{op.name}({', '.join(texts)})"


def _users_line() -> tuple[str, int]:
    frame = next(users_frames())
    return frame.f_code.co_filename, frame.f_lineno


class Detector(Listener):
    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[int, tuple[str, int]] = {}  # where each node was made, by its index
        self.going_back = False  # then the ops are those of a rule, and the rule is to blame

    def apply(self, compute: Compute, op: Op, inputs: tuple[Any, ...], settings: Settings) -> Any:
        result, values = self.outer.apply(compute, op, inputs, settings), [unwrap(x) for x in inputs]
        self.lines[result.index] = _users_line()
        if not self.going_back and (found := anomaly_in(result._value, values)):
            verb = "was handed, and passed on," if any(np.isnan(x).any() for x in values) else "made"
            what = f"{_describe(op, inputs, values)} {verb} {found.kind}"
            self._stop(f"{what} in the forward pass{found.entries}", result)
        return result

    def call(self, function: Callable[..., T], *args: Any) -> T:
        if function not in (gradients, gradient_arrays, gradient_nodes):
            return function(*args)
        self.going_back = True
        try:
            grads: Any = function(*args)
        finally:
            self.going_back = False
        if bad := first_bad_share(list(args[0]), {node: unwrap(g) for node, g in grads.items()}):
            (node, position, _, _), found = bad
            assert node.op
            what = f"the gradient of {_describe(node.op, node.inputs, node.args[1:])} for input {position}"
            self._stop(f"{what} made {found.kind} in the backward pass{found.entries}", node)
        return grads  # type: ignore[no-any-return]

    def _stop(self, message: str, node: Node) -> None:
        file, line = self.lines.get(node.index) or _users_line()
        if node.index not in self.lines:
            message += ". To see the op's own line, put the forward pass inside the block too"
        raise AnomalyError(
            f'{message}\n  File "{file}", line {line}\n    {linecache.getline(file, line).strip()}'
        )


@contextmanager
def detect_anomaly() -> Iterator[None]:
    """Within this block, and in this thread, the op that first makes a NaN or an infinity raises.

    >>> from tinygrad_lr import Value
    >>> with detect_anomaly():  # doctest: +ELLIPSIS
    ...     Value(-1.0, label="x").log()
    Traceback (most recent call last):
    tinygrad_lr.anomaly.AnomalyError: log(x=-1) made nan in the forward pass...
    """
    with observing(Detector()), np.errstate(all="ignore"):
        yield
