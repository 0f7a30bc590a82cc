from collections import namedtuple

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value

from ..programs import ARRAY_LINES, LINES, generators, programs, run


def test_grad_nests_to_any_order():
    f, seen = (lambda x: x**4), []
    for _ in range(6):
        f = tl.grad(f)
        seen.append(f(2.0))
    assert seen == [32, 48, 48, 24, 0, 0]


def test_nested_derivatives_keep_their_variables_apart():
    assert tl.grad(lambda x: x * tl.grad(lambda y: x + y)(1.0))(1.0) == 1
    assert tl.grad(lambda x: x * tl.grad(lambda y: x + y)(x))(1.0) == 1
    assert tl.grad(lambda x: tl.grad(lambda y: x * y)(1.0))(1.0) == 1


def test_one_node_passed_twice_is_two_variables():
    x = Value(3.0)
    dx, dy = tl.grad(lambda x, y: x * x * y, (0, 1))(x, x)
    assert (dx.data, dy.data) == (18, 9)


def test_arguments_may_be_nested_and_unused():
    Pair = namedtuple("Pair", "a b")
    args = {"w": [1.0, np.array([2, 3])], "pair": Pair(4, 5.0)}
    g = tl.grad(lambda p, k: k * p["w"][0] * p["w"][1].sum() + p["pair"].a)(args, k=2)
    assert (g["w"][0], g["w"][1].tolist(), g["pair"]) == (10, [2, 2], Pair(1, 0))


def test_plain_numbers_in_give_plain_numbers_out_and_no_grad_changes():
    w = Tensor([1.0, 2.0])
    with tl.no_grad():
        value, g = tl.value_and_grad(lambda x: (w * x).sum())(np.ones(2))
    assert isinstance(value, float) and type(g) is np.ndarray and w.grad is None
    g[0] = 9
    assert w.data[0] == 1


def test_nodes_in_stay_in_the_graph():
    x = Value(2.0)
    slope = tl.grad(lambda x: x**3)(x)
    assert x.grad == 0
    slope.backward()
    assert (slope.data, x.grad) == (12, 12)


def test_grad_works_under_no_grad():
    with tl.no_grad():
        assert tl.hessian(lambda x: x**3)(2.0) == 12
        value, slope = tl.value_and_grad(lambda x: x**3)(Value(2.0))
    assert slope.data == 12 and not value.requires_grad


def test_scipy_minimizes_through_value_and_grad():
    def rosenbrock(x):
        return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()

    found = scipy.optimize.minimize(tl.value_and_grad(rosenbrock), np.zeros(4), jac=True)
    np.testing.assert_allclose(found.x, 1, atol=1e-5)
    np.testing.assert_allclose(tl.hessian(rosenbrock)(found.x), scipy.optimize.rosen_hess(found.x))


@given(programs(LINES | ARRAY_LINES), generators)
def test_jvp_is_the_jacobian_times_the_tangent(program, rng):
    x, y, u, v = rng.normal(size=(4, 2, 3))
    out, moved = tl.jvp(lambda *xs: run(program, *xs), (x, y), (u, v))
    by_x, by_y = tl.jacobian(lambda *xs: run(program, *xs), (0, 1))(x, y)
    np.testing.assert_allclose(out, run(program, x, y))
    np.testing.assert_allclose(moved, np.tensordot(by_x, u) + np.tensordot(by_y, v), atol=1e-11)


def test_jacobians_and_hessians_nest_as_in_jax():
    point = {"a": np.array([1.0, 2.0]), "b": 3.0}
    J = tl.jacobian(lambda p: [p["a"] * p["b"], p["b"]])(point)
    assert (J[0]["a"].tolist(), J[0]["b"].tolist(), J[1]["b"]) == ([[3, 0], [0, 3]], [1, 2], 1)
    H = tl.hessian(lambda p: (p["a"] ** 2).sum() * p["b"])(point)
    assert (H["a"]["a"].tolist(), H["b"]["a"].tolist(), H["b"]["b"]) == ([[6, 0], [0, 6]], [2, 4], 0)


