"""Checking gradients against the definition of a derivative: nudge an input and watch the output."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from ..engine.node import Node
from ..engine.observer import NOBODY, mode, observing
from ..engine.op import Array
from ..engine.tensor import Tensor, as_node
from ..engine.tree import items, refill
from ..engine.value import Value
from .linearizing import Function, pull_back

RTOL, ATOL = 1e-5, 1e-7
STEP = 1e-6  # near the cube root of float64's precision, where rounding and curvature both cost least
MOST_SHORTENINGS = 6


def gradcheck(f: Function, *args: Any, order: int = 1, rtol: float = RTOL, atol: float = ATOL) -> bool:
    """Check f's derivatives, up to `order`, for every entry of every argument, in float64.

    Returns True, or raises an AssertionError that names the input, the entry and both numbers.
    Several outputs are checked through a fixed random weighting of them.

    >>> gradcheck(lambda x, y: (x * y).tanh(), np.array([0.5, -1.0]), 2.0, order=2)
    True

    A node that you pass is nudged wherever f reads it, so this checks a whole model:

    >>> from tinygrad_lr import nn
    >>> model = nn.MLP([2, 3, 1], nn.Tanh, rng=0)
    >>> gradcheck(lambda *_: model([1.0, 2.0]), *model.parameters())
    True
    """
    if order < 1 or not items(args):
        raise ValueError("gradcheck needs an order of at least 1, and at least one argument to check at")
    names = [
        f"input {i}" + (f", item {j}" if len(items(arg)) > 1 else "")
        for i, arg in enumerate(args)
        for j in range(len(items(arg)))
    ]
    nodes = [
        x if isinstance(x, Node) else (Value if isinstance(x, int | float) else Tensor)(x)
        for x in items(args)
    ]
    current: Callable[[], Any] = partial(f, *refill(args, nodes))
    with observing(NOBODY), mode.using(grad_enabled=True), _in_float64(nodes):
        for level in range(1, order + 1):
            scalar = partial(_weighted, current)
            current = partial(_gradient, scalar, nodes, as_graph=True)  # the next order checks this
            for name, node, analytic in zip(names, nodes, _gradient(scalar, nodes, False), strict=True):
                for entry in np.ndindex(node.shape):
                    height = partial(_height, scalar, node)
                    _, fault = compare(float(analytic._value[entry]), height, node._value, entry, rtol, atol)
                    if fault:
                        which = f", derivative of order {level}" if level > 1 else ""
                        raise AssertionError(f"{name}, index {entry}{which}: {fault}")
    return True


@contextmanager
def _in_float64(nodes: list[Node]) -> Iterator[None]:
    """For the length of a block, each node has a gradient and holds float64."""
    before = [(node, node._read(), node.requires_grad) for node in nodes]
    try:
        for node, values, _ in before:
            node._value, node.requires_grad = values.astype(float), True
        yield
    finally:
        for node, values, requires_grad in before:
            node._value, node.requires_grad = values, requires_grad


def _weighted(f: Callable[[], Any]) -> Node:
    outs = items(f())
    if len(outs) == 1 and np.shape(outs[0]) == ():
        return as_node(outs[0])
    rng = np.random.default_rng(0)
    return as_node(sum((out * rng.uniform(0.5, 1.5, np.shape(out))).sum() for out in outs))


def _gradient(f: Callable[[], Node], nodes: list[Node], as_graph: bool) -> list[Node]:
    """The gradient, by way of 2f. With g = 1 at the output, a rule that forgot to use g would pass."""
    return [g / 2 for g in pull_back(as_graph, 2 * f(), None, nodes)]


def _height(f: Callable[[], Node], node: Node, values: Array) -> Any:
    """What f gives while the node holds these values."""
    before, node._value = node._value, values[()]
    try:
        return f().item()
    finally:
        node._value = before


def compare(
    gradient: float, f: Function, x: Any, entry: tuple[int, ...], rtol: float = RTOL, atol: float = ATOL
) -> tuple[float, str | None]:
    """The central difference of f at x along one entry, and what is wrong with `gradient`, if anything."""
    here = np.array(x, float)
    height = f(here)

    def slope(run: float) -> float:
        moved = here.copy()
        moved[entry] += run
        with np.errstate(all="ignore"):  # the step may leave f's domain
            return float(f(moved) - height) / run + 0.0  # never -0

    def measure(step: float) -> tuple[float, float, float, float]:
        """The slopes on the left, on the right and across, and how far off the last may be."""
        left, right = slope(-step), slope(step)
        # Rounding in f's value, divided by the step, is noise that no rule is to blame for.
        noise = 4 * np.finfo(float).eps * abs(height) / step
        return left, right, (left + right) / 2, atol + rtol * abs(left + right) / 2 + noise

    step = STEP * max(1.0, abs(here[entry]))
    left, right, numeric, allowed = measure(step)
    # Where f bends sharply, as log does near 0, the step is too long. Then a shorter one gives another slope.
    for _ in range(MOST_SHORTENINGS):
        if np.isfinite(numeric) and abs(gradient - numeric) <= allowed:
            break
        shorter = step / 10 if np.isfinite(numeric) else min(step / 10, STEP * abs(here[entry]) or step)
        closer = measure(shorter)
        *_, other, other_allowed = closer
        if abs(other - numeric) <= other_allowed or other_allowed > 0.01 * abs(other) + 100 * atol:
            break  # the slope has settled, or would drown in noise
        step, (left, right, numeric, allowed) = shorter, closer
    # On a curve the gap between the two slopes grows with the step. At a kink it does not.
    gap = abs(right - left)
    if gap > 100 * allowed and abs(slope(10 * step) - slope(-10 * step)) < 3 * gap:
        return numeric, (
            f"there is a kink here. The slope is {left:.6g} on the left and {right:.6g} on the right, "
            f"and the gradient is {gradient:.6g}. Check at another point"
        )
    if not (np.isfinite(numeric) and abs(gradient - numeric) <= allowed):
        return numeric, f"the gradient is {gradient:.9g}, but finite differences give {numeric:.9g}"
    return numeric, None
