"""What a learner should notice in a graph: where numbers break, and where gradients die."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..anomaly import anomaly_in, first_bad_share
from ..engine import ops
from ..engine.node import Node
from ..engine.op import Array
from .graph import Graph, is_finite

FLAT = 0.01  # a sigmoid or tanh is saturated where its slope is below this


class Fault(NamedTuple):
    node: Node
    phase: str
    text: str


def first_faults(graph: Graph, grads: Mapping[Node, Array]) -> list[Fault]:
    """The node that first holds a NaN or an infinity going forward, and the one that first sends one back."""
    return [*islice(_forward_faults(graph), 1), *_backward_faults(graph, grads)]


def _forward_faults(graph: Graph) -> Iterator[Fault]:
    for node in graph.nodes:
        value = graph.values[node]
        found = None if is_finite(value) else anomaly_in(value, node.args[1:])
        if found and (found.kind == "nan" or node.requires_grad):  # a constant -inf is how masks are made
            yield Fault(node, "forward", f"first {found.kind} of the forward pass{found.entries}")
    if not is_finite(graph.values[graph.root]):  # then the infinity was no mask, and a constant brought it
        first = next(node for node in graph.nodes if not is_finite(graph.values[node]))
        yield Fault(first, "forward", "first inf of the forward pass")


def _backward_faults(graph: Graph, grads: Mapping[Node, Array]) -> Iterator[Fault]:
    if not all(map(is_finite, grads.values())) and (bad := first_bad_share(graph.with_gradient, grads)):
        share, found = bad
        yield Fault(
            share.node, "backward", f"sends back the first {found.kind} of the backward pass{found.entries}"
        )


def weak_gradient(node: Node) -> str | None:
    """Why little or no gradient gets through this node, if that is so."""
    if node.op in (ops.sigmoid, ops.tanh):
        ((_, rule),) = node.rules
        share = np.mean(rule(1.0, *node.args) < FLAT) if node.size else 0
        if share >= 0.5:
            where = f" at {share:.0%} of its entries" if node.size > 1 else ""
            return f"saturated{where}: little gradient gets through"
    if node.op is ops.relu and node.size:
        # A unit is a column. It is dead if it is off for every row of the batch.
        units = node.shape[-1] if node.ndim > 1 and node.size > node.shape[-1] else 1
        if dead := int((node.args[0].reshape(-1, units) == 0).all(axis=0).sum()):
            which = f" in {dead} of {units} units" if units > 1 else ""
            return f"dead ReLU{which}: no gradient gets through"
    return None
