"""The user's own code that is running now. Tools read its lines and its variables' names."""

import os
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from .engine.observer import NOBODY, Observer, T, mode

PACKAGE = os.path.dirname(__file__) + os.sep


def users_frames(within: str | None = None) -> Iterator[FrameType]:
    """The calls under way that are not this package's own, innermost first.

    They stop at the package's function called `within`.
    """
    frame: FrameType | None = sys._getframe()
    while frame:
        if not frame.f_code.co_filename.startswith(PACKAGE):
            yield frame
        elif frame.f_code.co_name == within:
            return
        frame = frame.f_back


class Listener(Observer):
    """An observer that changes no result. It passes all on to a listener outside it, so that blocks nest."""

    def __init__(self) -> None:
        self.outer = mode.observer if isinstance(mode.observer, Listener) else NOBODY

    def call(self, function: Callable[..., T], *args: Any) -> T:
        return self.outer.call(function, *args)

    def created(self, leaf: Any, data: Any) -> None:
        self.outer.created(leaf, data)
