"""Tests and intervals under Firth's penalty, as in R's logistf (Heinze and Schemper, 2002).

Wald's take the likelihood for a parabola, and near separation it is nothing like one. Here a coefficient
is held at some value, the others are fitted again, and we see how far the penalised likelihood has fallen.
"""

import math
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np

from .design import Design
from .firth import firth, penalised_loss
from .inputs import Floats
from .newton import NotConverged, Optimum

MOST_TRIES = 60
Z_95 = NormalDist().inv_cdf(0.975)
ENOUGH = 1e-5  # the error in a likelihood is about the square of this one in the margins


class Profile:
    """Each figure is worked out when it is first asked for. Coefficient 0 is the intercept."""

    def __init__(self, design: Design, optimum: Optimum, terms: list[int]) -> None:
        self.design: Design | None = replace(design, X=design.X.copy(), after_step=bool)
        self.theta, self.terms, self.known = optimum.theta, terms, dict[Any, float]()
        self.loss, self.covariance = penalised_loss(design, optimum.theta)[0], np.linalg.inv(optimum.hessian)
        self.to_coef = design.coordinates.in_user_units(np.eye(len(optimum.theta)))

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle holds the usual figures, and none of the user's rows."""
        for j in self.terms:
            self.z(j), self.limit(j, -Z_95), self.limit(j, Z_95)
        self.chi_squared()
        return vars(self) | {"design": None}

    def _held(self, rows: Floats, values: Floats, start: Floats) -> tuple[float, Floats]:
        """Twice the fall in the likelihood where `rows @ theta` is held at `values`, and that theta."""
        if (design := self.design) is None:
            raise ValueError("a copy of a fit has only its 95% intervals: for another level, fit again")
        free = np.linalg.svd(rows / np.hypot.reduce(rows, axis=1)[:, None])[2][len(rows) :].T
        # Start where the others would go if the likelihood were a parabola, or where they are, or at 0.
        starts = [
            start + x @ np.linalg.solve(rows @ x, values - rows @ start)
            for x in (self.covariance @ rows.T, rows.T)
        ]
        start = min([*starts, *[0 * start] * (not values.any())], key=lambda x: penalised_loss(design, x)[0])
        theta = firth(design, start, free, ENOUGH).theta
        return max(0.0, 2 * (penalised_loss(design, theta)[0] - self.loss)), theta

    def chi_squared(self) -> float:
        """The test that only the intercept matters."""
        if "all" not in self.known:
            rows = np.eye(len(self.theta))[1:]  # the first coordinate alone is the intercept alone
            self.known["all"] = self._held(rows, np.zeros(len(rows)), self.theta)[0]
        return self.known["all"]

    def z(self, j: int) -> float:
        """The signed root of the test that coefficient j is 0. It is read as Wald's z is."""
        if j not in self.known:
            fall, _ = self._held(self.to_coef[[j]], np.zeros(1), self.theta)
            self.known[j] = math.copysign(math.sqrt(fall), self.to_coef[j] @ self.theta)
        return self.known[j]

    def limit(self, j: int, z: float) -> float:
        """The value of coefficient j, on the side of z's sign, at which the root of the fall is |z|."""
        if (j, z) not in self.known:
            self.known[j, z] = self._search(self.to_coef[[j]], z)
        return self.known[j, z]

    def _search(self, row: Floats, z: float) -> float:
        """By secants, in units of Wald's own distance, and kept between the nearest tries on either side."""
        centre, unit = (row @ self.theta).item(), z * math.sqrt((row @ self.covariance @ row.T).item())
        (last, last_root), near, far, at, theta = (0.0, 0.0), 0.0, math.inf, 0.5, self.theta
        for _ in range(MOST_TRIES):
            fall, found = self._held(row, np.array([centre + at * unit]), theta)
            root = math.sqrt(fall)
            near, far, theta = (at, far, found) if root < abs(z) else (near, at, theta)
            guess = at + (abs(z) - root) * (at - last) / (root - last_root) if root != last_root else math.inf
            if abs(root - abs(z)) < 1e-4 or far - near < 1e-6:
                return centre + (guess if near <= guess <= far else at) * unit
            last, last_root = at, root
            at = guess if near < guess < min(far, 3 * at) else min((near + far) / 2, 3 * at)
        raise NotConverged
