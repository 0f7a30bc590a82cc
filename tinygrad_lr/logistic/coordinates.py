"""Coordinates in which arithmetic is safe, whatever the user's units.

The columns of Z = [1, X − centre] @ basis have like sizes and point in different directions.
A constant or collinear column of X has a row of zeros in the basis, which leaves it out.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .inputs import Floats

BLOCK = 4096  # rows that fit in the processor's cache
COLLINEAR = 1e-7  # a column is left out if no more than this share of it is new


class Coordinates(NamedTuple):
    centre: Floats
    basis: Floats
    delicate: bool  # would XᵀX lose digits that ZᵀZ keeps?

    def in_user_units(self, theta: Floats) -> Floats:
        """From coefficients of Z to an intercept and coefficients of X."""
        coef = self.basis @ theta
        coef[0] -= self.centre @ coef[1:]
        return coef


def blocks(n_rows: int, size: int = BLOCK) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, n_rows, size))


def centred(X: Floats, centre: Floats) -> Floats:
    """[1, X − centre], stored column by column, as NumPy is slow along short rows."""
    columns = np.ones((len(centre) + 1, len(X)))
    np.subtract(X.T, centre[:, None], out=columns[1:])
    return columns.T


def choose_coordinates(X: Floats, l2_per_row: float, rounding: float = 1e-15) -> Coordinates:
    """Columns that are independent in a sample are so in the whole table, so a sample often does."""
    p = X.shape[1]
    for sample in (X[:: max(1, len(X) // (128 + 4 * p))], X):
        centre, spread = _centre_and_spread(sample)
        scale = np.concatenate([[1.0], np.where(spread, spread, 1.0)])
        offset = np.abs(centre) / scale[1:]
        R = _triangle(sample, centre, scale, np.sqrt(l2_per_row) * (spread > 0))
        kept = _independent(R, floors=COLLINEAR + rounding * np.concatenate([[0.0], offset + 1]))
        if len(kept) > p or len(sample) == len(X):
            break
    basis = np.zeros((p + 1, len(kept)))
    basis[kept] = np.linalg.inv(R if len(kept) > p else np.linalg.qr(R[:, kept], mode="r"))
    delicate = np.abs(basis).max() > 100 or np.abs(np.log10(scale)).max() > 100
    if not delicate:  # then scaling is enough, and keeps an outlier in its own column
        basis[kept] = np.diag(1 / np.hypot.reduce(R, axis=0)[kept])
    basis /= scale[:, None]
    if not delicate and offset.max(initial=0) < 50:  # then shifting the intercept is as exact, and quicker
        basis[0] -= centre @ basis[1:]
        centre = np.zeros(p)
    return Coordinates(centre, basis, bool(delicate))


def _centre_and_spread(X: Floats) -> Floats:
    """Each column's median, and the median distance of its other values from it. No outlier moves either."""
    found = np.empty((2, X.shape[1]))
    for some in blocks(X.shape[1], 1 + 16 * BLOCK // len(X)):  # so that a long table is never copied whole
        columns = X.T[some]
        centre = np.sort(columns)[:, len(X) // 2]
        distances = np.sort(np.abs(columns - centre[:, None]))
        ties = (distances == 0).sum(axis=1)
        found[:, some] = centre, distances[range(len(ties)), (ties + len(X) - 1) // 2]
    return found


def _triangle(X: Floats, centre: Floats, scale: Floats, ridge: Floats) -> Floats:
    """R of a QR factorisation: a small matrix whose columns lie at the same angles as the scaled ones."""
    R = np.eye(len(ridge), len(scale), 1)[ridge > 0] * (ridge[ridge > 0, None] / scale)  # a penalty adds rows
    for rows in blocks(len(X)):
        Z = centred(X[rows], centre) / scale
        Z /= np.abs(Z).max(axis=1, keepdims=True) * len(X) ** 0.5  # so that no outlier drowns the other rows
        R = np.asarray(np.linalg.qr(np.concatenate([R, Z]), mode="r"))
    return R


def _independent(R: Floats, floors: Floats) -> list[int]:
    """The columns that add something, beyond rounding, to those before them (Gram–Schmidt)."""
    lengths = np.hypot.reduce(R, axis=0)
    if len(R) == len(floors) and (np.abs(R.diagonal()) > floors.max() * lengths).all():
        return list(range(len(R)))
    Q, kept = np.zeros((len(R), len(R))), list[int]()
    for j, new in enumerate(R.T):
        for _ in range(2):  # the second round removes the rounding error of the first
            new = new - (Q[: len(kept)] @ new) @ Q[: len(kept)]
        if (length := np.hypot.reduce(new)) > floors[[*kept, j]].max() * lengths[j]:
            Q[len(kept)] = new / length
            kept.append(j)
    return kept
