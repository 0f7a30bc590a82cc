"""An entry that `where` or a mask discards sends back exactly 0. Any NumPy warning fails a test."""

import numpy as np
import pytest
from hypothesis import given

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value, nn

from ..programs import LINES, generators, programs, run


def by_backward(f, x):
    leaf = Tensor(x)
    f(leaf).backward()
    return leaf.grad


def compiled(pure):
    def gradient(f, x):
        fast = tl.compile(tl.grad(f), pure=pure)
        for _ in range(2):
            fast(np.ones_like(x))  # the code is first written for values that need no care
        return fast(x)

    return gradient


ROUTES = {
    "backward": by_backward,
    "as a graph": lambda f, x: tl.grad(f)(Tensor(x)).data,
    "compiled": compiled(pure=False),
    "pure": compiled(pure=True),
}
each_route = pytest.mark.parametrize("gradient", ROUTES.values(), ids=ROUTES)
X, y = np.array([[1.0], [2.0], [3.0]]), np.array([2, np.nan, 6])
bad_X, known = np.array([[1.0], [np.nan], [3.0]]), ~np.isnan(y)
FIRST_CELL = np.arange(6).reshape(3, 2) == 0
above_1 = tl.Op("above_1", lambda x: np.maximum(x, 1), [lambda g, out, x: np.where(x > 1, g, 0)])
root = tl.Op("root", np.sqrt, [lambda g, out, x: g / (2 * np.sqrt(x))])


def distances(x):
    points = x + np.array([[0], [9]])
    return tl.sqrt(((points[:, None] - points) ** 2).sum(-1))


@each_route
@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (lambda w: tl.where(np.isnan(y), 0, (X @ w - y) ** 2).sum(), [1], [-20]),
        (lambda w: ((X @ w - y) ** 2)[known].sum(), [1], [-20]),
        (lambda w: ((bad_X @ w - y) ** 2)[known].sum(), [1], [-20]),
        (lambda w: ((nn.fused.linear(bad_X, w[None], w * 0)[:, 0] - y) ** 2)[known].sum(), [1], [-20]),
        (lambda x: tl.where(x > 0, tl.sqrt(x), 0).sum(), [4, 0, -1], [0.25, 0, 0]),
        (lambda x: tl.where(x > 0, tl.sqrt(x), 2 * x).sum(), [4, -9], [0.25, 2]),
        (lambda x: tl.where(x != 0, tl.sin(x) / x, 1).sum(), [0], [0]),
        (lambda x: tl.where(x > 0, x * tl.log(x), 0).sum(), [1, 0], [1, 0]),
        (lambda x: tl.where(x < 100, tl.exp(x), x).sum(), [0, 1000], [1, 1]),
        (
            lambda x: tl.where(np.eye(2), 0, distances(x)).sum(),
            [[0], [3]],
            [[-2], [2]],
        ),
        (lambda x: tl.where(known, tl.softmax(x * bad_X)[:, 0], 0).sum(), [0, 0], [1, -1]),
        (lambda w: tl.where(known[:, None], (bad_X @ w) * w, 0).sum(), [[1, 2]], [[8, 16]]),
        (lambda x: tl.softmax(x * bad_X)[FIRST_CELL].sum(), [0, np.log(3)], [3 / 16, -3 / 16]),
        (lambda x: tl.log_softmax(x * bad_X + np.array([0, -np.inf]))[FIRST_CELL].sum(), [1, 2], [0, 0]),
        (lambda x: tl.where(known, above_1(x) * y, 0).sum(), [3, 3, 0.1], [2, 0, 0]),
        (lambda x: tl.where(x > 0, root(x), 0).sum(), [4, 0, -1], [0.25, 0, 0]),
        (lambda x: tl.where(x[0] > 0, (r := tl.sqrt(x))[0], 0) + r[1], [0, 4], [0, 0.25]),
    ],
)
def test_a_discarded_entry_sends_back_zero(gradient, f, x, expected):
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(gradient(f, np.array(x, float)), expected, rtol=1e-12, atol=0)


@each_route
def test_any_other_zero_times_infinity_stays_nan(gradient):
    with np.errstate(all="ignore"):
        slopes = gradient(lambda x: tl.where(x >= 0, tl.sqrt(x) ** 2, 0).sum(), np.array([0.0, -1, 4]))
    np.testing.assert_equal(slopes, [np.nan, 0, 1])


@each_route
@pytest.mark.parametrize(("power", "curvature"), [(0.5, -1 / 32), (1.5, 0.375)])
def test_it_holds_to_second_order_without_a_warning(gradient, power, curvature):
    slope = tl.grad(lambda x: tl.where(x > 0, x**power, 0).sum())
    assert gradient(lambda x: slope(x).sum(), np.array([4.0, 0])).tolist() == [curvature, 0]


def test_it_holds_for_values_and_inner_nodes():
    x = Value(0.0)
    inner = x * 2
    tl.where(x > 0, inner.sqrt(), 3 * x).backward()
    assert (x.grad, inner.grad) == (3, 0)


@given(programs(LINES), generators)
def test_discarding_a_row_of_nan_is_the_same_as_leaving_it_out(program, rng):
    w, rows = rng.normal(size=2), rng.normal(size=(3, 2))
    rows[1] = np.nan

    def masked(w):
        return tl.where(known, run(program, rows @ w, (rows * w).max(axis=1)), 0).sum()

    def left_out(w):
        return run(program, rows[known] @ w, (rows[known] * w).max(axis=1)).sum()

    for derivative in (tl.grad, tl.hessian):
        np.testing.assert_allclose(derivative(masked)(w), derivative(left_out)(w), rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("pure", [False, True])
def test_compiled_code_copes_with_a_nan_that_first_comes_later(pure):
    fast = tl.compile(tl.grad(lambda w, X: tl.where(known[:, None], X @ w, 0).sum()), pure=pure)
    assert [fast(np.ones((1, 1)), rows).item() for rows in (X, X, bad_X)] == [4, 4, 4]
