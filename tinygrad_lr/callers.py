"""The user's own code that is running now. Tools read its lines and its variables' names."""

import os
import sys
from collections.abc import Iterator
from types import FrameType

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
