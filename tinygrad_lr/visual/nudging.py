"""The finite-difference check of a leaf: nudge it, run the recorded ops again, and see the result move."""

from typing import Any

import numpy as np

from ..engine import ops
from ..engine.node import Node
from ..transforms.gradcheck import compare
from .graph import Graph, show


def _wide(value: Any) -> Any:
    """float32 is too coarse to show so small a nudge."""
    return value.astype(float) if getattr(value, "dtype", None) == np.float32 else value


class Nudger:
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
        entry = tuple(map(int, np.unravel_index(np.argmax(np.abs(gradient)), leaf.shape)))
        rtol = 1e-3 if any(node.dtype == np.float32 for node in (leaf, self.graph.root)) else 1e-5
        numeric, fault = compare(
            gradient[entry], lambda x: self._result(leaf, x - value), value, entry, rtol, atol=rtol / 100
        )
        nudged = self.graph.names[leaf] + (str(list(entry)) if entry else "")
        measured = f"Nudging {nudged} moves {self.graph.names[self.graph.root]} at the rate {show(numeric)}"
        return f"{measured}: {fault}." if fault else f"{measured}, which agrees with {show(gradient[entry])}."
