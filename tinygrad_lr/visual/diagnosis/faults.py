"""Bugs that leave a parameter with the wrong gradient: a wrong rule, a stale gradient, and a cut."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ...callers import users_frames
from ...engine.backward import youngest_first
from ...engine.node import Node
from ...engine.op import Array, Op
from ..graph import Graph
from ..nudging import check_rule, largest_entry
from ..numbers import is_finite, listed, norm, plural, show, subscript
from .findings import Finding, described

MOST_CHECKS = 3  # uses of each of the user's ops


def wrong_rules(graph: Graph) -> Iterator[Finding]:
    uses: dict[Op, list[Node]] = {}
    for node in graph.results:
        if node.op and not node.op.builtin:
            uses.setdefault(node.op, []).append(node)
    for op, nodes in uses.items():
        some = nodes[:: math.ceil(len(nodes) / MOST_CHECKS)]
        for node, position, rule in [(x, *pair) for x in some for pair in x.rules]:
            if fault := check_rule(node, position, rule):
                entry, given, measured = fault
                name = graph.names[node.inputs[position]] + subscript(entry)
                message = (
                    f"at {described(graph, node)}, the rule gives {show(given)} for {name}, where finite "
                    f"differences give {show(measured)}. Mend vjps[{position}] of {op.name}, which must "
                    "multiply g by the slope, and check it with tl.gradcheck."
                )
                yield Finding("wrong-rule", node, message, f"the rule of {op.name} is wrong")
                break


def stale_gradients(graph: Graph, grads: Mapping[Node, Array]) -> Iterator[Finding]:
    """After `backward()` on this loss, each parameter should hold this graph's gradient."""
    root = graph.root
    if not root.op or root._grad is None or not np.array_equal(root._grad, grads[root]):
        return
    stored = {x: x._grad for x in graph.with_gradient[::-1] if not x.op and x._grad is not None}
    stale = [x for x in stored if _is_stale(stored[x], grads[x])]
    if not stale or _is_part_of_a_loss(graph):
        return
    node = max(stale, key=lambda x: norm(stored[x] - grads[x]))
    entry, others = (
        largest_entry(stored[node] - grads[node]),
        [graph.names[x] for x in stale if x is not node],
    )
    message = (
        f"{graph.names[node]}.grad{subscript(entry)} is {show(stored[node][entry])}, while this graph gives "
        f"{show(grads[node][entry])}. {f'The same goes for {listed(others)}. ' * bool(others)}"
        "backward() adds to what is there. Call zero_grad() before it, or set each .grad to 0, "
        "unless you mean to add up the gradients of several losses."
    )
    yield Finding("stale-gradient", node, message, "its .grad is not just this graph's gradient")


def _is_stale(stored: Array, fresh: Array) -> bool:
    """Clipping does not count. It scales all entries by one factor, or cuts the largest down."""
    slack = 1e-3 * np.max(np.abs(fresh), initial=0) + 1e-12
    if not is_finite(fresh) or np.allclose(stored, fresh, 0, slack):
        return False
    factor, limit = min(1, norm(stored) / (norm(fresh) or 1)), np.max(np.abs(stored))
    clipped = (factor * fresh, np.clip(fresh, -limit, limit))
    return not any(np.allclose(stored, x, 0, slack * factor) for x in clipped)


def _is_part_of_a_loss(graph: Graph) -> bool:
    """Then the rest of that loss has rightly added to the gradients."""
    root = graph.root
    if not np.all(root._grad == 1) or root.size > 1:  # a backward pass that starts at a loss gives it 1
        return True
    variables = [x for frame in users_frames() for x in list(frame.f_locals.values())]
    later = [x for x in variables if isinstance(x, Node) and x.index > root.index]
    return any(x._grad is not None and root in set(youngest_first(x, since=root.index)) for x in later)


def cut_off(graph: Graph, parameters: Mapping[Node, str]) -> Iterator[Finding]:
    reached = set(graph.with_gradient)
    if missing := [x for x in parameters if x not in reached or not x.requires_grad]:
        label = f"no gradient reaches {listed([parameters[x] for x in missing])}"
        message = (
            f"{label}. The graph of {graph.names[graph.root]} lacks {len(missing):,} of the "
            f"{plural(len(parameters), 'parameter')}. Look for .data, .item(), .detach() or no_grad() "
            "on the way, or for a layer that is never called."
        )
        yield Finding("no-gradient", missing[0], message, label)
