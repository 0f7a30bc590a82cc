"""The three products that the solvers need: with a vector, with its transpose, and with itself.

Each row of Z, the table in safe coordinates, is negated if its class is 1. So a row's margin
u = Z @ θ is the log of the odds against its own class, and the solvers never look at a label.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .coordinates import BLOCK, Coordinates, blocks, centred, choose_coordinates
from .inputs import Floats

MOST_STORED, MOST_COLUMNS_STORED = 2**22, 32  # past either, making Z costs more than it saves


@dataclass
class Design:
    """A problem to solve."""

    X: Floats
    sign: Floats
    weights: Floats
    l2: float
    coordinates: Coordinates
    after_step: Callable[[], object] = lambda: None

    @cached_property
    def penalty(self) -> Floats:
        """The loss gains θ @ penalty @ θ / 2."""
        root: Floats = np.sqrt(self.l2) * self.coordinates.basis[1:]
        return root.T @ root

    @cached_property
    def Z(self) -> Floats:
        Z = np.empty((len(self.X), len(self.penalty)), order="F")
        for rows in blocks(len(Z)):
            Z[rows] = self.block(rows)
        return Z

    def block(self, rows: slice) -> Floats:
        """Some rows of Z, made afresh."""
        centre, basis, _ = self.coordinates
        return (basis.T @ centred(self.X[rows], centre).T * self.sign[rows]).T

    def margins(self, theta: Floats) -> Floats:
        return self.Z @ theta

    def gradient(self, slopes: Floats) -> Floats:
        """A gradient with respect to the margins, pulled back to θ."""
        return slopes @ self.Z

    def hessian(self, curvatures: Floats) -> Floats:
        """Zᵀ diag(curvatures) Z."""
        total = np.zeros(self.penalty.shape)
        for rows in blocks(len(self.X)):
            weighted = self.Z[rows] * np.sqrt(curvatures[rows, None])
            total += weighted.T @ weighted
        return total


class LongDesign(Design):
    """The same products without storing Z: they are taken with X, block by block, and then converted."""

    def _centred(self, size: int) -> Iterator[tuple[slice, Floats]]:
        centre = self.coordinates.centre
        for rows in blocks(len(self.X), size):
            yield rows, self.X[rows] - centre if centre.any() else self.X[rows]

    def margins(self, theta: Floats) -> Floats:
        coef = self.coordinates.basis @ theta
        parts = [(X @ coef[1:] + coef[0]) * self.sign[rows] for rows, X in self._centred(4 * BLOCK)]
        return np.concatenate(parts)

    def gradient(self, slopes: Floats) -> Floats:
        signed = slopes * self.sign
        total: Floats = np.append(signed.sum(), sum(signed[rows] @ X for rows, X in self._centred(4 * BLOCK)))
        return total @ self.coordinates.basis

    def hessian(self, curvatures: Floats) -> Floats:
        _, basis, delicate = self.coordinates
        total = np.zeros(self.penalty.shape if delicate else (len(basis), len(basis)))
        for rows, X in self._centred(BLOCK):
            root, weighted = np.sqrt(curvatures[rows]), np.empty_like(X, shape=(len(X), len(basis)))
            weighted[:, 0] = root
            np.multiply(X, root[:, None], out=weighted[:, 1:])
            if delicate:
                weighted = weighted @ basis
            total += weighted.T @ weighted
        return total if delicate else basis.T @ total @ basis


def design_for(
    X: Floats, sign: Floats, weights: Floats, l2: float = 0.0, coordinates: Coordinates | None = None
) -> Design:
    kind = LongDesign if X.size > MOST_STORED or X.shape[1] > MOST_COLUMNS_STORED else Design
    return kind(X, sign, weights, l2, coordinates or choose_coordinates(X, l2 / weights.sum()))
