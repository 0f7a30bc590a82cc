import copy
import pickle

import numpy as np
import pytest

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value, nn, optim


def test_the_neuron_gives_the_textbook_numbers():
    neuron = nn.Neuron(2)
    neuron.load_state_dict({"weight": [0.8, 0.6], "bias": -7})
    X = np.array([[4.86, 9.64], [8.6, 0.05]])
    assert neuron.logit(X).data == pytest.approx([2.672, -0.09])
    assert neuron(X).data == pytest.approx([0.935354, 0.477515], abs=1e-6)
    assert neuron.predict(X).tolist() == [1, 0] and neuron.predict(X, 0.4).tolist() == [1, 1]
    assert neuron.predict(X, neuron(X).data[0]).tolist() == [0, 0]  # above, not at
    loss = nn.binary_cross_entropy(neuron(X[0]), 1)
    loss.backward()
    seen = [loss.item(), *neuron.weight.grad, neuron.bias.grad]
    assert seen == pytest.approx([0.066830, -0.314179, -0.623187, -0.064646], abs=1e-6)


@pytest.mark.parametrize("layer", [nn.Neuron(2), nn.Linear(2, 3), nn.LayerNorm(2)], ids=repr)
def test_the_wrong_width_is_named(layer):
    with pytest.raises(ValueError, match=r"2.*4"):
        layer(np.ones((5, 4)))


@pytest.mark.parametrize(
    "build",
    [
        lambda: nn.Linear(0, 2),
        lambda: nn.MLP([2]),
        lambda: nn.Neuron(2, False),
        lambda: nn.Dropout(1.5),
        lambda: nn.Sequential(nn.ReLU),
        lambda: nn.Sequential([nn.ReLU()]),
        lambda: nn.Embedding(3, 2)([-1]),
        lambda: nn.Embedding(3, 2)([True, False, True]),
        lambda: nn.Neuron(1).predict([[np.nan]]),
    ],
)
def test_nonsense_is_refused(build):
    with pytest.raises((ValueError, TypeError)):
        build()


def test_a_seed_fixes_the_weights_and_layers_differ():
    a, b, c = (nn.MLP([3, 3, 3, 3], rng=seed).state_dict() for seed in (1, 1, 2))
    np.testing.assert_equal(a, b)
    assert (a["0.weight"] != c["0.weight"]).all() and (a["0.weight"] != a["2.weight"]).all()


def test_a_deep_mlp_keeps_its_signal():
    x = np.random.default_rng(0).normal(size=(200, 100))
    assert 0.3 < nn.MLP([100] * 12, rng=0)[:-1](x).data.std() < 3


class Tangle(nn.Module):
    def __init__(self):
        self.scale, self.frozen = Value(2.0), Tensor([1.0], requires_grad=False)
        self.first = nn.Linear(1, 1, bias=False, rng=0)
        self.more = {"again": [self.first, (Value(1.0), "text")]}
        self.first.parent = self

    def forward(self, x):
        self.latest = self.more["again"][0](self.first(x)) * self.scale + self.more["again"][1][0]
        return self.latest


def test_parameters_are_found_anywhere_and_listed_once():
    model = Tangle()
    model([[1.0]]).sum().backward()
    assert [name for name, _ in model.named_parameters()] == ["scale", "first.weight", "more.again.1.0"]
    assert list(model.state_dict()) == [
        "scale",
        "frozen",
        "first.weight",
        "more.again.0.weight",
        "more.again.1.0",
    ]
    model.zero_grad()
    assert model.scale.grad == 0 and model.first.weight.grad is None


def test_a_scaled_tensor_is_not_taken_for_a_parameter():
    class Scaled(nn.Module):
        def __init__(self):
            self.w = [Tensor([1.0]) * 0.1]

    with pytest.raises(ValueError, match="Scaled.w holds the result of mul"):
        Scaled()


def test_plain_objects_with_parameters_of_their_own_are_saved_too():
    class Unit:
        def __init__(self):
            self.w = Value(3.0)

        def parameters(self):
            return [self.w]

    model = nn.Module()
    model.units = [Unit()]
    assert model.state_dict() == {"units.0.w": 3}


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_model_trains_on_its_own(clone):
    model, X = nn.MLP([2, 3, 1], rng=0, dtype=np.float32), np.ones((1, 2))
    before, twin = model(X).item(), clone(model)
    twin(X).backward()
    optim.SGD(twin.parameters(), 0.1).step()
    assert twin(X).item() < before == model(X).item() and twin(X).dtype == np.float32


