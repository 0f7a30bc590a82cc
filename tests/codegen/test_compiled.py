"""A compiled function returns what f returns and does what f does, on every call."""

import collections
import copy
import dataclasses
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from sklearn.preprocessing import StandardScaler

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value, nn, optim
from tinygrad_lr.codegen.compiled import MOST_KEPT
from tinygrad_lr.engine.node import unwrap
from tinygrad_lr.engine.tree import items

from ..programs import EVERY_LINE, generators, programs, run

X, y = tl.datasets.blobs(40, rng=0)
pytestmark = pytest.mark.usefixtures("each_backend")
both_modes = pytest.mark.parametrize("pure", [False, True])


def assert_same(ours, theirs):
    for a, b in zip(items(ours), items(theirs), strict=True):
        if a is None or b is None or isinstance(a, str):
            assert a == b
        else:
            assert np.shape(a) == np.shape(b)
            np.testing.assert_allclose(unwrap(a), unwrap(b), rtol=1e-10, atol=1e-13)


@both_modes
@settings(max_examples=50)
@given(program=programs(EVERY_LINE), rng=generators)
def test_compiled_is_eager_on_inputs_that_were_not_recorded(pure, program, rng):
    eager = tl.value_and_grad(lambda p: run(program, p["a"], *p["rest"]).sum())
    fast = tl.compile(eager, pure=pure)
    for shape, dtype in [((2, 3), float), ((2, 1), float), ((2, 3), np.float32)] * 2 + [((2, 3), float)]:
        a, b = rng.normal(size=(2, *shape)).astype(dtype)
        for ours, theirs in zip(*(items(f({"a": a, "rest": [b]})) for f in (fast, eager)), strict=True):
            assert ours.dtype == theirs.dtype == dtype
            assert type(ours) is type(theirs)
            tolerance = 1e-12 if dtype is float else 1e-4
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


@both_modes
@given(program=programs(), rng=generators)
def test_it_composes_with_the_transforms_either_way_round(pure, program, rng):
    def f(x):
        return run(program, x[0], x[1])

    def product(x):
        return tl.jvp(tl.grad(f), (x,), (x,))[1]

    recorded, x = rng.normal(size=(2, 2))
    for eager, fast in [
        (tl.hessian(f), tl.compile(tl.hessian(f), pure=pure)),
        (product, tl.compile(product, pure=pure)),
        (tl.grad(f), tl.grad(tl.compile(f, pure=pure))),
    ]:
        fast(recorded)
        np.testing.assert_allclose(fast(x), eager(x), rtol=1e-11, atol=1e-12)


# Each of these is one training step. `s` holds a model, an optimizer, the call's number `t` and a `log`.


def loss_of(s, X=X, y=y):
    return nn.cross_entropy(s.model(X), y)


def descend(s, loss):
    s.optimizer.zero_grad()
    loss.backward()
    s.optimizer.step()
    return loss


def accumulating(s):
    loss_of(s).backward()
    if s.t % 4 == 0:
        s.optimizer.step()
        s.model.zero_grad()


def warming_up(s):
    return descend(s, min(1.0, s.t / 30) * loss_of(s))


def moving_batch(s):
    i = s.t % 30
    return descend(s, loss_of(s, X[i : i + 10], y[i : i + 10]))


def moving_slice_of_a_tensor(s):
    i = s.t % 30
    return descend(s, loss_of(s, s.rows[i : i + 10], y[i : i + 10]))


def first_call_flag(s):
    return descend(s, loss_of(s) * 2 if s.t == 1 else loss_of(s))


def switching_modes(s):
    s.model.train(s.t % 2 == 0)
    return descend(s, loss_of(s))


def drawing(s):
    rows = np.random.default_rng(s.t).integers(40, size=8)
    return descend(s, loss_of(s, X[rows] + s.model[1].rng.normal(), y[rows]))


def refitted_scaler(s):
    return descend(s, loss_of(s, StandardScaler().fit(X[: 3 + s.t]).transform(X)))


def schedule_after_the_step(s):
    loss = descend(s, loss_of(s))
    s.optimizer.lr *= 0.9
    return loss


def update_by_hand(s):
    s.model.zero_grad()
    loss_of(s).backward()
    for p in s.model.parameters():
        p.data -= 0.1 * np.clip(p.grad, -0.1, 0.1)


