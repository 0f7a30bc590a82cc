"""The walk-through as one HTML file: the pictures, the steps as JSON, and a small script that plays them."""

import os
import textwrap
from typing import Any

import numpy as np

from ...engine.node import Node
from ...recording.statements import Source
from ..graph import Graph
from ..nudging import Nudger
from ..numbers import is_finite, norm
from ..pictures.groups import Group
from ..pictures.picture import Drawing
from ..pictures.wrapping import wrap
from ..steps.backward import Contribution, local_derivative
from ..steps.telling import Step, Steps
from .document import document, themed_svg
from .grids import factors, grid
from .timeline import Timeline

NUDGING_BUDGET = 60_000  # leaves times nodes: each leaf's check runs the graph three more times
CELLS_BUDGET = 400_000  # for all the heat maps together
ABOVE, BESIDE = (1260, 370), (780, 650)  # the picture's room on a laptop, above the arithmetic or beside it
SOURCE_WIDTH = 360


def page(steps: Steps, drawing: Drawing) -> str:
    scripts = ["heat", "model", "camera", "picture", "source", "panel", "player"]
    return document(
        "page",
        scripts,
        f"Backpropagation through {steps.graph.names[steps.graph.root]}",
        Page(steps, drawing).data(),
    )


class Page:
    """Nodes are referred to by their place in the graph."""

    def __init__(self, steps: Steps, drawing: Drawing) -> None:
        self.steps, self.drawing, self.graph, self.timeline = steps, drawing, steps.graph, Timeline(steps)
        self.number = {node: i for i, node in enumerate(self.graph.nodes)}
        arrays = 2 * sum(node.ndim > 0 for node in self.graph.nodes)
        self.most_cells = int(np.clip(CELLS_BUDGET // max(1, arrays), 64, 4096))
        self.excerpts = _excerpts(self.graph)

    def data(self) -> dict[str, Any]:
        above = (ABOVE[0] - SOURCE_WIDTH * bool(self.excerpts), ABOVE[1])
        folded = self.drawing.fold(self.drawing.whole)
        labels = self.drawing.labeller.labels(folded.boxes)
        frame = max([above, BESIDE], key=lambda frame: min(1.0, wrap(folded, labels, frame).scale))
        checks = self._checks()
        return {
            "nodes": [self._node(node) | {"check": checks.get(node)} for node in self.graph.nodes],
            "steps": [self._step(step) for step in self.steps.all],
            "views": self._views(frame),
            "isWide": frame is above,
            "findings": [
                {
                    "text": str(finding),
                    "node": self.number.get(finding.node),
                    "step": self.steps.all.index(step) + 1,
                }
                for finding, step in self.steps.step_of.items()
            ],
            "excerpts": list(self.excerpts.values()),
        }

    def _views(self, frame: tuple[int, int]) -> list[dict[str, Any]]:
        """A picture of the whole, and one of the inside of each folded box."""
        waiting: list[tuple[Group, int | None]] = [(self.drawing.whole, None)]
        views = []
        for i, (group, parent) in enumerate(waiting):
            dot, boxes = self.drawing.dot(group, frame=frame), []
            for box, name in dot.ids.items():
                nodes = [self.number[node] for node in box.nodes]
                boxes.append({"id": name, "nodes": nodes, "title": box.title, "isInput": box.is_input})
                boxes[-1] |= self.timeline.times(box)._asdict()
                if box.group:
                    boxes[-1]["view"] = len(waiting)
                    waiting.append((box.group, i))
            views.append(
                {
                    "title": group.title,
                    "parent": parent,
                    "svg": themed_svg(dot),
                    "boxes": boxes,
                    "links": dot.links,
                }
            )
        return views

    def _node(self, node: Node) -> dict[str, Any]:
        graph, grads, sources = self.graph, self.steps.grads, list(self.excerpts)
        scopes = graph.scopes[node].outwards() if node in graph.scopes else ()
        return {
            "name": graph.names[node],
            "heading": self.steps.writer.heading(node),
            "kind": graph.kind(node),
            "inputs": [self.number[x] if isinstance(x, Node) else None for x in graph.inputs[node]],
            "value": grid(graph.values[node], self.most_cells),
            "grad": grid(grads[node], self.most_cells) if node in grads else None,
            "computed": self.timeline.computed.get(node),
            "passedBack": self.timeline.passed_back.get(node),
            "lines": [
                (sources.index(x.source), x.first, x.last)
                for x in scopes
                if x.kind == "statement" and x.source in sources
            ],
        }

    def _step(self, step: Step) -> dict[str, Any]:
        return vars(step) | {
            "node": self.number[step.node],
            "contributions": [*map(self._contribution, step.contributions)],
        }

    def _contribution(self, c: Contribution) -> dict[str, Any]:
        return {
            "to": self.number[c.target],
            "position": c.position,
            "title": c.title,
            "rows": c.rows,
            "text": self.steps.writer.array(c.value),
            "norm": norm(np.nan_to_num(c.value, posinf=1e300, neginf=1e300)),
            "value": grid(c.value, self.most_cells // 4) if c.count > 1 and c.value.ndim else None,
            "sum": self._sum_of_products(c),
        }

    def _sum_of_products(self, c: Contribution) -> dict[str, Any] | None:
        """What the page needs to write out any one entry of the contribution."""
        fits = all(np.size(x) <= self.most_cells for x in c.sender.args)
        found = factors(c) if fits and is_finite(self.steps.backward.spread(c)) else None
        if not found:
            return None
        described: list[dict[str, Any]] = []
        for factor, axes in found[0]:
            if factor == "local":
                local = np.asarray(local_derivative(c), float)
                described.append(
                    {"name": "local", "axes": axes, "grid": grid(np.atleast_1d(local), self.most_cells)}
                )
            elif factor == "g":
                described.append({"node": self.number[c.sender], "of": "grad", "axes": axes})
            else:
                described.append(
                    {
                        "node": self.number[self.graph.inputs[c.sender][int(factor)]],
                        "of": "value",
                        "axes": axes,
                    }
                )
        return {"factors": described, "axes": found[1]}

    def _checks(self) -> dict[Node, str]:
        graph, grads = self.graph, self.steps.grads
        leaves = [node for node in graph.nodes if not node.op and node in grads]
        cost = sum(1 + node.size // 1000 for node in graph.nodes)
        nudger, affordable = Nudger(graph, grads[graph.root]), max(1, NUDGING_BUDGET // cost)
        checks = dict.fromkeys(leaves, "Not run for every leaf of so large a graph: tl.gradcheck does that.")
        return checks | {leaf: nudger.check(leaf, grads[leaf]) for leaf in leaves[:affordable]}


def _excerpts(graph: Graph) -> dict[Source, dict[str, Any]]:
    """Of each recorded function, the lines that ran ops or held those that did. No other line is copied."""
    lines: dict[Source, set[int]] = {}
    for inner in dict.fromkeys(graph.scopes.values()):
        for scope in list(inner.outwards())[-2::-1]:  # outermost first, but for the call that holds the block
            lines.setdefault(scope.source, set()).update(range(scope.first, scope.last + 1))
    excerpts = {}
    for source, numbers in lines.items():
        if shown := [number for number in sorted(numbers) if number <= len(source.lines)]:
            texts = textwrap.dedent("\n".join(source.lines[number - 1].rstrip() for number in shown)).split(
                "\n"
            )
            name = source.code.co_qualname.rpartition("<locals>.")[2]
            title = os.path.basename(source.code.co_filename) + f": {name}" * (name != "<module>")
            excerpts[source] = {"title": title, "lines": list(zip(shown, texts, strict=True))}
    return excerpts
