import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import autograd
import autograd.numpy as anp
import numpy as np
import pytest
from hypothesis import given

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value

from ..programs import ARRAY_LINES, LINES, generators, programs, run

both = pytest.mark.parametrize("kind", [Value, Tensor])


@given(programs(), generators)
def test_random_graphs_match_finite_differences(program, rng):
    assert tl.gradcheck(lambda *xs: run(program, *xs), *rng.normal(size=3).tolist(), order=2)


@given(programs(), generators)
def test_value_and_tensor_agree(program, rng):
    point = rng.normal(size=3)
    values, tensors = [Value(x) for x in point], [Tensor(x) for x in point]
    results = run(program, *values), run(program, *tensors)
    for result in results:
        result.backward()
    assert type(results[0]) is Value and results[0].data == pytest.approx(results[1].item(), rel=1e-13)
    np.testing.assert_allclose([v.grad for v in values], [t.grad for t in tensors], rtol=1e-12, atol=1e-14)


@pytest.mark.filterwarnings("ignore:Output seems independent")
@given(programs(LINES | ARRAY_LINES), generators)
def test_gradients_and_hessians_match_autograd(program, rng):
    x = rng.normal(size=(2, 2, 3))

    def f(x, xp=np):
        return xp.sum(run(program, x[0], x[1], xp=xp))

    leaf = Tensor(x)
    f(leaf).backward()
    np.testing.assert_allclose(leaf.grad, autograd.grad(f)(x, anp), rtol=1e-9, atol=1e-11)
    np.testing.assert_allclose(tl.hessian(f)(x), autograd.hessian(f)(x, anp), rtol=1e-8, atol=1e-9)


@both
def test_a_reused_node_adds_up_its_contributions(kind):
    x = kind(1.0)
    h = 3 * x
    (h * h + h).backward()
    assert (h.grad, x.grad) == (7, 21)


@both
@pytest.mark.parametrize("cleared", [0, 0.0, None])
def test_leaves_accumulate_and_inner_nodes_do_not(kind, cleared):
    x = kind(2.0)
    square = x * x
    y = square * x
    y.backward()
    assert (x.grad, square.grad) == (12, 2)
    y.backward()
    assert (x.grad, square.grad) == (24, 2)
    x.grad = cleared
    y.backward()
    assert x.grad == 12


def test_a_seed_weighs_each_entry_and_must_fit():
    x = Tensor([1.0, 2.0])
    y, seed = x + 1, np.array([10.0, 1.0])
    y.backward(seed)
    seed[0] = 0
    assert x.grad.tolist() == [10, 1]
    with pytest.raises(ValueError, match=r"one number, not shape \(2,\)"):
        y.backward()
    with pytest.raises(ValueError, match=r"seed has shape \(\)"):
        y.backward(1.0)


def test_broadcasting_is_summed_back():
    a, b = Tensor([[1], [2]]), Tensor([10, 20, 30])
    (a * b).sum().backward()
    assert a.grad.tolist() == [[60], [60]] and b.grad.tolist() == [3, 3, 3]


def test_matmul_takes_a_vector():
    A, v = Tensor([[1, 2], [3, 4]]), Tensor([5, 6])
    (A @ v).sum().backward()
    assert A.grad.tolist() == [[5, 6], [5, 6]] and v.grad.tolist() == [4, 6]


def test_a_repeated_index_counts_each_time():
    x = Tensor([1, 2, 3])
    x[[1, 1, 1, 2]].sum().backward()
    assert x.grad.tolist() == [0, 3, 1]


def test_gradients_share_no_memory():
    a, b = Tensor([1.0]), Tensor([2.0])
    total = a + b
    for n in (1, 2):
        a.grad = None
        total.sum().backward()
        a.grad[0] = 99
        total.grad[0] = 98
        assert a.grad[0] == 99 and b.grad[0] == n


def test_a_sum_of_many_values_and_a_chain_of_a_million_need_no_recursion():
    limit, values = sys.getrecursionlimit(), [Value(1.0) for _ in range(2000)]
    sum(values).backward()
    assert all(v.grad == 1 for v in values)
    y = x = Value(0.0)
    for _ in range(1_000_000):
        y = y + 1.0
    y.backward()
    del y
    assert x.grad == 1 and sys.getrecursionlimit() == limit


def test_a_deep_tensor_graph_differentiates_twice_and_frees():
    def deep(x):
        y = x * x
        for _ in range(20_000):
            y = y + 1
        return y

    assert tl.grad(tl.grad(deep))(np.array(1.0)) == 2


@both
def test_a_dropped_graph_is_freed_without_the_cycle_collector(kind):
    gc.disable()
    try:
        inner = kind(1.0).exp()
        watch, y = weakref.ref(inner), tl.grad(lambda x, by: (x * by).exp())(kind(1.0), inner)
        y.backward()
        del inner, y
        assert watch() is None
    finally:
        gc.enable()


def test_a_failed_pass_leaves_no_trace():
    x = Value(2.0)
    broken = tl.Op("broken", lambda x: x, [lambda g, out, x: 1 // 0])
    with pytest.raises(ZeroDivisionError):
        (broken(x * x) + x).backward()
    assert x.grad == 0
    (x * x).backward()
    assert x.grad == 4


def test_threads_that_share_a_leaf_lose_no_contribution():
    w = Tensor(np.zeros(20_000))  # NumPy lets another thread run while it adds arrays of this size

    def work(_):
        for _ in range(300):
            w.sum().backward()
            assert w.grad[0] > 0

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert set(w.grad) == {1200}


def test_a_users_op_may_write_into_its_arguments():
    def forward(x):
        x[x < 0] = 0
        return x

    def rule(g, out, x):
        g[x <= 0] = 0
        return g

    v = Tensor([-1.0, 2.0])
    (tl.Op("gate", forward, [rule])(v) + v).sum().backward()
    assert (v.data.tolist(), v.grad.tolist()) == ([-1, 2], [1, 2])


def test_a_rule_of_the_wrong_shape_or_number_is_refused():
    flipped = tl.Op("flipped", lambda x: x, [lambda g, out, x: g.T])
    with pytest.raises(ValueError, match=r"flipped gave shape \(3, 2\)"):
        flipped(Tensor(np.ones((2, 3)))).sum().backward()
    with pytest.raises(TypeError, match="2 input.* 1 rule"):
        flipped(Value(1.0), 2.0)


def test_a_users_op_may_use_keywords_and_plain_numbers():
    scaled = tl.Op("scaled", lambda x, by: x * by, [lambda g, out, x, by: g * by])
    rounded = tl.Op("rounded", round, [lambda g, out, x: 0])
    x = Value(2.4)
    y = scaled(x, by=3) + rounded(x)
    y.backward()
    assert (y.data, x.grad) == pytest.approx((9.2, 3))
