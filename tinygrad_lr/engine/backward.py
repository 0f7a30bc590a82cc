"""The chain rule, applied to a whole graph.

A node's gradient is the sum of what its users send back, so it may pass that gradient on only
once all of them have. A node is always younger than its inputs: visiting the youngest first is
such an order, and needs no recursion.
"""

import operator
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from .mode import mode
from .op import Data, Op, Operand

if TYPE_CHECKING:
    from .node import Node

NOTHING_YET = -0.0  # the number that changes nothing that it is added to, not even the sign of a zero

# Running sums are kept on the nodes, which is faster than a dictionary. Threads may share
# nodes, so their passes take turns.
one_at_a_time = threading.RLock()


def backpropagate(root: "Node", seed: Data, since: int = 0) -> Iterator[tuple["Node", Data]]:
    """The nodes that `root` depends on, back to the one born at `since`, and their gradients.

    Given an array as `seed`, the rules run on arrays. Given a node, they run on nodes, and the
    gradients are a graph in their turn.
    """
    on_nodes, watcher = isinstance(seed, Operand), mode.watcher
    plain = not on_nodes and not watcher
    nodes = [root]
    with one_at_a_time:
        try:
            if watcher:
                watcher.going_back = True
            root.pending = seed
            _add_ancestors(nodes, since)
            for node in nodes:
                if node.call or not plain:
                    _send_back(node, since, on_nodes)
                else:  # the same, unrolled for the flat nodes of value.py
                    a, b = node.a, node.b
                    if a.birth >= since:
                        a.pending = a.pending + node.rules[0](node.pending, node.out, node.x, node.y)
                    if b.birth >= since:
                        b.pending = b.pending + node.rules[1](node.pending, node.out, node.x, node.y)
            return zip(nodes, [node.pending for node in nodes], strict=True)
        finally:
            if watcher:
                watcher.going_back = False
            for node in nodes:
                node.pending = None


def _add_ancestors(nodes: list["Node"], since: int) -> None:
    """Extend the list to every node that gets a gradient, youngest first."""
    for node in nodes:  # the list grows as it is read
        for source in node.sources if node.call else (node.a, node.b):
            if source.pending is None and source.birth >= since:
                source.pending = NOTHING_YET
                nodes.append(source)
    nodes.sort(key=operator.attrgetter("birth"), reverse=True)


def _send_back(node: "Node", since: int, on_nodes: bool) -> None:
    """Add to each input its share of the node's gradient."""
    if not (op := node.op):
        return
    inputs, values, static, rules = node.call or node.origin()
    g, watcher = node.pending, mode.watcher
    arguments = node.arguments_as_nodes() if on_nodes else (node.out, *values)
    for position, rule in rules:
        source = inputs[position]
        if source.birth >= since:
            share = unbroadcast(rule(g, *arguments, **static), values[position], op)
            source.pending = share if source.pending is NOTHING_YET else source.pending + share
            if watcher:
                watcher.backward(node, position, g, share, source.pending)


def unbroadcast(share: Data, value: Data, op: Op) -> Data:
    """Give a rule's result the shape and type of its input: what was copied forward is summed back."""
    if not hasattr(share, "shape"):
        return np.full(value.shape, share + 0.0, value.dtype)[()]
    if share.shape != value.shape:
        added = share.ndim - value.ndim
        if added > 0:
            share = share.sum(tuple(range(added)) if added > 1 else 0)
        if share.shape != value.shape:
            if added < 0 or any(n not in (1, m) for n, m in zip(value.shape, share.shape, strict=True)):
                raise ValueError(
                    f"a rule of {op.name} gave shape {share.shape} for an input of shape {value.shape}: "
                    "it must give its input's shape, or one that the input broadcasts to"
                )
            stretched = tuple(i for i, n in enumerate(value.shape) if n != share.shape[i])
            share = share.sum(stretched, keepdims=True)
    if share.dtype is value.dtype:
        return share
    if value.dtype.kind != "f":
        raise TypeError(f"{value.dtype} cannot hold a gradient: make the leaf with Tensor(data)")
    return share.astype(value.dtype)
