import contextlib
import io
import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value, nn
from tinygrad_lr.visual.numbers import show
from tinygrad_lr.visual.pages.grids import factors
from tinygrad_lr.visual.steps.backward import local_derivative
from tinygrad_lr.visual.steps.meanings import FORMULAS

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
    assert "t1.grad @ W.T shapes: (4, 3) @ (2, 3).T -> (4, 2)" in text
    assert "b (3,) is copied to (4, 3)" in text
    assert "copied forward, summed backward: (4, 3) is summed to (3,)" in text


def test_a_users_op_that_mixes_entries_is_not_called_elementwise():
    running = tl.Op("running", np.cumsum, [lambda g, out, x: np.add.accumulate(g[::-1])[::-1]])
    text = words(tl.explain(running(Tensor([1, 2, 3], "x")), seed=[1, 1, 1]))
    assert "the rule of running" in text and "x.grad = [3, 2, 1]" in text and "local derivative" not in text


def test_a_nan_in_an_unselected_branch_is_no_fault_and_sends_back_zero():
    x = Value(-9.0)
    with np.errstate(all="ignore"):
        y = tl.where(x > 0, tl.sqrt(x), 2 * x)
    walk = tl.explain(y)
    assert not any(step.notes for step in walk.steps)
    for line in ("t1 = sqrt(-9) = nan", "discards sends back 0", "x.grad = 2"):
        assert line in str(walk)


def test_a_nan_that_a_rule_makes_is_traced_to_its_op():
    x = Value(0.0)
    assert "t1 = sqrt(x) sends back the first nan" in str(tl.explain(x.sqrt() ** 2))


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


def lines_of_arithmetic(walk):
    """The sides of each equation that hold only numbers."""
    functions = {name: getattr(tl, name) for name in tl.__all__ if isinstance(getattr(tl, name), tl.Op)}
    for step in walk.steps:
        for _, line in [*step.rows, *(row for c in step.contributions for row in c.rows)]:
            *sides, result = re.sub(", (complete|waiting).*", "", line).split(" = ")
            for side in sides[1:]:
                try:
                    yield side, eval(side, {**functions, "sign": np.sign}), result
                except NameError:  # it holds a node's name
                    continue


@given(program=programs(LINES), numbers=st.lists(st.floats(-1e4, 1e4), min_size=3, max_size=3))
def test_every_line_of_arithmetic_is_true_as_printed(program, numbers):
    with np.errstate(all="ignore"):
        for side, value, result in lines_of_arithmetic(tl.explain(run(program, *map(Value, numbers)))):
            assert show(value) == result, side


@pytest.mark.parametrize(
    ("f", "line"),
    [
        (lambda: -(1 - Value(12.0).sigmoid()).log(), "= 1 - 0.999993856 = 6.144e-06"),
        (lambda: Value(123456.0) - 123450, "= 123456 - 123450 = 6"),
        (lambda: Value(1.0, "a+b") * Value(2.0, "c"), "result = (a+b) * c"),
        (lambda: Value(1.0, "a+b") * Value(2.0, "c"), "(a+b).grad = 2"),
    ],
)
def test_a_line_has_the_digits_and_brackets_that_it_needs(f, line):
    assert line in str(tl.explain(f()))


def test_a_small_matrix_is_written_whole():
    W = Tensor([[1, 1, 1], [5, 5, 50]])
    assert "  W = [[1, 1,  1],\n       [5, 5, 50]] (parameter)" in str(tl.explain(W.sum()))


def test_more_axes_are_written_as_labelled_slices():
    T = Tensor(np.arange(8).reshape(2, 2, 2))
    assert "[0]: [[0, 1], [2, 3]] [1]: [[4, 5], [6, 7]]" in words(tl.explain(T.sum()))


def test_a_large_array_gives_its_range_and_its_count_of_non_zero_entries():
    table = Tensor(np.ones((50, 4)))
    assert "table.grad has shape (50, 4), 0 to 1, 4 of 200 non-zero" in str(tl.explain(table[49].sum()))


@each_op
@given(data=st.data())
def test_a_fused_op_equals_what_its_step_says(op, data):
    f, inputs = draw_case(op, data)
    for step in tl.explain(f(*map(Tensor, inputs)).sum()).steps:
        node = step.node
        if step.phase == "forward" and node.op in FORMULAS:
            assert step.rows[0][0] == "equals"
            np.testing.assert_allclose(
                FORMULAS[node.op](*node.args[1:], **node.settings), node.data, atol=1e-9
            )


@pytest.mark.parametrize(
    ("f", "shapes"),
    [
        *((np.matmul, pair) for pair in [[(2, 3), (3, 4)], [(3,), (3, 4)], [(2, 3), (3,)], [(3,), (3,)]]),
        *((np.matmul, pair) for pair in [[(5, 1, 2, 3), (4, 3, 2)], [(3,), (2, 3, 4)], [(2, 4, 3), (3,)]]),
        *((f, [(2, 1, 3), (4, 1)]) for f in (np.add, np.subtract, np.multiply, np.divide)),
        (np.multiply, [(), (3,)]),
        (nn.fused.linear, [(4, 2), (3, 2), (3,)]),
    ],
)
def test_the_factors_of_a_contribution_multiply_and_add_up_to_it(f, shapes):
    rng = np.random.default_rng(0)
    y = f(*(Tensor(rng.normal(size=shape)) for shape in shapes))
    seed = rng.normal(size=y.shape)
    for c in tl.explain(y, seed).steps[-1].contributions:
        parts, axes = factors(c)
        arrays = [
            {"g": seed, "local": local_derivative(c)}.get(x) if x in ("g", "local") else y.args[1 + x]
            for x, _ in parts
        ]
        spread = np.einsum(",".join(letters for _, letters in parts) + f"->{axes}", *arrays)
        stretched = tuple(i for i, n in enumerate(c.target.shape) if n == 1)
        np.testing.assert_allclose(spread.sum(stretched, keepdims=True), c.value)


@pytest.mark.parametrize("x", [1e-4, 1e-7, 1e-30])
def test_the_nudge_agrees_close_to_the_edge_of_a_domain(x):
    assert "which agrees with" in tl.explain(Value(x).log()).html()


def test_a_wrong_rule_is_still_disputed_close_to_0():
    wrong = tl.Op("wrong", np.log, [lambda g, out, x: 1.01 * g / x])
    assert "which agrees with" not in tl.explain(wrong(Value(1e-7))).html()
