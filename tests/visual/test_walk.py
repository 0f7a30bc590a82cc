import contextlib
import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value

from ..engine.test_ops import draw_case, each_op
from ..programs import EVERY_LINE, LINES, generators, programs, run


def words(walk):
    return " ".join(str(walk).split())


@pytest.mark.parametrize(("kind", "lines", "shape"), [(Value, LINES, ()), (Tensor, EVERY_LINE, (2, 3))])
@given(data=st.data(), rng=generators)
def test_contributions_sum_to_exactly_the_gradients_of_backward(kind, lines, shape, data, rng):
    leaves = [kind(rng.normal(size=shape)) for _ in range(3)]
    y = run(data.draw(programs(lines)), *leaves).sum()
    sums = {}
    for step in tl.explain(y).steps:
        for c in step.contributions:
            sums[c.target] = sums.get(c.target, 0) + c.value
    assert all(node._grad is None for node in sums) and set(leaves) <= set(sums)
    y.backward()
    for node, total in sums.items():
        np.testing.assert_array_equal(total, node.grad)


@each_op
@given(data=st.data())
def test_every_op_is_explained_by_a_formula_and_passes_its_nudge(op, data):
    f, inputs = draw_case(op, data)
    walk = tl.explain(f(*map(Tensor, inputs)).sum())
    assert "the rule of" not in str(walk)
    if data.draw(st.integers(0, 4)) == 0:
        assert walk.html().count("which agrees with") == len(inputs)


def test_a_reused_node_shows_its_running_sum_and_why_it_waits():
    x = Value(1.0)
    h = 3 * x
    y = h * h + h
    text = words(tl.explain(y))
    for line in [
        "to h (1 of 3 contributions)",
        "h.grad = 0 + 1 = 1, waiting for t1 twice",
        "h.grad = 4 + 3 = 7, complete",
        "every use of h (y, t1 twice) has sent its contribution",
        "d(h)/d(x) = 3 upstream x local: h.grad * 3 = 7 * 3 = 21",
    ]:
        assert line in text


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda a, b: a.sin(), "d(y)/d(a) = cos(a) = cos(2) = -0.4161"),
        (lambda a, b: a / b, "d(y)/d(b) = -y / b = -(-0.6667) / (-3) = -0.2222"),
        (lambda a, b: a**b, "d(y)/d(a) = b * a**(b - 1) = -3 * 2**(-3 - 1) = -0.1875"),
        (lambda a, b: b.relu(), "d(y)/d(b) = (b > 0) = (-3 > 0) = 0"),
        (
            lambda a, b: tl.Op("cube", lambda x: x**3, [lambda g, out, x: g * 3 * x**2])(b),
            "= 3 * b**2 = 3 * (-3)**2 = 27",
        ),
        (lambda a, b: tl.Op("sine", math.sin, [lambda g, out, x: g * math.cos(x)])(a), "d(y)/d(a) = -0.4161"),
    ],
)
def test_formulas_come_from_the_rules_in_the_learners_names(f, expected):
    a, b = Value(2.0), Value(-3.0)
    y = f(a, b)
    assert expected in words(tl.explain(y))


def test_tensor_steps_show_rules_shapes_and_broadcasting():
    x, W, b = Tensor(np.ones((4, 2))), Tensor(np.ones((2, 3))), Tensor(np.ones(3))
    text = words(tl.explain((x @ W + b).sum()))
    assert "g @ W.T, where g = t1.grad shapes: (4, 3) @ (2, 3).T -> (4, 2)" in text
    assert "b (3,) is copied to (4, 3)" in text
    assert "copied forward, summed backward: (4, 3) is summed to (3,)" in text


def test_a_users_op_that_mixes_entries_is_not_called_elementwise():
    running = tl.Op("running", np.cumsum, [lambda g, out, x: np.add.accumulate(g[::-1])[::-1]])
    text = words(tl.explain(running(Tensor([1, 2, 3], "x")), seed=[1, 1, 1]))
    assert "the rule of running" in text and "x.grad = [3, 2, 1]" in text and "local derivative" not in text


def test_a_nan_in_an_unselected_branch_is_marked_and_sends_back_zero():
    x = Value(-9.0)
    with np.errstate(all="ignore"):
        y = tl.where(x > 0, tl.sqrt(x), 2 * x)
    walk = tl.explain(y)
    assert [(step.phase, step.node.op.name) for step in walk.steps if step.notes] == [("forward", "sqrt")]
    for line in ("t1 = sqrt(x): first nan of the forward pass", "discards sends back 0", "x.grad = 2"):
        assert line in str(walk)


def test_a_nan_that_a_rule_makes_is_traced_to_its_op():
    x = Value(0.0)
    assert "t1 = sqrt(x): sends back the first nan" in str(tl.explain(x.sqrt() ** 2))


def test_a_saved_text_keeps_letters_that_the_console_lacks(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    tl.explain(Value(1.0, "θ") * 2).save(tmp_path / "w.txt")
    assert "θ.grad = 2" in (tmp_path / "w.txt").read_text("utf-8")


def test_the_nudge_exposes_a_wrong_rule_and_a_kink():
    wrong = tl.Op("wrong", lambda x: x * x, [lambda g, out, x: g * x])
    page = tl.explain(wrong(Value(3.0)) + Value(0.0).relu()).html()
    assert "the gradient is 3, but finite differences give 6" in page and "there is a kink here" in page


def test_it_prints_on_an_ascii_console():
    console = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    with contextlib.redirect_stdout(console):
        print(tl.explain(Value(2.0, "θ") * 3), flush=True)
    assert rb"\u03b8.grad = 3" in console.buffer.getvalue()


def test_limits_and_mistakes_name_the_way_round(tmp_path):
    with pytest.raises(ValueError, match=r"5,000 nodes.*detach"):
        tl.explain(sum(Value(1.0) for _ in range(2501)))
    with pytest.raises(ValueError, match="constant"):
        tl.explain(Value(1.0).detach())
    with pytest.raises(ValueError, match=r"\.sum\(\)"):
        tl.explain(Tensor([1, 2]) * 2)
    with pytest.raises(ValueError, match=r"\.html"):
        tl.explain(Value(1.0)).save(tmp_path / "walk.doc")
