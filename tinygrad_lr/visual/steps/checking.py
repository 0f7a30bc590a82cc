"""Marking gradients that a student has worked out by hand."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engine.node import Node, unwrap
from ...engine.tree import tree_map
from ..numbers import listed, show, subscript
from .slips import first_hint, slips
from .telling import Steps
from .text import worked

TOLERANCE, CLOSELY = 0.01, 1e-4  # for work by hand, and for an array that was computed
NOISE = 100  # roundings, which is what is left where the true gradient is 0


@dataclass(frozen=True, repr=False)
class Report:
    """Printing it gives a hint. `print(report.answer)` gives the worked step."""

    right: list[str]
    wrong: list[str]  # in backward order, so the later ones may only have inherited the first one's slip
    hint: str = ""
    answer: str = ""

    @property
    def ok(self) -> bool:
        return not self.wrong

    @property
    def first_wrong(self) -> str | None:
        return self.wrong[0] if self.wrong else None

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lines = [f"Right: {listed(self.right, 20)}."] * bool(self.right)
        if self.wrong:
            lines += [f"Wrong: the gradient of {self.wrong[0]}.", f"Hint: {self.hint}"]
            lines += [
                f"Mend that first. Further back, these differ too: {listed(self.wrong[1:], 20)}."
            ] * bool(self.wrong[1:])
            lines.append("For the worked step, print this report's .answer.")
        return "\n".join(lines)

    __repr__ = __str__


def check(steps: Steps, gradients: Mapping[str, Any]) -> Report:
    if not isinstance(gradients, Mapping) or not gradients:
        raise ValueError('check takes gradients by name, at least one, as in walk.check({"w": dw})')
    graph, names = steps.graph, set(steps.graph.names.values())
    gradients = {
        name if name in names else str(name).removesuffix(".grad"): x for name, x in gradients.items()
    }
    known = {name: x for name, x in graph.variables.items() if isinstance(x, Node) and x in steps.grads}
    known = {name: x for name, x in known.items() if name in gradients}  # another name for the same node
    known |= {graph.names[node]: node for node in graph.with_gradient}
    known = dict(sorted(known.items(), key=lambda item: -item[1].index))  # in backward order
    for name in gradients:
        if name not in known:
            own_first = sorted(known, key=lambda x: known[x] in graph.names.made_up)
            offered = list(dict.fromkeys([*difflib.get_close_matches(str(name), known, 5), *own_first]))
            raise ValueError(
                f"no node with a gradient is called {name!r}. The names are {listed(offered, 40)}"
            )
    given = {name: _as_numbers(name, gradients[name]) for name in known if name in gradients}
    wrong = [name for name in given if not _is_right(steps, known[name], given[name])]
    right = [name for name in given if name not in wrong]
    if not wrong:
        return Report(right, wrong)
    node = known[wrong[0]]
    return Report(right, wrong, _hint(steps, node, given[wrong[0]]), answer(steps, node))


def _as_numbers(name: str, gradient: Any) -> Any:
    array = np.asarray(tree_map(unwrap, gradient))
    if array.dtype.kind not in "biuf":
        raise TypeError(f"the gradient of {name} must be a number or an array of numbers, not {gradient!r}")
    return array.astype(float)


def noise(steps: Steps, node: Node) -> float:
    """How far the computer's own rounding may move an entry. It grows with the terms that were added."""
    terms = [steps.grads[node], *(steps.backward.spread(c) for c in steps.backward.received.get(node, []))]
    largest = max(np.max(np.abs(x), initial=0, where=np.isfinite(x)) for x in terms)
    return float(NOISE * np.finfo(node.dtype).eps * largest)


def _differs(given: Any, right: Any, slack: float) -> Any:
    """An array that was computed must agree closely. Numbers that were worked out by hand get some room."""
    is_by_hand = given.size == 1 or all(float(f"{x:.5g}") == x for x in given[np.isfinite(given)].tolist())
    return ~np.isclose(given, right, TOLERANCE if is_by_hand else CLOSELY, slack, equal_nan=True)


def _is_rounded(given: Any, right: Any) -> bool:
    """Is each entry rounded to two digits, or all to two or more decimals that leave the largest two?"""
    units = 10.0 ** (np.floor(np.log10(np.abs(right) + 1e-300)) - 1)
    finest = min(0.01, units.max(initial=0))
    for unit in [units, *(finest / 10**n for n in range(5))]:
        is_near = np.abs(given - right) <= unit * 0.5000001  # a half may go either way
        if (is_near & np.isclose(given / unit, np.round(given / unit), 0, 1e-6)).all():
            return True
    return False


def _has_the_shape(given: Any, right: Any) -> bool:
    return given.shape == np.shape(right) or given.size == 1 == np.size(right)


def _agrees(given: Any, right: Any, slack: float) -> bool:
    right = np.asarray(right, float)
    return _has_the_shape(given, right) and (
        not _differs(given, right, slack).any() or _is_rounded(given, right)
    )


def _is_right(steps: Steps, node: Node, given: Any) -> bool:
    """10 may be 10.4 rounded, but not if it is exactly what a slip would give."""
    right, slack = steps.grads[node], noise(steps, node)
    if not _agrees(given, right, slack):
        return False
    if not _differs(given, right, slack).any():
        return True
    answers = (slip.answer for slip in slips(steps.backward, node))
    return not any(_has_the_shape(given, x) and np.allclose(given, x, 1e-9, 0) for x in answers)


def _hint(steps: Steps, node: Node, given: Any) -> str:
    right, slack = np.asarray(steps.grads[node], float), noise(steps, node)
    for slip in slips(steps.backward, node):
        if _agrees(given, slip.answer, slack):
            return slip.hint
    if given.size != node.size or (given.size > 1 and given.shape != node.shape):
        is_reshaped = given.size == node.size and _agrees(given.reshape(node.shape), right, slack)
        start = "The numbers are right, but a" if is_reshaped else "A"
        return f"{start} gradient has the shape of its node, {node.shape}, and yours has {given.shape}."
    if np.allclose(given, right, 5 * TOLERANCE, slack):
        return "It is close. Keep more digits on the way, and check factors such as 1/n and 1/(n - 1)."
    hint, differs = first_hint(steps.backward, node), _differs(given, right, slack)
    if node.size == 1:
        return hint
    factor = given.flat[np.argmax(np.abs(right))] / right.flat[np.argmax(np.abs(right))]
    if factor and np.allclose(given, factor * right, TOLERANCE, slack):
        return f"Every entry is {show(factor)} times the right one, so a factor is wrong. {hint}"
    first = subscript(tuple(map(int, np.argwhere(differs)[0])))
    return f"It differs at {differs.sum():,} of {differs.size:,} entries, first at {first}. {hint}"


def answer(steps: Steps, node: Node) -> str:
    """Each step that sends something to this node, worked out."""
    lines = []
    for step in steps.all:
        sent = [c for c in step.contributions if c.target is node]
        if sent or (node is steps.graph.root and step.phase == "backward" and not step.contributions):
            lines += [step.title, *worked(step, sent)]
    return "\n".join(lines)
