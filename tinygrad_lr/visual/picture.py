"""The graph as a teacher would draw it: a box per node, with its formula, its value and its gradient."""

import html
import textwrap
from collections.abc import Mapping

from ..engine.node import Node
from ..engine.op import Array
from .diagnosis import first_faults, weak_gradient
from .folding import Box, Fold, arrange, arrows, layer_title
from .graph import Graph, Layer, plural, show
from .rendering import Picture

# page.css recolours these by name, so no two may be equal.
COLOURS = {
    "paper": "#ffffff", "ink": "#1c2430", "faint": "#667085", "line": "#7a8699", "layer": "#f6f7f9",
    "parameter": "#ffe9b3", "constant": "#eceef1", "result": "#dcebfb", "folded": "#e9e2f7",
    "value": "#0b4f9e", "grad": "#b3390a", "warning": "#fde0e0", "alarm": "#b0001e",
}  # fmt: skip
# Kinds differ in outline as well as in colour.
OUTLINES = {
    "parameter": 'BORDER="2"',
    "constant": 'BORDER="1" STYLE="dashed"',
    "result": 'BORDER="1" STYLE="rounded"',
    "folded": 'BORDER="3" STYLE="rounded"',
}
FONT = "Helvetica,Arial,sans-serif"
LONGEST_TEXT = 120


def draw(node: Node, *, fold: Fold = False, max_nodes: int = 60, direction: str = "LR") -> Picture:
    """A picture of all that `node` was computed from, as a `graphviz.Digraph`.

    `fold` draws layers as one box each: True for all, or some modules or their names. A graph of
    more than `max_nodes` boxes is folded anyway. `direction="TB"` runs from top to bottom.

    >>> from tinygrad_lr import Value
    >>> x = Value(3.0)
    >>> y = x * x
    >>> "y = x * x" in draw(y).pipe("svg", encoding="utf-8")
    True
    """
    graph = Graph(node)
    grads = {x: x._grad for x in graph.nodes if x._grad is not None}
    return Drawing(graph, grads, fold, max_nodes).picture(direction)


def _text(text: str, colour: str = "ink", size: int = 13) -> str:
    """Users' text as Graphviz will show it unchanged."""
    text = text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "..."
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    escaped = html.escape(text.replace("\\", "\\\\")).replace("]", "&#93;")
    return f'<FONT COLOR="{COLOURS[colour]}" POINT-SIZE="{size}">{escaped or " "}</FONT>'


def _table(kind: str, rows: list[str]) -> str:
    style = f'{OUTLINES[kind]} COLOR="{COLOURS["line"]}" BGCOLOR="{COLOURS[kind]}"'
    # Browsers set text a little wider than Graphviz measures it.
    spare = '<TD WIDTH="8" CELLPADDING="0"></TD>'
    cells = "".join(f"<TR>{row}{spare * (row.count('<TD') > 1)}</TR>" for row in rows)
    return f'<TABLE {style} CELLBORDER="0" CELLSPACING="0" CELLPADDING="3">{cells}</TABLE>'


def _wide(content: str, style: str = "") -> str:
    return f'<TD COLSPAN="3" {style}>{content}</TD>'


def _pair(word: str, content: str) -> str:
    return f'<TD ALIGN="LEFT">{_text(word, "faint", 10)}</TD><TD ALIGN="RIGHT" WIDTH="44">{content}</TD>'