def logging_after_backward(s):
    logits = s.model(X)
    loss = descend(s, nn.cross_entropy(logits, y))
    s.log.append([f"{loss:.6f}", loss.item(), (logits.argmax(axis=1) == y).mean().item()])
    return loss, logits.detach()


def running_mean(s):
    logits = s.model(X)
    s.mean = 0.9 * s.mean + 0.1 * logits.mean(axis=0).detach()
    return descend(s, nn.cross_entropy(logits - s.mean, y))


def two_steps_in_one_call(s):
    return [descend(s, loss_of(s)) for _ in range(2)]


def frozen_between_two_uses(s):
    first = loss_of(s)
    s.model[0].weight.requires_grad = s.t % 3 == 0
    loss = first + loss_of(s)
    s.model[0].weight.requires_grad = True
    return descend(s, loss)


def batch_edited_after_use(s):
    rows = X.copy()
    loss = loss_of(s, rows)
    rows[:] = 0
    return descend(s, loss)


def plain_mask(s):
    return descend(s, (s.model(X)[np.roll(y == 1, s.t)] ** 2).mean())


def gradient_penalty(s):
    slopes = tl.grad(lambda X: s.model(X).tanh().sum())(X)
    return descend(s, loss_of(s) + (slopes**2).mean())


def saliency(s):
    rows = Tensor(X)
    loss_of(s, rows).backward()
    return rows.grad


def varying_exponent(s):
    return descend(s, (abs(s.model(X)) ** (1 + s.t / 10)).mean())


def missing_targets(s):
    targets = np.where(np.arange(40) == s.t - 5, np.nan, y)
    return descend(s, tl.where(np.isnan(targets), 0, (s.model(X)[:, 0] - targets) ** 2).mean())


def branching(s):
    loss = loss_of(s)
    return descend(s, loss if loss > 0.3 else 2 * loss)


def logging_before_backward(s):
    loss = loss_of(s)
    s.log.append(loss.item())
    return descend(s, loss)


def computed_mask(s):
    logits = s.model(X)
    return descend(s, logits[logits >= logits.mean()].mean())


def storing_the_loss(s):
    s.log.append(descend(s, loss_of(s)))


def inner_gradient(s):
    logits = s.model(X)
    descend(s, nn.cross_entropy(logits, y))
    return logits.grad


def features_for_the_caller(s):
    return s.model(X).tanh()


def users_op(s):
    def rule(g, out, x):
        s.log.append(g.sum())
        return -s.t * g

    return descend(s, nn.cross_entropy(tl.Op("reverse", lambda x: x, [rule])(s.model(X)), y) * 0.01)


def drawing_the_graph(s):
    loss = descend(s, loss_of(s))
    s.log.append(str(len(tl.explain(loss).steps)))


def detecting_anomalies(s):
    logits = s.model(X)
    with tl.detect_anomaly():
        loss = nn.cross_entropy(logits, y)
    return descend(s, loss)


def on_another_thread(s):
    logits = s.model(X)
    with ThreadPoolExecutor(1) as pool:
        return descend(s, pool.submit(nn.cross_entropy, logits, y).result())


def cut_and_restarted(s):
    logits = s.model(X).detach()
    logits.requires_grad = True
    nn.cross_entropy(logits, y).backward()
    return logits.grad


def edited_constant(s):
    weights = s.model(X).detach() * 1
    weights.data[0] = s.t
    return descend(s, (s.model(X) * weights).mean() * 0.01)


COMPILED = [
    *(accumulating, warming_up, moving_batch, moving_slice_of_a_tensor, first_call_flag, switching_modes),
    *(
        drawing,
        refitted_scaler,
        schedule_after_the_step,
        update_by_hand,
        logging_after_backward,
        running_mean,
    ),
    *(two_steps_in_one_call, frozen_between_two_uses, batch_edited_after_use, plain_mask, gradient_penalty),
    *(saliency, varying_exponent, missing_targets),
]
UNCOMPILED = [
    *(branching, logging_before_backward, computed_mask, storing_the_loss, inner_gradient, users_op),
    *(features_for_the_caller, drawing_the_graph, detecting_anomalies, on_another_thread),
    *(cut_and_restarted, edited_constant),
]


