import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value

both = pytest.mark.parametrize("kind", [Value, Tensor])


def test_a_value_holds_floats_and_a_tensor_arrays():
    v, t = Value(2), Tensor(2)
    assert (type(v.data), type(v.grad), v.grad, t.grad) == (float, float, 0, None)
    y = v * t
    y.backward()
    assert (type(y), type(v.grad), type(t.grad), type(y.data)) == (Tensor, float, np.ndarray, np.ndarray)
    assert repr(v) == "Value(data=2.0, grad=2.0)"
    assert repr(Tensor([1], "n", requires_grad=False)) == "Tensor([1], label='n', requires_grad=False)"


def test_values_and_tensors_mix():
    v, t = Value(2.0), Tensor([1.0, 3.0])
    (v * t + v).sum().backward()
    assert v.grad == 6 and t.grad.tolist() == [2, 2]


@both
def test_a_constant_gets_no_gradient(kind):
    x, c = kind(2.0), kind(3.0, requires_grad=False)
    (x * c + c * x + x.detach() * x).backward()
    assert x.grad == 8 and not c.grad
    with pytest.raises(ValueError, match="constant"):
        (c * 2).backward()


@both
def test_changing_data_does_not_reach_a_graph_already_built(kind):
    x = kind(2.0)
    e = x.exp()
    y = x * x + e
    x.data = 10
    y.backward()
    assert x.grad == 4 + math.exp(2) and (x * x).item() == 100


def test_editing_in_place_reaches_later_graphs_only():
    x = Tensor([2.0])
    first = x * x
    held = x.data
    held[0] = 3
    second = x.reshape(1) * x
    held[0] = 4
    x.data -= 1.5
    third = x * x
    x.data[0] = 0
    (first + second + third).backward()
    assert x.grad[0] == 4 + 6 + 5


@pytest.mark.parametrize(
    "edit",
    [
        lambda y: setattr(y, "data", [5.0]),
        lambda y: y.data.__setitem__(0, 5),
        lambda y: y.data.__isub__(1),
        lambda y: y.data[:].__imul__(0),
    ],
)
def test_editing_a_results_data_is_refused(edit):
    y = Tensor([2.0]) * 0.5
    with pytest.raises(ValueError, match=r"Tensor\(a \* 0.1\)"):
        edit(y)
    assert y.item() == 1


@pytest.mark.parametrize("requires_grad", [True, False])
@pytest.mark.parametrize("part", [lambda w: w[0], lambda w: w[[0]], lambda w: w.T, lambda w: w.detach()])
def test_editing_a_part_names_the_way_that_works(part, requires_grad):
    weight = Tensor(np.ones((2, 2)), requires_grad=requires_grad)
    with pytest.raises(ValueError, match=r"emb.weight.data\[0\]"):
        part(weight).data[:] = 0


def test_what_is_made_from_a_results_data_is_an_ordinary_array():
    data = (Tensor([1.0, 2.0]) * 1).data
    own = data.copy()
    own[0] = 5
    assert [type(data + 1), type(data.sum()), type(pickle.loads(pickle.dumps(data)))] == [
        np.ndarray,
        np.float64,
        np.ndarray,
    ]
    assert (repr(data), own.tolist()) == ("array([1., 2.])", [5, 2])


def test_editing_an_input_array_reaches_nothing():
    a, rows = np.array([1.0, 2.0]), np.array([0, 0])
    x, c = Tensor(a), Tensor(a, requires_grad=False)
    y = (x * a + x * x + x * c).sum() + x[rows].sum()
    a[:], rows[:], c.data[:] = 9, 1, 9
    y.backward()
    assert x.grad.tolist() == [6, 8]


def test_a_gradient_built_as_a_graph_also_uses_the_old_data():
    w = Value(3.0)

    def f(x):
        y = w * x * x
        w.data = 100
        return y

    slope = tl.grad(f)(Value(2.0))
    slope.backward()
    assert (slope.data, w.grad) == (12, 4)


def test_pandas_objects_are_arrays_as_indices_and_on_either_side():
    x, groups = Tensor([1, 2, 3]), pd.Series([1, 1, 1, 2])
    y = x[groups].sum() + x[pd.Index([0, 0])].sum() + (pd.Series([0, 0, 10]) * x).sum()
    groups[:] = 0
    y.backward()
    assert x.grad.tolist() == [2, 3, 11]


def test_a_list_of_values_is_stacked_where_an_array_is_expected():
    a, b = Value(1.0), Value(2.0)
    (tl.sum([[a, b], [a, 5]]) + tl.nn.mse_loss([a, b], [0, 0])).backward()
    assert (a.grad, b.grad) == (3, 3)


