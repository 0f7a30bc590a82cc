"""When the classes are separated: which columns do it, and Firth's fit, which stays finite.

Firth (1993) adds half the log-determinant of the Hessian to the log-likelihood. As coefficients
run off to infinity the curvature vanishes, so that term pulls them back.
"""

from collections import deque
from contextlib import suppress

import numpy as np

from ..engine import ops
from ..transforms.derivatives import grad
from .coordinates import blocks
from .design import Design, design_for
from .inputs import Floats
from .newton import (
    NotConverged,
    Optimum,
    Separated,
    covariance_root,
    curvature,
    downhill,
    newton,
    relative_size,
    slope,
)

MOST_STEPS = 1000
ROUNDING = 1e-9  # a log-determinant is no more exact than this
A_FEW = 5

third_derivative = grad(lambda u: curvature(u, slope(u)).sum())


def firth(
    design: Design, start: Floats | None = None, free: Floats | None = None, tolerance: float = 1e-10
) -> Optimum:
    """Maximise the penalised likelihood by quasi-Newton steps, halved until they help.

    From `start`, it moves only along the columns of `free`. By default it starts at 0, and may go anywhere.
    """
    free = np.eye(len(design.penalty)) if free is None else free
    loss, here = penalised_loss(design, np.zeros(len(free)) if start is None else start)
    gradient, bound = _derivatives(design, here)
    secants = deque[tuple[Floats, Floats]](maxlen=8)
    for count in range(MOST_STEPS):
        design.after_step()
        step = free @ downhill(free.T @ _corrected(bound, secants) @ free, gradient @ free)
        if relative_size(design.margins(step), here.margins) < max(tolerance, 1e-6 * (count >= 100)):
            return here
        while not (trial := penalised_loss(design, here.theta + step))[0] <= loss + ROUNDING * (
            1 + abs(loss)
        ):
            step = step / 2
        (loss, here), before = trial, gradient
        gradient, bound = _derivatives(design, here)
        secants.append((step, gradient - before))
    raise NotConverged


def penalised_loss(design: Design, theta: Floats) -> tuple[float, Optimum]:
    u = design.margins(theta)
    hessian = design.hessian(design.weights * curvature(u, slope(u)))
    try:
        half_log_determinant = np.log(np.linalg.cholesky(hessian).diagonal()).sum()
    except np.linalg.LinAlgError:  # so far out that no curvature is left
        half_log_determinant = -np.inf
    return design.weights @ ops.softplus(u) - half_log_determinant, Optimum(theta, u, hessian)


def _derivatives(design: Design, here: Optimum) -> tuple[Floats, Floats]:
    """The penalised loss's gradient, and an upper bound on its Hessian."""
    u, root = here.margins, covariance_root(here.hessian)
    variances = np.concatenate([np.square(design.block(rows) @ root).sum(axis=1) for rows in blocks(len(u))])
    slopes = slope(u)
    curvatures = curvature(u, slopes)
    gradient = design.gradient(design.weights * (slopes - variances * third_derivative(u) / 2))
    return gradient, design.hessian(design.weights * curvatures * (1 + variances * curvatures))


def _corrected(hessian: Floats, secants: deque[tuple[Floats, Floats]]) -> Floats:
    """Make the Hessian agree with how the gradient changed over the latest steps (the BFGS update)."""
    for step, seen in secants:
        expected = hessian @ step
        if seen @ step > 1e-3 * (expected @ step) > 0:
            hessian = hessian + np.outer(seen, seen) / (seen @ step)
            hessian -= np.outer(expected, expected) / (expected @ step)
    return hessian


def separating_columns(design: Design, direction: Floats) -> list[int]:
    """The columns that each separate the classes alone, or else a few that do together, or else none."""
    X, ones = design.X, design.sign < 0
    used = np.flatnonzero(design.coordinates.basis[1:].any(axis=1)).tolist()
    if alone := [j for j in used if _apart(X[ones, j], X[~ones, j])]:
        return alone
    coef = design.coordinates.in_user_units(direction)[1:]
    ranked = sorted(used, key=lambda j: -np.ptp(coef[j] * X[:, j]))
    for count in range(2, min(A_FEW, len(ranked)) + 1):
        try:
            with suppress(NotConverged, np.linalg.LinAlgError):
                newton(design_for(X[:, ranked[:count]], design.sign, design.weights))
        except Separated:
            return sorted(ranked[:count])
    return []


def _apart(a: Floats, b: Floats) -> bool:
    return bool(a.max() <= b.min() or b.max() <= a.min())
