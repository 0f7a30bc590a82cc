import numpy as np
import pytest

import tinygrad_lr as tl


def cube(rule):
    return tl.Op("cube", lambda x: x**3, [rule])


def test_a_wrong_rule_is_rejected_with_the_input_the_index_and_both_numbers():
    wrong = cube(lambda g, out, x: g * 3 * x * abs(x))
    with pytest.raises(AssertionError, match=r"input 1, index \(1,\).* -12\b.* (12|11\.9999)"):
        tl.gradcheck(lambda a, x: a + wrong(x).sum(), 1.0, np.array([1.0, -2.0]))


@pytest.mark.parametrize("rule", [lambda g, out, x: g * 3.001 * x**2, lambda g, out, x: 3 * x**2 + 0 * g])
def test_a_slightly_wrong_rule_and_one_that_ignores_g_are_rejected(rule):
    for x in (2.0, np.array([2.0])):
        with pytest.raises(AssertionError, match="finite differences give"):
            tl.gradcheck(cube(rule), x)


def test_a_rule_that_is_right_only_to_first_order_is_rejected_at_the_second():
    frozen = cube(lambda g, out, x: g * 3 * (x.detach() if hasattr(x, "detach") else x) ** 2)
    assert tl.gradcheck(frozen, 2.0)
    with pytest.raises(AssertionError, match="order 2"):
        tl.gradcheck(frozen, 2.0, order=2)


def test_a_kink_is_called_one():
    with pytest.raises(AssertionError, match="kink.* 0 on the left and 1 on the right"):
        tl.gradcheck(tl.relu, 0.0)


def test_nan_never_passes():
    with pytest.raises(AssertionError, match="nan"), np.errstate(all="ignore"):
        tl.gradcheck(tl.sqrt, -1.0)


def test_right_rules_pass_at_awkward_points_and_leave_their_inputs_alone():
    w = tl.Tensor(np.float32([1e6, 1e-3]))
    assert tl.gradcheck(lambda w: w * w + 1e4, w) and w.grad is None
    assert tl.gradcheck(lambda x: 1000 * x * x, 0.0)
    assert tl.gradcheck(tl.log, 1e-3, order=2)


def test_a_node_is_nudged_wherever_the_function_reads_it():
    w, bad = tl.Tensor([0.5]), tl.Op("bad", np.tanh, [lambda g, out, x: 100 * g])
    with pytest.raises(AssertionError, match="the gradient is 100"):
        tl.gradcheck(lambda _: bad(w).sum(), w)
    assert w.item() == 0.5


def test_a_whole_model_is_checked_and_left_as_it_was():
    model = tl.nn.MLP([2, 3, 1], tl.nn.Tanh, rng=0, dtype=np.float32)
    before, X = model.state_dict(), np.float32([[1, 2], [0.5, -1]])
    assert tl.gradcheck(lambda *_: (model(X) ** 2).mean(), *model.parameters(), order=2)
    for name, p in model.named_parameters():
        np.testing.assert_array_equal(p.data, before[name], strict=True)
        assert p.grad is None
