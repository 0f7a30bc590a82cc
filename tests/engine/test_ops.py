"""Every op of the table against finite differences, to second order."""

import pydoc
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import tinygrad_lr as tl
from tinygrad_lr.engine import ops
from tinygrad_lr.engine.observer import Observer, observing
from tinygrad_lr.nn import fused, recurrent, windows

from ..programs import generators

shapes = hnp.array_shapes(min_dims=0, max_dims=3, max_side=3)
with_axes = hnp.array_shapes(min_dims=1, max_dims=3, max_side=3)


def broadcastable(draw, n, **options):
    return draw(
        hnp.mutually_broadcastable_shapes(num_shapes=n, max_dims=3, max_side=2, **options)
    ).input_shapes


def some_axes(draw, shape):
    return draw(st.none() | hnp.valid_tuple_axes(len(shape)))


# A case draws a function and the shapes of its inputs.


def elementwise(f, n=1):
    return lambda draw: (f, broadcastable(draw, n))


def reduction(f):
    def case(draw):
        shape = draw(shapes)
        axis, keepdims = some_axes(draw, shape), draw(st.booleans())
        return lambda x: f(x, axis, keepdims=keepdims), [shape]

    return case


def normalising(f):
    def case(draw):
        shape = draw(with_axes)
        axis = some_axes(draw, shape)
        return lambda x: f(x, axis), [shape]

    return case


def matmul(draw):
    signature = np.matmul.signature
    return np.matmul, draw(hnp.mutually_broadcastable_shapes(signature=signature, max_dims=2, max_side=2))[0]


def transpose(draw):
    shape = draw(shapes)
    axes = draw(st.permutations(range(len(shape))))
    return lambda x: np.transpose(x, axes), [shape]


def broadcast_to(draw):
    a, b = broadcastable(draw, 2)
    return lambda x: np.broadcast_to(x, np.broadcast_shapes(a, b)), [a]


def some_keys(shape):
    arrays = hnp.integer_array_indices(shape, result_shape=hnp.array_shapes(max_dims=2, max_side=3))
    mixed = arrays.map(lambda key: (slice(None, None, -1), *key[1:]))
    return hnp.basic_indices(shape, allow_newaxis=True) | arrays | mixed


def index(draw):
    shape = draw(with_axes)
    key = draw(some_keys(shape))
    return lambda x: x[key], [shape]


def select(draw):
    mask = draw(hnp.arrays(bool, with_axes))
    return lambda x: x[mask], [mask.shape]


def scatter_add(draw):
    shape = draw(with_axes)
    key = draw(some_keys(shape) | hnp.arrays(bool, shape))
    return tl.grad(lambda x: (x[key] ** 3).sum()), [shape]


def concatenate(draw):
    shape = draw(with_axes)
    axis = draw(st.integers(-len(shape), len(shape) - 1))
    lengths = draw(st.lists(st.integers(1, 2), min_size=1, max_size=3))
    parts = [tuple(n if i == axis % len(shape) else m for i, m in enumerate(shape)) for n in lengths]
    return lambda *xs: np.concatenate(xs, axis), parts


def stack(draw):
    shape = draw(hnp.array_shapes(min_dims=0, max_dims=2, max_side=2))
    axis = draw(st.integers(-len(shape) - 1, len(shape)))
    return lambda *xs: np.stack(xs, axis), [shape] * draw(st.integers(1, 3))


def where(draw):
    test, *branches = broadcastable(draw, 3)
    mask = draw(hnp.arrays(bool, test))
    return lambda a, b: np.where(mask, a, b), branches


def linear(draw):
    n, n_in, n_out = (draw(st.integers(1, 3)) for _ in range(3))
    return fused.linear, [(n, n_in), (n_out, n_in), (n_out,)]


def class_loss(draw):
    classes = draw(st.lists(st.integers(0, 2), min_size=1, max_size=3))
    return lambda x: fused.class_loss(x, classes), [(len(classes), 3)]


