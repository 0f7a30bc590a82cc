"""`detect_anomaly`: stop at the op that first makes a NaN or an infinity, and name the line."""

import linecache
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np

from .mode import Watcher, mode
from .node import Node, raw
from .op import Data, Op

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class AnomalyError(ValueError, FloatingPointError):
    """An op made a NaN or an infinity under `detect_anomaly`."""


def anomaly(result: Data, inputs: Sequence[Data]) -> str | None:
    """The word nan or inf, if the result holds one. An infinity handed in, as by a mask, does not count."""
    if np.isfinite(result).all():
        return None
    if np.isnan(result).any():
        return "nan"
    return None if any(np.isinf(x).any() for x in inputs) else "inf"


def bad_entries(result: Data, kind: str) -> str:
    """Where in an array to look, since a preview may not show it."""
    if np.size(result) < 2:
        return ""
    bad = np.argwhere(np.isnan(result) if kind == "nan" else np.isinf(result))
    return f" ({len(bad):,} of {result.size:,} entries, first at {bad[0].tolist()})"


def users_frames() -> Iterator[FrameType]:
    """The calls under way that are not this package's own, innermost first."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if not frame.f_code.co_filename.startswith(PACKAGE):
            yield frame
        frame = frame.f_back


def _users_line() -> tuple[str, int]:
    frame = next(users_frames())
    return frame.f_code.co_filename, frame.f_lineno


def _describe(op: Op, inputs: Sequence[Data], values: Sequence[Data]) -> str:
    texts = []
    for x, value in zip(inputs, values, strict=True):
        text = np.array2string(np.asarray(value), threshold=6, edgeitems=2, precision=4).replace("\n", "")
        name = f"{x.label}=" if isinstance(x, Node) and x.label else ""
        texts.append(name + (f"{text} of shape {value.shape}" if np.ndim(value) else f"{value:g}"))
    return f"{op.name}({', '.join(texts)})"


class _Detector(Watcher):
    def __init__(self) -> None:
        self.lines: dict[int, tuple[str, int]] = {}  # by the birth of the node made there

    def forward(self, op: Op, inputs: Sequence[Data], static: Mapping[str, Any], result: Data) -> None:
        self.lines[result.birth] = _users_line()
        values = [raw(x) for x in inputs]
        if not self.going_back and (kind := anomaly(result._data, values)):
            where = bad_entries(result._data, kind)
            handed = any(np.isnan(x).any() for x in values)
            verb = "was handed, and passed on," if handed else "made"
            self._stop(f"{_describe(op, inputs, values)} {verb} {kind} in the forward pass{where}", result)

    def backward(self, node: Data, position: int, g: Data, share: Data, total: Data) -> None:
        if kind := anomaly(raw(total), [raw(g)]):
            inputs, values, _, _ = node.origin()
            what = f"the gradient of {_describe(node.op, inputs, values)} for input {position}"
            self._stop(f"{what} made {kind} in the backward pass{bad_entries(raw(total), kind)}", node)

    def _stop(self, message: str, node: Node) -> None:
        file, line = self.lines.get(node.birth) or _users_line()
        if node.birth not in self.lines:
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
    tinygrad_lr.engine.anomaly.AnomalyError: log(x=-1) made nan in the forward pass...
    """
    if mode.tracer:
        mode.tracer.refuse("detect_anomaly()", "Put the block around the call")
    with mode.using(watcher=_Detector()), np.errstate(all="ignore"):
        yield
