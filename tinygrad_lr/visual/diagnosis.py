"""What a learner should notice in a graph: where numbers break, and where gradients die."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..engine import ops
from ..engine.anomaly import anomaly, bad_entries
from ..engine.node import Node
from ..engine.op import Data
from .graph import Graph, is_finite

FLAT = 0.01  # a sigmoid or tanh is saturated where its slope is below this


class Fault(NamedTuple):
    node: Node
    phase: str
    text: str


def first_faults(graph: Graph, grads: Mapping[Node, Data]) -> list[Fault]:
    """The node that first holds a NaN or an infinity going forward, and the one that first sends one back."""
    return [*islice(_forward_faults(graph), 1), *islice(_backward_faults(graph, grads), 1)]


def _forward_faults(graph: Graph) -> Iterator[Fault]:
    for node in graph.nodes:
        value = graph.values[node]
        kind = not is_finite(value) and anomaly(value, node.origin().values)
        if kind == "nan" or (kind and node.requires_grad):  # a constant -inf is how masks are made
            yield Fault(node, "forward", f"first {kind} of the forward pass{bad_entries(value, kind)}")
    if not is_finite(graph.values[graph.root]):  # then the infinity was no mask, and a constant brought it
        first = next(node for node in graph.nodes if not is_finite(graph.values[node]))
        yield Fault(first, "forward", "first inf of the forward pass")


def _backward_faults(graph: Graph, grads: Mapping[Node, Data]) -> Iterator[Fault]:
    broken = {node for node, g in grads.items() if not is_finite(g)}
    for node in reversed(graph.nodes if broken else []):
        if node in grads and node not in broken and not broken.isdisjoint(graph.sources(node)):
            _, values, static, rules = node.origin()
            for _, rule in rules:
                with np.errstate(all="ignore"):
                    share = rule(grads[node], node.out, *values, **static)
                if kind := anomaly(share, []):
                    where = bad_entries(share, kind)
                    yield Fault(node, "backward", f"sends back the first {kind} of the backward pass{where}")


def weak_gradient(node: Node) -> str | None:
    """Why little or no gradient gets through this node, if that is so."""
    if node.op in (ops.sigmoid, ops.tanh):
        _, values, _, ((_, rule),) = node.origin()
        share = np.mean(rule(1.0, node.out, *values) < FLAT) if node.size else 0
        if share >= 0.5:
            where = f" at {share:.0%} of its entries" if node.size > 1 else ""
            return f"saturated{where}: little gradient gets through"
    if node.op is ops.relu and node.size:
        # A unit is a column. It is dead if it is off for every row of the batch.
        units = node.shape[-1] if node.ndim > 1 and node.size > node.shape[-1] else 1
        if dead := int((node.out.reshape(-1, units) == 0).all(axis=0).sum()):
            which = f" in {dead} of {units} units" if units > 1 else ""
            return f"dead ReLU{which}: no gradient gets through"
    return None