def test_jvp_matches_dicts_by_key_and_composes():
    out = tl.jvp(lambda p: [p["a"] * p["b"], 7.0], [{"a": 2.0, "b": 3.0}], [{"b": 0.0, "a": 1.0}])
    assert out == ([6, 7], [3, 0])
    assert tl.grad(lambda x: tl.jvp(lambda y: y**3, (x,), (x,))[1])(2.0) == 36
    assert tl.jvp(tl.grad(lambda x: x**3), (2.0,), (1.0,)) == (12, 12)


def test_a_constant_node_as_the_argument_keeps_a_gradient_penalty_in_the_graph():
    w = Tensor([3.0])
    (tl.grad(lambda x: (w * x).sum())(Tensor([1.0], requires_grad=False)) ** 2).backward()
    assert w.grad == 6


def test_passing_a_models_parameters_and_ignoring_them_is_refused():
    w, other = Value(1.0), Value(1.0)
    slope = tl.grad(lambda params: w * 2)
    for f in (slope, tl.compile(slope)):
        with pytest.raises(ValueError, match="ignores its argument"):
            f([w])
    assert tl.grad(lambda x: w * 2)(other).data == 0


def test_misuse_is_named():
    with pytest.raises(ValueError, match=r"shape \(2,\).*jacobian"):
        tl.grad(lambda x: x)(np.ones(2))
    with pytest.raises(TypeError, match="argnums is 1"):
        tl.grad(lambda x: x, 1)(1.0)
    with pytest.raises(TypeError, match="NoneType"):
        tl.grad(lambda x: None)(1.0)
    with pytest.raises(ValueError, match="tangents have shapes"):
        tl.jvp(np.sin, (np.ones(2),), (1.0,))


@pytest.mark.parametrize(
    ("derivative", "by_w"),
    [
        (lambda f: tl.grad(f)(2.0), 4),
        (lambda f: tl.value_and_grad(f)(2.0)[0], 4),
        (lambda f: tl.jacobian(f)(2.0), 4),
        (lambda f: tl.hessian(f)(2.0), 2),
        (lambda f: tl.jvp(f, (2.0,), (3.0,))[1], 12),
    ],
)
def test_a_result_that_depends_on_a_captured_node_stays_in_the_graph(derivative, by_w):
    w = Tensor(3.0)
    (derivative(lambda x: w * x * x) + w).backward()
    assert w.grad == by_w + 1
    with tl.no_grad():
        assert isinstance(derivative(lambda x: w * x * x), float)


def test_a_leaf_that_the_function_makes_is_not_a_captured_one():
    assert type(tl.grad(lambda x: (x * Tensor([1.0, 2.0])).sum())(np.ones(2))) is np.ndarray


@pytest.mark.parametrize(
    "transform", [tl.grad, tl.hessian, tl.jacobian, lambda f: lambda w: tl.jvp(f, (w,), (1.0,))]
)
@pytest.mark.parametrize("uses_its_argument", [False, True])
def test_reaching_the_argument_through_a_model_is_refused(transform, uses_its_argument):
    w = Value(2.0)
    with pytest.raises(ValueError, match="some other way"):
        transform(lambda p: w**3 + (p**2 if uses_its_argument else 0))(w)


def test_returning_a_loss_that_was_made_earlier_is_refused():
    w = Value(2.0)
    loss = w**2
    with pytest.raises(ValueError, match="some other way"):
        tl.grad(lambda p: loss)(w)


def test_an_earlier_result_of_the_argument_is_a_fixed_target():
    w = Value(2.0)
    target = w * 3
    assert tl.grad(lambda p: (p - target) ** 2)(w).data == -8


def test_has_aux_hands_back_what_else_the_function_returns():
    def f(x):
        return (x**2).sum(), {"double": 2 * x, "name": "f"}

    (value, aux), slope = tl.value_and_grad(f, has_aux=True)(np.array([3.0]))
    assert (value, slope.tolist(), aux["double"].tolist(), aux["name"]) == (9, [6], [6], "f")
    assert type(tl.grad(f, has_aux=True)(np.array([3.0]))[1]["double"]) is np.ndarray


def test_an_aux_result_stays_in_the_graph_if_it_depends_on_a_captured_node():
    w = Value(1.0)
    tl.grad(lambda x: (x, w * x), has_aux=True)(3.0)[1].backward()
    assert w.grad == 3