def training(step, wrap):
    """Yields what each call returned, and all that it left behind."""
    model = nn.Sequential(nn.Linear(2, 4, rng=0), nn.Dropout(0.1, rng=0), nn.Tanh(), nn.Linear(4, 2, rng=1))
    s = SimpleNamespace(model=model, optimizer=optim.Adam(model.parameters(), 0.05), t=0, log=[], mean=0.0)
    s.rows = Tensor(X, requires_grad=False)

    @wrap
    def call():
        s.t += 1
        return step(s)

    while True:
        result = call()
        if step is features_for_the_caller:
            descend(s, result.sum())
        yield result, s.t, s.log, s.mean, model.state_dict(), [p.grad for p in model.parameters()]


@pytest.mark.parametrize("step", COMPILED + UNCOMPILED)
def test_each_call_returns_and_does_what_it_would_uncompiled(step):
    for _, ours, theirs in zip(
        range(24), training(step, tl.compile), training(step, lambda f: f), strict=False
    ):
        assert_same(ours, theirs)


@pytest.mark.parametrize("step", COMPILED)
def test_once_warm_only_generated_code_runs(step, events):
    calls = training(step, tl.compile)
    for i in range(20):
        events[:] = [] if i == 12 else events
        next(calls)
    assert set(events) == {"run"}


@pytest.mark.parametrize("step", [branching, computed_mask, users_op, features_for_the_caller])
def test_a_function_that_gains_nothing_is_soon_left_uncompiled(step, events):
    calls = training(step, tl.compile)
    for i in range(200):
        events[:] = [] if i == 110 else events
        next(calls)
    assert events == []


def test_a_setting_is_followed_wherever_it_lives():
    class Settings:
        value = 1.0
        by_property = property(lambda self: Settings.value)
        by_static = staticmethod(lambda: Settings.value)
        by_class = classmethod(lambda cls: cls.value)

    def f(x):
        import sys

        return (
            x * Settings().by_property * Settings.by_static() * Settings.by_class() * f.rate * len(sys.path)
        )

    slope, eager = tl.compile(tl.grad(f)), tl.grad(f)
    for Settings.value, f.rate in [(1.0, 1.0), (1.0, 1.0), (5.0, 1.0), (5.0, 2), (0.0, 3), (-0.0, 3)]:
        assert repr(slope(1.0)) == repr(eager(1.0))


