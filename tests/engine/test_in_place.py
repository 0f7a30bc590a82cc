import numpy as np
import pytest

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value, nn
from tinygrad_lr.engine.observer import mode

both = pytest.mark.parametrize("kind", [Value, Tensor])


@both
@pytest.mark.parametrize("term", [1.0, Value(1.0)])
def test_a_running_total_is_a_new_node(kind, term):
    start = total = kind(0.0)
    total += term
    total -= 3 * term
    assert (start.item(), total.item()) == (0, -2)


@pytest.mark.parametrize("grad_enabled", [True, False])
def test_a_sum_that_starts_at_the_bias_leaves_the_bias_alone(grad_enabled):
    neuron = nn.Neuron(1, rng=0)
    z, before = neuron.bias, neuron.bias.item()
    with mode.using(grad_enabled=grad_enabled):
        z += neuron.weight[0] * 0 + 1
    assert (neuron.bias.item(), z.item()) == (before, before + 1)


@pytest.mark.parametrize("method", ["__isub__", "__iadd__", "__imul__", "__itruediv__", "__ipow__"])
def test_an_update_that_would_train_nothing_is_refused(method):
    with pytest.raises(TypeError, match=r"p\.data .+= step"):
        getattr(nn.Linear(1, 1).weight, method)(0.5)


@both
def test_a_leaf_with_a_gradient_counts_as_a_parameter(kind):
    p = kind(1.0)
    (p * p).backward()
    with pytest.raises(TypeError, match="p.data -= step"):
        p -= 0.5 * p.grad


def test_under_no_grad_an_update_changes_the_parameter():
    model = nn.Linear(1, 1, dtype=np.float32)
    model.load_state_dict({"weight": [[2.0]], "bias": [3.0]})
    model([[4.0]]).backward()
    with tl.no_grad():
        for p in model.parameters():
            p -= np.float64(0.5) * p.grad
    assert (model.weight.item(), model.bias.item(), model.weight.dtype) == (0, 2.5, np.float32)


@both
def test_the_step_may_be_a_node_from_grad(kind):
    w = p = kind(2.0)
    slope = tl.grad(lambda w: w * w)(w)
    with tl.no_grad():
        with pytest.raises(TypeError, match="could mean two things"):
            p += -0.25 * slope
        p -= 0.25 * slope
    assert w.item() == 1


@both
@pytest.mark.parametrize("grad_enabled", [True, False])
def test_adding_a_step_that_is_a_node_is_refused(kind, grad_enabled):
    p = kind(2.0)
    (p * p).backward()
    with mode.using(grad_enabled=grad_enabled), pytest.raises(TypeError, match="could mean two things"):
        p += -0.1 * (p.grad + 0.01 * p)


@both
def test_a_sum_may_start_at_the_bias_between_updates(kind):
    bias, w = kind(1.0), kind(1.0)
    for _ in range(3):
        z = bias
        z += w * 2
        bias.grad = None
        z.backward()
        bias.data -= 0.25 * bias.grad
    assert bias.item() == 0.25


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("name", ["weight", "bias"])
def test_a_moving_average_of_weights_is_never_half_done(name, frozen):
    q, p = getattr(nn.Neuron(2), name), getattr(nn.Neuron(2), name)
    q.requires_grad = not frozen
    with tl.no_grad(), pytest.raises(TypeError, match="could mean two things"):
        q *= 0.5
        q += 0.5 * p
