"""Kinks, overflow and IEEE arithmetic, the same for Value and Tensor. Any NumPy warning fails a test."""

import math

import mpmath
import numpy as np
import pytest

import tinygrad_lr as tl

both = pytest.mark.parametrize("kind", [tl.Value, tl.Tensor])


def at(kind, f, *point):
    leaves = [kind(x) for x in point]
    y = f(*leaves)
    y.backward()
    return [y.item(), *(float(x.grad) for x in leaves)]


@both
@pytest.mark.parametrize(
    ("f", "point", "expected"),
    [
        (lambda v: 10 - v, [4], [6, -1]),
        (lambda v: 8 / v, [4], [2, -0.5]),
        (lambda v: 2**v, [4], [16, 11.090355]),
        (lambda x: x**0 + x**1 + x**2, [0], [1, 1]),
        (lambda x: x**2, [-3], [9, -6]),
        (lambda x: (x ** np.arange(3)).sum(), [0], [1, 1]),
        (lambda x, y: x**y, [0, 2], [0, 0, 0]),
        (lambda x, y: x / y, [1e-200, 1e-200], [1, 1e200, -1e200]),
        (lambda x: x.tanh(), [800], [1, 0]),
        (lambda x: x.tanh(), [-800], [-1, 0]),
        (lambda x: x.sigmoid(), [800], [1, 0]),
        (lambda x: x.sigmoid(), [-800], [0, 0]),
        (lambda x: x.softplus(), [800], [800, 1]),
        (lambda x: x.softplus(), [-800], [0, 0]),
        (lambda x: x.softplus(), [0], [math.log(2), 0.5]),
        (lambda x: x.relu(), [0], [0, 0]),
        (abs, [0], [0, 0]),
        (tl.maximum, [1, 1], [1, 0.5, 0.5]),
        (tl.minimum, [1, 1], [1, 0.5, 0.5]),
        (lambda x: x.clip(0, 1), [0], [0, 1]),
        (lambda x: x.clip(0, 1), [1], [1, 1]),
        (lambda x: np.clip(x, None, 1), [2], [1, 0]),
        (lambda *xs: tl.stack(xs).max(), [7, 7, 1], [7, 0.5, 0.5, 0]),
        (lambda *xs: tl.stack(xs).logsumexp(), [1e300, 1e300], [1e300, 0.5, 0.5]),
        (lambda *xs: tl.stack(xs).logsumexp(), [0, -np.inf], [0, 1, 0]),
        (lambda *xs: tl.stack(xs).softmax()[0], [800, -800], [1, 0, 0]),
        (lambda *xs: tl.stack(xs).log_softmax()[1], [800, -800], [-1600, -1, 1]),
    ],
)
def test_value_and_gradient_are_right_and_silent(kind, f, point, expected):
    assert at(kind, f, *point) == pytest.approx(expected)


@both
@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (lambda x: x**0.5, -4, [np.nan, np.nan]),
        (lambda x: 1 / x, 0, [np.inf, -np.inf]),
        (lambda x: x / 0, 1, [np.inf, np.inf]),
        (lambda x: x**-1, 0, [np.inf, -np.inf]),
        (lambda x: x**400, 10, [np.inf, np.inf]),
        (lambda x: x.log(), 0, [-np.inf, np.inf]),
        (lambda x: x.exp(), 1000, [np.inf, np.inf]),
        (lambda x: x.sqrt(), 0, [0, np.inf]),
        (lambda x: x.relu() + x, np.nan, [np.nan, 1]),
    ],
)
def test_arithmetic_is_ieee(kind, f, x, expected):
    with np.errstate(all="ignore"):
        np.testing.assert_equal(at(kind, f, x), expected)


def test_logsumexp_of_infinities_is_infinite():
    with np.errstate(divide="ignore"):
        assert tl.logsumexp([[-np.inf, -np.inf], [np.inf, 0]], axis=1).tolist() == [-np.inf, np.inf]


@pytest.mark.parametrize("f", [tl.softplus, tl.sigmoid, tl.softmax, tl.log_softmax, tl.logsumexp])
def test_unsigned_integers_do_not_wrap(f):
    np.testing.assert_allclose(f(np.uint8([1, 200])), f(np.float64([1, 200])))


def test_a_zero_exponent_still_has_its_mixed_derivative():
    assert tl.grad(tl.grad(lambda x, y: x**y), 1)(4.0, 0.0) == pytest.approx(1 / 4)


EXACT = {
    tl.sigmoid: lambda x: 1 / (1 + mpmath.exp(-x)),
    tl.softplus: lambda x: mpmath.log1p(mpmath.exp(x)),
    tl.tanh: mpmath.tanh,
}


@pytest.mark.parametrize("op", EXACT, ids=lambda op: op.name)
@pytest.mark.parametrize("x", [-700.0, -40.0, -1e-9, 0.3, 20.0, 39.0, 700.0])
def test_stable_functions_keep_their_digits(op, x):
    with mpmath.workdps(60):
        value, slope = float(EXACT[op](mpmath.mpf(x))), float(mpmath.diff(EXACT[op], x))
    assert op(x) == pytest.approx(value, rel=1e-14, abs=0)
    assert tl.grad(op)(x) == pytest.approx(slope, rel=1e-13, abs=3e-16)


@pytest.mark.parametrize("op", EXACT, ids=lambda op: op.name)
def test_float32_does_not_overflow_either(op):
    x = tl.Tensor(np.float32([-800, 800]))
    op(x).sum().backward()
    assert np.isfinite(x.grad).all()