def test_arguments_are_the_callers_own(capsys):
    def f(frame, array, log, rate):
        h = array * 1
        skip = h
        h += 1
        array[0] = array.std()
        log.append(isinstance(array, np.ndarray) and isinstance(rate, float))
        print(rate, repr(array), rate // 2)
        return (frame - frame.mean()).to_numpy(), skip, tl.grad(lambda w: (w * skip).sum())(np.ones(2))

    seen = []
    for call in (f, tl.compile(f)):
        array, log, frame = np.array([1.0, 3.0]), [], pd.DataFrame({"a": [1.0, 3.0], "b": [10.0, 30.0]})
        seen.append([[call(frame, array, log, 0.5) for _ in range(3)], array, log, capsys.readouterr().out])
    assert_same(*seen)


@both_modes
def test_a_data_frame_is_centred_by_column(pure):
    fast, frame = tl.compile(lambda d: d - d.mean(), pure=pure), pd.DataFrame([[1.0, 10.0], [3.0, 30.0]])
    assert [fast(frame).to_numpy().tolist() for _ in range(2)] == [[[-1, -10], [1, 10]]] * 2


@both_modes
def test_equal_objects_that_hold_different_nodes_are_told_apart(pure):
    holder = dataclasses.make_dataclass("Holder", ["w"], frozen=True)
    fast, holders = tl.compile(lambda h: (h.w * 3).backward(), pure=pure), [holder(Value(1.0)) for _ in "abc"]
    for h in holders:
        fast(h)
    assert [h.w.grad for h in holders] == [3, 3, 3]


@both_modes
def test_a_parameter_that_is_passed_in_is_up_to_date_after_a_step(pure):
    w = Value(1.0)
    optimizer = optim.SGD([w], 0.25)

    def step(p):
        optimizer.zero_grad()
        (p * p).backward()
        optimizer.step()
        return (p * 1).detach()

    fast = tl.compile(step, pure=pure)
    assert [fast(w) for _ in range(4)] == [0.5, 0.25, 0.125, 0.0625]


@both_modes
def test_a_result_with_a_gradient_stays_in_the_graph(pure):
    w = Tensor([1.0])
    square, slope = tl.compile(lambda: w * w, pure=pure), tl.compile(tl.grad(lambda x: w * x * x), pure=pure)
    for _ in range(3):
        (square() + slope(2.0)).backward()
    assert w.grad == 3 * (2 + 4)


@both_modes
def test_under_no_grad_a_model_gives_arrays_from_generated_code(pure, events):
    model = nn.MLP([2, 3, 1], rng=0)
    fast = tl.compile(model, pure=pure)
    with tl.no_grad():
        results = [fast(X * k) for k in (1, 2)]
    assert type(results[1]) is np.ndarray
    np.testing.assert_allclose(results[1], model(X * 2).data)
    assert events[-1] == "run"


@both_modes
def test_backward_goes_on_into_a_graph_from_outside(pure):
    w, fast = Value(1.0), tl.compile(lambda h: (h * 3).backward(), pure=pure)
    for _ in range(3):
        fast(w * 2)
    assert w.grad == 18


@both_modes
def test_masks_follow_the_data(pure):
    positive_mean = tl.compile(tl.grad(lambda x: x[x > 0].mean()), pure=pure)
    for x, expected in [([1, -1, 3], [0.5, 0, 0.5]), ([-1, 1, 3], [0, 0.5, 0.5]), ([-1, -1, 3], [0, 0, 1])]:
        assert positive_mean(np.array(x, float)).tolist() == expected


@both_modes
def test_labels_follow_the_data_and_are_still_checked(pure):
    slope = tl.compile(tl.grad(nn.cross_entropy), pure=pure)
    assert [slope(np.zeros((1, 2)), np.array([k])).tolist() for k in (0, 1)] == [[[-0.5, 0.5]], [[0.5, -0.5]]]
    with pytest.raises(ValueError, match="from 0 to 1"):
        slope(np.zeros((1, 2)), np.array([-1]))


@both_modes
@pytest.mark.parametrize(("bad", "message"), [((0.0, 2.0), "targets must lie"), ((40.0, 0.0), "with_logits")])
def test_a_failed_check_raises_and_later_calls_work(pure, bad, message):
    binary = tl.compile(tl.grad(lambda z, y: nn.binary_cross_entropy(z.sigmoid(), y)), pure=pure)
    for _ in range(2):
        assert [binary(0.0, 1.0), binary(0.0, 0.0)] == [-0.5, 0.5]
        with pytest.raises(ValueError, match=message):
            binary(*bad)


def test_a_node_stored_before_an_error_keeps_its_value():
    w, kept = Value(2.0), []

    @tl.compile
    def f(k):
        kept.append((w * k).detach())
        return 1 // (k != 3.0)

    f(1.0), f(2.0)
    with pytest.raises(ZeroDivisionError):
        f(3.0)
    f(4.0)
    assert [node.item() for node in kept] == [2, 4, 6, 8]


@both_modes
def test_results_share_no_memory_with_each_other_the_parameters_or_later_calls(pure):
    w, x = Tensor([1.0, 2.0]), np.ones(2)
    fast = tl.compile(lambda x: [w, w[:1], x + w, (x + w).reshape(1, 2), tl.grad(tl.sum)(x)], pure=pure)
    with tl.no_grad():
        kept = copy.deepcopy(fast(x)[1:])
        for _ in range(2):
            for result, expected in zip(fast(x)[1:], kept, strict=True):
                np.testing.assert_equal(result, expected)
                result += 5


@both_modes
def test_values_in_micrograds_manner_get_their_gradients(pure):
    w, b, other = Value(2.0), Value(0.0), Value(1.0)

    def backward(row, b):
        x = [Value(entry) for entry in row]
        (w * x[0] + b * x[1]).relu().backward()

    fast = tl.compile(backward, pure=pure)
    for row, bias in [([1.0, 2.0], b), ([3.0, 5.0], other), ([-3.0, 5.0], other), ([0.0, 1.0], other)]:
        fast(row, bias)
    assert (w.grad, b.grad, other.grad) == (4, 2, 6)


@both_modes
def test_parameters_made_on_the_first_call_train_too(pure):
    params = {}
    fast = tl.compile(lambda x: (params.setdefault("w", Value(1.0)) * x).backward(), pure=pure)
    for x in (2.0, 3.0, 4.0):
        fast(x)
    assert params["w"].grad == 9


def test_a_transform_refuses_a_captured_argument_as_it_would_uncompiled():
    w = Value(3.0)
    fast = tl.compile(lambda p: tl.grad(lambda x: x * w)(p).detach())
    assert [fast(Value(1.0)) for _ in range(2)] == [3, 3]
    with pytest.raises(ValueError, match="ignores its argument"):
        fast(w)


@pytest.mark.parametrize("number", [2, 0.1])
def test_a_number_that_varies_does_not_widen_float32(number):
    x = Tensor(np.float32([0.1, 0.3]), requires_grad=False)
    fast = tl.compile(lambda k: [x * k, x > k, tl.where(x > 0.2, k, x)])
    for k in (number * 3, number * 2, number):
        for ours, theirs in zip(fast(k), [x * k, x > k, tl.where(x > 0.2, k, x)], strict=True):
            np.testing.assert_array_equal(ours, theirs.data, strict=True)


def test_the_error_state_that_f_sets_holds():
    def f(x):
        with np.errstate(divide="raise"):
            return Tensor(x, requires_grad=False).log()

    fast = tl.compile(f)
    assert [fast(1.0), fast(1.0)] == [0, 0]
    with pytest.raises(FloatingPointError):
        fast(0.0)


@both_modes
def test_detect_anomaly_sees_inside(pure):
    fast = tl.compile(tl.grad(tl.log), pure=pure)
    assert [fast(1.0), fast(1.0)] == [1, 1]
    with pytest.raises(tl.AnomalyError, match="log"), tl.detect_anomaly():
        fast(-1.0)


@both_modes
def test_threads_may_share_a_compiled_function(pure):
    fast = tl.compile(tl.grad(lambda x: (x**2).sum()), pure=pure)
    with ThreadPoolExecutor(4) as pool:
        slopes = list(pool.map(lambda k: fast(np.full(20_000, k / 2))[0], range(200)))
    assert slopes == list(range(200))


def test_one_compiled_function_may_call_another():
    inner = tl.compile(tl.grad(tl.sin))
    outer = tl.compile(lambda x: inner(x) + tl.grad(tl.exp)(x))
    assert [outer(x) for x in (1.0, 2.0, 0.0)][-1] == 2


@both_modes
def test_what_is_kept_is_bounded(pure):
    fast = tl.compile(tl.grad(tl.sum), pure=pure)
    assert all(fast(np.ones(n)).tolist() == [1] * n for n in range(1, 60) for _ in range(6))
    assert len(fast.programs if pure else fast.followers) == MOST_KEPT


def test_a_later_batch_is_not_kept_alive():
    w = Tensor([1.0])
    fast = tl.compile(lambda x: (w * x).backward())
    gc.disable()
    try:
        for _ in range(3):
            batch = Tensor([2.0], requires_grad=False)
            fast(batch)
        watch = weakref.ref(batch)
        del batch
        assert watch() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    "f",
    [
        lambda x, k: np.array([x[0], x[1], np.exp(k), k]),
        lambda x, k: [round(x.mean(), 2), round(tl.grad(tl.sin)(k), 2), str(type(x.sum()))],
        lambda x, k: tl.grad(lambda w: nn.mse_loss(w * [x[0], k], list(x)))(x),
        lambda x, k: copy.deepcopy(Tensor(x, requires_grad=False) * k).data,
        lambda x, k: tl.gradcheck(tl.sin, x),
        lambda x, k: [str((h := Value(k) * 2).label), setattr(h, "label", "h")],
        lambda x, k: str(type(tl.grad(lambda p: p["k"] ** 2)(collections.OrderedDict(k=k)))),
    ],
)
def test_ordinary_python_gives_the_same_on_every_call(f):
    fast = tl.compile(f)
    for k in (1.0, 2.0, 3.0):
        assert_same(fast(np.array([k, 5]), k), f(np.array([k, 5]), k))


def test_a_captured_data_frame_is_read_afresh():
    frame = pd.DataFrame({"a": [1.0, 2.0]})
    slope = tl.compile(tl.grad(lambda w: (w * frame["a"]).sum()))
    assert [slope(1.0), slope(1.0)] == [3, 3]
    frame.loc[0, "a"] = 5
    assert slope(1.0) == 7


def test_what_else_a_methods_object_holds_causes_no_new_recording(events):
    class Trainer:
        def __init__(self):
            self.w, self.history, self.unused = Value(1.0), [], np.zeros(1000)

        @tl.compile
        def step(self):
            (self.w * 2).backward()

    trainer = Trainer()
    for i in range(4):
        trainer.step()
        trainer.history.append(i)
        trainer.unused += 1
    assert trainer.w.grad == 8
    assert events == ["record", "write", "run", "run", "run"]