def test_an_update_in_float64_does_not_widen_a_float32_parameter():
    w = Tensor(np.float32([1]))
    w.data = w.data - np.float64(0.5) * w.data
    assert w.dtype == np.float32 and w.item() == 0.5


@both
@pytest.mark.parametrize(
    "leak",
    [
        float,
        int,
        math.exp,
        np.asarray,
        np.i0,
        np.unique,
        np.add.reduce,
        Tensor,
        Value,
        lambda x: Tensor([x]),
    ],
)
def test_nothing_leaves_the_graph_by_accident(kind, leak):
    with pytest.raises(TypeError, match=r"\.item\(\).*\.data"):
        leak(kind(1.0))


def test_numpy_cannot_write_a_node_into_an_array():
    total = np.zeros(2)
    with pytest.raises(TypeError, match="a = a"):
        total += Tensor([1.0, 2.0])
    with pytest.raises((TypeError, ValueError)):
        total[0] = Value(1.0)
    assert not total.any()


def test_a_constant_can_be_added_to_an_array_in_place():
    running = np.ones(2)
    with tl.no_grad():
        running += 0.5 * Tensor([2.0, 4.0])
    assert running.tolist() == [2, 3]


def test_a_constant_may_leave_but_not_be_edited_from_outside():
    c = Tensor([3.0, 1.0], requires_grad=False)
    np.asarray(c)[0] = 0
    np.broadcast_arrays(c)[0][0] = 0
    assert np.unique(c).tolist() == [1, 3] and float(c[1]) == 1


@both
def test_formatting_and_branching_work(kind):
    x = kind(0.12345)
    assert f"{x:.3f}" == "0.123" and x > 0 and not x < 0 and x != "text"
    assert max(x, kind(-1.0)) is x and x in {x}


def test_numpy_on_the_left_stays_in_the_graph():
    t, v = Tensor([1.0, 2.0]), Value(1.0)
    (np.float64(3) * t + np.eye(2) @ t + np.dot([1, 1], t) + np.ones(2) * v).sum().backward()
    assert t.grad.tolist() == [6, 6] and v.grad == 2
    assert type(np.float32(2) * v) is type(np.int64(2) * v) is type(np.exp(v)) is Value


def test_integers_with_a_gradient_become_floats_and_constants_keep_their_type():
    x = Tensor([1, 2])
    (x * 0.5).sum().backward()
    assert x.dtype == np.float64 and x.grad.tolist() == [0.5, 0.5]
    assert Tensor([1], requires_grad=False).dtype == int and Tensor([True], requires_grad=False).dtype == bool
    x.data = [3, 4]
    assert x.dtype == np.float64


@pytest.mark.parametrize(
    "other",
    [0.5, 2, np.float64(0.5), np.ones(2), np.ones(2, int), np.ones(2, bool), [1, 2], Value(2.0)],
)
@pytest.mark.parametrize("as_tensor", [False, True])
def test_float32_stays_float32(other, as_tensor):
    if as_tensor and not isinstance(other, Value):
        other = Tensor(other, requires_grad=False)
    x = Tensor(np.float32([1, 2]))
    y = tl.maximum(other * x, other).mean()
    y.backward()
    assert y.dtype == x.grad.dtype == np.float32
    with tl.no_grad():
        assert (x * other).dtype == np.float32


def test_each_leaf_gets_a_gradient_of_its_own_precision():
    single, double = Tensor(np.float32([1])), Tensor([0.1])
    (single * double * np.float32([3])).sum().backward()
    assert single.grad.dtype == np.float32 and double.grad.tolist() == [3]
    assert tl.grad(lambda x: (x * np.float32([3]) * 0.1).sum())(double).data.tolist() == [3 * 0.1]


@pytest.mark.parametrize("bad", ["1.5", None, 1j, [[1], [1, 2]], {"a": 1}])
@both
def test_what_is_not_a_real_number_is_refused(kind, bad):
    with pytest.raises((TypeError, ValueError)):
        kind(bad)
    with pytest.raises((TypeError, ValueError)):
        kind(1.0) * bad


def test_integers_switched_to_having_a_gradient_are_refused_and_not_rounded():
    x = Tensor([1, 2], requires_grad=False)
    x.requires_grad = True
    with pytest.raises(TypeError, match="int64 cannot hold a gradient"):
        (x * 0.5).sum().backward()


def test_data_and_grad_keep_their_shape():
    with pytest.raises(ValueError, match="use a Tensor"):
        Value([1, 2])
    for name in ("data", "grad"):
        with pytest.raises(ValueError, match=r"\(3,\).*\(2,\)"):
            setattr(Tensor([1, 2]), name, np.ones(3))


