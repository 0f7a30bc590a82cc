import numpy as np
import pytest
from hypothesis import given

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value, nn

from ..programs import generators

both = pytest.mark.parametrize("kind", [Value, Tensor])
BINARY = [nn.binary_cross_entropy, nn.binary_cross_entropy_with_logits]


@both
@pytest.mark.parametrize(
    ("z", "y", "loss", "slope"), [(0, 1, np.log(2), -0.5), (40, 0, 40, 1), (-800, 1, 800, -1), (800, 1, 0, 0)]
)
def test_the_loss_on_logits_is_exact_at_zero_and_far_out(kind, z, y, loss, slope):
    z = kind(z)
    result = nn.binary_cross_entropy_with_logits(z, y)
    result.backward()
    assert type(result) is kind and (result.item(), z.grad) == (loss, slope)


@both
def test_a_probability_rounded_against_its_target_is_refused_and_never_clamped(kind):
    with pytest.raises(ValueError, match="binary_cross_entropy_with_logits"):
        nn.binary_cross_entropy(kind(40).sigmoid(), 0)
    z = kind(20)
    p = z.sigmoid()
    nn.binary_cross_entropy(p, 0).backward()
    assert z.grad == pytest.approx(1) and p.grad == pytest.approx(np.exp(20), rel=1e-6)


@both
@pytest.mark.parametrize(("certain", "slope"), [(1, -1), (0, 1)])
def test_a_certain_and_right_prediction_costs_nothing(kind, certain, slope):
    p = kind(certain)
    loss = nn.binary_cross_entropy(p, certain)
    loss.backward()
    assert (loss.item(), p.grad) == (0, slope)


@pytest.mark.parametrize("loss", [*BINARY, nn.mse_loss])
def test_shapes_never_broadcast_and_targets_are_numbers(loss):
    with pytest.raises(ValueError, match=r"\(3, 1\).*\(3,\)"):
        loss(Tensor(np.full((3, 1), 0.5)), np.ones(3))
    with pytest.raises(ValueError, match="nan"):
        loss(Tensor([0.5]), [np.nan])
    with pytest.raises(ValueError, match="empty"):
        loss(Tensor([]), [])


@pytest.mark.parametrize("loss", BINARY)
@pytest.mark.parametrize("y", [-1, 2])
def test_binary_targets_lie_from_0_to_1(loss, y):
    with pytest.raises(ValueError, match="targets must lie"):
        loss(Tensor([0.5, 0.5]), [1, y])


@pytest.mark.parametrize(
    ("logits", "classes", "message"),
    [
        ([[0, 0]], [2], "from 0 to 1"),
        ([[0, 0]], [-1], "from 0 to 1"),
        ([[0, 0]], [0.5], "integers"),
        ([[0, 0]], [[0]], r"\(1, 2\) and \(1, 1\)"),
        ([[0]], [0], "always 1"),
    ],
)
def test_cross_entropy_refuses_what_is_not_a_class(logits, classes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nn.cross_entropy(Tensor(logits), classes)


def test_a_masked_class_has_no_gradient():
    assert tl.grad(nn.cross_entropy)(np.array([0, -np.inf, 0]), 2).tolist() == [0.5, 0, -0.5]


@given(generators)
def test_each_loss_is_its_definition(rng):
    z, y, classes = rng.normal(size=(4, 3)), rng.random((4, 3)), rng.integers(3, size=4)
    p = 1 / (1 + np.exp(-z))
    binary = -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))
    multiclass = -np.mean(np.log(np.exp(z) / np.exp(z).sum(1, keepdims=True))[range(4), classes])
    cases = [(BINARY[0], p, y, binary), (BINARY[1], z, y, binary), (nn.cross_entropy, z, classes, multiclass)]
    for loss, prediction, target, expected in [*cases, (nn.mse_loss, z, y, np.mean((z - y) ** 2))]:
        assert loss(prediction, target).item() == pytest.approx(expected, rel=1e-12)
        assert tl.gradcheck(lambda x, loss=loss, target=target: loss(x, target), prediction)


def test_unsigned_integers_do_not_wrap():
    assert nn.mse_loss(np.uint8([0]), np.uint8([20])).item() == 400
