"""Broadcasts that NumPy allows, but that were hardly meant."""

from collections.abc import Iterator

from ...engine import ops
from ...engine.node import Node
from ..graph import Graph
from .findings import Finding, described

REDUCTIONS = (ops.sum, ops.mean, ops.max, ops.min, ops.logsumexp)


def broadcasts(graph: Graph) -> Iterator[Finding]:
    seen = set()  # so that a loop's bug is told once
    for node in graph.results:
        if node.ndim < 2 or not (node.op and node.op.elementwise) or len(graph.sources[node]) != 2:
            continue
        a, b = graph.sources[node]
        more_axes, fewer = (a, b) if a.ndim >= b.ndim else (b, a)
        advice = _column_meets_row(graph, more_axes, fewer) or _lost_axis(graph, more_axes, fewer)
        if advice and (a.shape, b.shape) not in seen:
            seen.add((a.shape, b.shape))
            label = f"{a.shape} and {b.shape} broadcast to {node.shape}"
            message = f"in {described(graph, node)}, shapes {label}, {advice}."
            yield Finding("broadcast", node, message, label, "forward")


def _column_meets_row(graph: Graph, column: Node, row: Node) -> str | None:
    """(N, 1) with (N,). It is meant if the column was made with `[:, None]`, if the row is of weights, or
    if both are sums, as in the squared distances |a|² + |b|² - 2 a·b.
    """
    if column.shape != (*row.shape, 1) or row.shape[-1] < 2:
        return None
    has_new_axis = column.op is ops.index and None in column.settings["key"]
    if has_new_axis or _is_of_weights(graph, row) or column.op is row.op is ops.sum:
        return None
    name = graph.names[column]
    return f"so every row meets every other. Give both one shape, as in {name}.reshape({row.shape})"


def _is_of_weights(graph: Graph, row: Node) -> bool:
    """Is it a parameter, or made entry by entry from one alone?"""
    while row.op and row.op.elementwise and len(graph.sources[row]) == 1:
        row = graph.sources[row][0]
    return row.requires_grad and not row.op


def _lost_axis(graph: Graph, whole: Node, totals: Node) -> str | None:
    """`x / x.sum(axis=1)` on a square x lines the rows' sums up with the columns."""
    if not totals.op or totals.op not in REDUCTIONS or totals.inputs[0] is not whole:
        return None
    axes = totals.settings["axis"]
    if totals.size < 2 or totals.ndim == whole.ndim or sorted(axes) == list(range(len(axes))):
        return None
    return f"so {graph.names[totals]} lines up with the wrong axis. Pass keepdims=True to {totals.op.name}"