CASES = {
    **{op: elementwise(op, 2) for op in (ops.add, ops.sub, ops.mul, ops.div, ops.maximum, ops.minimum)},
    **{op: elementwise(op) for op in (ops.neg, ops.exp, ops.sin, ops.cos, ops.tanh, ops.sigmoid)},
    **{op: elementwise(op) for op in (ops.softplus, ops.relu, ops.abs, ops.identity)},
    ops.pow: elementwise(lambda a, b: abs(a) ** b + a**3 + 2**b, 2),
    ops.log: elementwise(lambda x: np.log(abs(x))),
    ops.log1p: elementwise(lambda x: np.log1p(x / 3)),
    ops.sqrt: elementwise(lambda x: np.sqrt(abs(x))),
    ops.logit: elementwise(lambda x: tl.logit(0.5 + x / 5)),
    ops.clip: elementwise(np.clip, 3),
    ops.astype: elementwise(lambda x: x.astype(float)),
    ops.reshape: elementwise(lambda x: np.reshape(x, (-1, 1))),
    ops.sum: reduction(np.sum),
    ops.mean: reduction(np.mean),
    ops.max: reduction(np.max),
    ops.min: reduction(np.min),
    ops.logsumexp: reduction(tl.logsumexp),
    ops.softmax: normalising(tl.softmax),
    ops.log_softmax: normalising(tl.log_softmax),
    fused.logistic_loss: lambda draw: (fused.logistic_loss, [draw(shapes)] * 2),
    fused.log_loss: lambda draw: (lambda p, y: fused.log_loss(0.5 + p / 5, y), [draw(shapes)] * 2),
    fused.normal_cdf: elementwise(fused.normal_cdf),
    recurrent.squash: lambda draw: (recurrent.squash, [(2, 4)]),
    recurrent.remember: lambda draw: (recurrent.remember, [(4, 2), (2,)]),
    windows.windows: lambda draw: (tl.nn.AvgPool2d(2, draw(st.integers(1, 3)), 1), [(1, 2, 3)]),
    windows.add_windows: lambda draw: (tl.grad(lambda x: (tl.nn.AvgPool2d(2, 1)(x) ** 3).sum()), [(1, 2, 3)]),
    windows.window_max: lambda draw: (windows.window_max, [(2, 3)]),
    ops.matmul: matmul,
    ops.transpose: transpose,
    ops.broadcast_to: broadcast_to,
    ops.index: index,
    ops.select: select,
    ops.scatter_add: scatter_add,
    ops.concatenate: concatenate,
    ops.stack: stack,
    ops.where: where,
    fused.linear: linear,
    fused.class_loss: class_loss,
}
EVERY_OP = {
    *ops.TABLE,
    *(op for module in (fused, recurrent, windows) for op in vars(module).values() if isinstance(op, tl.Op)),
}
WITH_GRADIENT = sorted(
    (op for op in EVERY_OP if callable(op.vjps) or any(op.vjps)), key=lambda op: (op.name, op.discards)
)
each_op = pytest.mark.parametrize("op", WITH_GRADIENT, ids=lambda op: op.name)


def draw_case(op, data):
    """Entries are all different and away from 0, so no kink is near."""
    assert op in CASES, f"add a case for {op.name} to CASES"
    f, input_shapes = CASES[op](data.draw)
    rng = data.draw(generators)
    sizes = [int(np.prod(shape)) for shape in input_shapes]
    entries = rng.permutation(np.linspace(0.3, 2, sum(sizes) + 3))[: sum(sizes)] * rng.choice(
        [-1, 1], sum(sizes)
    )
    parts = np.split(entries, np.cumsum(sizes)[:-1])
    return f, [part.reshape(shape) for part, shape in zip(parts, input_shapes, strict=True)]


class Seen(Observer):
    def __init__(self):
        self.ops = set()

    def apply(self, compute, op, inputs, settings):
        self.ops.add(op)
        return compute(op, inputs, settings)


@each_op
@given(data=st.data())
def test_first_and_second_derivatives_match_finite_differences(op, data):
    f, inputs = draw_case(op, data)
    assert tl.gradcheck(f, *inputs, order=2)


