"""Boxes and arrows in Graphviz's language. An arrow between two rows is cut, and each end gets a tag."""

from typing import NamedTuple

from ..numbers import listed, plural
from .boxes import Labeller, kind_of
from .folding import Box, Folded
from .groups import Group
from .labels import COLOURS, FONT, OUTLINES, table, text, wide
from .rendering import Picture
from .wrapping import DENSE_GAP, is_dense, wrap


class Link(NamedTuple):
    """A drawn arrow stands for these. The position is that of the input, or -1 for any."""

    source: str
    position: int
    target: str


class Dot:
    """The `picture`, with the `ids` of its boxes and the `links` of each of its arrows."""

    def __init__(self, folded: Folded, labeller: Labeller, direction: str, frame: tuple[int, int]) -> None:
        if direction not in ("LR", "TB"):
            raise ValueError(f'direction is "LR" (left to right) or "TB" (top to bottom), not {direction!r}')
        self.folded, self.labeller, self.graph = folded, labeller, folded.graph
        self.ids = {box: f"n{i}" for i, box in enumerate(folded.boxes)}
        self.labels = labeller.labels(folded.boxes)
        self.links: dict[str, list[Link]] = {}
        rows = wrap(folded, self.labels, frame).row_of if direction == "LR" else dict.fromkeys(self.ids, 0)
        picture = self.picture = Picture(format="svg")
        picture.attr(rankdir=direction, ranksep="0.3", nodesep="0.16", pad="0.12", bgcolor=COLOURS["paper"])
        picture.attr(fontname=FONT, label=f"<{self._legend()}>", labeljust="l")
        picture.attr("node", shape="plain", fontname=FONT)
        picture.attr("edge", color=COLOURS["line"], arrowsize="0.7", penwidth="1.2")
        if is_dense(folded):  # straight arrows, with room to tell them apart
            picture.attr(ranksep=f"{DENSE_GAP / 72:.2f}", splines="line")
            picture.attr(
                "edge", penwidth="0.8", **({"tailport": "e", "headport": "w"} if direction == "LR" else {})
            )
        if not any(rows.values()):
            self._add_row(picture, rows, 0)
            return
        picture.attr(pack="10", packmode="array_cit1")  # lay out each row alone, and stack them upwards
        for row in sorted(set(rows.values()), reverse=True):
            part = Picture(f"cluster_row{row}")
            part.attr(style="invis", label="", margin="2")
            self._add_row(part, rows, row)
            picture.subgraph(part)

    def _add_row(self, picture: Picture, rows: dict[Box, int], row: int) -> None:
        self._place(picture, [box for box in self.ids if rows[box] == row], ())
        arriving, leaving = dict[Box, list[Box]](), dict[Box, list[Box]]()
        for source, position, target in self.folded.arrows:
            if rows[source] == row == rows[target]:
                self._arrow(picture, self.ids[source], self.ids[target], [source], [target], position)
            elif rows[target] == row and source not in arriving.setdefault(target, []):
                arriving[target].append(source)
            elif rows[source] == row and not source.is_input and target not in leaving.setdefault(source, []):
                leaving[source].append(target)
        for target, sources in arriving.items():
            tag = self._tag(picture, f"from{row}", sources, listed([*map(self._short_name, sources)], 2))
            self._arrow(picture, tag, self.ids[target], sources, [target])
        for source, targets in leaving.items():
            tag = self._tag(
                picture, f"to{row}", targets, f"to {listed([*map(self._short_name, targets)], 2)}"
            )
            self._arrow(picture, self.ids[source], tag, [source], targets)

    def _short_name(self, box: Box) -> str:
        node, *others = box.outputs
        if box.title and (others or node in self.graph.names.made_up):
            return (
                box.title.partition(": ")[0].partition(" = ")[0]
                if box.group and box.group.kind != "turn"
                else box.title
            )
        return self.graph.names[node]

    def _tag(self, picture: Picture, prefix: str, boxes: list[Box], words: str) -> str:
        name = "_".join([prefix, *(self.ids[box] for box in boxes)])
        picture.node(name, f"<{text(words, 'faint', 12, 'I', wrap=14).html}>", id=name, **{"class": "tag"})
        return name

    def _arrow(
        self,
        picture: Picture,
        tail: str,
        head: str,
        sources: list[Box],
        targets: list[Box],
        position: int = -1,
    ) -> None:
        name = f"e{len(self.links)}"
        self.links[name] = [Link(self.ids[a], position, self.ids[b]) for a in sources for b in targets]
        is_chain = (tail, head) == (self.ids[sources[0]], self.ids[targets[0]]) and not sources[0].is_input
        picture.edge(tail, head, id=name, weight="4" if is_chain else None)  # heavy arrows are kept straight

    def _place(self, parent: Picture, boxes: list[Box], frames: tuple[Group, ...]) -> None:
        """Add boxes, inside a frame for each open group that has a box of its own."""
        inner: dict[Group, list[Box]] = {}
        for box in boxes[::-1] if frames else boxes:  # Graphviz fills a frame from the bottom up
            if len(box.frames) > len(frames):
                inner.setdefault(box.frames[len(frames)], []).append(box)
            else:
                parent.node(self.ids[box], f"<{self.labels[box].html}>", id=self.ids[box])
        for group, members in inner.items():
            if not any(box.frames[-1] is group for box in members):
                self._place(parent, members, (*frames, group))
                continue
            frame = Picture(f"cluster_{self.ids[members[0]]}_{len(frames)}")
            frame.attr(label=f"<{text(group.title, 'faint', 12).html}>", style="rounded,filled", margin="6")
            frame.attr(color=COLOURS["line"], fillcolor=COLOURS["layer"], penwidth="0.5")
            self._place(frame, sorted(members, key=self.folded.boxes.index), (*frames, group))
            parent.subgraph(frame)

    def _legend(self) -> str:
        used = set(map(kind_of, self.ids))
        keys = [table(kind, [wide(text(kind, size=11))]) for kind in OUTLINES if kind in used]
        if hidden := sum(len(box.nodes) for box in self.ids if box.title):
            words = f"{hidden:,} of {plural(len(self.folded.box_of), 'node')} are folded."
            has_bars = any(COLOURS["bar"] in label.html for label in self.labels.values())
            keys.append(
                text(words + " A bar is the norm of a gradient, on a log scale." * has_bars, "faint", 12)
            )
        rows = ["".join(f"<TD>{key.html}</TD>" for key in keys)]
        for (
            finding
        ) in self.labeller.findings:  # one that has no box here, such as a parameter that is cut off
            if finding.node not in self.graph.values and self.folded.whole.nodes is self.graph.results:
                alarm = text(f"! {finding.label}", "alarm", 12)
                rows.append(f'<TD COLSPAN="{len(keys)}" ALIGN="LEFT">{alarm.html}</TD>')
        return f'<TABLE BORDER="0" CELLSPACING="4">{"".join(f"<TR>{row}</TR>" for row in rows)}</TABLE>'
