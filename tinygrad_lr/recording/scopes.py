"""What a recorded node remembers. Nothing here holds a node, so an old graph is freed as usual."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..engine.node import Node
from .statements import Source, Statement


@dataclass(eq=False, slots=True)
class Scope:
    """One run of a piece of the user's code: a "call", a "loop", a "turn" of a loop, or a "statement"."""

    kind: str
    parent: "Scope | None"
    source: Source
    first: int  # its first and last lines
    last: int
    subject: Any = None  # a method's `self`, or a turn's title

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent


@dataclass(eq=False, slots=True)
class Origin:
    scope: Scope | None = None  # the statement that made the node, unless that was outside the block
    variable: str | None = None
    depth: float = math.inf  # how many calls deep that variable is. The caller's name for a result wins
    arrays: dict[int, str] | None = None  # the variable of each input that is a plain array, by position


def statement_scope(parent: Scope, statement: Statement) -> Scope:
    return Scope("statement", parent, parent.source, statement.first, statement.last)


def origin_of(node: Node) -> Origin | None:
    """Each module that returned the node has wrapped its note in a tuple."""
    note = node.note
    while type(note) is tuple:
        note = note[-1]
    return note  # type: ignore[no-any-return]