@each_op
@given(data=st.data())
def test_nodes_arrays_float32_and_compiled_code_all_agree(op, data):
    f, inputs = draw_case(op, data)

    def loss(xs):
        return np.sin(f(*xs)).sum()

    value, on_arrays = tl.value_and_grad(loss)(inputs)
    np.testing.assert_allclose(
        value, loss(inputs), rtol=1e-12
    )  # on plain arrays, most of these are NumPy's own
    seen, leaves = Seen(), [tl.Tensor(x) for x in inputs]
    with observing(seen):
        on_nodes = tl.grad(loss)(leaves)
    assert op in seen.ops and seen.ops <= EVERY_OP
    single = tl.grad(loss)([x.astype(np.float32) for x in inputs])
    fast = tl.compile(tl.grad(loss), pure=data.draw(st.booleans()))
    fast([x * 0.9 for x in inputs])
    compiled = fast(inputs)
    for i, expected in enumerate(on_arrays):
        assert expected.shape == inputs[i].shape and single[i].dtype == np.float32
        np.testing.assert_allclose(on_nodes[i].data, expected, rtol=1e-12, atol=1e-14)
        np.testing.assert_allclose(compiled[i], expected, rtol=1e-12, atol=1e-14)
        np.testing.assert_allclose(single[i], expected, rtol=1e-3, atol=1e-3 * (1 + np.abs(expected).max()))


@given(data=st.data(), rng=generators)
def test_var_is_numpys(data, rng):
    x = rng.normal(size=(2, 3, 4))
    options = {"axis": data.draw(st.none() | st.integers(-3, 2)), "ddof": data.draw(st.integers(0, 1))}
    np.testing.assert_allclose(np.var(tl.Tensor(x), **options).data, np.var(x, **options))
    assert tl.gradcheck(lambda x: x.var(**options), x)


@pytest.mark.parametrize("name", ["less", "less_equal", "greater", "greater_equal", "equal", "not_equal"])
def test_a_comparison_is_a_constant_mask(name):
    mask = getattr(np, name)(tl.Tensor([1.0, 2.0, 3.0]), 2)
    assert not mask.requires_grad
    assert mask.data.tolist() == getattr(np, name)([1, 2, 3], 2).tolist()


def test_masks_combine():
    x = tl.Tensor([1.0, 2.0, 3.0])
    assert ((x > 1) & (x < 3)).data.tolist() == [False, True, False]
    assert (~(x > 1) | (x == 3)).data.tolist() == [True, False, True]


def test_many_parts_join_in_order():
    values = [tl.Value(float(i)) for i in range(10_150)]
    joined = tl.stack(values)
    (joined * np.arange(10_150)).sum().backward()
    assert joined.data.tolist() == [v.grad for v in values] == list(range(10_150))


@pytest.mark.parametrize("name", sorted(ops.FUNCTIONS.keys() - {"where"}))
def test_help_shows_a_public_ops_own_line_and_arguments(name):
    for function in (getattr(tl, name), getattr(tl.Value(1.0), name)):
        text = pydoc.plain(pydoc.render_doc(function))
        assert ops.FUNCTIONS[name].help in text
        assert f"{name}(" in text


def test_one_line_in_the_table_adds_an_op_everywhere(tmp_path):
    shutil.copytree(Path(tl.__file__).parent, tmp_path / "tinygrad_lr")
    table = tmp_path / "tinygrad_lr/engine/ops.py"
    line = 'cosh = elementwise("cosh", np.cosh, [lambda g, out, x: g * (exp(x) - out)], "Its help.")\n'
    table.write_text(table.read_text("utf-8").replace("\nsin = ", f"\n{line}sin = "), "utf-8")
    script = """
import numpy as np, tinygrad_lr as tl, tinygrad_lr.cli
for f in (tl.cosh, np.cosh, lambda x: x.cosh()):
    assert f(tl.Value(0.5)).op is tl.cosh and tl.gradcheck(f, 0.5, order=2) and tl.gradcheck(f, np.ones(2))
fast = tl.compile(tl.grad(tl.cosh))
assert fast(0.0) == 0 and "np.cosh(x)" in fast.source
assert tinygrad_lr.cli.main(["explain", "cosh(x)", "x=1"]) == 0
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert "= exp(x) - result" in done.stdout, done.stderr


@pytest.mark.parametrize("shapes", [((2, 3), (3, 2)), ((2, 3), (3,)), ((3,), (3, 2)), ((2, 2, 3), (3, 2))])
def test_either_side_of_a_product_may_be_a_plain_array_to_second_order(shapes):
    a, b = (np.random.default_rng(0).normal(size=shape) for shape in shapes)
    assert tl.gradcheck(lambda x: (a @ x) ** 2, b, order=2)
    assert tl.gradcheck(lambda x: (x @ b) ** 2, a, order=2)
