"""The forward functions that NumPy lacks, written so that none overflows on the way.

Each uses NumPy alone and no other kernel, because `compile` copies them into the code it writes.
"""

import numpy as np

from .op import Data


def sigmoid(x: Data) -> Data:
    e = np.exp(np.minimum(x, 40.0))  # past 37 the quotient has rounded to 1 anyway
    return e / (1 + e)


def softplus(x: Data) -> Data:
    # log(1 + exp(x)) = max(x, 0) + log(1 + exp(-|x|))
    return np.maximum(x, 0.0) + np.log1p(np.exp(np.copysign(x, -1.0)))


def logit(p: Data) -> Data:
    return np.log(p) - np.log1p(np.negative(p))


def relu(x: Data) -> Data:
    return np.maximum(x, 0.0)


def softmax(x: Data, axis: Data) -> Data:
    e = np.exp(x - 1.0 * x.max(axis, keepdims=True))  # as floats, since unsigned integers would wrap
    return e / e.sum(axis, keepdims=True)


def log_softmax(x: Data, axis: Data) -> Data:
    shifted = x - 1.0 * x.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def logsumexp(x: Data, axis: Data, keepdims: bool) -> Data:
    top = x.max(axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0.0)  # an infinite shift would give inf - inf
    total = top + np.log(np.exp(x - top).sum(axis, keepdims=True))
    return total if keepdims else total.squeeze(axis)


def linear(x: Data, w: Data, b: Data) -> Data:
    out = x.dot(w.T)
    out += b
    return out


def logistic_loss(z: Data, y: Data) -> Data:
    return (np.maximum(z, 0.0) - y * z + np.log1p(np.exp(np.copysign(z, -1.0)))).sum() / z.size


def log_loss(p: Data, y: Data) -> Data:
    # The caller has checked that where a logarithm is infinite, its weight is 0.
    log_p, log_q = np.log(np.where(p == 0, 1.0, p)), np.log1p(-np.where(p == 1, 0.0, p))
    return 0.0 - (y * log_p + (1 - y) * log_q).sum() / p.size


def class_loss(log_p: Data, classes: Data) -> Data:
    return -log_p[np.arange(len(classes)), classes].sum() / len(classes)


def scatter_add(values: Data, shape: tuple[int, ...], key: tuple[Data, ...]) -> Data:
    total = np.zeros(shape, values.dtype)
    if any(isinstance(part, np.ndarray) for part in key):
        np.add.at(total, key, values)  # an index array may name one place twice
    else:
        total[key] = values
    return total