class Drawing:
    """A graph's boxes and what each should say."""

    def __init__(self, graph: Graph, grads: Mapping[Node, Array], fold: Fold, max_nodes: int) -> None:
        self.graph, self.grads = graph, grads
        self.faults = first_faults(graph, grads)
        self.boxes = arrange(graph, fold, max_nodes, keep=[fault.node for fault in self.faults])
        self.ids = {box: f"n{i}" for i, box in enumerate(dict.fromkeys(self.boxes[x] for x in graph.nodes))}

    def notes(self, node: Node, phase: str | None = None) -> list[str]:
        """What to point out at this node, in one pass or in both."""
        notes = [fault.text for fault in self.faults if fault.node is node and phase in (None, fault.phase)]
        weak = phase != "forward" and weak_gradient(node)
        return [*notes, weak] if weak else notes

    def fault_lines(self) -> list[str]:
        return [f"{self.graph.heading(fault.node)}: {fault.text}" for fault in self.faults]

    def picture(self, direction: str = "LR") -> Picture:
        if direction not in ("LR", "TB"):
            raise ValueError(f'direction is "LR" (left to right) or "TB" (top to bottom), not {direction!r}')
        picture = Picture(format="svg")
        picture.attr(rankdir=direction, ranksep="0.36", nodesep="0.22", pad="0.15", bgcolor=COLOURS["paper"])
        picture.attr(fontname=FONT, label=f"<{self._legend()}>", labeljust="l")
        picture.attr("node", shape="plain", fontname=FONT)
        picture.attr("edge", color=COLOURS["line"], arrowsize="0.7", penwidth="1.2")
        self._place(picture, list(self.ids), depth=0)
        for source, position, target in arrows(self.graph, self.boxes):
            tail, head = self.ids[source], self.ids[target]
            picture.edge(tail, head, id=f"{tail}-{head}-{position if position >= 0 else 'all'}")
        return picture

    def _place(self, parent: Picture, boxes: list[Box], depth: int) -> None:
        """Add boxes, inside a frame for each layer that they lie within."""
        inner: dict[Layer, list[Box]] = {}
        for box in boxes:
            if len(box.layers) > depth:
                inner.setdefault(box.layers[depth], []).append(box)
            else:
                parent.node(self.ids[box], f"<{self._label(box)}>", id=self.ids[box])
        for layer, members in inner.items():
            frame = Picture(f"cluster_{self.ids[members[0]]}_{depth}")
            frame.attr(
                label=f"<{_text(layer_title(self.graph, layer), 'faint', 11)}>", style="rounded,filled"
            )
            frame.attr(color=COLOURS["line"], fillcolor=COLOURS["layer"], penwidth="0.5")
            self._place(frame, members, depth + 1)
            parent.subgraph(frame)

    def _label(self, box: Box) -> str:
        node = box.output
        heading = box.title or self.graph.heading(box.nodes[0])
        rows = [_wide(f"<B>{_text(heading)}</B>", f'WIDTH="{12 + 7 * min(len(heading), LONGEST_TEXT)}"')]
        if box.title:
            rows += [_wide(_text(line, "faint", 11)) for line in box.contents(self.graph)]
        if node is not None:
            if box.title:
                rows.append(_pair("gives", _text(self.graph.names[node])))
            if node.ndim:
                rows.append(_pair("shape", _text(str(node.shape), size=12)))
            rows.append(_pair("value", _text(show(self.graph.values[node], 3), "value", 12)))
            if node in self.grads:
                rows.append(_pair("grad", _text(show(self.grads[node], 3), "grad", 12)))
            elif node.requires_grad:
                rows.append(_pair("grad", f"<I>{_text('not yet', 'faint', 12)}</I>"))
        notes = [] if node is None else self.notes(node)
        hidden = [fault for fault in self.faults if self.boxes[fault.node] is box and fault.node is not node]
        for note in notes + [f"{self.graph.names[fault.node]}: {fault.text}" for fault in hidden]:
            lines = "<BR/>".join(_text(line, "alarm", 10) for line in textwrap.wrap(f"! {note}", 28))
            rows.append(_wide(lines, f'BGCOLOR="{COLOURS["warning"]}"'))
        return _table(self._kind(box), rows)

    def _kind(self, box: Box) -> str:
        return "folded" if box.title else self.graph.kind(box.nodes[0])

    def _legend(self) -> str:
        used = {self._kind(box) for box in self.ids}
        keys = [_table(kind, [_wide(_text(kind, size=10))]) for kind in OUTLINES if kind in used]
        if hidden := sum(len(box.nodes) for box in self.ids if box.title):
            total = plural(len(self.graph.nodes), "node")
            advice = "To see more, draw an inner node, or change fold or max_nodes."
            keys.append(_text(f"{hidden:,} of {total} are left out, in the folded boxes. {advice}", size=12))
        return (
            f'<TABLE BORDER="0" CELLSPACING="4"><TR>{"".join(f"<TD>{key}</TD>" for key in keys)}</TR></TABLE>'
        )
