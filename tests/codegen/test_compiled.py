import random
from types import ModuleType

import numpy as np
import pytest
from hypothesis import given, settings

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value, nn, optim
from tinygrad_lr.codegen.compiled import MOST_TRACES

from ..programs import EVERY_LINE, generators, programs, run

X, y = tl.datasets.blobs(12, rng=0)
penalty, config = 1.0, ModuleType("config")


@settings(max_examples=80)
@given(programs(EVERY_LINE), generators)
def test_compiled_is_eager_on_inputs_that_were_not_traced(program, rng):
    eager = tl.value_and_grad(lambda p: run(program, p["a"], *p["rest"]).sum())
    fast = tl.compile(eager)
    for shape, dtype in [
        ((2, 3), float),
        ((2, 3), float),
        ((2, 1), float),
        ((2, 3), np.float32),
        ((2, 3), float),
    ]:
        a, b = rng.normal(size=(2, *shape)).astype(dtype)
        (value, g), (expected, h) = fast({"a": a, "rest": [b]}), eager({"a": a, "rest": [b]})
        for ours, theirs in [(value, expected), (g["a"], h["a"]), (g["rest"][0], h["rest"][0])]:
            assert ours.dtype == theirs.dtype == dtype and type(ours) is type(theirs)
            tolerance = 1e-12 if dtype is float else 1e-4
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


@given(programs(), generators)
def test_it_composes_with_the_transforms_either_way_round(program, rng):
    def f(x):
        return run(program, x[0], x[1])

    def product(x):
        return tl.jvp(tl.grad(f), (x,), (x,))[1]

    traced, x = rng.normal(size=(2, 2))
    for eager, fast in [
        (tl.hessian(f), tl.compile(tl.hessian(f))),
        (product, tl.compile(product)),
        (tl.grad(f), tl.grad(tl.compile(f))),
    ]:
        fast(traced)
        np.testing.assert_allclose(fast(x), eager(x), rtol=1e-11, atol=1e-12)


def test_python_runs_once_per_form_and_the_cache_is_bounded():
    traced = []
    fast = tl.compile(lambda x, n=1: traced.append(x.shape) or x.sum() * n)
    assert [fast(np.ones(size)) for size in (2, 3, 2, 3)] == [2, 3, 2, 3] and len(traced) == 2
    assert [fast(np.ones(2), n=n) for n in range(40)] == list(range(0, 80, 2))
    assert len(fast.traces) == MOST_TRACES


def test_masks_labels_and_indices_follow_the_data_and_checks_still_hold():
    positive_mean = tl.compile(tl.value_and_grad(lambda x: x[x > 0].mean()))
    for x, expected in [([1, -1, 3], [0.5, 0, 0.5]), ([-1, 1, 3], [0, 0.5, 0.5]), ([-1, -1, 3], [0, 0, 1])]:
        assert positive_mean(np.array(x, float))[1].tolist() == expected
    slope = tl.compile(tl.grad(nn.cross_entropy))
    assert [slope(np.zeros((1, 2)), np.array([k])).tolist() for k in (0, 1)] == [[[-0.5, 0.5]], [[0.5, -0.5]]]
    with pytest.raises(ValueError, match="from 0 to 1"):
        slope(np.zeros((1, 2)), np.array([-1]))
    binary = tl.compile(tl.grad(lambda z, y: nn.binary_cross_entropy(z.sigmoid(), y)))
    assert binary(0.0, 1.0) == -0.5
    for bad, message in [((0.0, 2.0), "targets must lie"), ((40.0, 0.0), "with_logits")]:
        with pytest.raises(ValueError, match=message):
            binary(*bad)


def test_captured_parameters_and_modes_are_read_afresh_and_dropout_draws_afresh():
    models = [nn.Sequential(nn.Linear(2, 9, rng=0), nn.Dropout(rng=0)) for _ in range(2)]
    eager, fast = models[0], tl.compile(models[1])

    def set_rate(model):
        model[1].p = 0.1

    def replace_layer(model):
        model.layers[0] = nn.Linear(2, 9, rng=1)

    for change in [
        len,
        len,
        lambda m: m[0].weight.data.fill(2),
        nn.Module.eval,
        nn.Module.train,
        set_rate,
        replace_layer,
    ]:
        for model in models:
            change(model)
        np.testing.assert_allclose(fast(X), eager(X).data)


def test_globals_closures_and_captured_arrays_are_followed(monkeypatch):
    data, shift = np.ones(2), 0.0

    def helper(w):
        return penalty * w

    fast = tl.compile(lambda w: helper(w) * (data / 2).sum() + shift)
    assert fast(1.0) == 1
    monkeypatch.setitem(globals(), "penalty", 3.0)
    assert fast(1.0) == 3
    data[0] = 3
    assert fast(1.0) == 6
    shift = 1.0
    assert fast(1.0) == 7


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x if x > 0 else -x,
        lambda x: x * x.item(),
        lambda x: x * x.data,
        lambda x: float(x),
        lambda x: np.arctan(x),
        lambda x: np.ones(3)[x.argmax()],
        lambda x: max(x, 0),
    ],
)
def test_whatever_would_freeze_the_data_is_refused(f):
    with pytest.raises(TypeError, match="cannot be compiled.*tl.where"):
        tl.compile(f)(1.0)


