from types import SimpleNamespace

import numpy as np
import pytest

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value


@pytest.fixture
def net():
    rng = np.random.default_rng(0)
    X, W, b = rng.normal(size=(5, 3)), Tensor(rng.normal(size=(3, 3))), Tensor(rng.normal(size=3))
    z = X @ W + b
    h = z.tanh()
    out = h + 2 * z
    loss = (out**2).mean()
    loss.backward()
    return SimpleNamespace(walk=tl.explain(loss), W=W, b=b, z=z, h=h, out=out)


def test_right_answers_pass(net):
    report = net.walk.check({"W": net.W.grad, "out": 2 * net.out / 15, "b": net.b.grad.tolist(), "loss": 1})
    assert (report.ok, report.first_wrong, str(report)) == (True, None, "Right: loss, out, b, W.")


def test_the_first_wrong_one_in_backward_order_is_reported(net):
    report = net.walk.check({"W": 0 * net.W.grad, "z": 0 * net.z.grad, "out": net.out.grad})
    assert (report.ok, report.first_wrong, report.wrong) == (False, "z", ["z", "W"])


@pytest.mark.parametrize(
    ("name", "slip", "hint"),
    [
        ("z", lambda n: -n.z.grad, "the sign is not"),
        ("z", lambda n: 2 * n.out.grad, "One is missing, from h = tanh(z)"),
        ("z", lambda n: 2 * n.out.grad + 1 - n.h.data**2, "multiplies it by h.grad"),
        ("out", lambda n: 2 * n.out.data, "sends back 1/15"),
        ("W", lambda n: 15 * n.W.grad, "15 times too large"),
        ("W", lambda n: 3 * n.W.grad, "3 times too large"),
        ("W", lambda n: n.W.grad.T, "transposed"),
        ("z", lambda n: n.z.grad.T, "transposed"),
        ("b", lambda n: n.z.grad, "Sum the gradients of the copies"),
        ("b", lambda n: n.z.grad.mean(axis=0), "do not average"),
        ("b", lambda n: n.b.grad[None], "The numbers are right, but"),
        ("b", lambda n: n.b.grad + [0, 7, 0], "differs at 1 of 3 entries, first at [1]"),  # noqa: RUF005
        ("b", lambda n: n.b.grad * 255 / 256, "It is close"),
    ],
)
def test_the_usual_slips_are_recognised(net, name, slip, hint):
    assert hint in net.walk.check({name: slip(net)}).hint


@pytest.mark.parametrize("decimals", [2, 3, 8])
def test_rounded_answers_count(net, decimals):
    assert net.walk.check({"W": net.W.grad.round(decimals)}).ok


def test_a_gradient_that_is_0_but_for_rounding_may_be_given_as_0():
    b = Tensor([0.1, 0.7])
    z = np.random.default_rng(0).normal(size=(7, 2)) + b
    assert tl.explain(((z - z.mean(axis=0)) ** 3).sum()).check({"b": np.zeros(2)}).ok


def test_the_hint_comes_before_the_answer():
    x = Value(3.0)
    report = tl.explain(x * 41).check({"x": 5})
    assert "41" not in str(report).replace("x * 41", "")
    assert "x.grad = 41" in report.answer


def test_an_unknown_name_lists_the_known_ones(net):
    with pytest.raises(ValueError, match="called 'dout'. The names are out, loss, h, z, b, W"):
        net.walk.check({"dout": 1})


@pytest.mark.parametrize(("given", "error"), [({}, ValueError), ([1], ValueError), ({"b": None}, TypeError)])
def test_what_is_not_an_answer_is_refused(net, given, error):
    with pytest.raises(error, match="gradient"):
        net.walk.check(given)


@pytest.mark.parametrize(
    ("right", "given", "ok"), [(0.125, 0.13, True), (0.125, 0.12, True), ([200, 1], [200, 0], False)]
)
def test_rounding_may_take_a_half_either_way_but_may_not_drop_an_entry(right, given, ok):
    w = Tensor(np.ones_like(right))
    assert tl.explain((w * right).sum()).check({"w.grad": given}).ok == ok


def test_a_slip_does_not_pass_as_rounding():
    a = Value(1.0)
    assert "One is missing" in tl.explain(a * 10 + a * 0.4).check({"a": 10}).hint


def test_no_mean_is_blamed_where_there_is_none():
    W = Tensor([[1, 2], [3, 4]])
    assert "Every entry is 0.5 times the right one" in tl.explain((W**2).sum()).check({"W": W.data}).hint
