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
    x.data, e.data = 10, 0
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


def test_editing_a_results_data_does_not_reach_its_rule():
    x = Tensor([0.0])
    y = x.exp()
    y.data[0] = 5
    y.backward()
    assert x.grad[0] == 1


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


@both
def test_plus_equals_never_changes_a_parameter_and_refuses_to_seem_to(kind):
    b = total = p = kind(1.0)
    with tl.no_grad():
        total += b * 2
        with pytest.raises(TypeError, match="p.data -= step"):
            p -= 0.25
    p += 1
    assert (b.item(), total.item(), p.item()) == (1, 3, 2)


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
        np.arctan,
        np.sort,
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


def test_a_constant_may_leave_but_not_be_edited_from_outside():
    c = Tensor([3.0, 1.0], requires_grad=False)
    np.asarray(c)[0] = 0
    np.ravel(c)[0] = 0
    assert np.sort(c).tolist() == [1, 3] and float(c[1]) == 1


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
