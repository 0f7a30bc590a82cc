"""The engine's only state besides the graph: whether gradients are on, and who is observing.

The observer is the one place where a tool attaches to the engine. The default one adds nothing.
Each thread has its own mode.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from .op import Op, Settings
from .record import Record

T = TypeVar("T")
Compute = Callable[[Op, tuple[Any, ...], Settings], Any]


class Observer:
    """Subclass it, override some methods, and work inside `with observing(yours):`.

    >>> from tinygrad_lr import Value
    >>> class Printer(Observer):
    ...     def apply(self, compute, op, inputs, settings):
    ...         print(op.name)
    ...         return compute(op, inputs, settings)
    >>> with observing(Printer()):
    ...     y = Value(2.0).exp() + 1
    exp
    add
    """

    def apply(self, compute: Compute, op: Op, inputs: tuple[Any, ...], settings: Settings) -> Any:
        """An op is called on nodes. Return the resulting node."""
        return compute(op, inputs, settings)

    def call(self, function: Callable[..., T], *args: Any) -> T:
        """Some other work is to be done on nodes, such as a backward pass. Return its result."""
        return function(*args)

    def created(self, leaf: Record, data: Any) -> None:
        """A leaf has been made from `data`."""

    def bypassed(self) -> None:
        """Something happens that the methods above do not hear of, such as reading or setting `.data`."""


NOBODY = Observer()


class Mode(threading.local):
    def __init__(self) -> None:
        self.grad_enabled = True
        self.observer = NOBODY

    @contextmanager
    def using(self, **changes: Any) -> Iterator[None]:
        """Change the attributes above for the length of a block."""
        before = vars(self).copy()
        vars(self).update(changes)
        try:
            yield
        finally:
            vars(self).update(before)


mode = Mode()


def observing(observer: Observer) -> AbstractContextManager[None]:
    """Within this block, and in this thread, `observer` takes the place of the one before."""
    mode.observer.bypassed()
    return mode.using(observer=observer)


def no_grad() -> AbstractContextManager[None]:
    """Within this block, and in this thread, every result is a constant and no graph is kept.

    >>> from tinygrad_lr import Value
    >>> with no_grad():
    ...     (Value(2.0) * 3).requires_grad
    False
    """
    return mode.using(grad_enabled=False)
