"""The table of ops: every derivative in the package, each written once.

A rule reads `(g, out, *inputs)`: the output's gradient, the output, the inputs. Rules use only
ops of this table, so a gradient can be differentiated again. No rule undoes broadcasting: the
backward pass does that for all of them.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import kernels
from .op import Data, Op, Rule

Axes = tuple[int, ...] | None

# Arithmetic


def _nonzero(x: Data) -> Data:
    """For a logarithm or a quotient whose weight is 0 wherever x is, so that 0 * inf never comes up."""
    return where(x == 0, 1.0, x)


def _pow_base(g: Data, out: Data, a: Data, b: Data) -> Data:
    # b * a**(b - 1), except that a**0 is flat even at a = 0, where that formula is 0 * inf.
    if isinstance(b, (int, float)):
        return g * b * a ** (b - 1) if b else g * 0
    return g * b * a ** where((a == 0) & (b == 0), 0.0, b - 1.0)


def _pow_exponent(g: Data, out: Data, a: Data, b: Data) -> Data:
    return g * out * np.log(_nonzero(a))


def _matmul_left(g: Data, out: Data, a: Data, b: Data) -> Data:
    if b.ndim == 1:
        return g[..., None] * b if a.ndim > 1 else g * b
    if a.ndim == 1 and b.ndim > 2:
        g = g[..., None, :]  # in a batch, the vector a stands for a matrix of one row
    return g @ b.mT


def _matmul_right(g: Data, out: Data, a: Data, b: Data) -> Data:
    if a.ndim == 1:
        return a[:, None] * g[..., None, :] if b.ndim > 1 else g * a
    if b.ndim == 1:
        return g @ a if a.ndim == 2 else g[..., None, :] @ a
    return a.mT @ g


add = Op("add", operator.add, [lambda g, out, a, b: g, lambda g, out, a, b: g])
sub = Op("sub", operator.sub, [lambda g, out, a, b: g, lambda g, out, a, b: -g])
mul = Op("mul", operator.mul, [lambda g, out, a, b: g * b, lambda g, out, a, b: g * a])
div = Op("div", operator.truediv, [lambda g, out, a, b: g / b, lambda g, out, a, b: -g * out / b])
neg = Op("neg", operator.neg, [lambda g, out, x: -g])
pow = Op("pow", operator.pow, [_pow_base, _pow_exponent])
matmul = Op("matmul", operator.matmul, [_matmul_left, _matmul_right])

# Smooth functions

exp = Op("exp", np.exp, [lambda g, out, x: g * out])
log = Op("log", np.log, [lambda g, out, x: g / x])
log1p = Op("log1p", np.log1p, [lambda g, out, x: g / (1 + x)])
sqrt = Op("sqrt", np.sqrt, [lambda g, out, x: g / (2 * out)])
sin = Op("sin", np.sin, [lambda g, out, x: g * np.cos(x)])
cos = Op("cos", np.cos, [lambda g, out, x: -g * np.sin(x)])
tanh = Op("tanh", np.tanh, [lambda g, out, x: g * (1 - out**2)])
sigmoid = Op("sigmoid", kernels.sigmoid, [lambda g, out, x: g * out * (1 - out)])
softplus = Op("softplus", kernels.softplus, [lambda g, out, x: g * sigmoid(x)])
logit = Op("logit", kernels.logit, [lambda g, out, p: g / (p * (1 - p))])

# Functions with a kink. docs/conventions.md lists the slope that each takes there.


def _wins(a: Data, b: Data) -> Data:
    return (a > b) + 0.5 * (a == b)


relu = Op("relu", kernels.relu, [lambda g, out, x: g * (x > 0)])
abs = Op("abs", np.abs, [lambda g, out, x: g * np.sign(x)])
maximum = Op(
    "maximum", np.maximum, [lambda g, out, a, b: g * _wins(a, b), lambda g, out, a, b: g * _wins(b, a)]
)
minimum = Op(
    "minimum", np.minimum, [lambda g, out, a, b: g * _wins(b, a), lambda g, out, a, b: g * _wins(a, b)]
)
clip = Op(
    "clip",
    np.clip,
    [
        lambda g, out, x, low, high: g * ((x >= low) & (x <= high)),
        lambda g, out, x, low, high: g * ((x < low) & (low <= high)),
        lambda g, out, x, low, high: g * ((x > high) | (low > high)),
    ],
)
where: Op = Op(
    "where",
    np.where,
    [None, lambda g, out, test, a, b: where(test, g, 0), lambda g, out, test, a, b: where(test, 0, g)],
)

# Reductions. `axis` is None or a tuple of non-negative axes.


def _restore(y: Data, x: Data, axis: Axes) -> Data:
    """Give `y`, a reduction of `x`, its reduced axes back, so that it lines up with `x`."""
    if axis is None or y.ndim == x.ndim:
        return y
    return reshape(y, shape=tuple(1 if i in axis else n for i, n in enumerate(x.shape)))


def count(x: Data, axis: Axes) -> int:
    """How many entries of `x` go into each entry of a reduction."""
    return int(x.size if axis is None else math.prod(x.shape[i] for i in axis))


def _mean(x: Data, axis: Axes, keepdims: bool) -> Data:
    return x.sum(axis, keepdims=keepdims) / count(x, axis)  # half the time of x.mean on small arrays


def _sum_rule(g: Data, out: Data, x: Data, axis: Axes, keepdims: bool) -> Data:
    return broadcast_to(_restore(g, x, axis), shape=x.shape)


def _mean_rule(g: Data, out: Data, x: Data, axis: Axes, keepdims: bool) -> Data:
    return _sum_rule(g / count(x, axis), out, x, axis, keepdims)


def _extreme_rule(g: Data, out: Data, x: Data, axis: Axes, keepdims: bool) -> Data:
    winners = x == _restore(out, x, axis)
    return _restore(g, x, axis) * winners / winners.sum(axis, keepdims=True)


def _method(name: str) -> Callable[..., Data]:
    return lambda x, **static: getattr(x, name)(**static)


sum = Op("sum", _method("sum"), [_sum_rule])
mean = Op("mean", _mean, [_mean_rule])
max = Op("max", _method("max"), [_extreme_rule])
min = Op("min", _method("min"), [_extreme_rule])
logsumexp = Op(
    "logsumexp",
    kernels.logsumexp,
    [lambda g, out, x, axis, keepdims: _restore(g, x, axis) * softmax(x, axis=axis)],
)
softmax: Op = Op(
    "softmax", kernels.softmax, [lambda g, out, x, axis: out * (g - (g * out).sum(axis, keepdims=True))]
)
log_softmax = Op(
    "log_softmax", kernels.log_softmax, [lambda g, out, x, axis: g - np.exp(out) * g.sum(axis, keepdims=True)]
)

# Moving entries about. Each rule moves the gradient back.

ARRAY = object()  # in a key, the place of an index array. Arrays are inputs, so `compile` can follow them.


def fill(key: tuple[Any, ...], arrays: tuple[Any, ...]) -> tuple[Any, ...]:
    """The key with its index arrays in place."""
    remaining = iter(arrays)
    return tuple([next(remaining) if part is ARRAY else part for part in key])


def _first_only(rule: Rule) -> Callable[[int], Rule | None]:
    return lambda position: None if position else rule


def _concatenate_rule(position: int) -> Rule:
    def rule(g: Data, out: Data, *parts: Data, axis: int) -> Data:
        start = int(np.sum([part.shape[axis] for part in parts[:position]]))
        return g[(slice(None),) * axis + (slice(start, start + parts[position].shape[axis]),)]

    return rule


identity = Op("identity", lambda x: x, [lambda g, out, x: g])
astype: Op = Op(
    "astype", lambda x, dtype: x.astype(dtype), [lambda g, out, x, dtype: astype(g, dtype=x.dtype)]
)
reshape = Op("reshape", lambda x, shape: x.reshape(shape), [lambda g, out, x, shape: g.reshape(x.shape)])
transpose = Op(
    "transpose",
    lambda x, axes: x.transpose(axes),
    [lambda g, out, x, axes: g.transpose([axes.index(i) for i in range(len(axes))])],
)
broadcast_to = Op("broadcast_to", lambda x, shape: np.full(shape, x), [lambda g, out, x, shape: g])
index = Op(
    "index",
    lambda x, *arrays, key: x[fill(key, arrays)],
    _first_only(lambda g, out, x, *arrays, key: scatter_add(g, *arrays, key=key, shape=x.shape)),
)
scatter_add: Op = Op(
    "scatter_add",
    lambda x, *arrays, key, shape: kernels.scatter_add(x, shape, fill(key, arrays)),
    _first_only(lambda g, out, x, *arrays, key, shape: index(g, *arrays, key=key)),
)
concatenate = Op("concatenate", lambda *parts, axis: np.concatenate(parts, axis), _concatenate_rule)
stack = Op(
    "stack",
    lambda *parts, axis: np.stack(parts, axis),
    lambda position: lambda g, out, *parts, axis: g[(slice(None),) * axis + (position,)],
)

# Shortcuts for nets. Each does the work of several ops above in one node, which takes about 40%
# off a small net's step. The binary losses also stay exact where a prediction is all but certain.

linear = Op(
    "linear",
    kernels.linear,
    [lambda g, out, x, w, b: g.dot(w), lambda g, out, x, w, b: g.T.dot(x), lambda g, out, x, w, b: g],
)
logistic_loss = Op(
    "logistic_loss",
    kernels.logistic_loss,
    [lambda g, out, z, y: g / z.size * (sigmoid(z) - y), lambda g, out, z, y: -g / z.size * z],
)
log_loss = Op(
    "log_loss",
    kernels.log_loss,
    [
        lambda g, out, p, y: g / p.size * ((1 - y) / _nonzero(1 - p) - y / _nonzero(p)),
        lambda g, out, p, y: g / p.size * (np.log(_nonzero(1 - p)) - np.log(_nonzero(p))),
    ],
)
class_loss = Op(
    "class_loss",
    kernels.class_loss,
    [lambda g, out, log_p, y: -g / len(y) * (y[:, None] == np.arange(log_p.shape[1])), None],
)

# Ops without a gradient. As ops, and not raw NumPy, they follow the data in compiled code.

detach = Op("detach", lambda x: x, [None])
sign = Op("sign", np.sign, [None])
isnan = Op("isnan", np.isnan, [None])
isfinite = Op("isfinite", np.isfinite, [None])
argmax = Op("argmax", _method("argmax"), [None])
less = Op("less", operator.lt, [None, None])
less_equal = Op("less_equal", operator.le, [None, None])
greater = Op("greater", operator.gt, [None, None])
greater_equal = Op("greater_equal", operator.ge, [None, None])
equal = Op("equal", operator.eq, [None, None])
not_equal = Op("not_equal", operator.ne, [None, None])
bitwise_and = Op("bitwise_and", operator.and_, [None, None])
bitwise_or = Op("bitwise_or", operator.or_, [None, None])
invert = Op("invert", operator.invert, [None])

TABLE = frozenset(op for op in list(globals().values()) if isinstance(op, Op))
