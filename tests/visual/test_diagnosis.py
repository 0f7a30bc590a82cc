import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value, nn, optim, plots

from . import nets

X, Y = tl.datasets.moons(64, rng=0)


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def kinds(*args):
    return [finding.kind for finding in tl.diagnose(*args)]


def loss_of(model, rows=X):
    return nn.binary_cross_entropy_with_logits(model(rows), Y[:, None])


@pytest.mark.parametrize("net", [net for net in nets.NETS if net is not nets.rnn])
def test_a_healthy_net_has_no_finding(net):
    assert str(net(tl.diagnose)) == "Nothing was found."


def test_it_changes_nothing():
    model = nn.Sequential(nn.Linear(2, 4), nn.BatchNorm1d(4), nn.Linear(4, 1))
    loss, before = loss_of(model), model.state_dict()
    tl.diagnose(loss, model)
    assert all(p.grad is None for p in model.parameters())
    np.testing.assert_equal(model.state_dict(), before)


def test_the_worst_finding_comes_first():
    w, unused = Value(-2.0), Value(1.0)
    assert kinds(w.log(), [w, unused]) == ["nan", "no-gradient"]


def test_a_recorded_finding_names_its_line():
    with tl.record():
        y = Value(-1.0).sqrt()
    assert "(test_diagnosis.py, line " in tl.diagnose(y)[0].message


def test_what_is_not_a_model_is_refused():
    with pytest.raises(TypeError, match="list of parameters"):
        tl.diagnose(Value(1.0), "net")


# NaN


def test_the_nan_that_reaches_the_loss_is_found_and_not_one_that_is_discarded():
    x = Value(-2.0)
    harmless = tl.where(x > 0, x.sqrt(), x)
    harmful = harmless.log()
    (finding,) = tl.diagnose(harmful + 1)
    assert finding.node is harmful
    assert "There harmless is -2" in finding.message


def test_a_nan_is_placed_at_the_entry_that_matters():
    x = Tensor([-1.0, 1, 1, 1, 1, -5])
    assert "at [5]. There x is -5" in tl.diagnose(x.log()[1:].sum())[0].message


def test_a_nan_in_the_data_is_shown_under_its_name():
    rows = X.copy()
    rows[20, 1] = np.nan
    assert tl.diagnose(loss_of(nn.MLP([2, 1]), rows))[0].message.startswith("rows[20, 1] is nan")


def test_an_overflow_is_blamed_before_the_nan_that_follows():
    big = Tensor([1000.0, 1.0]).exp()
    assert tl.diagnose((big / big.sum())[0])[0].node is big


def test_a_mask_and_padding_of_minus_infinity_are_no_fault():
    images = Tensor(np.arange(16).reshape(1, 1, 4, 4) / 9)
    pooled = nn.MaxPool2d(2, padding=1)(images).reshape(3, 3)
    assert kinds((tl.softmax(pooled + np.triu(np.full((3, 3), -np.inf), 1)) ** 2).sum()) == []


# Stale gradients


def test_a_forgotten_zero_grad_is_found_and_explained():
    w = Value(2.0)
    for _ in range(2):
        loss = w * w
        loss.backward()
    (finding,) = tl.diagnose(loss)
    assert finding.kind == "stale-gradient"
    assert finding.node is w
    assert "w.grad is 8, while this graph gives 4" in str(tl.explain(loss))


def test_a_stale_gradient_that_partly_cancels_is_found():
    w = Tensor([1.0, 1.0])
    (w * [-1, 0]).sum().backward()
    loss = (w * [3, 3]).sum()
    loss.backward()
    assert kinds(loss) == ["stale-gradient"]


def test_the_last_steps_gradient_is_not_stale_before_backward():
    model = nn.MLP([2, 8, 1], rng=0)
    loss_of(model).backward()
    assert kinds(loss_of(model, 2 * X)) == []


@pytest.mark.parametrize(
    "clip",
    [lambda p: nn.clip_grad_norm_(p, 0.01), lambda p: [np.clip(x.grad, -0.02, 0.02, x.grad) for x in p]],
)
def test_a_clipped_gradient_is_not_stale(clip):
    model = nn.MLP([2, 8, 1], rng=0)
    loss = loss_of(model)
    loss.backward()
    clip(model.parameters())
    optim.SGD(model.parameters(), 0.1).step()
    assert kinds(loss) == []


def test_one_term_of_a_loss_is_not_blamed_for_the_others_gradient():
    w = Value(2.0)
    fit = w * w
    total = fit + 3 * w
    total.backward()
    assert kinds(fit) == []


# Cuts


class Cut(nn.Module):
    def __init__(self):
        self.first, self.second = nn.Linear(2, 4, rng=0), nn.Linear(4, 1, rng=1)

    def forward(self, x):
        return self.second(self.first(x).data)


def test_a_layer_that_is_cut_off_is_named_everywhere():
    model = Cut()
    loss = loss_of(model)
    loss.backward()
    (finding,) = tl.diagnose(loss)
    assert finding.node is model.first.weight
    assert "no gradient reaches model.first.weight, model.first.bias" in finding.message
    assert finding.label in tl.draw(loss).source
    assert finding.label in str(tl.explain(loss))


def test_the_plot_of_gradient_sizes_marks_a_layer_that_is_cut_off(tmp_path):
    model = Cut()
    loss_of(model).backward()
    ax = plots.gradient_sizes(model)
    assert [(text.get_text(), text.get_position()[0]) for text in ax.texts] == [("no gradient", 0)]
    plots.save(ax, tmp_path / "sizes.png")


def test_a_loss_that_is_a_constant_has_no_gradient():
    model = nn.MLP([2, 1])
    assert kinds(loss_of(model).detach(), model) == ["no-gradient"]


