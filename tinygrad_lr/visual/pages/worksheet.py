"""A page on which a student fills in each gradient. Python works out every answer, slip and hint."""

import hashlib
from typing import Any

import numpy as np

from ...engine.node import Node
from ..numbers import is_small, rounded, show
from ..pictures.boxes import Labeller
from ..pictures.dot import Dot
from ..pictures.picture import Drawing
from ..pictures.wrapping import SLIDE
from ..steps.checking import TOLERANCE, answer, noise
from ..steps.slips import first_hint, slips
from ..steps.telling import Steps
from .document import document, themed_svg

MOST_BLANKS = 400


def worksheet(steps: Steps, drawing: Drawing) -> str:
    graph = steps.graph
    too_large = [graph.names[x] for x in graph.nodes if not is_small(graph.values[x])]
    if too_large or sum(node.size for node in graph.with_gradient) > MOST_BLANKS:
        cause = (
            f"{too_large[0]} is too large to write out"
            if too_large
            else f"it would have over {MOST_BLANKS} blanks"
        )
        raise ValueError(
            f"this graph is too much for a worksheet: {cause}. Use fewer rows or units, "
            "or let students compute the gradients in NumPy and mark them with walk.check"
        )
    # A finding's note could give an answer away.
    dot = Dot(drawing.fold(drawing.whole), Labeller(graph, {}, [], "values", blank=True), "LR", SLIDE)
    digits = _digits(steps)
    given = [
        {
            "heading": steps.writer.heading(node),
            "shape": node.shape,
            "cells": _cells(graph.values[node], digits),
        }
        for node in graph.nodes
    ]
    boxes = {node: dot.ids[box] for node, box in dot.folded.box_of.items()}
    data = {
        "root": graph.names[graph.root],
        "svg": themed_svg(dot),
        "given": given,
        "seed": None if np.all(steps.grads[graph.root] == 1) else steps.writer.array(steps.grads[graph.root]),
        "questions": [_question(steps, node) | {"box": boxes[node]} for node in graph.with_gradient],
        "tolerance": TOLERANCE,
        "key": hashlib.sha256(ascii(given).encode()).hexdigest()[:16],  # each sheet keeps its own answers
    }
    return document(
        "worksheet", ["arithmetic", "worksheet"], f"Worksheet: the gradients of {data['root']}", data
    )


def _cells(value: Any, digits: int) -> list[str]:
    return [show(x, digits) for x in np.ravel(value)]


def _digits(steps: Steps) -> int:
    """Enough for the forward values to give each step's shares within the marking's tolerance."""

    def is_enough(digits: int) -> bool:
        for node, sent in steps.backward.sent.items():
            args = [
                np.vectorize(rounded)(x, digits)[()] if type(x) not in (int, float) else x for x in node.args
            ]
            shares = [
                (c.rule(steps.grads[node], *args), steps.backward.spread(c), noise(steps, c.target))
                for c in sent
            ]
            if not all(np.allclose(a, b, TOLERANCE / 5, slack, equal_nan=True) for a, b, slack in shares):
                return False
        return True

    return next(filter(is_enough, range(4, 17)), 17)


def _question(steps: Steps, node: Node) -> dict[str, Any]:
    """Numbers are sent as text, as JSON has no nan."""
    known = [slip for slip in slips(steps.backward, node) if np.shape(slip.answer) == node.shape]
    return {
        "name": steps.writer.grad(node).text,
        "shape": node.shape,
        "answer": _cells(steps.grads[node], 17),
        "noise": noise(steps, node),
        "slips": [(_cells(slip.answer, 17), slip.hint) for slip in known],
        "hint": first_hint(steps.backward, node),
        "worked": answer(steps, node),
    }
