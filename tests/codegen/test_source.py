import ast

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tinygrad_lr as tl
from tinygrad_lr import nn


def source_of(f, *args):
    fast = tl.compile(f)
    fast(*args)
    return fast.source


def test_the_neuron_reads_as_if_by_hand_and_runs_on_numpy_alone():
    def loss(w, b, X, y):
        z = X @ w + b
        return nn.binary_cross_entropy_with_logits(z, y)

    both, args = tl.value_and_grad(loss, (0, 1)), (np.array([0.1, -0.2]), 0.3, *tl.datasets.study(rng=0))
    source, namespace = source_of(both, *args), {}
    assert source.endswith("""
def loss(w, b, X, y):
    # forward
    z = X @ w + b  # (100,)
    check_unit_range(y)
    out = logistic_loss(z, y)
    # backward
    d_z = 0.01 * (sigmoid(z) - y)  # (100,)
    d_b = d_z.sum(axis=0)
    d_w = d_z @ X  # (2,)
    return (out, (d_w, d_b))
""")
    assert source.count("import") == 1 and len(source.splitlines()) <= 30
    exec(source, namespace)
    np.testing.assert_equal(namespace["loss"](*args), both(*args))


def test_dead_code_repeats_and_ones_are_gone():
    def f(x):
        tl.tanh(x)
        return (tl.exp(x) * tl.exp(x) * 1).sum()

    source = source_of(tl.grad(f), np.ones(3))
    assert (
        "tanh" not in source and source.count("np.exp") == 1 and "1.0" not in source and "full" not in source
    )


@pytest.mark.parametrize(
    "f",
    [
        lambda a, b: a - (b - a),
        lambda a, b: a / (b * a),
        lambda a, b: (-a) ** 2 - a**-2,
        lambda a, b: (a**b) ** a + a ** (b**a),
        lambda a, b: (-2) ** (a * 2) * (a > b),
        lambda a, b: ((a > b) == (b > 0)) & (a > 0),
        lambda a, b: -(a + b) + tl.maximum(a, -np.inf),
    ],
)
def test_brackets_keep_the_meaning(f):
    assert tl.compile(f)(2.0, 3.0) == f(2.0, 3.0)


def test_a_users_op_is_called_by_name():
    power = tl.Op("my power!", lambda x, n: x**n, [lambda g, out, x, n: g * n * power(x, n=n - 1)])
    fast = tl.compile(tl.grad(lambda x: power(x, n=3)))
    assert fast(2.0) == 12 and "my_power(x, n=2)" in fast.source


@given(st.text(max_size=10))
@example("np")
@example("ｎｐ")
@example("lambda")
@example("sigmoid")
@example("t1")
@example("x\nimport os")
@example("1st")
@example("'] + ['")
def test_labels_and_keys_cannot_become_code(label):
    w = tl.Value(2.0, label)

    def f(p):
        h = tl.sigmoid(w * p[label])
        h.label = label
        return {label: tl.exp(h) * h}

    fast = tl.compile(f)
    assert fast({label: 0.0}) == {label: np.exp(0.5) / 2}
    assert sum(isinstance(node, ast.Import) for node in ast.walk(ast.parse(fast.source))) == 1


def test_a_long_chain_needs_no_recursion():
    def chain(x):
        for _ in range(3000):
            x = x * 1.0001
        return x

    assert tl.compile(tl.grad(chain))(1.0) == pytest.approx(1.0001**3000)


def test_there_is_no_source_before_the_first_call():
    with pytest.raises(ValueError, match="call the compiled function once"):
        _ = tl.compile(tl.exp).source


def standalone(f, *args):
    namespace = {}
    exec(source_of(f, *args), namespace)
    return namespace["f"]


def test_plain_arithmetic_on_the_arguments_is_in_the_source():
    f = tl.grad(lambda w, X, y, k: (w * (X - X.mean(axis=0)).flatten() * (1 - y)).sum() + k / 2 * w**2)
    same, new = np.ones(2), (0.5, np.array([1.0, 4.0]), np.array([0.0, 1.0]), 3.0)
    assert standalone(f, 1.0, same, same, 1.0)(*new) == f(*new) == 0


def test_the_source_takes_a_python_float_beside_float32():
    step = standalone(lambda w, lr: w - lr * tl.grad(tl.sum)(w), np.float32([1]), 0.5)
    np.testing.assert_array_equal(step(np.float32([2]), 0.25), np.float32([1.75]), strict=True)


def test_the_source_sends_back_zero_from_discarded_entries():
    slope = standalone(tl.grad(lambda x: tl.where(x > 0, tl.sqrt(x), 0).sum()), np.ones(2))
    with np.errstate(all="ignore"):
        assert slope(np.array([4.0, -1])).tolist() == [0.25, 0]


@pytest.mark.parametrize("f", [lambda x: x / np.unique(x), lambda x: tl.Tensor(x).sum().item()])
def test_a_source_that_holds_for_one_call_says_so(f):
    assert source_of(f, np.array([1.0, 2.0])).startswith("# What f did in plain Python")


def test_with_pure_a_branch_on_an_argument_is_noticed_too():
    fast = tl.compile(lambda x: x if x[0] else -x, pure=True)
    fast(np.ones(2))
    assert fast.source.startswith("# What f did in plain Python")
