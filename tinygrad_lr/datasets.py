"""Small generated problems. Each returns `X` of shape `(n, 2)` and integer classes `y` of shape `(n,)`."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .engine.ops import sigmoid

Rng: TypeAlias = "int | np.random.Generator | None"
Dataset = tuple[NDArray[np.float64], NDArray[np.int64]]


def study(n: int = 100, rng: Rng = None) -> Dataset:
    """Hours of study and of sleep, each from 0 to 10, and whether that student passed.

    >>> X, y = study(rng=0)
    >>> X.shape, y.shape
    ((100, 2), (100,))
    """
    rng = np.random.default_rng(rng)
    X = rng.uniform(0, 10, (n, 2))
    return X, (rng.random(n) < sigmoid(X @ [1.2, 0.9] - 10.5)).astype(np.int64)


def blobs(n: int = 200, noise: float = 0.5, classes: int = 2, rng: Rng = None) -> Dataset:
    """Round clouds, spaced on a circle. Straight lines separate them.

    >>> np.bincount(blobs(90, classes=3)[1])
    array([30, 30, 30])
    """
    y = np.arange(n) % classes
    return _scatter(1.5 * _unit(2 * np.pi * (y / classes + 1 / 8)), y, noise, rng)


def xor(n: int = 200, noise: float = 0.25, rng: Rng = None) -> Dataset:
    """Four clouds, at (±1, ±1). The class is 1 where the signs differ.

    >>> X, y = xor(4, noise=0)
    >>> bool(np.all(y == (X[:, 0] != X[:, 1])))
    True
    """
    corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
    return _scatter(corners[np.arange(n) % 4], np.arange(n) % 2, noise, rng)


def moons(n: int = 200, noise: float = 0.1, rng: Rng = None) -> Dataset:
    """Two half circles that hook into each other.

    >>> moons(50)[0].shape
    (50, 2)
    """
    y = np.arange(n) % 2
    arc = _unit(np.linspace(0, np.pi, n)) - (0.5, 0.25)
    return _scatter(np.where(y[:, None], -arc, arc), y, noise, rng)


def circles(n: int = 200, noise: float = 0.1, rng: Rng = None) -> Dataset:
    """A ring of class 1 inside a ring of class 0.

    >>> X, y = circles(noise=0)
    >>> np.hypot(*X[y == 1].T).round(6).max().item()
    0.4
    """
    y = np.arange(n) % 2
    return _scatter(_unit(np.linspace(0, 2 * np.pi, n)) * np.where(y, 0.4, 1)[:, None], y, noise, rng)


def spirals(n: int = 400, noise: float = 0.06, classes: int = 2, rng: Rng = None) -> Dataset:
    """Arms that wind one and a half times round the origin.

    >>> np.bincount(spirals()[1])
    array([200, 200])
    """
    y, t = np.arange(n) % classes, np.linspace(0, 1, n)
    arms = _unit(2 * np.pi * (1.5 * t + y / classes)) * (0.2 + 1.8 * t)[:, None]
    return _scatter(arms, y, noise, rng)


def _unit(angle: NDArray[Any]) -> NDArray[np.float64]:
    return np.column_stack([np.cos(angle), np.sin(angle)])


def _scatter(centres: NDArray[Any], y: NDArray[Any], noise: float, rng: Rng) -> Dataset:
    rng = np.random.default_rng(rng)
    order = rng.permutation(len(y))
    return rng.normal(centres, noise)[order], y[order].astype(np.int64)
