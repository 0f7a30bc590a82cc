"""Newton's method, which ends by showing either that it is at the maximum or that there is none.

A row with margin u costs softplus(u). Both endings are read off the change that a step makes to
the margins. If no margin moves by as much as 1, a maximum exists, and the steps shrink towards
it. If no margin rises, the same step could be taken for ever: the classes are separated.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..engine import ops
from .coordinates import blocks, choose_coordinates
from .design import Design, design_for
from .inputs import Floats

USUAL_STEPS, MOST_STEPS = 8, 300
SAFE_REACH = 1.75  # a step that moves no margin further is sure to lower the loss, as |loss‴| ≤ loss″
TIE = 1e-10  # a row at a smaller angle than this to a boundary lies on it
CERTAIN = 25  # a row this far on the right side is lost in the rounding of the others
STRIDE = 16  # between the rows that give a head start
WIDE = 16  # from this many terms, a Hessian costs enough to be worth using twice

SOFTPLUS_RULE: Any = ops.softplus.rules(1)[0]
SIGMOID_RULE: Any = ops.sigmoid.rules(1)[0]


def slope(u: Any) -> Any:
    """The first derivative of each row's loss, by the engine's rule for softplus."""
    return SOFTPLUS_RULE(1.0, None, u)


def curvature(u: Any, slopes: Any) -> Any:
    """The second derivative. The first is a sigmoid, so this is the engine's rule for that."""
    return SIGMOID_RULE(1.0, slopes, u)


class Optimum(NamedTuple):
    theta: Floats
    margins: Floats
    hessian: Floats


class NotConverged(ValueError):
    def __str__(self) -> str:
        return (
            "the fit did not converge, so there is no result: "
            "look for extreme values or weights and for nearly identical columns, or raise l2"
        )


class Separated(Exception):
    """The likelihood rises for ever along `direction`."""

    def __init__(self, direction: Floats) -> None:
        self.direction = direction


def newton(design: Design, tolerance: float = 1e-8) -> Optimum:
    """Minimise the loss until no margin moves by more than the tolerance, or raise `Separated`."""
    theta, u, hessian = _head_start(design)
    previous, wide = np.inf, len(theta) >= WIDE
    fresh = not (wide and hessian.any())
    for count in range(MOST_STEPS):
        design.after_step()
        slopes = slope(u)
        gradient = design.gradient(design.weights * slopes) + design.penalty @ theta
        if fresh:
            hessian = design.hessian(design.weights * curvature(u, slopes)) + design.penalty
        step = downhill(hessian, gradient)
        change = design.margins(step)
        size = reach = max(change.max(), -change.min())

        if count > USUAL_STEPS:
            size = relative_size(change, u)
            if previous <= size:  # rounding may allow no better
                tolerance = max(tolerance, 1e-6)
            if not design.l2 and (u.max() < -1 or _separates(design, step, change)):
                raise Separated(theta if u.max() < 0 else step)
        done = fresh and size < tolerance
        if (done or count % 50 == 49) and not design.l2 and _is_level(design, u, hessian):
            raise Separated(theta)
        if done:
            return Optimum(theta + step, u + change, hessian)

        if (
            reach > SAFE_REACH and u.any()
        ):  # the loss curves most at 0, so a step from there is never too long
            share = _safe_share(design, theta, step, u, change)
            step, change = share * step, share * change
        theta += step
        u += change
        # An old Hessian serves while the steps are short and shrink fast, but not for the last one.
        fresh = not (wide and size < min(1, previous / 3) and (not count or size**2 > tolerance * previous))
        previous = size
    raise NotConverged


def downhill(hessian: Floats, gradient: Floats) -> Floats:
    """Newton's step. A trace of damping keeps it finite where the curvature has vanished."""
    damped = hessian.copy()
    damped.flat[:: len(damped) + 1] *= 1 + 1e-14
    return np.asarray(np.linalg.solve(damped, -gradient))


def covariance_root(hessian: Floats) -> Floats:
    """S, where S @ Sᵀ is the inverse Hessian. The length of a row of S is a standard error."""
    lower = np.linalg.cholesky(hessian)
    if (lower.diagonal() ** 2 < 1e-13 * hessian.diagonal()).any():  # damping, not data, stopped the steps
        raise NotConverged
    return np.asarray(np.linalg.inv(lower).T)


def relative_size(change: Floats, margins: Floats) -> float:
    return float((np.abs(change) / (1 + np.abs(margins))).max())


def _is_firm(hessian: Floats) -> bool:
    """Does the loss curve clearly in every direction?"""
    eigenvalues = np.linalg.eigvalsh(hessian)
    return bool(eigenvalues[0] > 1e-6 * eigenvalues[-1])


def _head_start(design: Design) -> Optimum:
    """In a long table, the rough optimum of a sample of the rows, if it suits the rest. Otherwise zeros."""
    n, size = len(design.X), len(design.penalty)
    if n > STRIDE * (200 + 20 * size):
        X, sign, weights = (a[::STRIDE].copy() for a in (design.X, design.sign, design.weights))
        sample = design_for(X, sign, STRIDE * weights, design.l2, design.coordinates)
        with suppress(Separated, NotConverged, np.linalg.LinAlgError):
            theta, _, hessian = newton(sample, tolerance=0.1)
            if _is_firm(hessian) and (u := design.margins(theta)).max() < CERTAIN:
                return Optimum(theta, u, hessian)
    return Optimum(np.zeros(size), np.zeros(n), np.zeros((size, size)))


def _safe_share(design: Design, theta: Floats, step: Floats, u: Floats, change: Floats) -> float:
    """Halve the step until it lowers the loss."""

    def loss(share: float) -> float:
        moved = theta + share * step
        return float(design.weights @ ops.softplus(u + share * change) + moved @ design.penalty @ moved / 2)

    share, before, reach = 1.0, loss(0.0), np.abs(change).max()
    while share * reach > SAFE_REACH and loss(share) > before * (1 + 1e-14):
        share /= 2
    return share


def _separates(design: Design, step: Floats, change: Floats) -> bool:
    """Does this step help some rows and harm none?"""
    if change.min() > -0.5 or change.max() > -1e-6 * change.min():  # plainly not, so spare the exact test
        return False
    lengths = np.concatenate([np.abs(design.block(rows)).max(axis=1) for rows in blocks(len(change))])
    return bool((change <= TIE * np.abs(step).max() * lengths).all())


def _is_level(design: Design, u: Floats, hessian: Floats) -> bool:
    """Is there a direction that only certain rows notice? Then the loss is level to the last digit."""
    if u.min() > -CERTAIN or _is_firm(hessian):
        return False
    doubtful = design.X[u > -CERTAIN]
    return not len(doubtful) or choose_coordinates(doubtful, 0.0).basis.shape[1] < len(hessian)
