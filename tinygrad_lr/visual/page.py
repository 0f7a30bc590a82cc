"""The walk-through as one HTML file: the picture, the steps as JSON, and a small script that plays them."""

import html
import json
import re
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from ..engine.node import Node
from ..engine.op import Array
from .graph import show
from .nudging import Nudger
from .picture import COLOURS, Drawing
from .steps import Step, Steps

MOST_CELLS = 16  # rows, and columns, of a heat map
NUDGING_BUDGET = 60_000  # leaves times nodes: each leaf's check runs the graph three more times


def page(steps: Steps, drawing: Drawing) -> str:
    graph = steps.graph
    number = {node: i for i, node in enumerate(graph.nodes)}
    checks = _checks(steps, drawing)

    def node_data(node: Node) -> dict[str, Any]:
        return {
            "name": graph.names[node],
            "heading": graph.heading(node),
            "kind": graph.kind(node),
            "box": drawing.ids[drawing.boxes[node]],
            "shown": drawing.boxes[node].output is node,
            "inputs": [number[x] if isinstance(x, Node) else None for x in graph.inputs[node]],
            "value": _grid(graph.values[node]),
            "grad": _grid(steps.grads[node]) if node in steps.grads else None,
            "notes": drawing.notes(node),
            "check": checks.get(node),
        }

    def step_data(step: Step) -> dict[str, Any]:
        sent = [
            {"to": number[c.target], "position": c.position, "title": c.title, "rows": c.rows}
            | {"value": show(c.value), "total": show(c.total, 3), "complete": c.nth == c.count}
            for c in step.contributions
        ]
        return vars(step) | {"node": number[step.node], "contributions": sent}

    data = {
        "nodes": [node_data(node) for node in graph.nodes],
        "steps": [step_data(step) for step in steps.all],
        "faults": drawing.fault_lines(),
        "folded": {
            drawing.ids[box]: ", ".join([box.title, *box.contents(graph)]) for box in drawing.ids if box.title
        },
    }
    assets = files(__package__)
    return Template(assets.joinpath("page.html").read_text("utf-8")).substitute(
        title=html.escape(graph.names[graph.root]),
        style=assets.joinpath("page.css").read_text("utf-8"),
        script=assets.joinpath("page.js").read_text("utf-8"),
        picture=_themed(drawing.picture().pipe("svg", encoding="utf-8")),
        data=json.dumps(data).replace("<", "\\u003c"),  # so that no label can close the script element
    )


def _checks(steps: Steps, drawing: Drawing) -> dict[Node, str]:
    graph = steps.graph
    leaves = [node for node in graph.nodes if not node.op and node in steps.grads]
    leaves.sort(key=lambda leaf: bool(drawing.boxes[leaf].title))  # those in sight come first
    cost = sum(1 + node.size // 1000 for node in graph.nodes)
    nudger, affordable = Nudger(graph, steps.grads[graph.root]), max(1, NUDGING_BUDGET // cost)
    checks = dict.fromkeys(leaves, "Not run for every leaf of so large a graph: tl.gradcheck does that.")
    return checks | {leaf: nudger.check(leaf, steps.grads[leaf]) for leaf in leaves[:affordable]}


def _grid(value: Array) -> dict[str, Any]:
    """A value's top left corner as rows of text, which can hold nan and inf where JSON cannot."""
    corner = np.atleast_2d(value)
    if corner.size:
        corner = corner.reshape(-1, corner.shape[-1])[:MOST_CELLS, :MOST_CELLS]
    return {
        "cells": [[show(x) for x in row] for row in corner] if corner.size else [],
        "shape": str(np.shape(value)) if np.ndim(value) else None,
        "cropped": bool(corner.size < np.size(value)),
    }


def _themed(svg: str) -> str:
    """The SVG element alone, with each colour replaced by its name for the style sheet to fill in."""
    names = {colour: name for name, colour in COLOURS.items()}
    svg = re.sub(r"<title>.*?</title>", "", svg[svg.index("<svg") :])
    return re.sub(r'(fill|stroke)="(#\w{6})"', lambda m: f'data-{m[1]}="{names[m[2]]}"', svg)
