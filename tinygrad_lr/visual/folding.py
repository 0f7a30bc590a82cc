"""Deciding what goes in each box of a picture. A box holds one node, or many folded together.

Graphviz takes minutes over a few hundred tangled nodes, and nobody could read the result. So a
large graph has its layers folded, and if that is not enough, runs of consecutive steps. Inputs
are older than their results, so arrows between runs still point one way.
"""

import bisect
import math
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from ..engine.node import Node
from ..nn.module import Module
from .graph import Graph, Layer, plural

Fold = bool | Module | str | Iterable[Module | str]


@dataclass(eq=False)
class Box:
    nodes: list[Node] = field(default_factory=list)
    title: str = ""  # only a folded box has one
    layers: tuple[Layer, ...] = ()  # the calls that it lies within, outermost first
    output: Node | None = None  # the node whose value and gradient it shows

    def contents(self, graph: Graph) -> list[str]:
        """A few lines on what is folded inside."""
        results = [node for node in self.nodes if node.op]
        counts = Counter(node.op.name for node in results if node.op)
        kinds = [f"{n:,} {name}" for name, n in counts.most_common(2)] + ["..."] * (len(counts) > 2)
        if len(results) > 1:
            return [f"{graph.names[results[0]]} to {graph.names[results[-1]]}", ", ".join(kinds)]
        return []


def layer_title(graph: Graph, layer: Layer) -> str:
    return f"{graph.module_name(layer.module)}: {type(layer.module).__name__}"


def arrange(graph: Graph, fold: Fold, max_nodes: int, keep: Collection[Node]) -> dict[Node, Box]:
    """Each node's box. Folding by runs leaves the nodes in `keep` in sight."""
    if max_nodes < 10:
        raise ValueError(f"max_nodes must be at least 10, not {max_nodes}")
    paths, chosen = _paths(graph), _chosen(graph, fold)
    deepest = max(map(len, paths.values()), default=0)
    if paths or len(graph.nodes) <= max_nodes:
        for depth in reversed(range(deepest + 1)):  # nothing more at first, then layers from the inside out
            boxes = _by_layer(graph, paths, chosen, depth)
            if _readable(graph, boxes, max_nodes):
                return boxes
    return _by_runs(graph, max_nodes, keep)


def _paths(graph: Graph) -> dict[Node, tuple[Layer, ...]]:
    """The calls that each node lies within. A parameter lies within those that hold all of its uses."""
    if not graph.layers:
        return {}
    times: list[int] = [0]
    open_then: list[tuple[Layer, ...]] = [()]
    events = [(layer.start, layer) for layer in graph.layers] + [(layer.end, layer) for layer in graph.layers]
    for time, layer in sorted(events, key=lambda event: event[0]):
        now = open_then[-1]
        times.append(time)
        open_then.append((*now, layer) if time == layer.start else tuple(x for x in now if x is not layer))
    paths = {node: open_then[bisect.bisect(times, node.index) - 1] for node in graph.nodes if node.op}
    for node, path in list(paths.items()):
        for x in graph.sources(node):
            if x in graph.owned:
                paths[x] = tuple(layer for layer in paths.get(x, path) if layer in path)
    return paths


def _chosen(graph: Graph, fold: Fold) -> set[Layer]:
    if isinstance(fold, bool):
        pairs = zip(graph.layers, [*graph.layers[1:], None], strict=False)
        return {layer for layer, after in pairs if fold and (not after or after.start > layer.end)}
    chosen = set()
    for wanted in [fold] if isinstance(fold, Module | str) else fold:
        found = {x for x in graph.layers if wanted is x.module or wanted == graph.module_name(x.module)}
        if not found:
            known = ", ".join(dict.fromkeys(graph.module_name(layer.module) for layer in graph.layers))
            raise ValueError(f"cannot fold {wanted!r}: this graph's layers are {known or 'none'}")
        chosen |= found
    return chosen


def _by_layer(
    graph: Graph, paths: dict[Node, tuple[Layer, ...]], chosen: set[Layer], depth: int
) -> dict[Node, Box]:
    boxes, folded = {}, dict[Layer, Box]()
    for node in graph.nodes:
        path = paths.get(node, ())
        i = next((i for i, layer in enumerate(path) if layer in chosen or i >= depth), None)
        if i is None:
            boxes[node] = Box([node], layers=path, output=node)
            continue
        if path[i] not in folded:
            folded[path[i]] = Box(title=layer_title(graph, path[i]), layers=path[:i])
        box = boxes[node] = folded[path[i]]
        box.nodes.append(node)
    for box in folded.values():
        outputs = [node for node in box.nodes if node.note]
        box.output = box.nodes[-1] if box.nodes[-1].size > 1 or len(outputs) == 1 else None
    return boxes


def _readable(graph: Graph, boxes: dict[Node, Box], max_nodes: int) -> bool:
    """Few enough boxes, and few enough long arrows, which are what layout spends its time on."""
    if len(set(boxes.values())) > max_nodes:
        return False
    column, length = dict[Box, int](), 0
    links = arrows(graph, boxes)
    for source, _, target in links:
        column[target] = max(column.get(target, 0), column.get(source, 0) + 1)
    for source, _, target in links:
        length += column[target] - column.setdefault(source, column[target] - 1)
    # A graph that has to be folded anyway should not come out as a long thin strip.
    is_strip = len(graph.nodes) > max_nodes and max(column.values(), default=0) > max_nodes // 4
    return length <= 10 * max_nodes and not is_strip


def arrows(graph: Graph, boxes: dict[Node, Box]) -> list[tuple[Box, int, Box]]:
    """One arrow per input, so two for `x * x`. To or from a folded box, one stands for all."""
    found: dict[tuple[Box, int, Box], None] = {}
    for node in graph.nodes:
        target = boxes[node]
        for position, x in enumerate(graph.inputs[node]):
            if isinstance(x, Node) and (source := boxes[x]) is not target:
                found[source, -1 if source.title or target.title else position, target] = None
    return list(found)


def _by_runs(graph: Graph, max_nodes: int, keep: Collection[Node]) -> dict[Node, Box]:
    results = [node for node in graph.nodes if node.op]
    shown = {*results[-(max_nodes // 8) :], *keep}
    leaves = {x for node in shown for x in graph.sources(node) if not x.op}
    shown |= leaves if len(leaves) <= max_nodes // 3 else set()
    boxes = {node: Box([node], output=node) for node in graph.nodes if node in shown}
    piles = {"parameter": Box(), "constant": Box()}
    run, longest = Box(), math.ceil(len(results) / max(1, max_nodes // 15))
    for node in graph.nodes:
        if node.op and (node in shown or len(run.nodes) == longest):
            run = Box()
        if node not in shown:
            boxes[node] = run if node.op else piles[graph.kind(node)]
            boxes[node].nodes.append(node)
    for box in set(boxes.values()):
        first = box.nodes[0]
        if len(box.nodes) == 1:
            box.output = first
        else:
            box.title = plural(len(box.nodes), "step" if first.op else graph.kind(first))
    return boxes
