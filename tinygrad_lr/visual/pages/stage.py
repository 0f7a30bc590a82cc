"""A laid-out picture, drawn again in matplotlib so that its parts can be changed from frame to frame."""

import re
import xml.etree.ElementTree as ET
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text

from ...engine.node import Node
from ..pictures.dot import Dot
from ..pictures.folding import Box
from ..pictures.labels import COLOURS
from .timeline import Times

SVG = "{http://www.w3.org/2000/svg}"
FONTS = ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"]  # the last comes with matplotlib
LARGEST_SCALE = 1.6
BAR = COLOURS["bar"], COLOURS["paper"]  # its two parts


class Stage:
    def __init__(self, figure: Figure, dot: Dot, corner: tuple[int, int], room: tuple[int, int]) -> None:
        """The picture is centred in the `room` that starts at `corner`. Both are in points."""
        svg = ET.fromstring(dot.picture.pipe("svg"))
        size = np.array(svg.attrib["viewBox"].split()[2:], float)
        self.dot, self.scale = dot, min(LARGEST_SCALE, *(room / size))
        self.font = next(name for name in FONTS if name in get_font_names())
        whole = 72 * figure.get_size_inches()
        left, bottom = (corner + (room - self.scale * size) / 2) / whole
        self.axes = figure.add_axes((left, bottom, *(self.scale * size / whole)))
        x, y = _points(svg[0].attrib["transform"].partition("translate")[2])[0]
        self.axes.set(xlim=(-x, size[0] - x), ylim=(size[1] - y, -y))
        self.axes.set_axis_off()
        self.outlines: dict[Any, dict[str, Any]] = {}  # as they are when not lit
        self.parts: dict[str, list[Any]] = {}  # by the id of a box or an arrow
        for group in svg.iter(f"{SVG}g"):
            self.parts[group.attrib["id"]] = [part for element in group if (part := self._draw(element))]
        self.words = {
            part: part.get_text() for parts in self.parts.values() for part in parts if isinstance(part, Text)
        }

    def _draw(self, element: ET.Element) -> Any:
        get, kind = element.attrib.get, element.tag.removeprefix(SVG)
        if kind == "text":
            # DejaVu is wider than the font that the boxes were measured for.
            size = float(element.attrib["font-size"]) * self.scale * (0.88 if self.font == FONTS[-1] else 1)
            style: dict[str, Any] = {
                "weight": get("font-weight", "normal"),
                "style": get("font-style", "normal"),
                "color": get("fill"),
            }
            place = float(element.attrib["x"]), float(element.attrib["y"])
            return self.axes.text(
                *place, element.text or "", size=size, family=[self.font, FONTS[-1]], **style
            )
        if kind not in ("path", "polygon", "polyline"):
            return None
        points = _points(get("d") or element.attrib["points"])
        codes = [Path.MOVETO, *[Path.CURVE4 if kind == "path" else Path.LINETO] * (len(points) - 1)]
        patch = PathPatch(
            Path(points, codes), fc=get("fill"), ec=get("stroke"), ls="--" if get("stroke-dasharray") else "-"
        )
        patch.set(lw=float(get("stroke-width", 1)) * self.scale, clip_on=False)
        if get("stroke") != "none" and kind != "polyline":  # which is a matrix's bracket
            self.outlines[patch] = {"ec": get("stroke"), "lw": patch.get_linewidth()}
        return self.axes.add_patch(patch)

    def show(
        self, step: int, times: Mapping[Box, Times], node: Node, sources: Sequence[Node], colour: str
    ) -> None:
        """Show what is known after this step, and light up `node` and the arrows from its `sources`."""
        ids, box_of = self.dot.ids, self.dot.folded.box_of
        for box, name in ids.items():
            known, texts = times[box], [part for part in self.parts[name] if isinstance(part, Text)]
            so_far = [f"{total} ..." for at, total in known.sums if at <= step]
            for kind, at, instead in [("value", known.value, "?"), ("grad", known.grad, ["?", *so_far][-1])]:
                for i, text in enumerate(x for x in texts if x.get_color() == COLOURS[kind]):
                    text.set_text(self.words[text] if at <= step else "" if i else instead)
            for part in self.parts[name]:
                part.set_alpha(None if known.starts <= step else 0.45)
                if isinstance(part, PathPatch) and to_hex(part.get_facecolor()) in BAR:
                    part.set_visible(known.grad <= step)
            self._light(name, colour if box is box_of[node] else None)
        ends = {(ids[box_of[x]], ids[box_of[node]]) for x in sources}
        for name, links in self.dot.links.items():
            self._light(name, colour if any((link.source, link.target) in ends for link in links) else None)

    def _light(self, name: str, colour: str | None) -> None:
        for part in self.parts[name]:
            if part in self.outlines:
                part.set(**({"ec": colour, "lw": 3 * self.scale} if colour else self.outlines[part]))


def _points(text: str) -> Any:
    return np.array(re.findall(r"-?[\d.]+", text), float).reshape(-1, 2)
