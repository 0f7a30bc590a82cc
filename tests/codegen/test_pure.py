import math

import numpy as np
import pytest

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value, nn, optim

from .test_compiled import X, assert_same, y

pytestmark = pytest.mark.usefixtures("each_backend")


def pure(f):
    return tl.compile(f, pure=True)


def test_python_runs_once_for_each_form_of_the_arguments():
    seen = []
    fast = pure(lambda x, n=1: seen.append(x.shape) or x.sum() * n)
    assert [fast(np.ones(size)) for size in (2, 3, 2, 3)] + [fast(np.ones(2), n=5)] == [2, 3, 2, 3, 10]
    assert seen == [(2,), (3,), (2,)]


@pytest.mark.parametrize("whole_step", [False, True])
def test_a_model_with_dropout_trains_as_uncompiled(whole_step, events):
    def trained(wrap):
        model = nn.Sequential(nn.Linear(2, 4, rng=0), nn.Dropout(rng=0), nn.Linear(4, 2, rng=0))
        optimizer = optim.Adam(model.parameters(), 0.1)

        def backward(X, y):
            model.zero_grad()
            loss = nn.cross_entropy(model(X), y)
            loss.backward()
            return loss

        def step(X, y):
            loss = inner(X, y)
            optimizer.step()
            return loss

        inner, step = (backward, wrap(step)) if whole_step else (wrap(backward), step)
        return [step(X[i:][:4], y[i:][:4]).item() for i in range(8)]

    assert_same(trained(pure), trained(lambda f: f))
    assert events == ["record"] + ["run"] * 7


def test_a_captured_node_is_read_afresh():
    w = Tensor([1.0])
    fast = pure(lambda x: (w * x).backward())
    fast(2.0)
    w.data[0], w.requires_grad = 5, False
    with pytest.raises(ValueError, match="constant"):
        fast(2.0)
    w.requires_grad = True
    assert pure(lambda: (w * 2).detach())() == 10


@pytest.mark.parametrize(
    "f",
    [
        lambda x, w: x if x > 0 else -x,
        lambda x, w: x * float(x),
        lambda x, w: np.i0(x),
        lambda x, w: max(x, 0),
        lambda x, w: x * w.item(),
        lambda x, w: x * w.data,
        lambda x, w: (w * x).backward() or w.grad,
    ],
)
def test_a_function_that_reads_a_value_has_its_python_run(f):
    def results(wrap):
        w = Value(0.0)
        call = wrap(lambda x: f(x, w))
        return [call(x) for x, w.data in [(1.0, 2.0), (-2.0, 3.0), (3.0, 4.0), (-4.0, 5.0), (5.0, 6.0)]]

    assert_same(results(pure), results(lambda f: f))


def test_state_that_is_stored_from_traced_values_stays_right():
    state = {"mean": 0.0}

    @pure
    def f(x):
        state["mean"] = state["mean"] / 2 + x
        return state["mean"]

    assert [f(1.0) for _ in range(4)] == [1, 1.5, 1.75, 1.875]


def test_a_users_op_is_compiled(events):
    power = tl.Op("power", lambda x, n: x**n, [lambda g, out, x, n: g * n * power(x, n=n - 1)])
    fast = pure(tl.grad(lambda x: power(x, n=3)))
    assert [fast(1.0), fast(2.0)] == [3, 12]
    assert events == ["record", "run"]


def test_a_rule_that_works_on_arrays_alone_still_works():
    fast = pure(tl.grad(tl.Op("f", lambda x: x, [lambda g, out, x: g * math.atan(x)])))
    assert [fast(x) for x in (0.0, 1.0, -1.0)] == [0, np.pi / 4, -np.pi / 4]


def test_plain_arguments_combine_by_numpys_rules():
    fast = pure(lambda a, b, k: (a * 2 - b * 2, a * k))
    for _ in range(2):
        difference, scaled = fast(np.float32([1e8]), np.array([1e8 + 1]), 0.5)
        assert (difference, scaled.dtype) == (-2, np.float32)


def shift(x):
    h = x * 1
    h -= 1


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (shift, np.ones(2)),
        (lambda a: (a > 0) + (a > -1), 1.0),
        (lambda p: p.append(1), []),
        (lambda y: len(set(y)), np.ones(2)),
    ],
)
def test_what_a_stand_in_would_do_differently_is_refused(f, x):
    with pytest.raises(TypeError, match="(?s)cannot be.*pure=True"):
        pure(f)(x)


@pytest.mark.parametrize(
    "f",
    [lambda x, c, k: x * c.mean(), lambda x, c, k: np.ones(1, "f") * (k / 2), lambda x, c, k: x * np.exp(k)],
)
def test_a_plain_result_has_the_type_that_numpy_gives_it(f):
    fast, args = pure(f), (np.float32([1]), np.ones(2), 0.5)
    assert [fast(*args).dtype for _ in range(2)] == [f(*args).dtype] * 2


def test_a_model_that_is_passed_in_is_read_afresh():
    model, fast = nn.Dropout(1), pure(lambda model, x: model(x))
    assert [fast(model.train(mode), np.ones(1)) for mode in (True, True, False)] == [0, 0, 1]


def test_an_optimizer_that_the_function_makes_starts_afresh():
    w = Value(1.0)

    @pure
    def step():
        optimizer = optim.SGD([w], 0.25, momentum=0.9)
        optimizer.zero_grad()
        (w * 1).backward()
        optimizer.step()

    for _ in range(4):
        step()
    assert w.data == 0


@pytest.mark.parametrize("compare", [np.greater, np.equal, np.less_equal])
def test_a_float_argument_is_compared_with_float32_as_python_would(compare):
    w = Tensor(np.float32([0.05, 0.1, 0.2]))
    fast = pure(lambda k: compare(w, k))
    assert [fast(0.1).tolist() for _ in range(3)] == [compare(w.data, 0.1).tolist()] * 3
