"""The engine's only state besides the graph: a few switches, kept per thread."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from .op import Data, Op


class Watcher:
    """Hears of each step of both passes. `detect_anomaly`, `explain` and `compile` are watchers."""

    going_back = False  # is a backward pass under way? Its rules may be running ops of their own.

    def forward(self, op: Op, inputs: Sequence[Data], static: Mapping[str, Any], result: Data) -> None:
        """`op` has made the node `result`."""

    def backward(self, node: Data, position: int, g: Data, share: Data, total: Data) -> None:
        """`node`, whose gradient is `g`, has sent `share` to an input, which now holds `total`."""


class Mode(threading.local):
    recording = True  # do results remember how they were made?
    nested = False  # inside a transform, whose caller may differentiate the result again?
    watcher: Watcher | None = None
    tracer: Any = None  # the watcher, if it is `compile`'s, which is also told of what bypasses the ops
    plain = True  # recording and unwatched: the one test that the scalar shortcuts make

    @contextmanager
    def using(self, **switches: Any) -> Iterator[None]:
        before = vars(self).copy()
        vars(self).update(switches)
        self.plain = self.recording and self.watcher is None
        try:
            yield
        finally:
            vars(self).clear()
            vars(self).update(before)


mode = Mode()


def no_grad() -> AbstractContextManager[None]:
    """Within this block, and in this thread, every result is a constant and no graph is kept.

    >>> from tinygrad_lr import Value
    >>> with no_grad():
    ...     (Value(2.0) * 3).requires_grad
    False
    """
    return mode.using(recording=False)
