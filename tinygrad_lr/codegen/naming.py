"""Naming steps after the variables that held their results."""

import inspect
from collections.abc import Callable, Iterable
from itertools import takewhile
from types import FrameType
from typing import Any

from ..callers import users_frames
from ..engine.node import Node
from ..nn.module import Module
from ..symbolic.names import find_names, is_variable
from .arguments import real
from .steps import Step


def parameter_names(f: Callable[..., Any], n: int) -> list[str]:
    """Names for the first n arguments of f."""
    try:
        parameters = list(inspect.signature(f.forward if isinstance(f, Module) else f).parameters.values())
    except ValueError:  # a built-in function may have no signature
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return (names + ["x"] * n)[:n]


class Namer:
    """It keeps the frames of the user's functions, whose variables can be read after they have returned."""

    def __init__(self, f: Callable[..., Any]) -> None:
        self.function: str = getattr(f, "__name__", "f").replace("<lambda>", "f")
        self.owners = [f, getattr(f, "__self__", None)]
        self.frames: dict[FrameType, None] = {}

    def note_frames(self) -> None:
        new = takewhile(lambda frame: frame not in self.frames, users_frames(within="_call_observed"))
        self.frames.update(dict.fromkeys(new))

    def name(self, values: Iterable[tuple[Any, Step]]) -> None:
        """Give each step the label of its node, or else the name of a variable."""
        scopes = [dict(frame.f_locals) for frame in self.frames]
        owners = [*self.owners, *(scope.get("self") for scope in scopes)]
        spaces = [*scopes, *{id(frame.f_globals): frame.f_globals for frame in self.frames}.values()]
        spaces += [getattr(x, "__dict__", {}) for x in owners if not isinstance(x, Module)]
        found = find_names(spaces, [x for x in owners if isinstance(x, Module)])
        plain = {id(real(x)): name for scope in scopes for name, x in scope.items() if is_variable(name)}
        for x, step in values:
            step.name = step.name or (
                x.label or found.get(id(x)) if isinstance(x, Node) else plain.get(id(x))
            )
        self.frames.clear()
