"""The chain rule, applied to a whole graph.

A node's gradient is the sum of what comes back from the results that were computed from it. So it
can pass that gradient on only after their turns. They were all made later, so youngest first will do.
"""

from collections.abc import Sequence
from operator import attrgetter
from typing import TypeVar

import numpy as np

from .op import Array
from .precision import accurate_sum
from .record import Record

R = TypeVar("R", bound=Record)  # a Value, a Tensor, or a bare Record


def youngest_first(root: R, since: int = 0) -> list[R]:
    """The root, and each node with a gradient that it was computed from.

    To stop part of the way back, give `since`. The inputs of a node with a lower index are left out.
    """
    nodes, seen = [root], {root}
    for node in nodes:  # the list grows as we read it
        if node.index >= since:
            for position, _ in node.rules:
                source = node._inputs[position]
                if source not in seen:
                    seen.add(source)
                    nodes.append(source)
    return sorted(nodes, key=attrgetter("index"), reverse=True)


def backpropagate(nodes: Sequence[R], seed: Array) -> dict[R, Array]:
    """The gradient of each of the nodes, which come youngest first. The first one's is `seed`."""
    grads = {nodes[0]: seed}
    for node in nodes:
        g = grads[node]
        for position, rule in node.rules:
            source = node._inputs[position]
            share = rule(g, *node.args)
            if node.may_broadcast:
                share = unbroadcast(share, source._value, node)
            grads[source] = grads[source] + share if source in grads else share
    return grads


def unbroadcast(share: Array, value: Array, node: Record) -> Array:
    """Give a share of `node`'s gradient the shape and type of the input `value` that it goes to.

    To add one bias to four rows, NumPy broadcasts: it uses the bias four times. The rule gives a
    share for each use, and here they are summed.
    """
    if not hasattr(share, "shape"):  # a rule may return a plain number, such as 0
        return np.full(value.shape, share + 0.0, value.dtype)[()]
    if share.shape == value.shape and share.dtype is value.dtype and value.dtype.kind == "f":
        return share
    if share.ndim > value.ndim:  # NumPy adds new axes at the front
        share = accurate_sum(share, tuple(range(share.ndim - value.ndim)), keepdims=False)
    if share.shape != value.shape:
        lengths = list(zip(value.shape, share.shape, strict=False))
        if share.ndim < value.ndim or any(own not in (1, given) for own, given in lengths):
            raise ValueError(
                f"a rule of {node.op and node.op.name} gave shape {share.shape} for an input of shape "
                f"{value.shape}: it must give its input's shape, or one that the input broadcasts to"
            )
        stretched = tuple(axis for axis, (own, given) in enumerate(lengths) if own != given)
        share = accurate_sum(share, stretched, keepdims=True)
    if value.dtype.kind != "f":
        raise TypeError(f"{value.dtype} cannot hold a gradient: make the leaf with Tensor(data)")
    return share if share.dtype is value.dtype else share.astype(value.dtype)
