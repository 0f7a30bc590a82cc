"""The forward functions that NumPy lacks, written so that none overflows on the way.

Each uses NumPy alone and no other kernel, so that its source can be copied out and still run.
"""

from typing import Any

import numpy as np

from .op import Array


def sigmoid(x: Array) -> Array:
    e = np.exp(np.minimum(x, 40.0))  # past 37 the quotient has rounded to 1 anyway
    return e / (1 + e)


def softplus(x: Array) -> Array:
    # log(1 + exp(x)) = max(x, 0) + log(1 + exp(-|x|))
    return np.maximum(x, 0.0) + np.log1p(np.exp(np.copysign(x, -1.0)))


def logit(p: Array) -> Array:
    return np.log(p) - np.log1p(np.negative(p))


def relu(x: Array) -> Array:
    return np.maximum(x, 0.0)


def power(a: Any, b: Any) -> Array:
    # For an array with negative entries, NumPy's general power is some fifty times slower than these.
    if (
        type(a) is np.ndarray
        and type(b) in (int, float)
        and a.dtype.kind == "f"
        and not -2 < b <= 2
        and b % 1 == 0
    ):
        if abs(b) <= 4:
            base = a if b > 0 else 1 / a
            result = base * base
            if abs(b) > 2:
                result *= base if abs(b) == 3 else result
            return result
        return np.copysign(np.abs(a) ** b, a) if b % 2 else np.abs(a) ** b
    return a**b


def softmax(x: Array, axis: tuple[int, ...] | None) -> Array:
    e = np.exp(x - 1.0 * x.max(axis, keepdims=True))  # as floats, since unsigned integers would wrap
    return e / e.sum(axis, keepdims=True)


def log_softmax(x: Array, axis: tuple[int, ...] | None) -> Array:
    shifted = x - 1.0 * x.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def logsumexp(x: Array, axis: tuple[int, ...] | None, keepdims: bool) -> Array:
    top = x.max(axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0.0)  # an infinite shift would give inf - inf
    total = top + np.log(np.exp(x - top).sum(axis, keepdims=True))
    return total if keepdims else total.squeeze(axis)


def scatter_add(values: Array, shape: tuple[int, ...], key: tuple[Any, ...]) -> Array:
    total = np.zeros(shape, values.dtype)
    if not any(isinstance(part, np.ndarray) for part in key):
        total[key] = values
    elif values.dtype == np.float32 and any(np.size(part) > 4096 for part in key):
        return scatter_add(values.astype(np.float64), shape, key).astype(np.float32)  # long sums lose digits
    elif len(key) == 1 and key[0].dtype.kind == "i" and total.size:
        # Rows of a table, as in an embedding. NumPy adds single entries several times faster than rows.
        width = total.size // shape[0]
        places = key[0] if width == 1 else key[0][..., None].astype(np.intp) * width + np.arange(width)
        np.add.at(total.ravel(), places.ravel(), values.ravel())
    else:
        np.add.at(total, key, values)  # an index array may name one place twice
    return total