def test_a_net_that_starts_at_0_has_no_gradient():
    first, last = Tensor(np.zeros((2, 8))), Tensor(np.zeros((8, 1)))
    assert kinds(loss_of(lambda rows: (rows @ first).tanh() @ last)) == ["no-gradient"]
    first.data = np.ones((2, 8))  # a last layer of zeros does no harm
    assert kinds(loss_of(lambda rows: (rows @ first).tanh() @ last)) == []


# Broadcasts


def test_a_column_minus_a_row_is_found():
    guesses = nn.MLP([2, 1])(X)
    (finding,) = tl.diagnose(((guesses - Y) ** 2).mean())
    assert "in t1 = guesses - Y, shapes (64, 1) and (64,) broadcast to (64, 64)" in finding.message


def test_a_forgotten_keepdims_is_found():
    counts = Tensor(np.ones((3, 3)))
    assert "keepdims" in tl.diagnose((counts / counts.sum(axis=1)).sum())[0].message


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x[:, None] - x[None],
        lambda x: x[:, None] - 2 * x,
        lambda x: np.ones((3, 1)) * x,
        lambda x: np.ones((3, 1)) - 2 * x,
        lambda x: (m := x[:, None] * x[None]).sum(axis=1, keepdims=True) + m.sum(axis=1),
        lambda x: (m := x[:, None] * x[None]) - m.mean(axis=0),
    ],
)
def test_a_broadcast_that_is_meant_raises_no_alarm(f):
    assert kinds(f(Tensor([1.0, 2.0, 4.0])).sum()) == []


# Wrong rules


@pytest.mark.parametrize(
    "rule", [lambda g, out, x: g * x, lambda g, out, x: 2 * x, lambda g, out, x: g * 2 * np.abs(x)]
)
def test_a_wrong_rule_is_marked_at_its_own_step(rule):
    square = tl.Op("square", np.square, [rule])
    squares = square(Tensor([1.0, -3.0]) * 2)
    loss = squares.sum().exp()
    assert [(x.kind, x.node is squares) for x in tl.diagnose(loss)] == [("wrong-rule", True)]
    assert [(x.phase, x.node is squares) for x in tl.explain(loss).steps if x.notes] == [("backward", True)]


@given(st.lists(st.floats(-50, 50, width=32), min_size=1, max_size=9), st.sampled_from([np.float32, float]))
def test_a_right_rule_raises_no_alarm_even_at_a_kink(numbers, dtype):
    leaky = tl.Op(
        "leaky", lambda x: np.where(x > 0, x**2, x / 10), [lambda g, out, x: g * np.where(x > 0, 2 * x, 0.1)]
    )
    assert kinds(leaky(Tensor(numbers, dtype=dtype)).sum()) == []


# Gradients that die or blow up


def test_a_deep_sigmoid_net_vanishes():
    assert kinds(loss_of(nn.MLP([2] + [16] * 6 + [1], nn.Sigmoid, rng=0))) == ["vanishing"]


@pytest.mark.parametrize(("gain", "kind"), [(0.5, "vanishing"), (2, "exploding")])
def test_a_loop_vanishes_or_explodes_by_time_step(gain, kind):
    h, W = Tensor(np.ones((1, 3))), Tensor(gain * np.eye(3))
    for _ in range(20):
        h = h @ W
    (finding,) = tl.diagnose(h.sum())
    assert finding.kind == kind
    assert "about 2 times at each" in finding.message


def test_a_layer_of_mostly_dead_relus_is_found():
    model = nn.MLP([2, 10, 1], rng=0)
    model[0].bias.data = [-99] * 7 + [99] * 3
    assert "is 0 in 7 of 10 units, on each of 64 inputs" in tl.diagnose(loss_of(model))[0].message


def test_dead_neurons_of_values_are_known_by_their_weights():
    hidden, last = (
        [(Value(1.0), Value(-99.0 if i else 99.0)) for i in range(8)],
        [Value(1.0) for _ in range(8)],
    )
    loss = sum(v * (w * x + b).relu() for x in range(16) for v, (w, b) in zip(last, hidden, strict=True))
    assert "in 7 of 8 units" in tl.diagnose(loss)[0].message


def test_one_relu_that_is_off_beside_one_that_is_on_is_no_alarm():
    w = Value(1.0)
    assert kinds((w * -1).relu() + (w * 2).relu()) == []
    assert kinds((w * -1).relu()) == ["dead-units"]


def test_a_relu_that_is_written_with_where_can_be_dead():
    z = X @ Tensor(np.ones((2, 8))) - 99
    assert kinds((np.where(z > 0, z, 0) @ Tensor(np.ones(8))).sum()) == ["dead-units"]


def test_a_flat_sigmoid_with_a_way_round_it_is_no_alarm():
    z = Value(1.0) * 9
    assert kinds(z.sigmoid() + 2 * z) == []


def test_a_hinge_loss_of_0_is_not_dead():
    w = Tensor([5.0])
    assert kinds((1 - np.ones((20, 1)) @ w).relu().mean()) == []


def test_large_inputs_saturate_a_tanh():
    assert kinds(loss_of(nn.MLP([2, 16, 1], nn.Tanh, rng=0), 100 * X)) == ["saturated"]


@pytest.mark.parametrize(
    ("loss", "expected"),
    [(lambda p: p**2, ["saturated"]), (lambda p: -(1 - p).log(), []), (lambda p: -p.log(), [])],
)
def test_a_flat_output_matters_only_if_it_is_wrong_and_no_log_undoes_it(loss, expected):
    assert kinds(loss(Value(12.0).sigmoid())) == expected
