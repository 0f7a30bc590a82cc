"""`backend="numba"`. The other files run on both backends, and these tests are of the loops alone."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices

import tinygrad_lr as tl
from tinygrad_lr import nn, optim
from tinygrad_lr.codegen.loops import machine

from ..engine.test_ops import draw_case, each_op
from ..programs import EVERY_LINE, generators, programs, run

as_loops = partial(tl.compile, pure=True, backend="numba")
in_python = pytest.mark.usefixtures("loops_in_python")
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -2.5, 100.0, -800.0, 1e-40, 3e38]


def assert_as_uncompiled(f, *args, rtol=1e-12, atol=1e-14):
    fast = as_loops(f)
    with np.errstate(all="ignore"):
        fast(*args)
        for ours, theirs in zip(*(tl.engine.tree.items(g(*args)) for g in (fast, f)), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol, atol, strict=True)
    return fast


@in_python
@each_op
@settings(max_examples=6)
@given(data=st.data())
def test_every_op_gives_its_value_and_gradient(op, data):
    f, inputs = draw_case(op, data)
    single = data.draw(st.booleans())
    inputs = [x.astype(np.float32) for x in inputs] if single else inputs
    tolerance = 1e-3 if single else 1e-10
    assert_as_uncompiled(
        tl.value_and_grad(lambda xs: np.sin(f(*xs)).sum()), inputs, rtol=tolerance, atol=tolerance
    )


@in_python
@settings(max_examples=100)
@given(data=st.data(), shape=array_shapes(max_dims=4, max_side=4), rng=generators)
def test_a_view_of_a_view_is_read_in_place(data, shape, rng):
    x = rng.normal(size=shape)
    first = data.draw(basic_indices(shape, allow_newaxis=True))
    axes = data.draw(st.permutations(range(np.ndim(x[first]))))
    second = data.draw(basic_indices(np.transpose(x[first], axes).shape, allow_newaxis=True))

    def f(x):
        seen = (2 * x)[first]
        seen = (np.transpose(seen, axes) if axes != sorted(axes) else seen)[second]
        return seen + 1, (seen * seen).sum(axis=0 if seen.ndim else None)

    assert_as_uncompiled(f, x)


@settings(max_examples=4)
@given(program=programs(EVERY_LINE), rng=generators)
def test_a_random_program_is_right_as_machine_code(program, rng):
    assert_as_uncompiled(
        tl.value_and_grad(lambda xs: run(program, *xs).sum()), list(rng.normal(size=(3, 2, 3))), atol=1e-12
    )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_nan_infinity_and_signed_zeros_are_as_in_numpy(dtype):
    def f(a, b):
        entries = [a / b, a * b - b, tl.maximum(a, b), tl.minimum(a, b), np.sign(a), tl.relu(a), abs(a), -a]
        entries += [
            a**2,
            a**0.5,
            a**-1,
            a**3,
            a**b,
            tl.where(a < b, a, b),
            a >= b,
            np.isfinite(a) & ~np.isnan(b),
        ]
        entries += [g(a) for g in (tl.exp, tl.log, tl.log1p, tl.sqrt, tl.tanh, tl.sigmoid, tl.softplus)]
        return [*entries, a.sum(axis=0), a.sum(axis=1), b.max(axis=0), a.min(axis=1), tl.softmax(a)]

    a, b = np.meshgrid(*np.array([SPECIAL] * 2, dtype))
    fast = assert_as_uncompiled(f, a, b, rtol=1e-6, atol=1e-44)
    with np.errstate(all="ignore"):
        for ours, theirs in zip(fast(a, b), f(a, b), strict=True):
            np.testing.assert_array_equal(np.signbit(ours[theirs == 0]), np.signbit(theirs[theirs == 0]))
    assert "np.tanh(" not in fast.source.partition("def f(")[2]


def test_an_index_out_of_range_raises_and_a_negative_one_counts_from_the_end():
    fast = assert_as_uncompiled(lambda table, rows: 2 * table[rows], np.eye(9), np.array([0, -9, 8]))
    for row in (9, -10):
        with pytest.raises(IndexError):
            fast(np.eye(9), np.array([0, row, 1]))


@in_python
def test_any_layout_of_an_argument_will_do():
    x = np.arange(12.0).reshape(3, 4)
    fast = assert_as_uncompiled(lambda x: (x.T * 2).T @ x.T + 1, x)
    for other in (np.asfortranarray(x), np.arange(24.0).reshape(3, 8)[:, ::2]):
        np.testing.assert_array_equal(fast(other), 2 * other @ other.T + 1)


@in_python
def test_a_users_op_whose_shape_changes_is_never_read_out_of_bounds():
    positive = tl.Op("positive", lambda x: x[x > 0], [None])
    fast = assert_as_uncompiled(lambda x: positive(x) * 2, np.ones(9))
    with pytest.raises(ValueError, match="shape"):
        fast(np.arange(9.0) - 5)


@in_python
def test_a_long_chain_needs_no_recursion_and_few_kernels():
    def f(x):
        for _ in range(1500):
            x = x[::-1] * 0.999 + 1
        return x

    assert assert_as_uncompiled(f, np.arange(3.0)).source.count("@njit") < 8


def training(wrap, model, make_optimizer, X, y):
    optimizer = make_optimizer(model.parameters())

    @wrap
    def step(X, y):
        loss = nn.cross_entropy(model(X), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss

    for i in range(6):
        optimizer.lr = np.float64(0.05 / (1 + i))
        step(X, y)
    return model.state_dict()


OPTIMIZERS = [
    optim.SGD,
    partial(optim.SGD, momentum=0.9, weight_decay=0.1),
    partial(optim.Adam, weight_decay=0.1),
]


@in_python
@pytest.mark.parametrize("make_optimizer", [*OPTIMIZERS, optim.AdamW])
@pytest.mark.parametrize(("dtype", "pure"), [(np.float64, True), (np.float32, False)])
def test_an_optimizers_step_runs_as_loops_and_follows_its_rate(make_optimizer, dtype, pure, monkeypatch):
    X, y = tl.datasets.blobs(9, classes=3, rng=0)
    eager_steps, step = [], optim.Optimizer._step
    expected = training(lambda f: f, nn.MLP([2, 4, 3], rng=0, dtype=dtype), make_optimizer, X, y)
    monkeypatch.setattr(optim.Optimizer, "_step", lambda self: eager_steps.append(step(self)))
    got = training(partial(as_loops, pure=pure), nn.MLP([2, 4, 3], rng=0, dtype=dtype), make_optimizer, X, y)
    assert len(eager_steps) == 1  # the recorded call
    for name in expected:
        np.testing.assert_allclose(got[name], expected[name], rtol=1e4 * np.finfo(dtype).eps, strict=True)


@in_python
def test_a_subclass_of_an_optimizer_keeps_its_own_update():
    class Frozen(optim.SGD):
        def update(self, w, g, state):
            return w

    model = nn.MLP([2, 3], rng=0)
    before = model.state_dict()
    np.testing.assert_equal(
        training(as_loops, model, Frozen, *tl.datasets.blobs(9, classes=3, rng=0)), before
    )


@in_python
def test_a_convnet_trains_as_uncompiled():
    def net():
        layers = nn.Conv2d(1, 2, 3, rng=0), nn.BatchNorm2d(2), nn.GELU(), nn.MaxPool2d(2), nn.Flatten()
        return nn.Sequential(*layers, nn.LayerNorm(8), nn.Linear(8, 3, rng=0))

    X, y = np.random.default_rng(0).normal(size=(3, 1, 6, 6)), np.arange(3)
    got, expected = (training(wrap, net(), optim.SGD, X, y) for wrap in (as_loops, lambda f: f))
    for name in expected:
        np.testing.assert_allclose(got[name], expected[name], atol=1e-12)


def test_train_takes_the_backends_name():
    X, y = tl.datasets.moons(64, rng=0)
    losses = [
        nn.train(nn.MLP([2, 8, 1], rng=0), X, y, epochs=3, progress=False, rng=0, compile=how).loss
        for how in ("numba", False)
    ]
    np.testing.assert_allclose(*losses, rtol=1e-12)


def test_the_source_has_loops_under_the_users_names_and_runs_alone():
    def f(x, bias):
        hidden = tl.tanh(x + bias)
        return hidden.sum(axis=1)

    x, bias, namespace = np.ones((2, 9)), np.arange(9.0), {}
    source = assert_as_uncompiled(f, x, bias).source
    exec(source, namespace)
    assert "hidden_at = np.tanh(x[i, j] + bias[j])" in source
    np.testing.assert_allclose(namespace["f"](x, bias), f(x, bias))


@in_python
@pytest.mark.parametrize("label", ["add", "i", "n1", "loops1", "njit", "t1", "range", "x\nimport os"])
def test_a_label_cannot_clash_with_the_loops_own_names(label):
    w = tl.Tensor(np.arange(9.0), label)
    fast = as_loops(lambda x: ((w * x).sum() * w).detach())
    expected, namespace = fast(np.ones(9)), {}
    exec(fast.source.replace("@njit", "# "), namespace)
    np.testing.assert_array_equal(namespace["f"](np.ones(9), w.data), expected)


def run_script(script, **env):
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | env, capture_output=True, text=True
    )
    return done.stdout + done.stderr


def test_a_second_process_loads_from_the_cache_and_a_damaged_cache_does_no_harm(tmp_path):
    script = """
