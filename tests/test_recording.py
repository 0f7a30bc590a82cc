import gc
import threading
import weakref

import numpy as np
import pytest

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value, nn
from tinygrad_lr.engine.backward import youngest_first
from tinygrad_lr.recording.scopes import origin_of


def headings(node):
    return [step.title for step in tl.explain(node).steps if step.phase == "forward"]


def turns(node):
    """For each result, oldest first, the turns that it was made in, outermost first."""
    scopes = [origin_of(x).scope for x in youngest_first(node)[::-1] if x.op]
    return [
        " / ".join(x.subject for x in list(scope.outwards())[::-1] if x.kind == "turn") for scope in scopes
    ]


def test_names_inside_a_function_survive_and_the_callers_name_wins():
    def neuron(x):
        w = Value(2.0)
        z = w * x
        out = z.tanh()
        return out

    def net():
        hidden = neuron(1.0)
        return hidden + 1

    with tl.record():
        y = net()
    assert headings(y) == ["z = w * 1", "hidden = tanh(z)", "y = hidden + 1"]


def test_a_variable_that_is_reused_is_numbered():
    with tl.record():
        h = Value(1.0)
        for _ in range(2):
            h = h.sin()
    assert headings(h) == ["h#1 = sin(h#0)", "h#2 = sin(h#1)"]


def test_a_name_goes_to_what_was_returned_and_not_to_the_last_node_made():
    def f(x):
        return [x * 2, x * 3][0]

    with tl.record():
        a = f(Value(1.0))
        y = a + 1
        del a
    assert headings(y)[0] == "a = x * 2"


def test_unpacked_results_and_plain_arrays_are_named():
    def f(w):
        rows = np.ones((2, 2))
        a, b = rows @ w, w * 2
        return a + b

    with tl.record():
        y = f(Tensor([1.0, 2.0])).sum()
    assert headings(y)[:2] == ["a = rows @ w", "b = w * 2"]


def test_the_turns_of_nested_loops_are_told_apart():
    with tl.record():
        y = Value(1.0)
        for i in range(2):  # noqa: B007
            for j in range(2):
                y = y + j
    assert turns(y) == ["i = 0 / j = 0", "i = 0 / j = 1", "i = 1 / j = 0", "i = 1 / j = 1"]


def test_a_while_loop_has_turns():
    with tl.record():
        y, n = Value(1.0), 0
        while n < 2:
            y = y * 2 + 1
            n += 1
    assert turns(y) == ["turn 1", "turn 1", "turn 2", "turn 2"]


def test_a_loop_that_only_calls_a_layer_has_turns():
    cell = nn.Tanh()
    with tl.record():
        states = [Tensor([1.0])]
        for _ in range(3):
            states.append(cell(states[-1]))
    assert turns(states[-1]) == ["turn 1", "turn 2", "turn 3"]


def test_a_row_that_a_loop_cuts_out_belongs_to_its_turn():
    with tl.record():
        total = 0
        for row in Tensor([1.0, 2.0]):
            row = row * 2
            total = total + row
    assert turns(total) == ["turn 1"] * 3 + ["turn 2"] * 3


def test_code_with_no_source_still_gets_its_names():
    space = {"tl": tl}
    exec("def f(x):\n z = x * 2\n return z + 1\nwith tl.record():\n y = f(tl.Value(1.0))", space)
    assert headings(space["y"]) == ["z = x * 2", "y = z + 1"]
    assert '"excerpts":[]' in tl.explain(space["y"]).html()


def test_the_page_holds_only_the_lines_that_made_nodes():
    def f(x):
        password = "not for the page"
        return x * len(password)

    with tl.record():
        y = f(Value(1.0))
    page = tl.explain(y).html()
    assert "return x * len(password)" in page
    assert "not for the page" not in page
    assert __file__ not in page


def test_outside_the_block_and_in_other_threads_no_line_is_noted():
    x, made = Value(1.0), []
    with tl.record():
        thread = threading.Thread(target=lambda: made.append(x * 2))
        thread.start()
        thread.join()
    assert (origin_of(made[0]).scope, origin_of(x * 2)) == (None, None)


def test_a_long_recording_keeps_no_old_graph():
    def step(old):
        return old.detach() * w

    w = h = Value(1.0)
    with tl.record():
        h = step(h)
        first = weakref.ref(h)
        for _ in range(3):
            h = step(h)
        gc.collect()
        assert first() is None


@pytest.mark.parametrize("blocks", [(tl.record, tl.detect_anomaly), (tl.detect_anomaly, tl.record)])
def test_it_nests_with_detect_anomaly(blocks):
    with blocks[0](), blocks[1]():
        y = Value(-1.0) * 2
        with pytest.raises(tl.AnomalyError):
            y.log()
    assert origin_of(y).scope


def test_it_changes_no_result_of_a_compiled_function_or_a_transform():
    def f(x):
        return tl.sum(tl.tanh(x) ** 2)

    x, fast = np.arange(3.0), tl.compile(tl.grad(f))
    expected = [fast(x) for _ in range(3)][-1]
    with tl.record():
        np.testing.assert_allclose(fast(x), expected)
        np.testing.assert_allclose(tl.grad(f)(x), expected)


def test_equal_arrays_keep_their_own_names():
    w, x, y = Tensor([0.5, 0.2]), np.ones(2), np.ones(2)
    with tl.record():
        loss = (w * x - y).sum()
    assert headings(loss)[:2] == ["t1 = w * x", "t2 = t1 - y"]


def test_with_no_recording_equal_arrays_get_neither_name():
    w, first, second = Tensor([0.5, 0.2]), np.ones(2), np.ones(2)
    assert tl.explain((w * first).sum() + second[0]).steps[0].title == "t1 = w * c1"


@pytest.mark.parametrize("inputs", [np.eye(2), [Value(1.0), Value(2.0)]], ids=["arrays", "Values"])
def test_a_loops_inputs_are_numbered_in_order(inputs):
    with tl.record():
        h = Value(0.0)
        for x in inputs:
            h = h + x
    assert headings(h.sum())[:2] == ["h#1 = h#0 + x#1", "h#2 = h#1 + x#2"]


def test_a_result_that_is_kept_in_an_attribute_or_a_dict_is_named():
    class Layer:
        def __call__(self, x):
            self.z = x * 2
            cache = {"a": self.z + 1}
            return cache["a"] * 3

    with tl.record():
        y = Layer()(Value(1.0))
    assert headings(y)[:2] == ["z = x * 2", "cache['a'] = z + 1"]
