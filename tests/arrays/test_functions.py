"""Each of NumPy's functions against NumPy for its value, and against finite differences to second order."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import linalg as la

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value
from tinygrad_lr.arrays import DEFINED
from tinygrad_lr.engine.node import unwrap
from tinygrad_lr.engine.tree import items

from ..programs import generators

V, W, M, N, S, T = (3,), (4,), (2, 3), (3, 2), (3, 3), (2, 2, 3)
EYE = np.eye(3)


def definite(a):
    return a @ a.mT / 4 + EYE * [1, 3, 6]


def call(*args, **keywords):
    """A row that passes the inputs first, and then these."""
    return lambda f, *inputs: f(*inputs, *args, **keywords)


def listed(f, *inputs):
    return f(list(inputs))


plain = call()

# For each function, its rows: how to call it, then the shapes of its inputs.
UNARY = (
    "exp2 expm1 cbrt reciprocal fabs arctan sinh cosh arcsinh deg2rad radians rad2deg degrees conj positive"
)
ROWS = {
    **{getattr(np, name): [(plain, M), (plain, ())] for name in UNARY.split()},
    **{f: [(lambda f, x: f(x / 3), M)] for f in (np.tan, np.arcsin, np.arccos, np.arctanh)},
    **{f: [(lambda f, x: f(abs(x) + 1), M)] for f in (np.log2, np.log10, np.arccosh)},
    **{
        f: [(plain, M, V), (call(0.77), V), (lambda f, x: f(0.77, x), V)]
        for f in (np.logaddexp, np.logaddexp2, np.hypot, np.arctan2, np.fmax, np.fmin, np.copysign)
    },
    **{f: [(lambda f, a, b: f(a * np.pi, b), M, V)] for f in (np.mod, np.fmod)},
    np.float_power: [(lambda f, a, b: f(abs(a), b), M, V), (call(3), V)],
    np.real: [(plain, M)],
    np.nan_to_num: [(lambda f, x: f(x + np.array([0, np.nan, np.inf]), nan=2.0, posinf=3.0), M)],
    # Moving entries
    np.ravel: [(plain, M), (call("F"), T)],
    np.squeeze: [(plain, (1, 3, 1)), (call(axis=0), (1, 3, 1))],
    np.expand_dims: [(call(1), M), (call(axis=(0, -1)), V)],
    **{f: [(plain, ()), (plain, V, M)] for f in (np.atleast_1d, np.atleast_2d, np.atleast_3d)},
    **{f: [(listed, V, V), (listed, M, M)] for f in (np.vstack, np.hstack, np.dstack, np.column_stack)},
    np.block: [(lambda f, a, b: f([[a, b], [b, np.ones(M)]]), M, M), (lambda f, a: f([a, 1.0]), V)],
    np.append: [(plain, M, V), (call(axis=1), M, M), (call([1.0, 2.0]), V)],
    np.insert: [(lambda f, a, b: f(a, 1, b, axis=0), M, V), (call([0, 2], 5.0), V)],
    np.delete: [(call(1, axis=1), M), (call([0, 2]), W), (call(slice(1, 3)), W)],
    np.repeat: [(call(2), M), (call([1, 2], axis=0), M)],
    np.tile: [(call(2), V), (call((2, 1, 2)), M)],
    np.pad: [
        *((call(((1, 0), (2, 4)), mode), M) for mode in ("constant", "edge", "reflect", "symmetric", "wrap")),
        (lambda f, a, b: f(a, 1, constant_values=b), V, ()),
    ],
    np.roll: [(call(1), M), (call((1, -1), axis=(0, 1)), M)],
    np.take: [(call([0, 0, 5]), M), (call(np.array([[2], [7]]), axis=1, mode="wrap"), M), (call(1), V)],
    np.take_along_axis: [(lambda f, x: f(x, np.argsort(x, axis=1)[:, :2], 1), M)],
    np.copy: [(plain, M)],
    np.moveaxis: [(call(0, -1), T), (call([0, 1], [2, 0]), T)],
    np.rollaxis: [(call(2), T), (call(0, 2), T)],
    np.flip: [(plain, M), (call(1), T)],
    np.rot90: [(plain, M), (call(3, (2, 0)), T)],
    **{f: [(plain, T)] for f in (np.matrix_transpose, np.flipud, np.fliplr)},
    **{
        f: [(plain, V), (plain, M), (call(k=1), S), (call(-1), V)]
        for f in (np.diag, np.diagflat, np.tril, np.triu)
    },
    np.diagonal: [(plain, M), (call(1, 1, 2), T)],
    np.meshgrid: [(plain, V, W), (call(indexing="ij", sparse=True), V, W)],
    np.split: [(call(2), W), (call([1, 1, 5], axis=-1), M)],
    np.array_split: [(call(3), W), (call(2, 1), M)],
    np.hsplit: [(call(2), W), (call([1]), M)],
    np.vsplit: [(call(2), M)],
    np.dsplit: [(call(3), T)],
    np.sort: [(plain, M), (call(0), M), (call(axis=None), M)],
    np.partition: [(call(1), W), (call(1, axis=0), N)],
    np.select: [(lambda f, a, b: f([a > 1, a > 0], [a * a, b], default=-b), V, V)],
    # Reductions
    **{
        f: [(plain, M), (call(1), M), (call(axis=(0, 2), keepdims=True), T)]
        for f in (np.std, np.prod, np.median, np.ptp)
    },
    **{f: [(plain, M), (call(-1), M), (call(axis=0), (5, 2))] for f in (np.cumsum, np.cumprod)},
    **{
        f: [(lambda f, x: f(x + np.array([0, np.nan, 0]), axis=1, keepdims=True), M), (plain, M)]
        for f in (np.nansum, np.nanmean)
    },
    np.average: [
        (plain, M),
        (lambda f, a, w: f(a, weights=abs(w)), M, M),
        (lambda f, a, w: f(a, 1, abs(w), keepdims=True), M, V),
        (lambda f, a, w: f(a, (2, 0), abs(w)), T, N),
    ],
    np.trace: [(plain, S), (call(1, axis1=1, axis2=2), T)],
    np.diff: [(plain, M), (call(2, axis=0), N), (call(0), V)],
    np.trapezoid: [(plain, M), (plain, M, V), (call(axis=0), T, T), (call(dx=0.5, axis=0), T)],
    np.cov: [(plain, M), (plain, V, V), (call(rowvar=False, ddof=0), N), (call(bias=True), V)],
    np.corrcoef: [(plain, (2, 4)), (plain, W, W), (call(rowvar=False), (4, 2))],
    # Products
    np.outer: [(plain, V, W), (plain, M, ())],
    np.inner: [(plain, V, V), (plain, T, M), (plain, (), V)],
    np.vdot: [(plain, M, N)],
    np.vecdot: [(plain, M, V)],
    np.dot: [(plain, V, V), (plain, M, N), (plain, T, V), (plain, M, (2, 3, 1)), (plain, (), T)],
    np.tensordot: [(plain, T, M), (call(1), M, N), (call(0), V, V), (call(([0, -1], [1, 0])), T, N)],
    np.kron: [(plain, M, N), (plain, V, M)],
    np.cross: [(plain, M, V), (call(axis=0), N, N)],
    np.polyval: [(plain, V, M), (lambda f, x: f([1, 0, 2], x), ())],
    np.convolve: [
        (call(mode), *shapes) for mode in ("full", "same", "valid") for shapes in [(V, W), ((5,), (2,))]
    ],
    np.einsum: [
        (lambda f, *inputs, subscripts=subscripts: f(subscripts, *inputs), *shapes)
        for subscripts, *shapes in [
            ("ij,jk", M, N),
            ("ii", S),
            ("iij->ji", T),
            ("ij->", M),
            ("...j, ...j -> ...", T, (1, 3)),
            ("i...,j", M, V),
            ("ij,kj,j->i", M, (2, 1), V),
        ]
    ],
    # Linear algebra
    la.norm: [
        *((call(ord), V) for ord in (None, 1, 2, 3, np.inf, -np.inf)),
        *((lambda f, x, ord=ord: f(x * [1, np.pi, 10], ord), M) for ord in (None, "fro", 1, -1, np.inf)),
        (call(axis=1, keepdims=True), M),
        (lambda f, x: f(x * [1, np.pi, 10], 1, (2, 0)), T),
    ],
    la.solve: [(lambda f, a, b: f(a + 7 * EYE, b), *shapes) for shapes in [(S, V), (S, N), ((2, 3, 3), V)]],
    **{
        f: [(lambda f, a: f(a + 7 * EYE), shape) for shape in (S, (2, 3, 3))]
        for f in (la.inv, la.det, la.slogdet)
    },
    **{f: [(lambda f, a: f(definite(a) + a / 20), S)] for f in (la.cholesky, la.eigvalsh)},
    la.eigh: [(lambda f, a: [part**2 for part in f(EYE * [1, 3, 6] + a / 5)], S)],
    la.pinv: [(lambda f, a: f(a + 7 * np.eye(*a.shape)), shape) for shape in (M, N)],
    la.matrix_power: [(lambda f, a, n=n: f(a / 4 + 2 * EYE, n), S) for n in (-2, 0, 1, 5)],
    la.multi_dot: [(listed, M, N, M), (listed, V, S, V)],
}
WITHOUT_GRADIENT = {
    **{f: [(plain, M)] for f in (np.floor, np.ceil, np.trunc, np.rint, np.isinf, np.logical_not)},
    **{f: [(plain, M, V)] for f in (np.floor_divide, np.logical_and, np.logical_or, np.logical_xor)},
    **{f: [(plain, M), (call(1), M)] for f in (np.round, np.around, np.argmin, np.argsort)},
    **{f: [(plain, M), (lambda f, x: f(x > 0, axis=0), M)] for f in (np.any, np.all, np.count_nonzero)},
    **{f: [(plain, M, M), (lambda f, x: f(x, x * 1), M)] for f in (np.isclose, np.allclose, np.array_equal)},
}


def each_row(table):
    rows = [pytest.param(f, row, id=f"{f.__name__}-{i}") for f in table for i, row in enumerate(table[f])]
    return pytest.mark.parametrize(("function", "row"), rows)


def draw_inputs(shapes, rng):
    """Entries are all different and away from 0, so no kink is near."""
    sizes = [int(np.prod(shape)) for shape in shapes]
    entries = rng.permutation(np.linspace(0.31, 1.97, sum(sizes))) * rng.choice([-1, 1], sum(sizes))
    parts = np.split(entries, np.cumsum(sizes)[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def test_every_function_has_a_row():
    assert DEFINED.keys() == ROWS.keys() | WITHOUT_GRADIENT.keys()


@each_row(ROWS)
@settings(max_examples=max(2, settings.default.max_examples // 20))
@given(rng=generators, pure=st.booleans())
def test_the_value_is_numpys_and_the_gradient_is_right_to_second_order(function, row, rng, pure):
    how, *shapes = row
    inputs = draw_inputs(shapes, rng)

    def f(*inputs):
        return items(how(function, *inputs))

    for ours, numpys in zip(f(*map(Tensor, inputs)), f(*inputs), strict=True):
        np.testing.assert_allclose(unwrap(ours), numpys, rtol=1e-14, strict=True)
    assert tl.gradcheck(f, *inputs, order=2)

    def loss(inputs):
        return sum(np.sin(out).sum() for out in f(*inputs))

    def both_orders(inputs):
        return tl.grad(loss)(inputs), tl.jvp(tl.grad(loss), [inputs], [inputs])[1]

    fast, expected = tl.compile(both_orders, pure=pure), items(both_orders(inputs))
    fast(draw_inputs(shapes, rng))
    for ours, theirs in zip(items(fast(inputs)), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-12)
    for single, double in zip(tl.grad(loss)([np.float32(x) for x in inputs]), expected, strict=False):
        assert single.dtype == np.float32
        np.testing.assert_allclose(single, double, rtol=1e-2, atol=1e-2 * (1 + np.abs(double).max()))


@each_row(ROWS)
def test_each_function_can_be_explained(function, row):
    how, *shapes = row
    leaves = [Tensor(x, f"x{i}") for i, x in enumerate(draw_inputs(shapes, np.random.default_rng(0)))]
    text = str(tl.explain(sum(out.sum() for out in items(how(function, *leaves)))))
    assert f"{function.__name__}(" in text or function in SHOWN_AS_THEIR_PARTS
    assert "the rule of" not in text
    assert max(map(len, text.splitlines())) < 250


SHOWN_AS_THEIR_PARTS = {np.split, np.array_split, np.hsplit, np.vsplit, np.dsplit, np.dot}  # slices, and @
SHOWN_AS_THEIR_PARTS |= {np.select, np.nan_to_num, np.nansum, np.nanmean}  # a where, which discards


@each_row(WITHOUT_GRADIENT)
def test_a_function_without_a_gradient_gives_numpys_value_as_a_constant(function, row):
    how, *shapes = row
    inputs = draw_inputs(shapes, np.random.default_rng(0))
    result = how(function, *map(Tensor, inputs))
    assert not getattr(result, "requires_grad", False)
    np.testing.assert_array_equal(unwrap(result), how(function, *inputs), strict=True)


@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (np.prod, [2, 0, 3], [0, 6, 0]),
        (np.prod, [0, 0, 3], [0, 0, 0]),
        (lambda x: np.cumprod(x).sum(), [2, 0, 3], [1, 8, 0]),
        (la.norm, [0, 0], [0, 0]),
        (np.std, [0.1, 0.1, 0.1], [0, 0, 0]),
        (lambda x: np.pad(x, 2, "reflect").sum(), [1, 2, 3], [2, 3, 2]),
        (lambda x: np.hypot(x[0], x[1]), [0, 0], [0, 0]),
        (lambda x: np.fmax(x, np.nan).sum(), [1], [1]),
        (lambda x: np.logaddexp(x, 1000).sum(), [1000, -np.inf], [0.5, 0]),
        (lambda x: np.insert([1, 2], 1, x).sum(), 0.5, 1),
        (lambda x: la.eigvalsh(la.cholesky(x, upper=False), "L").sum(), [[4]], [[0.25]]),
        (la.det, [[1, 2], [2, 4]], [[4, -2], [-2, 1]]),
        (lambda x: np.nansum(x * np.array([2, np.nan])), [1, 1], [2, 0]),
        (lambda x: np.nan_to_num(x * np.array([2, np.nan])).sum(), [1, 1], [2, 0]),
        (
            lambda x: np.sort(x * np.array([1, 1, np.nan]))[np.array([True, False, False])].sum(),
            [3, 2, 1],
            [0, 1, 0],
        ),
        (
            lambda x: np.std(x * np.array([[1], [np.nan]]), axis=1)[np.array([True, False])].sum(),
            [1, 3],
            [-0.5, 0.5],
        ),
    ],
)
def test_the_gradient_is_right_at_awkward_points(f, x, expected):
    np.testing.assert_allclose(tl.grad(f)(np.array(x, float)), expected, atol=1e-14)


@pytest.mark.parametrize(
    ("use", "named"),
    [
        (lambda x: np.std(x, where=True), "np.std cannot take where="),
        (lambda x: np.cumsum(x, 0, np.float32), "np.cumsum cannot take dtype="),
        (lambda x: np.pad(x, 1, "mean"), "mode='mean'"),
        (lambda x: np.pad(x, 1, "reflect", reflect_type="odd"), "reflect_type="),
        (lambda x: np.diff(x, prepend=0), "prepend="),
        (lambda x: la.norm(x, 2), "np.linalg.norm cannot take ord=2"),
        (lambda x: la.cholesky(x, upper=True), "upper="),
        (lambda x: la.eigh(x, "U"), "UPLO="),
        (lambda x: la.pinv(x, rcond=0.3), "rcond="),
        (lambda x: x.ravel("K"), "order='K'"),
        (lambda x: x.std(dim=0), "axis= for dim="),
    ],
)
def test_an_argument_that_is_not_supported_is_refused_by_name(use, named):
    with pytest.raises(TypeError, match=named):
        use(Tensor(EYE))


def test_the_determinant_of_a_nan_has_a_nan_gradient():
    with np.errstate(all="ignore"):
        slopes = tl.grad(lambda x: la.det(x).sum())(np.array([[[np.nan]], [[2.0]]]))
    np.testing.assert_equal(slopes.ravel(), [np.nan, 1])


def test_a_constant_takes_any_of_numpys_arguments():
    assert np.pad(Tensor([1.0, 3.0], requires_grad=False), 1, "mean").tolist() == [2, 1, 3, 2]


def test_editing_a_setting_afterwards_changes_no_gradient():
    x, counts = Tensor([1.0, 2.0]), np.array([2, 1])
    y = np.repeat(x, counts).sum()
    counts[:] = [1, 2]
    y.backward()
    assert x.grad.tolist() == [2, 1]


def test_many_parts_join_in_order():
    values = [Value(float(i)) for i in range(300)]
    joined = np.hstack(values)
    (joined * np.arange(300)).sum().backward()
    assert joined.tolist() == [v.grad for v in values] == list(range(300))


def test_a_node_has_an_arrays_methods():
    a = np.array([[1.0, 10.0], [100.0, 1.0]])
    x = Tensor(a)
    for name in [
        "std",
        "prod",
        "cumsum",
        "ravel",
        "copy",
        "any",
        "all",
        "argmin",
        "trace",
        "round",
        "squeeze",
    ]:
        np.testing.assert_array_equal(getattr(x, name)().data, getattr(a, name)())
    assert [x.log10().tolist(), (x % 3).tolist(), (x // 3).tolist()] == [
        y.tolist() for y in (np.log10(a), a % 3, a // 3)
    ]


def test_an_integer_constant_is_an_index():
    z = Tensor([0.1, 0.7, 0.2])
    assert (["a", "b", "c"][z.argmax()], z[: z.argmax()].tolist()) == ("b", [0.1])
    with pytest.raises(TypeError, match="only a single integer"):
        range(z[0])
