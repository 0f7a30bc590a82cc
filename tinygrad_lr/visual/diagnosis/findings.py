"""What `diagnose` returns."""

import textwrap
from dataclasses import dataclass, field

from ...engine.node import Node
from ..graph import Graph
from ..writing import Writer


@dataclass(frozen=True, eq=False)
class Finding:
    kind: str
    node: Node = field(repr=False)
    message: str  # the evidence, and what to do
    label: str = field(repr=False)  # a few words, for a box
    phase: str = field(default="backward", repr=False)  # the pass in which it shows

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


class Findings(list[Finding]):
    def __str__(self) -> str:
        paragraphs = (f"{i}. {finding}" for i, finding in enumerate(self, 1))
        lines = [textwrap.fill(x, 100, subsequent_indent="   ", break_on_hyphens=False) for x in paragraphs]
        return "\n".join(lines) or "Nothing was found."

    __repr__ = __str__


def described(graph: Graph, node: Node) -> str:
    """A node's formula, with its line if that was recorded."""
    place = graph.place(node)
    return Writer(graph).heading(node) + (f" ({place})" if place else "")
