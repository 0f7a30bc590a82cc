"""Ops that do the work of several in one node, which takes about 40% off a small net's step.

The two binary losses also stay exact where a prediction is all but certain. GELU's `normal_cdf`
is here too. As in engine/kernels.py, each forward function uses NumPy alone.
"""

import math
from typing import Any

import numpy as np

from ..engine.op import Array
from ..engine.ops import builtin, elementwise, nonzero, sigmoid


def _linear(x: Array, w: Array, b: Array) -> Any:
    out = x.dot(w.T)
    out += b
    return out


def _logistic_loss(z: Array, y: Array) -> Any:
    return (np.maximum(z, 0.0) - y * z + np.log1p(np.exp(np.copysign(z, -1.0)))).sum() / z.size


def _log_loss(p: Array, y: Array) -> Any:
    # The caller has checked that where a logarithm is infinite, its weight is 0.
    log_p, log_q = np.log(np.where(p == 0, 1.0, p)), np.log1p(-np.where(p == 1, 0.0, p))
    return 0.0 - (y * log_p + (1 - y) * log_q).sum() / p.size


def _class_loss(log_p: Array, classes: Array) -> Any:
    return -log_p[np.arange(len(classes)), classes].sum() / len(classes)


def _normal_cdf(x: Array) -> Any:
    # NumPy has no erf. The tail beyond z is exp(-z²/2) / (z + 4) times a smooth function of t, and
    # these are the coefficients of its Chebyshev fit of degree 21, which is right to 1e-15.
    coefficients = [
        -1.2472406882176393e-09, 6.7584989236676385e-09, 1.9410301364889664e-08, -5.6618983160491485e-08,
        -1.61868558377467e-07, 2.3490265706133654e-07, 1.0265202837548303e-06, -6.000175108828481e-07,
        -5.922529926397848e-06, 7.012058008268108e-07, 3.514542174718732e-05, -1.903052474772268e-06,
        -0.00023109508145428907, 0.00013334321382693293, 0.0016308184748796647, -0.0034796922315711975,
        -0.007540188967792351, 0.060396574882292935, -0.18652185795963128, 0.3871374007424298,
        -0.6078966419718922, 0.7552851304157506,
    ]  # fmt: skip
    z = np.minimum(np.abs(x), 40.0)
    t, fit = (z - 4) / (z + 4), 0.0
    for coefficient in coefficients:
        fit = fit * t + coefficient
    tail = np.exp(-0.5 * z * z) / (z + 4) * fit
    return np.where(x < 0, tail, 1 - tail)[()]


normal_cdf = elementwise(
    "normal_cdf", _normal_cdf, [lambda g, out, x: g * np.exp(-0.5 * x**2) / math.sqrt(2 * math.pi)]
)
linear = builtin(
    "linear",
    _linear,
    [lambda g, out, x, w, b: g.dot(w), lambda g, out, x, w, b: g.T.dot(x), lambda g, out, x, w, b: g],
)
logistic_loss = builtin(
    "logistic_loss",
    _logistic_loss,
    [lambda g, out, z, y: g / z.size * (sigmoid(z) - y), lambda g, out, z, y: -g / z.size * z],
)
log_loss = builtin(
    "log_loss",
    _log_loss,
    [
        lambda g, out, p, y: g / p.size * ((1 - y) / nonzero(1 - p) - y / nonzero(p)),
        lambda g, out, p, y: g / p.size * (np.log(nonzero(1 - p)) - np.log(nonzero(p))),
    ],
)
class_loss = builtin(
    "class_loss",
    _class_loss,
    [lambda g, out, log_p, y: -g / len(y) * (y[:, None] == np.arange(log_p.shape[1])), None],
)
