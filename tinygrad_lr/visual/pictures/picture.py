"""The graph as a teacher would draw it: a box per node, with its formula, its value and its gradient."""

import math
from collections import Counter

import numpy as np

from ...engine.node import Node
from ..diagnosis import find
from ..graph import Graph
from .boxes import Labeller
from .dot import Dot
from .folding import Fold, Folded, chosen_groups
from .groups import Group, group
from .rendering import Picture
from .wrapping import SLIDE, wrap

MAX_NODES = 60
LEGIBLE = 0.85  # the least scale at which a picture's text can be read from a slide
FEW_BOXES = 6  # so few say little, so a smaller scale is then the lesser evil


def draw(
    node: Node,
    *,
    detail: str = "values",
    fold: Fold = False,
    max_nodes: int = MAX_NODES,
    direction: str = "LR",
) -> Picture:
    """A picture of all that `node` was computed from, as a `graphviz.Digraph`.

    `detail="shapes"` leaves the numbers out. `fold` draws layers as one box each: True for all, or some
    modules or their names. A large graph is folded anyway. A larger `max_nodes` shows more.
    `direction="TB"` runs from top to bottom.

    >>> from tinygrad_lr import Value
    >>> x = Value(3.0)
    >>> y = x * x
    >>> "y = x * x" in draw(y).pipe("svg", encoding="utf-8")
    True
    """
    graph = Graph(node)
    grads = {x: x._grad for x in graph.nodes if x._grad is not None}
    drawing = Drawing(Labeller(graph, grads, find(graph), detail), fold, max_nodes)
    return drawing.dot(direction=direction).picture


class Drawing:
    """Chooses how much of a graph, or of one of its groups, to show."""

    def __init__(self, labeller: Labeller, fold: Fold, max_nodes: int) -> None:
        if not isinstance(max_nodes, int | float | np.integer) or max_nodes < 10:
            raise ValueError(f"max_nodes must be a number of at least 10, not {max_nodes}")
        self.graph, self.labeller, self.max_nodes = labeller.graph, labeller, max_nodes
        self.whole = group(self.graph)
        self.chosen = chosen_groups(self.graph, self.whole, fold)

    def dot(self, whole: Group | None = None, direction: str = "LR", frame: tuple[int, int] = SLIDE) -> Dot:
        return Dot(self.fold(whole or self.whole), self.labeller, direction, frame)

    def fold(self, whole: Group) -> Folded:
        """Show it all if it is small, unless it has layers and would not be legible.

        Otherwise open the largest groups first, until no more would fit.
        """
        if self.chosen or len(whole.nodes) <= self.max_nodes:
            everything = Folded(self.graph, whole, set(whole.within()) - self.chosen, piles=False)
            has_layers = any(x.kind in ("module", "call", "turn") for x in whole.within())
            if self._fits(everything, 0) if has_layers else len(everything.boxes) <= self.max_nodes:
                return everything
        opened: set[Group] = set()
        folded = Folded(self.graph, whole, opened, piles=True)
        while closed := self._worth_opening([box.group for box in folded.boxes if box.group]):
            largest = max(closed, key=lambda x: len(x.nodes))
            opened |= {x for x in closed if (x.kind, x.family) == (largest.kind, largest.family)}
            wider = Folded(self.graph, whole, opened, piles=True)
            if not self._fits(wider, sum(not box.is_input for box in folded.boxes)):
                break
            folded = wider
        return folded

    def _worth_opening(self, closed: list[Group]) -> list[Group]:
        """In a large net, a layer such as Conv2d, a statement, or one neuron of many is best as one box."""
        counts = Counter(x.family for x in closed)

        def is_building_block(x: Group) -> bool:
            small = ("statement", "unit") if x.kind == "module" else ("statement",)
            is_simple = x.kind not in ("run", "layer") and all(y.kind in small for y in x.inner())
            is_one_of_many = counts[x.family] > 2 or (x.kind in ("module", "statement") and len(closed) > 1)
            return is_simple and is_one_of_many

        return [x for x in closed if x not in self.chosen and not is_building_block(x)]

    def _fits(self, folded: Folded, shown_so_far: int) -> bool:
        if len(folded.boxes) > self.max_nodes:
            return False
        rows = wrap(folded, self.labeller.labels(folded.boxes))
        least = LEGIBLE * math.sqrt(MAX_NODES / self.max_nodes) * (0.7 if shown_so_far < FEW_BOXES else 1)
        return shown_so_far == 1 or (rows.scale >= least and rows.travel <= 10 * self.max_nodes)
