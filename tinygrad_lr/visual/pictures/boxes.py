"""What a box says: its formula or title, its value, its gradient, and anything that is wrong."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...engine.node import Node
from ...engine.op import Array
from ..diagnosis import Finding
from ..graph import Graph
from ..numbers import extent, norm, oddities, one_line, plural, show
from ..writing import Writer
from .folding import Box
from .labels import Label, bar, grid, pair, table, text, wide

DETAILS = ("values", "shapes")
WIDEST_HEADING = 26  # letters
MOST_ROWS, MOST_COLUMNS = 4, 4  # of a matrix that fits in a box
SHORTEST_BAR, BAR_ROOM = 0.04, 110  # a share of the room, and points
LEAST_DECADES = 3  # that the bars span, so that a small difference looks small


def kind_of(box: Box) -> str:
    return "folded" if box.group else Graph.kind(box.nodes[0])


def _together(arrays: Sequence[Any]) -> Any:
    return arrays[0] if len(arrays) == 1 else np.concatenate([np.ravel(x) for x in arrays])


class Labeller:
    """With `blank`, a box leaves room for its gradient and does not show it."""

    def __init__(
        self,
        graph: Graph,
        grads: Mapping[Node, Array],
        findings: Sequence[Finding],
        detail: str,
        blank: bool = False,
    ) -> None:
        if detail not in DETAILS:
            raise ValueError(f'detail is "values" or "shapes", not {detail!r}')
        self.graph, self.grads, self.findings, self.blank = graph, grads, findings, blank
        self.shows_values, self.writer = detail == "values", Writer(graph)

    def labels(self, boxes: Sequence[Box]) -> dict[Box, Label]:
        """A folded box has a bar for the size of its gradient, on a log scale that all of these share."""
        sizes = {box: norm(g) for box in boxes if box.group and (g := self._grad(box)) is not None}
        decades = {box: math.log10(size) for box, size in sizes.items() if 0 < size < math.inf}
        top = max(decades.values(), default=0)
        span = max(LEAST_DECADES, top - min(decades.values(), default=0))
        bars = {box: 1 - (1 - SHORTEST_BAR) * (top - x) / span for box, x in decades.items()}
        return {box: self._label(box, bars.get(box)) for box in boxes}

    def heading(self, box: Box) -> str:
        """Within the frame "net.layers[0]: Layer", a title need not begin with net.layers[0]."""
        node, owner = box.nodes[0], box.frames[-1].title.partition(": ")[0] if box.frames else ""
        if box.group and (rest := box.title.removeprefix(f"{owner}."))[:1].isalpha():
            return rest
        return box.title or (self.graph.names[node] if box.is_input else self.writer.heading(node))

    def _grad(self, box: Box) -> Any:
        known = [self.grads[node] for node in box.outputs if node in self.grads]
        return _together(known) if known and not self.blank else None

    def _label(self, box: Box, bar_length: float | None) -> Label:
        rows = [wide(text(self.heading(box), style="B", wrap=WIDEST_HEADING))]
        if line := self._what_it_gives(box):
            rows.append(wide(text(line, "faint", 12)))
        if self.shows_values:
            rows += self._numbers(box)
        if bar_length:
            rows.append(bar(bar_length, BAR_ROOM))
        inside = set(box.nodes) if self.findings else set()
        for finding in self.findings:
            if finding.node in inside:
                is_hidden = box.title and finding.node not in set(box.outputs[:1])
                note = f"{self.writer.heading(finding.node)}: {finding.label}" if is_hidden else finding.label
                rows.append(wide(text(f"! {note}", "alarm", 11, wrap=28), "warning"))
        return table(kind_of(box), rows)

    def _what_it_gives(self, box: Box) -> str:
        node, *others = box.outputs
        words = []
        name = self.graph.names[node]
        is_telling = node not in self.graph.names.made_up and "]#" not in name  # x[0]#2 says little
        if (
            box.group
            and not others
            and is_telling
            and not box.title.startswith(f"{name.partition('#')[0]} =")
        ):
            words.append(name)
        words += [str(node.shape)] if node.ndim and not others else []
        words += [plural(len(box.outputs), "output")] if box.group and len(others) >= MOST_COLUMNS else []
        words += [f"used by {box.more_users + 1:,} boxes"] if box.more_users else []
        return "  ".join(words)

    def _numbers(self, box: Box) -> list[Label]:
        value, grad = _together([self.graph.values[node] for node in box.outputs]), self._grad(box)
        rows = [pair("value", _array(value, "value", whole=not box.title))]
        if grad is None and box.outputs[0].requires_grad:
            rows.append(pair("grad", text("_" * 7 if self.blank else "not yet", "faint", 12, "I")))
        elif grad is not None and np.ndim(grad) and (box.title or not _fits(grad)):
            lines = [f"norm {show(norm(grad), 2)}" if grad.any() else "all 0"]
            lines += [] if box.title else oddities(grad)
            rows += [pair("" if i else "grad", text(line, "grad", 12)) for i, line in enumerate(lines)]
        elif grad is not None:
            rows.append(pair("grad", _array(grad, "grad", whole=True)))
        return rows


def _fits(value: Any) -> bool:
    *rows, columns = value.shape
    return bool(value.size) and len(rows) < 2 and sum(rows) <= MOST_ROWS and columns <= MOST_COLUMNS


def _array(value: Any, colour: str, whole: bool) -> Label:
    if not np.ndim(value):
        return text(one_line(value), colour, 12)
    if not _fits(value) or (value.ndim > 1 and not whole):
        return text(extent(value, 2), colour, 12)
    return grid([[text(show(x, 3 if whole else 2), colour, 12) for x in row] for row in np.atleast_2d(value)])
