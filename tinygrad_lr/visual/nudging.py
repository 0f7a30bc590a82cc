"""Finite-difference checks: nudge a value, run the recorded ops again, and see the result move."""

from typing import Any

import numpy as np

from ..engine import ops
from ..engine.backward import unbroadcast
from ..engine.node import Node
from ..engine.op import Rule
from ..transforms.gradcheck import compare
from .graph import Graph
from .numbers import is_finite, show, subscript

MOST_ENTRIES = 6  # that are picked at random to check a rule


def _wide(value: Any) -> Any:
    """float32 is too coarse to show so small a nudge."""
    return value.astype(float) if getattr(value, "dtype", None) == np.float32 else value


def largest_entry(array: Any) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(np.argmax(np.abs(array)), np.shape(array))))


def check_rule(node: Node, position: int, rule: Rule) -> tuple[tuple[int, ...], float, float] | None:
    """An entry of the input at which one op's rule is wrong, with the rule's number and the measured one."""
    assert node.op
    forward, values = node.op.forward, [_wide(x) for x in node.args[1:]]
    value, rng = values[position], np.random.default_rng(0)
    g: Any = rng.uniform(1.5, 2.5, node.shape)[()] if node.ndim else np.float64(2)  # a rule may forget a 1

    def output(x: Any) -> Any:
        return forward(*values[:position], x[()], *values[position + 1 :], **node.settings)

    share = unbroadcast(rule(g, np.asarray(output(value))[()], *values), value, node)
    if not (value.size and is_finite(node.args[0]) and is_finite(share)):
        return None
    some = [np.unravel_index(i, value.shape) for i in rng.permutation(value.size)[:MOST_ENTRIES]]
    for entry in [largest_entry(share), largest_entry(value), *(tuple(map(int, x)) for x in some)]:
        measured, fault = compare(share[entry], lambda x: np.sum(g * output(x)), value, entry, rtol=1e-3)
        if fault and np.isfinite(measured) and "kink" not in fault:
            scale = (
                g[entry] if node.shape == value.shape else 1
            )  # so that an elementwise rule shows its plain slope
            return entry, float(share[entry] / scale), float(measured / scale)
    return None


class Nudger:
    """Checks the gradient of a leaf, through the whole graph."""

    def __init__(self, graph: Graph, seed: Any) -> None:
        self.graph, self.seed = graph, seed
        self.calls = [
            (node, node.op, node.inputs, node.args[1:], node.settings, node.rules)
            for node in graph.nodes
            if node.op
        ]

    def _result(self, leaf: Node, change: Any) -> Any:
        moved: dict[Node, Any] = {}
        for node, op, inputs, values, settings, rules in self.calls:
            hit = [i for i, _ in rules if inputs[i] is leaf or inputs[i] in moved]
            if hit:
                args = [_wide(value) for value in values]
                for i in hit:
                    args[i] = args[i] + change if inputs[i] is leaf else moved[inputs[i]]
                moved[node] = np.asarray(args[0] if op is ops.astype else op.forward(*args, **settings))[()]
        return np.sum(moved.get(self.graph.root, change) * self.seed)

    def check(self, leaf: Node, gradient: Any) -> str:
        """The verdict in words. Of an array, the entry with the largest gradient is checked."""
        if not leaf.size:
            return "There is no entry to nudge."
        value = _wide(self.graph.values[leaf])
        entry = largest_entry(gradient)
        rtol = 1e-3 if any(node.dtype == np.float32 for node in (leaf, self.graph.root)) else 1e-5
        numeric, fault = compare(
            gradient[entry], lambda x: self._result(leaf, x - value), value, entry, rtol, atol=rtol / 100
        )
        nudged = self.graph.names[leaf] + subscript(entry)
        measured = f"Nudging {nudged} moves {self.graph.names[self.graph.root]} at the rate {show(numeric)}"
        return f"{measured}: {fault}." if fault else f"{measured}, which agrees with {show(gradient[entry])}."
