"""What the user gave, as checked arrays: rows of numbers, two classes, and weights."""

import itertools
import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..engine.node import Node

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]

NEGATION = re.compile(r"(no|not|non|sin|false|falso|negativ[eo])(\b|_)|-$")


def _array(data: Any) -> NDArray[Any]:
    if np.ma.is_masked(data):
        raise ValueError("masked entries are missing values: leave those rows out, or fill them in")
    return np.asarray(data.detach() if isinstance(data, Node) else data)


def column_names(X: Any) -> list[str] | None:
    """A data frame's column names, or a series' one name."""
    if getattr(X, "ndim", 2) == 1 and getattr(X, "name", None) is not None:
        return [str(X.name)]
    return [str(name) for name in X.columns] if hasattr(X, "columns") else None


def as_matrix(X: Any, names: Sequence[str] | None = None) -> tuple[Floats, list[str]]:
    """Finite numbers of shape (rows, columns), and the columns' names. A vector is one column."""
    names, X = column_names(X) if names is None else list(names), _array(X)
    if X.ndim not in (1, 2) or not len(X):
        raise ValueError(f"X must have shape (rows, columns) with at least one row, not {X.shape}")
    X = X.reshape(len(X), -1)
    names = names or [f"x{j + 1}" for j in range(X.shape[1])]
    if len(names) != X.shape[1]:
        raise ValueError(f"X has {X.shape[1]} column(s), but {len(names)} were expected: {', '.join(names)}")
    if X.dtype.kind not in "biuf":
        for (i, j), x in np.ndenumerate(X):
            if isinstance(x, complex) or not hasattr(x, "__float__") or X.dtype.kind != "O":
                raise TypeError(
                    f"column {names[j]!r} holds {x!r} in row {i}, which is not a real number: "
                    "turn text into 0/1 indicators, and leave out rows with missing values"
                )
    X = X.astype(np.float64, copy=False)
    if not np.isfinite(X).all():
        i, j = np.argwhere(~np.isfinite(X))[0]
        raise ValueError(
            f"X must hold no NaN or infinity, but column {names[j]!r} is {X[i, j]} in row {i}: "
            "leave such rows out, or fill them in"
        )
    return X, names


def check_aligned(*columns: Any) -> None:
    """Rows are paired by position, which is wrong if a data frame was sorted and its labels were not."""
    indices = [x.index for x in columns if hasattr(x, "iloc")]
    for first, other in itertools.pairwise(indices):
        if not first.equals(other) and set(first) == set(other):
            raise ValueError("X, y or the weights hold the same rows in different orders: use y.loc[X.index]")


def rounding_of(X: Any) -> float:
    """How far, as a share of its size, a number may be from the one that was meant."""
    dtypes = X.dtypes if hasattr(X, "columns") else [getattr(X, "dtype", None)]
    return 2e-7 if any(dtype == np.float32 for dtype in dtypes) else 1e-15


def as_labels(y: Any, n_rows: int) -> NDArray[Any]:
    """One label for each row, none of them missing."""
    y = _array(y)
    if y.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"y must hold one label for each of the {n_rows} rows, but has shape {y.shape}")
    labels: NDArray[Any] = y.reshape(n_rows)
    if labels.dtype.kind == "O":
        missing = np.array([str(label) in ("None", "nan", "<NA>", "inf", "-inf") for label in labels])
        missing &= [not isinstance(label, str) for label in labels]
    else:
        missing = ~np.isfinite(labels) if labels.dtype.kind == "f" else np.zeros(1, bool)
    if missing.any():
        raise ValueError(f"y is {labels[missing][0]} in row {missing.argmax()}: leave out rows with no label")
    return labels


def as_weights(weights: Any, n_rows: int) -> Floats:
    """How many times each row counts."""
    if weights is None:
        return np.ones(n_rows)
    w = _array(weights).astype(np.float64)
    if w.shape != (n_rows,):
        raise ValueError(f"sample_weight must hold one number for each of {n_rows} rows, not shape {w.shape}")
    if not (np.isfinite(w).all() and w.min() >= 0 and w.any()):
        raise ValueError(
            f"weights must be finite, not negative and not all zero, but run from {w.min()} to {w.max()}"
        )
    return w


def label_order(label: Any) -> tuple[int, Any]:
    """A sort key that puts class 1 last: numbers by size, then negations, then words in any case.

    >>> sorted(["Fire", "not fire"], key=label_order), sorted(["Yes", "no"], key=label_order)
    (['not fire', 'Fire'], ['no', 'Yes'])
    """
    try:
        return 0, float(label)
    except (TypeError, ValueError):
        # NonFraud is two words.
        word = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", str(label).strip()).casefold()
        return 1 if NEGATION.match(word) else 2, word


def two_classes(labels: NDArray[Any], positive: Any) -> NDArray[Any]:
    """The labels of class 0 and class 1."""
    unlike = labels != labels[0]
    other = labels[unlike.argmax()]
    if not unlike.any():
        raise ValueError(f"y holds only one class, {labels[0]}: a fit needs rows of two classes")
    if len(rest := labels[unlike & (labels != other)]):
        raise ValueError(f"y must hold two classes, but holds {labels[0]}, {other} and also {rest[0]}")
    classes = sorted([labels[0], other], key=label_order)
    if positive is not None and positive not in classes:
        raise ValueError(f"positive is {positive!r}, but the classes are {classes[0]} and {classes[1]}")
    return np.array(classes[::-1] if classes[0] == positive else classes, labels.dtype)