def test_a_tensor_has_a_length_and_rows():
    t = Tensor([[1, 2], [3, 4], [5, 6]])
    assert (len(t), t.T.shape, t.ndim, [row.data.tolist() for row in t][2]) == (3, (2, 3), 2, [5, 6])
    for single in (Value(1.0), Tensor(1.0)):
        with pytest.raises(TypeError):
            list(single)


@both
@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_leaf_copies_and_a_result_refuses(kind, clone):
    x = kind(2.0, label="x")
    (x * x).backward()
    twin = clone(x)
    (twin * x).backward()
    twin.data = 5
    assert (twin.label, twin.grad, x.grad, x.item()) == ("x", 6, 6, 2)
    with pytest.raises(TypeError, match="detach"):
        clone(x * 2)


@both
def test_no_grad_holds_for_its_own_block_and_thread(kind):
    x = kind(1.0)
    with pytest.raises(KeyError), tl.no_grad(), ThreadPoolExecutor() as pool:
        assert not (x * 2).requires_grad and not (2 - x).requires_grad and not x.exp().requires_grad
        assert pool.submit(lambda: (x * 2).requires_grad).result()
        raise KeyError
    assert (x * 2).requires_grad


@both
def test_op_and_inputs_say_how_a_node_was_made(kind):
    x = kind(2.0)
    y = x * 3
    assert (x.op, x.inputs, y.op.name, y.inputs[1]) == (None, (), "mul", 3)
    assert y.inputs[0] is x


@pytest.mark.parametrize("name", ["op", "inputs"])
def test_op_and_inputs_are_read_only(name):
    with pytest.raises(AttributeError):
        setattr(Value(2.0) * 3, name, None)


@pytest.mark.parametrize(
    "use",
    [
        lambda a: Tensor([1.0, 1, 1]) * a,
        lambda a: Tensor([a]),
        Tensor,
        lambda a: tl.stack([Tensor([1.0, 1, 1]), a]),
    ],
)
def test_a_masked_array_is_refused(use):
    with pytest.raises(TypeError, match="masked entries"):
        use(np.ma.masked_equal([1.0, -999, 3], -999))


@pytest.mark.parametrize(
    "mean",
    [
        lambda x, b: tl.grad(lambda b: (x * b).sum())(b)[0] / len(x),
        lambda x, b: Tensor(x).mean(axis=0).data[0],
        lambda x, b: Tensor(x).T.mean(axis=1).data[0],
        lambda x, b: tl.grad(lambda b: (b[np.zeros(len(x), int)] * x[:, 0]).sum())(b)[0] / len(x),
    ],
)
def test_a_long_float32_sum_keeps_its_digits(mean):
    result = mean(np.full((1_000_000, 2), 0.1, np.float32), np.ones(2, np.float32))
    assert (result, result.dtype) == (pytest.approx(0.1, rel=1e-6), np.float32)


@pytest.mark.parametrize(
    ("use", "ours"),
    [
        (lambda t: t.sum(dim=0), "axis="),
        (lambda t: tl.softmax(t, dim=0), "axis="),
        (lambda t: t.mean(0, keepdim=True), "keepdims="),
        (lambda t: t.view(-1), r"reshape\(-1\)"),
        (lambda t: t.flatten(1), r"reshape\(len\(x\), -1\)"),
        (lambda t: t.__setitem__(0, 1), r"t.data\[0\] = 1"),
        (lambda t: t.transpose(-2, -1), r"swapaxes\(-2, -1\)"),
        (lambda t: t[None].transpose(1, 2), r"swapaxes\(1, 2\)"),
        (np.linalg.eig, "np.linalg.eig"),
        (lambda t: pd.DataFrame(np.eye(2)) @ t, r"df.to_numpy\(\)"),
        (lambda t: "%.2f" % t.sum(), r"\.item\(\)"),  # noqa: UP031
    ],
)
def test_a_refusal_gives_the_spelling_that_works(use, ours):
    with pytest.raises((TypeError, ValueError), match=ours):
        use(Tensor(np.ones((2, 2))))


def test_a_masked_array_on_the_left_cannot_drop_the_gradient():
    with pytest.raises(TypeError, match="would drop this node's gradient"):
        np.ma.array([1.0, 2.0]) * Tensor(1.0)


def test_transpose_keeps_numpys_meaning():
    t = Tensor(np.ones((2, 3)))
    assert (t.transpose((0, 1)).shape, t.transpose(1, 0).shape) == ((2, 3), (3, 2))


def test_matplotlib_plots_a_tensor():
    import matplotlib.pyplot as plt

    t = Tensor([1.0, 3.0])
    assert [plt.plot(*args)[0].get_xydata()[1, 1] for args in [(t,), (t, t * 2)]] == [3, 6]