def test_hidden_state_is_refused():
    rng, batches = np.random.default_rng(0), iter([1.0, 2.0])
    for f in (lambda x: x + rng.random(), lambda x: x + random.random(), lambda x: x + next(batches)):
        with pytest.raises(TypeError, match="Draw them outside"):
            tl.compile(f)(1.0)


@pytest.mark.parametrize("start", [1.0, 1, Value(1.0), None, np.ones(1)])
@pytest.mark.parametrize("from_the_data", [False, True])
def test_state_carried_from_call_to_call_is_refused(start, from_the_data):
    state = {"mean": start}

    def f(x):
        state["mean"] = x if start is None else state["mean"] / 2 + (x if from_the_data else 0)
        return x * state["mean"]

    with pytest.raises(TypeError, match="storing a value"):
        tl.compile(f)(1.0)


def test_a_users_rule_an_optimizers_rate_and_a_set_are_followed(monkeypatch):
    reverse = tl.Op("reverse", lambda x: x, [lambda g, out, x: -penalty * g])
    optimizer, seen = optim.SGD([Value(0.0)], 1.0), {1}
    fast = tl.compile(tl.grad(lambda x: reverse(x) * optimizer.lr * len(seen)))
    assert fast(0.0) == -1
    monkeypatch.setitem(globals(), "penalty", 2.0)
    assert fast(0.0) == -2
    optimizer.lr = 3.0
    assert fast(0.0) == -6
    seen.add(2)
    assert fast(0.0) == -12


def test_a_compiled_function_does_not_cut_its_callers_graph():
    w, square = Tensor([1.0]), tl.compile(lambda w: (w * w).sum())
    (square(w) + w.sum()).backward()
    assert w.grad == 3 and type(tl.compile(tl.grad(square))(w)) is np.ndarray


def test_plain_arguments_behave_as_in_numpy_or_are_refused():
    single, double = np.float32([1e8]), np.array([1e8 + 1])
    difference, scaled = tl.compile(lambda a, b, k: (a * 2 - b * 2, a * k))(single, double, 0.5)
    assert difference == -2 and scaled.dtype == np.float32

    def shift(x):
        x -= 1

    for f, x in [(shift, np.ones(2)), (lambda a: (a > 0) + (a > -1), 1.0)]:
        with pytest.raises(TypeError, match="cannot be compiled"):
            tl.compile(f)(x)


def test_a_global_that_shares_its_name_with_a_method_causes_no_new_trace(monkeypatch):
    fast = tl.compile(lambda x: x.mean() * config.rate)
    for mean, config.rate in enumerate([2, 2, 2, 3]):
        monkeypatch.setitem(globals(), "mean", mean)
        assert fast(np.ones(2)) == config.rate
    assert len(fast.traces) == 2


def test_endless_tracing_is_reported():
    fast = tl.compile(lambda x, n: x * n)
    with pytest.warns(UserWarning, match="traced again on every call"):
        assert [fast(1.0, n) for n in range(50)] == list(range(50))


def test_results_share_no_memory_with_each_other_the_inputs_or_later_calls():
    w, x = Tensor([1.0, 2.0]), np.ones(2)
    fast = tl.compile(lambda x: [x, x[:1], w, x + w, (x + w).reshape(1, 2), np.zeros(2), tl.grad(tl.sum)(x)])
    first = fast(x)
    kept = [result.copy() for result in first]
    for i, result in enumerate(first):
        np.testing.assert_equal(result, kept[i])
        result += 5
    np.testing.assert_equal(fast(x), kept)


@pytest.mark.parametrize("whole_step", [False, True])
def test_a_model_trains_the_same_with_one_line_changed(whole_step):
    def trained(wrap):
        model = nn.MLP([2, 4, 2], rng=0)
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

    assert trained(tl.compile) == pytest.approx(trained(lambda f: f), rel=1e-10)


def test_values_in_micrograds_manner_get_their_gradients():
    w, b = Value(2.0), Value(0.0)

    @tl.compile
    def backward(row, b):
        x = [Value(entry) for entry in row]
        (w * x[0] + b * x[1]).relu().backward()

    backward([1.0, 2.0], b)
    other = Value(1.0)
    backward([3.0, 5.0], other)
    backward([-3.0, 5.0], other)
    assert (w.grad, b.grad, other.grad) == (4, 2, 5)


def test_parameters_made_on_the_first_call_train_too():
    params = {}

    @tl.compile
    def backward(x):
        (params.setdefault("w", Value(1.0)) * x).backward()

    backward(2.0)
    backward(3.0)
    assert params["w"].grad == 5


def test_effects_that_cannot_be_put_off_are_refused():
    w = Value(1.0)
    optimizer, outside = optim.SGD([w]), w * 2
    for f, message in [
        (lambda: (optimizer.step(), w * 2), "after optimizer.step"),
        (lambda: (outside * 2).backward(), "computed outside"),
        (lambda: w.grad, ".grad"),
    ]:
        with pytest.raises(TypeError, match=message):
            tl.compile(f)()


def test_detect_anomaly_sees_inside():
    fast = tl.compile(tl.log)
    assert fast(1.0) == 0
    with pytest.raises(tl.AnomalyError, match="log"), tl.detect_anomaly():
        fast(-1.0)


def test_a_scalar_division_by_zero_is_still_ieee():
    with np.errstate(all="ignore"):
        assert tl.compile(lambda a, b: [a / b, (-a) ** 0.5 != 0])(1.0, 0.0) == [np.inf, True]
