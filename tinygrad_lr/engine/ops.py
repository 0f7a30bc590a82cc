"""The table of ops: every derivative in the engine, each written once.

A rule reads `(g, out, *inputs)`: the output's gradient, the output, the inputs. Rules use only
ops of this table, so a gradient can be differentiated again. No rule undoes broadcasting: the
backward pass does that for all of them.

An op with a line of help is public. To add one, copy the line for `sin` and change it. That line
alone gives `tl.sin(x)`, `x.sin()` and `np.sin(x)`.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any

import numpy as np

from . import kernels
from .op import Array, Op, Rule

Axes = tuple[int, ...] | None

# Two shorthands for `Op(...)`. An elementwise op treats each entry of an array on its own.
builtin = partial(Op, builtin=True)
elementwise = partial(Op, builtin=True, elementwise=True)

# Arithmetic

add = elementwise("add", operator.add, [lambda g, out, a, b: g, lambda g, out, a, b: g], numpy=np.add)
sub = elementwise("sub", operator.sub, [lambda g, out, a, b: g, lambda g, out, a, b: -g], numpy=np.subtract)
mul = elementwise(
    "mul", operator.mul, [lambda g, out, a, b: g * b, lambda g, out, a, b: g * a], numpy=np.multiply
)
div = elementwise(
    "div", operator.truediv, [lambda g, out, a, b: g / b, lambda g, out, a, b: -g * out / b], numpy=np.divide
)
neg = elementwise("neg", operator.neg, [lambda g, out, x: -g], numpy=np.negative)


def nonzero(x: Array) -> Array:
    """x, with 1 in place of each 0. Then `0 * log(nonzero(x))` is 0, where `0 * log(0)` would be nan."""
    return where(x == 0, 1.0, x)


def _pow_base(g: Array, out: Array, a: Array, b: Array) -> Array:
    # b * a**(b - 1), except that a**0 is flat even at a = 0, where that formula is 0 * inf.
    if isinstance(b, (int, float)):
        return g * b * pow(a, b - 1) if b else g * 0
    return g * b * a ** where((a == 0) & (b == 0), 0.0, b - 1.0)


def _pow_exponent(g: Array, out: Array, a: Array, b: Array) -> Array:
    return g * out * np.log(nonzero(a))


def _product(a: Array, b: Array) -> Array:
    """`a @ b`. Up to two axes `dot` is the same, and on small arrays it takes half the time."""
    axes = getattr(a, "ndim", 0), getattr(b, "ndim", 0)
    if axes[0] in (1, 2) and axes[1] in (1, 2):
        return np.dot(a, b)
    if axes[0] > 2 and axes[1] == 2:  # a batch times one matrix is one large product
        return np.dot(_rows(a), b).reshape((*a.shape[:-1], b.shape[1]))
    return _product(b.mT, a.T).mT if axes[0] == 2 and axes[1] > 2 and b.shape[-1] < 8 else a @ b


def _rows(x: Array) -> Array:
    """The rows of a batch of matrices, as one matrix."""
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


def _matmul_left(g: Array, out: Array, a: Array, b: Array) -> Array:
    if b.ndim == 1:
        return g[..., None] * b if a.ndim > 1 else g * b
    if a.ndim == 1 and b.ndim > 2:
        g = g[..., None, :]  # in a batch, the vector a stands for a matrix of one row
    if b.ndim > 2 and a.ndim > 1 and math.prod(a.shape[:-2]) == 1:
        return np.dot(_rows(g.mT).T, _rows(b.mT)).reshape(a.shape)  # this also sums over the batch
    return _product(g, b.mT)


def _matmul_right(g: Array, out: Array, a: Array, b: Array) -> Array:
    if a.ndim == 1:
        return a[:, None] * g[..., None, :] if b.ndim > 1 else g * a
    if b.ndim == 1:
        return np.dot(g, a) if a.ndim == 2 else g[..., None, :] @ a
    if a.ndim > 2 and math.prod(b.shape[:-2]) == 1:
        return np.dot(_rows(a).T, _rows(g)).reshape(b.shape)  # this also sums over the batch
    return _product(a.mT, g)


pow: Op = elementwise("pow", kernels.power, [_pow_base, _pow_exponent], numpy=np.power)
matmul = builtin("matmul", _product, [_matmul_left, _matmul_right], numpy=np.matmul)

# Smooth functions

exp = elementwise("exp", np.exp, [lambda g, out, x: g * out], "e to the power of x.")
log = elementwise("log", np.log, [lambda g, out, x: g / x], "The natural logarithm of x.")
log1p = elementwise("log1p", np.log1p, [lambda g, out, x: g / (1 + x)], "log(1 + x), exact for small x.")
sqrt = elementwise("sqrt", np.sqrt, [lambda g, out, x: g / (2 * out)], "The square root of x.")
sin = elementwise("sin", np.sin, [lambda g, out, x: g * np.cos(x)], "The sine of x, in radians.")
cos = elementwise("cos", np.cos, [lambda g, out, x: -g * np.sin(x)], "The cosine of x, in radians.")
tanh = elementwise("tanh", np.tanh, [lambda g, out, x: g * (1 - out**2)], "x, squashed to between -1 and 1.")
sigmoid = elementwise(
    "sigmoid", kernels.sigmoid, [lambda g, out, x: g * out * (1 - out)], "1 / (1 + exp(-x)), a probability."
)
softplus = elementwise(
    "softplus", kernels.softplus, [lambda g, out, x: g * sigmoid(x)], "log(1 + exp(x)), without overflow."
)
logit = elementwise(
    "logit", kernels.logit, [lambda g, out, p: g / (p * (1 - p))], "log(p / (1 - p)), the inverse of sigmoid."
)

# Functions with a kink. docs/conventions.md lists the slope that each takes there.


def _wins(a: Array, b: Array) -> Array:
    """1 where a is larger, 0 where b is, and a half at a tie."""
    return (a > b) + 0.5 * (a == b)


relu = elementwise("relu", kernels.relu, [lambda g, out, x: g * (x > 0)], "x where it is positive, else 0.")
abs = elementwise("abs", np.abs, [lambda g, out, x: g * np.sign(x)], "The absolute value of x.")
maximum = elementwise(
    "maximum",
    np.maximum,
    [lambda g, out, a, b: g * _wins(a, b), lambda g, out, a, b: g * _wins(b, a)],
    "The larger of a and b, entry by entry.",
)
minimum = elementwise(
    "minimum",
    np.minimum,
    [lambda g, out, a, b: g * _wins(b, a), lambda g, out, a, b: g * _wins(a, b)],
    "The smaller of a and b, entry by entry.",
)
clip = elementwise(
    "clip",
    np.clip,
    [
        lambda g, out, x, low, high: g * ((x >= low) & (x <= high)),
        lambda g, out, x, low, high: g * ((x < low) & (low <= high)),
        lambda g, out, x, low, high: g * ((x > high) | (low > high)),
    ],
)
where: Op = elementwise(
    "where",
    np.where,
    [None, lambda g, out, test, a, b: where(test, g, 0), lambda g, out, test, a, b: where(test, 0, g)],
    "a where the test is true, and b elsewhere.",
    discards=True,
)

# Reductions. `axis` is None or a tuple of non-negative axes.


def _restore(y: Array, x: Array, axis: Axes) -> Array:
    """Give `y`, a reduction of `x`, its reduced axes back, so that it lines up with `x`."""
    if axis is None or y.ndim == x.ndim:
        return y
    return reshape(y, shape=tuple(1 if i in axis else n for i, n in enumerate(x.shape)))


def count(x: Array, axis: Axes) -> int:
    """How many entries of `x` go into each entry of a reduction."""
    return int(x.size if axis is None else math.prod(x.shape[i] for i in axis))


def _mean(x: Array, axis: Axes, keepdims: bool) -> Array:
    if x.dtype.kind != "f":  # a sum of integers could overflow
        return x.mean(axis, keepdims=keepdims)
    return x.sum(axis, keepdims=keepdims) / count(x, axis)  # half the time of x.mean on small arrays


def _sum_rule(g: Array, out: Array, x: Array, axis: Axes, keepdims: bool) -> Array:
    return broadcast_to(_restore(g, x, axis), shape=x.shape)


def _mean_rule(g: Array, out: Array, x: Array, axis: Axes, keepdims: bool) -> Array:
    return _sum_rule(g / count(x, axis), out, x, axis, keepdims)


def _extreme_rule(g: Array, out: Array, x: Array, axis: Axes, keepdims: bool) -> Array:
    winners = x == _restore(out, x, axis)
    return _restore(g, x, axis) * winners / winners.sum(axis, keepdims=True)


def _method(name: str) -> Callable[..., Any]:
    return lambda x, **settings: getattr(x, name)(**settings)


sum = builtin("sum", _method("sum"), [_sum_rule])
mean = builtin("mean", _mean, [_mean_rule])
max = builtin("max", _method("max"), [_extreme_rule])
min = builtin("min", _method("min"), [_extreme_rule])
logsumexp = builtin(
    "logsumexp",
    kernels.logsumexp,
    [lambda g, out, x, axis, keepdims: _restore(g, x, axis) * softmax(x, axis=axis)],
)
softmax: Op = builtin(
    "softmax", kernels.softmax, [lambda g, out, x, axis: out * (g - (g * out).sum(axis, keepdims=True))]
)
log_softmax = builtin(
    "log_softmax", kernels.log_softmax, [lambda g, out, x, axis: g - np.exp(out) * g.sum(axis, keepdims=True)]
)

# Moving entries about. Each rule moves the gradient back.

# In `x[rows, 1:]`, `rows` is an input of the op, and the setting `key` is `(ARRAY, slice(1, None))`.
ARRAY = object()


def fill(key: tuple[Any, ...], arrays: tuple[Any, ...]) -> tuple[Any, ...]:
    """The key with its index arrays in place."""
    if not arrays:
        return key
    remaining = iter(arrays)
    return tuple([next(remaining) if part is ARRAY else part for part in key])


def _first_only(rule: Rule) -> Callable[[int], Rule | None]:
    """The first input has this rule, and the index arrays after it have none."""
    return lambda position: None if position else rule


def _concatenate_rule(position: int) -> Rule:
    def rule(g: Array, out: Array, *parts: Array, axis: int) -> Array:
        start = int(np.sum([part.shape[axis] for part in parts[:position]]))
        return g[(slice(None),) * axis + (slice(start, start + parts[position].shape[axis]),)]

    return rule


identity = builtin("identity", lambda x: x, [lambda g, out, x: g])
astype: Op = builtin(
    "astype", lambda x, dtype: x.astype(dtype), [lambda g, out, x, dtype: astype(g, dtype=x.dtype)]
)
reshape = builtin(
    "reshape", lambda x, shape: x.reshape(shape), [lambda g, out, x, shape: g.reshape(x.shape)], view=True
)
transpose = builtin(
    "transpose",
    lambda x, axes: x.transpose(axes),
    [lambda g, out, x, axes: g.transpose([axes.index(i) for i in range(len(axes))])],
    view=True,
)
broadcast_to = builtin("broadcast_to", lambda x, shape: np.full(shape, x), [lambda g, out, x, shape: g])
index = builtin(
    "index",
    lambda x, *arrays, key: x[fill(key, arrays)],
    _first_only(lambda g, out, x, *arrays, key: scatter_add(g, *arrays, key=key, shape=x.shape)),
    view=True,
)
select = builtin("index", index.forward, index.vjps, view=True, discards=True)  # indexing by a mask
scatter_add: Op = builtin(
    "scatter_add",
    lambda x, *arrays, key, shape: kernels.scatter_add(x, shape, fill(key, arrays)),
    _first_only(lambda g, out, x, *arrays, key, shape: index(g, *arrays, key=key)),
)
concatenate = builtin("concatenate", lambda *parts, axis: np.concatenate(parts, axis), _concatenate_rule)
stack = builtin(
    "stack",
    lambda *parts, axis: np.stack(parts, axis),
    lambda position: lambda g, out, *parts, axis: g[(slice(None),) * axis + (position,)],
)

# Ops without a gradient. Their results are constants.

detach = builtin("detach", lambda x: x, [None], view=True)
argmax = builtin("argmax", _method("argmax"), [None])
sign = elementwise("sign", np.sign, [None])
isnan = elementwise("isnan", np.isnan, [None])
isfinite = elementwise("isfinite", np.isfinite, [None])
less = elementwise("less", operator.lt, [None, None], numpy=np.less)
less_equal = elementwise("less_equal", operator.le, [None, None], numpy=np.less_equal)
greater = elementwise("greater", operator.gt, [None, None], numpy=np.greater)
greater_equal = elementwise("greater_equal", operator.ge, [None, None], numpy=np.greater_equal)
equal = elementwise("equal", operator.eq, [None, None], numpy=np.equal)
not_equal = elementwise("not_equal", operator.ne, [None, None], numpy=np.not_equal)
bitwise_and = elementwise("bitwise_and", operator.and_, [None, None], numpy=np.bitwise_and)
bitwise_or = elementwise("bitwise_or", operator.or_, [None, None], numpy=np.bitwise_or)
invert = elementwise("invert", operator.invert, [None], numpy=np.invert)

# Every list of ops in the package is worked out from these two.

TABLE = [op for op in list(globals().values()) if isinstance(op, Op)]
FUNCTIONS = {op.name: op for op in TABLE if op.help}


def as_method(op: Op) -> Callable[..., Any]:
    """The op as a method, so that `x.exp()` is `exp(x)`."""

    def call_op(x: Any, *others: Any) -> Any:
        return x._apply(op, (x, *others), {})

    call_op.__name__, call_op.__doc__ = op.name, op.help
    inputs = [Parameter(name, Parameter.POSITIONAL_ONLY) for name in op.input_names]
    call_op.__signature__ = Signature(inputs)  # type: ignore[attr-defined]
    return call_op


class Methods:
    """Nodes inherit the public ops as methods. `where` is left out, as its first input is the test."""

    __slots__ = ()

    if TYPE_CHECKING:  # an editor runs no code, so it completes only the names that it sees
        exp = log = log1p = sqrt = sin = cos = tanh = as_method(identity)
        sigmoid = softplus = logit = relu = abs = maximum = minimum = as_method(identity)


for _op in FUNCTIONS.values():
    if _op is not where:
        setattr(Methods, _op.name, as_method(_op))
