"""Runs a lesson quietly, so that its solution can carry on from where the lesson ends."""

import io
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType


def run_lesson(number, change=None):
    """Return the lesson as a module: its `X` is `lesson.X`, and assigning to that reaches its functions.

    Where an exercise says to edit the lesson, `change=(old, new)` makes that edit. The file stays as it is.
    """
    [path] = Path(__file__).resolve().parent.parent.glob(f"{number:02}_*.py")
    source = path.read_text("utf-8")
    if change:
        old, new = change
        if old not in source:
            raise ValueError(f"{path.name} should contain {old!r}: undo your edits to it, and run this again")
        source = source.replace(old, new)
    lesson = ModuleType(path.stem)
    with redirect_stdout(io.StringIO()):
        exec(compile(source, path, "exec"), vars(lesson))
    return lesson
