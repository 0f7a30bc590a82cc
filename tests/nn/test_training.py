import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import tinygrad_lr as tl
from tinygrad_lr import datasets, nn, optim


def train(*args, **options):
    return nn.train(*args, **{"progress": False, "rng": 0} | options)


def accuracy(model, X, y):
    logits = model(X).data
    return np.mean((logits.argmax(axis=1) if logits.shape[1] > 1 else logits[:, 0] > 0) == y)


def test_xor_is_solved_for_19_of_20_seeds_with_the_defaults():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
    models = [nn.MLP([2, 16, 16, 1], rng=seed) for seed in range(20)]
    for model in models:
        train(model, X, y)
    assert sum(accuracy(model, X, y) == 1 for model in models) >= 19


@pytest.mark.parametrize(
    "make", [datasets.moons, datasets.spirals, datasets.circles, datasets.xor, datasets.blobs]
)
def test_a_net_reaches_97_percent_on_new_points(make):
    model = nn.MLP([2, 32, 32, 1], rng=0)
    train(model, *make(rng=0))
    assert accuracy(model, *make(1000, rng=1)) >= 0.97


def test_the_digits_net_reaches_97_percent_on_a_held_out_quarter():
    X, y = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X / 16, y, random_state=0)
    model = nn.MLP([64, 64, 10], rng=0)
    train(model, X, y, epochs=40)
    assert accuracy(model, X_test, y_test) >= 0.97


@pytest.mark.parametrize("compile", [False, True])
def test_train_is_the_loop_by_hand(compile):
    X, y = datasets.blobs(50, classes=3, rng=0)
    a, b = (
        nn.Sequential(nn.Linear(2, 4, rng=0), nn.Dropout(0.2, rng=0), nn.Linear(4, 3, rng=1)) for _ in "ab"
    )
    options = {"epochs": 3, "batch_size": 16, "validation": (X[:9], y[:9]), "compile": compile}
    history = train(a.eval(), X, y, optimizer=optim.SGD(a.parameters(), 0.1), **options)
    rng, optimizer = np.random.default_rng(0), optim.SGD(b.parameters(), 0.1)
    for _ in range(3):
        total = 0
        for rows in np.split(rng.permutation(50), [16, 32, 48]):
            loss = nn.cross_entropy(b(X[rows]), y[rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item() * len(rows) / 50
    assert not a.training and len(history.loss) == 3 and history.loss[-1] == pytest.approx(total, rel=1e-12)
    assert history.validation_loss[-1] == pytest.approx(nn.cross_entropy(b.eval()(X[:9]), y[:9]).item())


@pytest.mark.parametrize("compile", [False, True])
def test_a_runaway_loss_stops_and_the_last_finite_weights_stay(compile):
    X, y = datasets.study(rng=0)
    model, y = nn.Linear(2, 1, rng=0), y[:, None]
    with pytest.raises(ValueError, match=r"at step \d+.*learning rate \(10\)"):
        train(model, X, y, nn.mse_loss, optim.SGD(model.parameters(), 10), batch_size=None, compile=compile)
    assert 1e200 < nn.mse_loss(model(X), y).item() < np.inf


def test_a_nan_gradient_in_the_last_step_is_caught_too():
    model = nn.Linear(1, 1, rng=0)
    before = model.state_dict()
    with pytest.raises(ValueError, match="step 1.*gradient of sqrt"):
        train(model, [[1.0]], [[0.0]], lambda out, y: tl.sqrt(out * y).sum(), epochs=1)
    np.testing.assert_equal(model.state_dict(), before)


@pytest.mark.parametrize("compile", [False, True])
def test_a_bad_row_is_not_blamed_on_the_learning_rate(compile):
    X = np.linspace(-0.01, 1, 40)[:, None]
    with pytest.raises(ValueError, match=r"outside its range: log\("):
        train(nn.Sequential(tl.log, nn.Linear(1, 1)), X, X[:, 0] > 0.5, batch_size=4, compile=compile)


def test_a_subclass_is_trained_through_its_own_forward_and_left_with_no_gradient():
    class Round(nn.Neuron):
        def forward(self, X):
            return super().forward(X**2)

    model, (X, y) = Round(2, rng=0), datasets.circles(rng=0)
    train(model, X, y)
    assert np.mean(model.predict(X) == y) > 0.97 and model.weight.grad is None


def test_the_default_loss_does_not_guess():
    by_hand = nn.Sequential(nn.Linear(2, 1), lambda z: 1 / (1 + tl.exp(-z)))
    for model, y in [(by_hand, [0, 1]), (nn.Linear(2, 2), np.eye(2))]:
        with pytest.raises(ValueError, match="name a loss"):
            train(model, np.eye(2), y)


def test_a_final_sigmoid_is_not_applied_twice():
    X, y = datasets.blobs(rng=0)
    models = nn.Linear(2, 1, rng=0), nn.Sequential(nn.Linear(2, 1, rng=0), nn.Sigmoid())
    bare, squashed = (train(model, X, y, epochs=2).loss for model in models)
    assert squashed == pytest.approx(bare)
    with pytest.raises(ValueError, match="takes logits"):
        train(models[1], X, y[:, None], nn.binary_cross_entropy_with_logits)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": [0, 1, 1]}, "same rows"),
        ({"X": [[0, 0], [np.nan, 0]]}, "row 1 of the training X"),
        ({"y": [0.3, 0.7]}, "name a loss"),
        ({"y": [1, 2]}, "targets must lie"),
        ({"batch_size": 0}, "batch_size"),
        ({"optimizer": optim.SGD([tl.Value(1.0)])}, "none of this model's"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        train(nn.Neuron(2), **{"X": np.eye(2), "y": [0, 1]} | changes)


def test_progress_is_shown_and_each_epoch_is_announced(capsys):
    seen = []
    nn.train(nn.Neuron(2), np.eye(2), [0, 1], epochs=3, after_epoch=seen.append)
    assert seen == [0, 1, 2] and "3/3" in capsys.readouterr().err


def test_gradients_outside_the_optimizer_do_not_pile_up():
    model = nn.MLP([2, 3, 1], rng=0)
    train(model, *datasets.xor(rng=0), optimizer=optim.SGD(model[2].parameters()), epochs=2)
    assert model[0].weight.grad is None


def test_each_epoch_trains_in_training_mode():
    modes = []
    model = nn.Sequential(lambda x: modes.append(model.training) or x, nn.Linear(2, 1))
    train(model, np.eye(2), [[0.0], [1.0]], nn.mse_loss, epochs=3, after_epoch=lambda _: model.eval())
    assert modes == [True] * 3


def test_a_compiled_model_is_pointed_to_the_option():
    with pytest.raises(TypeError, match="compile=True"):
        train(tl.compile(nn.Neuron(2)), np.eye(2), [0, 1])
