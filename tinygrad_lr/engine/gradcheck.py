"""Checking gradients against the definition of a derivative: nudge an input and watch the output."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .mode import no_grad
from .node import Node
from .op import Data
from .tensor import Tensor
from .transforms import Function, grad, plain
from .tree import leaves, refill
from .value import Value

RTOL, ATOL = 1e-5, 1e-7
STEP = 1e-6  # near the cube root of float64's precision, where rounding and curvature both cost least


def gradcheck(f: Function, *args: Any, order: int = 1, rtol: float = RTOL, atol: float = ATOL) -> bool:
    """Check f's derivatives, up to `order`, for every entry of every argument, in float64.

    Returns True, or raises an AssertionError that names the input, the entry and both numbers.
    Several outputs are checked through a fixed random weighting of them.

    >>> gradcheck(lambda x, y: (x * y).tanh(), np.array([0.5, -1.0]), 2.0, order=2)
    True
    """
    if order < 1 or not leaves(args):
        raise ValueError("gradcheck needs an order of at least 1, and at least one argument to check at")
    names = [
        f"input {i}" + (f", item {j}" if len(leaves(arg)) > 1 else "")
        for i, arg in enumerate(args)
        for j in range(len(leaves(arg)))
    ]
    point = [
        float(plain(x)) if isinstance(x, int | float | Value) else np.array(plain(x), float)
        for x in leaves(args)
    ]

    def current(xs: list[Data]) -> Any:
        return f(*refill(args, xs))

    for level in range(1, order + 1):
        scalar = _weighted(current)
        current = _gradient(scalar)  # the next order checks the gradient's gradient
        for i, analytic in enumerate(current(point)):
            for entry in np.ndindex(analytic.shape):
                _, fault = compare(analytic[entry], _along(scalar, point, i), point[i], entry, rtol, atol)
                if fault:
                    which = f", derivative of order {level}" if level > 1 else ""
                    raise AssertionError(f"{names[i]}, index {entry}{which}: {fault}")
    return True


def _weighted(f: Function) -> Function:
    def scalar(xs: list[Data]) -> Data:
        outs = leaves(f(xs))
        if len(outs) == 1 and np.shape(outs[0]) == ():
            return outs[0]
        rng = np.random.default_rng(0)
        return sum((out * rng.uniform(0.5, 1.5, np.shape(out))).sum() for out in outs)

    return scalar


def _gradient(f: Function) -> Function:
    """The gradient, by way of 2f. With g = 1 at the output, a rule that forgot to use g would pass."""
    doubled = grad(lambda xs: 2 * f(xs))
    return lambda xs: [g / 2 for g in doubled(xs)]


def _along(f: Function, point: list[Data], i: int) -> Callable[[Data], Data]:
    """f as a plain function of its i-th input."""

    def moved(x: Data) -> Data:
        nodes: list[Node] = [
            (Value if isinstance(old, float) else Tensor)(x if j == i else old) for j, old in enumerate(point)
        ]
        with no_grad():
            return plain(f(nodes))

    return moved


def compare(
    gradient: float, f: Function, x: Data, entry: tuple[int, ...], rtol: float = RTOL, atol: float = ATOL
) -> tuple[float, str | None]:
    """The central difference of f at x along one entry, and what is wrong with `gradient`, if anything."""
    here = np.array(x, float)
    step = STEP * max(1.0, abs(here[entry]))
    height = f(here)

    def slope(run: float) -> float:
        moved = here.copy()
        moved[entry] += run
        return float(f(moved) - height) / run + 0.0  # never -0

    left, right = slope(-step), slope(step)
    numeric, gap = (left + right) / 2, abs(right - left)
    # Rounding in f's value, divided by the step, is noise that no rule is to blame for.
    allowed = atol + rtol * abs(numeric) + 4 * np.finfo(float).eps * abs(height) / step
    # On a curve the gap between the two slopes grows with the step. At a kink it does not.
    if gap > 100 * allowed and abs(slope(10 * step) - slope(-10 * step)) < 3 * gap:
        return numeric, (
            f"there is a kink here. The slope is {left:.6g} on the left and {right:.6g} on the right, "
            f"and the gradient is {gradient:.6g}. Check at another point"
        )
    if not (np.isfinite(numeric) and abs(gradient - numeric) <= allowed):
        return numeric, f"the gradient is {gradient:.9g}, but finite differences give {numeric:.9g}"
    return numeric, None
