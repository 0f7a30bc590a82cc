import numpy as np
import pytest

from tinygrad_lr import Tensor, Value, datasets, nn, optim

SETTINGS = [
    ("SGD", {}),
    ("SGD", {"lr": 0.05, "momentum": 0.9, "weight_decay": 0.01}),
    ("Adam", {}),
    ("Adam", {"lr": 0.01, "betas": (0.8, 0.9), "eps": 1e-3, "weight_decay": 0.1}),
    ("AdamW", {}),
    ("AdamW", {"lr": 0.01, "weight_decay": 0.3}),
]
each = pytest.mark.parametrize(("name", "settings"), SETTINGS)


def descend(optimizer, loss, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()


@each
def test_a_hundred_steps_match_pytorch(name, settings, torch):
    X, y = datasets.spirals(60, classes=3, rng=0)
    ours = nn.MLP([2, 8, 3], rng=0)
    theirs = torch.nn.Sequential(torch.nn.Linear(2, 8), torch.nn.ReLU(), torch.nn.Linear(8, 3)).double()
    theirs.load_state_dict({key: torch.tensor(w) for key, w in ours.state_dict().items()})
    descend(getattr(optim, name)(ours.parameters(), **settings), lambda: nn.cross_entropy(ours(X), y), 100)
    optimizer = getattr(torch.optim, name)(theirs.parameters(), **settings)
    descend(
        optimizer, lambda: torch.nn.functional.cross_entropy(theirs(torch.tensor(X)), torch.tensor(y)), 100
    )
    for key, w in theirs.state_dict().items():
        np.testing.assert_allclose(ours.state_dict()[key], w, rtol=0, atol=1e-9)


@each
def test_values_and_float32_move_alike_and_old_graphs_stand(name, settings):
    params = [Value(1.0), Tensor(1.0), Tensor(np.float32([1]))]
    idle, old = Value(5.0), params[2] * params[2]
    optimizer = getattr(optim, name)([*params, idle], **settings)
    descend(optimizer, lambda: sum((p**3).sum() for p in params), 5)
    assert params[0].data < 1 and [p.item() for p in params] == pytest.approx([params[0].data] * 3, rel=1e-5)
    optimizer.zero_grad()
    old.backward()
    assert params[2].dtype == np.float32 and params[2].grad == 2 and idle.data == 5


def test_a_shared_parameter_is_updated_once_by_its_edited_gradient():
    w = Tensor([1.0])
    (w * 4).backward()
    w.grad[0] /= 2
    optim.SGD([w, w], 0.25).step()
    assert w.item() == 0.5


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ([], "empty"),
        ([Value(1.0) * 2], "result of mul"),
        ([Value(1.0, requires_grad=False)], "constant"),
        ([np.ones(2)], "ndarray"),
        (Tensor([1.0]), "list"),
        (nn.MLP([1, 1]), "model.parameters"),
    ],
)
def test_only_leaves_are_taken(params, message):
    with pytest.raises((ValueError, TypeError), match=message):
        optim.SGD(params, 0.1)


@pytest.mark.parametrize("settings", [{"lr": -1}, {"lr": np.nan}, {"betas": (1, 0.9)}, {"weight_decay": -1}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        optim.Adam([Value(1.0)], **settings)


@each
def test_a_parameter_frozen_in_mid_training_stays(name, settings):
    model = nn.MLP([1, 2, 1], nn.Tanh, rng=0)
    optimizer = getattr(optim, name)(model.parameters(), **settings)
    for step in range(5):
        if step == 2:
            model[0].weight.requires_grad, frozen = False, model[0].weight.to_numpy()
        model.zero_grad()
        model([1.0]).backward()
        optimizer.step()
    np.testing.assert_equal(model[0].weight.data, frozen)
    assert model[0].weight.grad is None


def test_the_place_of_pytorchs_dampening_is_not_taken_for_weight_decay():
    with pytest.raises(TypeError, match="positional"):
        optim.SGD([Value(1.0)], 0.1, 0.9, 0.5)