def test_dropout_keeps_the_mean_and_stops_in_eval():
    model, x = nn.Sequential(nn.Dropout(0.25, rng=0)), Tensor(np.ones(20_000, np.float32))
    y = model(x)
    y.sum().backward()
    assert np.mean(y.data == 0) == pytest.approx(0.25, abs=0.01) and y.data.mean() == pytest.approx(
        1, abs=0.02
    )
    assert y.dtype == np.float32 and (x.grad == y.data).all() and (model(x).data != y.data).any()
    assert (model.eval()(x).data == 1).all() and not model.train()(x).data.all()
    assert not nn.Dropout(1)(x).data.any()


def test_every_layer_matches_pytorch(torch):
    def build(nn):
        layers = nn.Embedding(7, 4), nn.LayerNorm(4), nn.Linear(4, 5), nn.ReLU(), nn.Linear(5, 5, bias=False)
        return nn.Sequential(*layers, nn.Tanh(), nn.LayerNorm((3, 5)), nn.Sigmoid())

    ours, theirs, text = build(nn), build(torch.nn).double(), np.array([[1, 1, 6], [0, 2, 1]])
    ours.load_state_dict(theirs.state_dict())
    y, expected = ours(text), theirs(torch.tensor(text))
    for out in (y, expected):
        (out**3).sum().backward()
    np.testing.assert_allclose(y.data, expected.detach(), rtol=1e-10)
    for (name, p), (their_name, q) in zip(ours.named_parameters(), theirs.named_parameters(), strict=True):
        assert name == their_name
        np.testing.assert_allclose(p.grad, q.grad, rtol=1e-8, atol=1e-12)


def test_a_linear_layer_takes_one_row_or_many_axes():
    layer, x = nn.Linear(2, 3, rng=0), np.arange(12.0).reshape(3, 2, 2)
    for given in (x, x[0], x[0, 0]):
        np.testing.assert_allclose(layer(given).data, given @ layer.weight.data.T + layer.bias.data)
        assert tl.gradcheck(layer, given)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda layer: setattr(layer, "weight", layer.weight.__imul__(0.1)),
        lambda layer: setattr(layer, "weight", layer.weight * 0.1),
        lambda layer: setattr(layer, "weight", np.zeros((1, 1))),
        tl.no_grad()(lambda layer: setattr(layer, "weight", layer.weight * 0.1)),
    ],
)
def test_an_assignment_that_would_lose_a_parameter_is_refused(spoil):
    layer = nn.Linear(1, 1)
    with pytest.raises((TypeError, ValueError), match=r"\.data"):
        spoil(layer)
    assert len(layer.parameters()) == 2


def test_a_parameter_lost_from_a_list_is_noticed():
    model = nn.Module()
    model.weights = [Tensor([1.0])]
    model.parameters()
    model.weights[0] = model.weights[0] * 0.1
    with pytest.raises(ValueError, match="weights.0 holds the result of mul"):
        model.state_dict()


@pytest.mark.parametrize("constant", [np.zeros(1), Tensor([1.0], requires_grad=False)])
def test_a_parameter_in_a_dict_cannot_become_a_constant_unnoticed(constant):
    model = nn.Module()
    model.weights = {"w": Tensor([1.0])}
    model.parameters()
    model.weights["w"] = constant
    with pytest.raises(ValueError, match="weights.w holds a constant"):
        model.zero_grad()


def test_a_scaled_tensor_is_noticed_wherever_it_was_assigned():
    model = nn.Module()
    model.w = Tensor([1.0]) * 0.1
    with pytest.raises(ValueError, match="w holds the result of mul"):
        model.parameters()


def test_a_compiled_layer_counts_as_the_layer():
    assert list(nn.Sequential(tl.compile(nn.Linear(1, 1))).state_dict()) == ["0.weight", "0.bias"]


def test_under_no_grad_a_weight_can_be_scaled():
    layer = nn.Linear(1, 1)
    weight, before = layer.weight, layer.weight.item()
    with tl.no_grad():
        layer.weight *= 0.5
    assert layer.parameters()[0] is weight
    assert weight.item() == before / 2


def test_copies_of_an_unseeded_dropout_drop_different_entries():
    layer = nn.Dropout(0.5)
    kept = nn.Sequential(*(copy.deepcopy(layer) for _ in range(4)))(np.ones(100_000)).data > 0
    assert kept.mean() == pytest.approx(0.0625, abs=0.01)


def test_a_copy_of_a_seeded_dropout_repeats_it():
    layer = nn.Dropout(0.5, rng=0)
    np.testing.assert_equal(copy.deepcopy(layer)(np.ones(50)).data, layer(np.ones(50)).data)
