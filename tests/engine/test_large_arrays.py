"""Large arrays take quicker roads than small ones. These must lead to the same numbers."""

import tracemalloc

import numpy as np
import pytest

import tinygrad_lr as tl
from tinygrad_lr import Tensor

rng = np.random.default_rng(0)


@pytest.mark.parametrize("power", [3, 4, 5, 6, 3.0, -2, -3, -4, -5])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_whole_power_is_numpys(power, dtype):
    x = np.array([-2.5, 0.3, 0.0, -0.0, np.inf, -np.inf, np.nan], dtype)
    with np.errstate(all="ignore"):
        got, expected = (Tensor(x) ** power).data, x**power
    np.testing.assert_allclose(got, expected, rtol=4 * np.finfo(dtype).eps)
    assert got.dtype == dtype
    np.testing.assert_array_equal(np.signbit(got[:-1]), np.signbit(expected[:-1]))


@pytest.mark.parametrize(
    "shapes", [[(256, 1, 256), (256, 256)], [(256, 256), (256, 256, 1)], [(256, 1, 256), (1, 256, 256)]]
)
def test_a_matrix_that_a_batch_shares_gets_no_gradient_for_each_member(shapes):
    a, b = (Tensor(np.ones(shape)) for shape in shapes)
    tracemalloc.start()
    (a @ b).sum().backward()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 256**3 / 10
    assert (a.grad == 256).all() and (b.grad == 256).all()


def many_slices(X):
    parts = [X[t] * t for t in range(12)] + [X[-1], X[3:9, 2], X[[0, 0, 5]], X[None, ::2], X[4, 4]]
    return sum(np.sin(part).sum() for part in parts) + (X**2).sum()


@pytest.mark.parametrize(
    "wrap", [lambda f: f, tl.compile, lambda f: tl.compile(f, pure=True)], ids=["eager", "compiled", "pure"]
)
@pytest.mark.parametrize(
    "f", [many_slices, lambda X: (tl.grad(many_slices)(X) ** 2).sum()], ids=["first", "second"]
)
def test_many_slices_send_back_what_they_would_one_by_one(wrap, f, monkeypatch):
    X, slope = rng.normal(size=(20, 300)), wrap(tl.grad(f))
    got = [slope(x) for x in (2 * X, X)][-1]
    monkeypatch.setattr("tinygrad_lr.engine.slices.FEW_ENTRIES", np.inf)
    np.testing.assert_allclose(got, tl.grad(f)(X), rtol=1e-10, atol=1e-10)


def test_rows_in_a_loop_are_put_in_place_once(monkeypatch):
    calls, forward = [], tl.engine.ops.scatter_add.forward
    monkeypatch.setattr(
        tl.engine.ops.scatter_add, "forward", lambda *a, **k: calls.append(1) or forward(*a, **k)
    )
    X = Tensor(np.ones((100, 64), np.float32))
    sum(X).sum().backward()
    assert len(calls) == 1
    np.testing.assert_array_equal(X.grad, X.data, strict=True)


@pytest.mark.parametrize("f", [np.max, np.min, np.sum, np.mean, tl.logsumexp])
@pytest.mark.parametrize("keepdims", [False, True])
def test_a_reduction_over_short_axes_is_as_for_each_part_alone(f, keepdims):
    x = rng.integers(4, size=(40, 7, 2, 9, 2)) * 1.0  # with ties

    def both(x):
        x = Tensor(x)
        y = f(x, (2, 4), keepdims=keepdims)
        (y * y).sum().backward()
        return y.data, x.grad

    for whole, parts in zip(both(x), zip(*map(both, np.split(x, 10)), strict=True), strict=True):
        np.testing.assert_allclose(whole, np.concatenate(parts), strict=True)


def test_a_tall_jacobian_is_built_from_its_columns():
    t = np.linspace(0, 1, 200).reshape(100, 2)
    by_scale, by_rates = tl.jacobian(lambda a, k: a * np.exp(k * t), (0, 1))(2.0, np.array([1.0, 3.0]))
    np.testing.assert_allclose(by_scale, np.exp([1, 3] * t))
    np.testing.assert_allclose(by_rates, (2 * t * np.exp([1, 3] * t))[..., None] * np.eye(2))


def test_a_tall_jacobian_can_be_differentiated():
    t = np.linspace(0, 1, 100)
    assert tl.gradcheck(tl.jacobian(lambda k: np.sin(k[0] * t) * k[1]), np.array([1.0, 2.0]))


def test_a_tall_jacobian_takes_a_rule_that_works_on_arrays_alone():
    double = tl.Op("double", lambda x: 2 * x, [lambda g, out, x: np.array(g) * 2])
    np.testing.assert_array_equal(tl.jacobian(lambda k: double(k * np.ones(100)))(1.0), np.full(100, 2.0))


def test_jvp_keeps_each_outputs_shape_and_type():
    def f(x):
        return {"same": [x, x], "narrow": x[0].astype(np.float32), "fixed": np.ones((2, 2)), "none": []}

    _, change = tl.jvp(f, (np.array([1.0, 2.0]),), (np.array([3.0, 4.0]),))
    np.testing.assert_equal(
        change, {"same": [[3, 4]] * 2, "narrow": 3, "fixed": np.zeros((2, 2)), "none": []}
    )
    assert change["narrow"].dtype == np.float32


@pytest.mark.parametrize("shapes", [[(1, 2, 0), (3, 0, 2)], [(2, 1, 0, 2), (3, 2, 2)]])
def test_a_batch_of_empty_matrices_has_gradients(shapes):
    slopes = tl.grad(lambda a, b: (a @ b).sum(), (0, 1))(*map(np.ones, shapes))
    assert [x.shape for x in slopes] == shapes


def test_the_mean_of_large_integers_does_not_overflow():
    assert tl.mean(np.full(10, 17 * 10**17)) == pytest.approx(1.7e18)