import numpy as np, tinygrad_lr as tl
fast = tl.compile(lambda x: x * 2 + 1, pure=True, backend="numba")
print([fast(np.ones(2)) for _ in range(2)][-1])"""
    again = partial(run_script, script, TINYGRAD_LR_CACHE=str(tmp_path / "cache"), NUMBA_DEBUG_CACHE="1")
    assert "data saved" in again()
    assert "data loaded" in again()
    for path in (tmp_path / "cache").rglob("*.*"):
        path.write_bytes(b"damaged")
    assert "[3. 3.]" in again()


@pytest.mark.skipif(os.name != "posix", reason="it sets a folder's mode")
def test_a_cache_that_others_can_write_into_is_not_used(tmp_path, monkeypatch):
    tmp_path.chmod(0o777)
    monkeypatch.setenv("TINYGRAD_LR_CACHE", str(tmp_path))
    assert machine._file_for("kernel", "") is None


def test_without_numba_the_message_says_how_to_install_it():
    script = "import sys, tinygrad_lr as tl; sys.modules['numba'] = None; tl.compile(abs, backend='numba')"
    assert 'pip install ".[fast]"' in run_script(script)


def test_an_unknown_backend_is_refused():
    with pytest.raises(ValueError, match='"numpy" or "numba"'):
        tl.compile(abs, backend="jax")


@in_python
@pytest.mark.parametrize(
    ("kind", "name", "values"),
    [
        (optim.Adam, "betas", [(0, 0.99)] * 4 + [np.array([0.9, 0.99])] * 3),
        (optim.SGD, "momentum", [1] * 4 + [np.float32(0.5)] * 3),
        (optim.SGD, "weight_decay", [0] * 3 + [1] * 2 + [np.float64(0.5)] * 2),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_setting_may_be_changed_to_any_kind_of_number(kind, name, values, dtype):
    def trained(wrap):
        w = tl.Tensor([1.0, 2.0], dtype=dtype)
        optimizer = kind([w], 0.1)
        state, step = (
            optimizer.state[0],
            wrap(lambda: (optimizer.zero_grad(), (w * w).sum().backward(), optimizer.step())),
        )
        for value in values:
            setattr(optimizer, name, value)
            step()
        return [w.data, *state.values()]

    ours, theirs = trained(as_loops), trained(lambda f: f)
    assert ours[0].dtype == theirs[0].dtype == dtype
    for got, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-5)


@in_python
def test_a_big_endian_array_and_a_huge_integer_will_do():
    assert_as_uncompiled(lambda x, i: tl.where(i < 2**63, x, 0.0) * 2, np.ones(3, ">f8"), np.arange(3))
