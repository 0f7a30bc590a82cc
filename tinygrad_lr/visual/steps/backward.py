"""The numbers of a real backward pass that touches no `.grad`: who sent what to whom."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...anomaly import shares
from ...engine.discarding import gradients
from ...engine.node import Node
from ...engine.op import Array, Rule
from ..graph import Graph

Rows = list[tuple[str, str]]  # what a line shows, and the line


@dataclass(eq=False)
class Contribution:
    """What `sender` sends back to its input `target`: number `nth` of the `count` that the target gets."""

    sender: Node
    target: Node
    position: int
    value: Array
    total: Array
    nth: int = 0
    count: int = 0
    title: str = ""  # `Steps` fills in these two
    rows: Rows = field(default_factory=list)

    @property
    def rule(self) -> Rule:
        return dict(self.sender.rules)[self.position]


class Backward:
    def __init__(self, graph: Graph, seed: Array) -> None:
        self.graph, self.grads = graph, gradients(graph.with_gradient, seed)
        self.sent: dict[Node, list[Contribution]] = {}  # youngest sender first
        self.received: dict[Node, list[Contribution]] = {}
        for node, position, value, total in shares(graph.with_gradient, self.grads):
            c = Contribution(node, node.inputs[position], position, value, total)
            self.sent.setdefault(node, []).append(c)
            self.received.setdefault(c.target, []).append(c)
        for arrivals in self.received.values():
            for nth, c in enumerate(arrivals, 1):
                c.nth, c.count = nth, len(arrivals)

    def spread(self, c: Contribution) -> Any:
        """The contribution as the rule gave it, before any broadcasting was undone."""
        return c.rule(self.grads[c.sender], *c.sender.args)


def local_derivative(c: Contribution) -> Any:
    """The rule at g = 1, if the op is elementwise. Otherwise no one number per entry says it all."""
    node, rule = c.sender, c.rule
    out, *values = node.args
    assert node.op
    if node.op.builtin and not node.op.elementwise and (node.ndim or any(map(np.ndim, values))):
        return None
    local = rule(np.ones_like(out)[()], out, *values)
    if node.op.builtin:
        return local
    # A user's op is elementwise if its rule is seen to be g times something.
    probe = np.random.default_rng(0).uniform(1, 2, node.shape)[()]
    fits = np.shape(local) == node.shape
    is_product = fits and np.allclose(rule(probe, out, *values), probe * local, equal_nan=True)
    return local if is_product else None
