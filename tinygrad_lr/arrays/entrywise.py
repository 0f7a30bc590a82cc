"""NumPy's functions that work entry by entry. Each is an op like those of the engine's table."""

import math
from typing import Any

import numpy as np

from ..engine import ops
from ..engine.op import Array, Op, Rule
from ..engine.ops import nonzero, sigmoid
from .defining import define, register, replace, with_rule

LN2, LN10 = math.log(2), math.log(10)
ENTRYWISE: dict[str, Op] = {}
_function: np.ufunc


def ufunc(function: np.ufunc, *rules: Rule | None) -> None:
    ENTRYWISE[function.__name__] = op = ops.elementwise(function.__name__, function, rules)
    register(function, op)


ufunc(np.log2, lambda g, out, x: g / (x * LN2))
ufunc(np.log10, lambda g, out, x: g / (x * LN10))
ufunc(np.exp2, lambda g, out, x: g * out * LN2)
ufunc(np.expm1, lambda g, out, x: g * np.exp(x))
ufunc(np.cbrt, lambda g, out, x: g / (3 * out**2))
ufunc(np.reciprocal, lambda g, out, x: -g * out**2)
ufunc(np.tan, lambda g, out, x: g * (1 + out**2))
ufunc(np.arcsin, lambda g, out, x: g / np.sqrt((1 - x) * (1 + x)))
ufunc(np.arccos, lambda g, out, x: -g / np.sqrt((1 - x) * (1 + x)))
ufunc(np.arctan, lambda g, out, x: g / (1 + x**2))
ufunc(np.sinh, lambda g, out, x: g * np.cosh(x))
ufunc(np.cosh, lambda g, out, x: g * np.sinh(x))
ufunc(np.arcsinh, lambda g, out, x: g / np.hypot(x, 1))
ufunc(np.arccosh, lambda g, out, x: g / (np.sqrt(x - 1) * np.sqrt(x + 1)))
ufunc(np.arctanh, lambda g, out, x: g / ((1 - x) * (1 + x)))
for _function in (np.deg2rad, np.radians):
    ufunc(_function, lambda g, out, x: g * (math.pi / 180))
for _function in (np.rad2deg, np.degrees):
    ufunc(_function, lambda g, out, x: g * (180 / math.pi))

# On real numbers, these are ops that the table has already.
ufunc(np.fabs, *ops.abs.rules(1))
ufunc(np.float_power, *ops.pow.rules(2))
ufunc(np.conjugate, *ops.identity.rules(1))
ufunc(np.positive, *ops.identity.rules(1))
with_rule(np.real, lambda g, out, val: g, view=True)


def _share(g: Array, out: Array, a: Array, b: Array) -> Any:
    """For a function that returns a or b: all of g if it returned a alone, and half at a tie."""
    return g * (out == a) * (1 - 0.5 * (a == b))


def _over_radius_squared(x: Array, a: Array, b: Array) -> Any:
    radius = np.hypot(a, b)  # a² + b² could overflow
    return x / radius / radius


ufunc(np.logaddexp, lambda g, out, a, b: g * sigmoid(a - b), lambda g, out, a, b: g * sigmoid(b - a))
ufunc(
    np.logaddexp2,
    lambda g, out, a, b: g * sigmoid((a - b) * LN2),
    lambda g, out, a, b: g * sigmoid((b - a) * LN2),
)
ufunc(np.hypot, lambda g, out, a, b: g * a / nonzero(out), lambda g, out, a, b: g * b / nonzero(out))
ufunc(
    np.arctan2,
    lambda g, out, a, b: g * _over_radius_squared(b, a, b),
    lambda g, out, a, b: -g * _over_radius_squared(a, a, b),
)
for _function in (np.remainder, np.fmod):  # out = a - n·b, for a whole number n
    ufunc(_function, lambda g, out, a, b: g, lambda g, out, a, b: -g * np.rint((a - out) / b))
for _function in (np.fmax, np.fmin):
    ufunc(_function, _share, lambda g, out, a, b: _share(g, out, b, a))
ufunc(np.copysign, lambda g, out, a, b: g * np.sign(a) * np.sign(out), lambda g, out, a, b: g * 0)
_replaced = define(np.nan_to_num, None, ["x", "nan", "posinf", "neginf"])


def _nan_to_num(x: Any, **numbers: float) -> Any:
    """As a `where`, so that an entry that is replaced sends back exactly 0."""
    return ops.where(np.isfinite(x), x, _replaced(x, **numbers))


replace(np.nan_to_num, _nan_to_num)

# Without a gradient

for _function in (np.floor, np.ceil, np.trunc, np.rint, np.isinf, np.logical_not):
    ufunc(_function, None)
for _function in (np.floor_divide, np.logical_and, np.logical_or, np.logical_xor):
    ufunc(_function, None, None)
for _rounding in (np.round, np.around):
    define(_rounding, None, ["a", "decimals"])
define(np.isclose, None, ["a", "b", "rtol", "atol", "equal_nan"])
