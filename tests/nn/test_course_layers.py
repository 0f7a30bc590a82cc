"""Convolution, pooling, batch norm, recurrent cells and GELU: against PyTorch, and through every tool."""

import copy

import mpmath
import numpy as np
import pytest

import tinygrad_lr as tl
from tinygrad_lr import Tensor, nn, optim
from tinygrad_lr.engine.tree import items

IMAGES = (3, 2, 5, 6)
LAYERS = [
    ("Conv2d", (2, 3, 3), {}, IMAGES),
    ("Conv2d", (2, 3, (2, 3), (2, 1), (1, 2)), {"bias": False}, IMAGES),
    ("Conv2d", (2, 1, 3), {"padding": "same"}, IMAGES[1:]),
    ("Conv2d", (2, 2, 1, 3), {}, IMAGES),
    ("MaxPool2d", (2,), {}, IMAGES),
    ("MaxPool2d", ((3, 2), 1, 1), {}, IMAGES),
    ("AvgPool2d", (2,), {}, IMAGES[1:]),
    ("AvgPool2d", (3, (2, 1), 1), {}, IMAGES),
    ("Flatten", (), {}, IMAGES),
    ("Flatten", (0, -2), {}, IMAGES),
    ("BatchNorm1d", (2,), {}, (4, 2)),
    ("BatchNorm1d", (2, 1e-3, None, False), {}, (3, 2, 4)),
    ("BatchNorm2d", (2,), {"momentum": 0.3}, IMAGES),
    ("RNNCell", (2, 3), {}, (4, 2)),
    ("RNNCell", (2, 3, False, "relu"), {}, (2,)),
    ("LSTMCell", (2, 3), {}, (4, 2)),
    ("LSTMCell", (2, 3, False), {}, (2,)),
    ("GELU", (), {}, (4, 2)),
    ("GELU", ("tanh",), {}, (4, 2)),
]
each_layer = pytest.mark.parametrize(("name", "args", "keywords", "shape"), LAYERS, ids=str)


def build(name, args, keywords, **options):
    has_weights = name.startswith(("Conv", "RNN", "LSTM"))
    options = options if has_weights or name.startswith("Batch") else {}
    return getattr(nn, name)(*args, **keywords, **options, **({"rng": 0} if has_weights else {}))


def loss_of(layer, x):
    """A cell takes two steps, the first from no state."""
    out = layer(x, layer(x * 2)) if type(layer).__name__.endswith("Cell") else layer(x)
    return sum(((part + 0.5) ** 3).sum() for part in items(out))


@each_layer
def test_it_matches_pytorch_in_training_and_in_eval(name, args, keywords, shape, torch):
    ours, theirs = build(name, args, keywords), getattr(torch.nn, name)(*args, **keywords).double()
    assert list(ours.state_dict()) == list(theirs.state_dict())
    theirs.load_state_dict({key: torch.tensor(w) for key, w in ours.state_dict().items()})
    rng = np.random.default_rng(0)
    for training in (True, True, False):
        values = rng.normal(size=shape).round(int(name != "MaxPool2d") * 9)  # whole numbers make ties
        x, their_x = Tensor(values), torch.tensor(values, requires_grad=True)
        losses = loss_of(ours.train(training), x), loss_of(theirs.train(training), their_x)
        for loss in losses:
            loss.backward()
        assert losses[0].item() == pytest.approx(losses[1].item(), rel=1e-11)
        for p, q in zip([x, *ours.parameters()], [their_x, *theirs.parameters()], strict=True):
            np.testing.assert_allclose(p.grad, q.grad, rtol=1e-9, atol=1e-10)
    for key, w in theirs.state_dict().items():
        np.testing.assert_allclose(ours.state_dict()[key], w, rtol=1e-12, strict=True)


@each_layer
def test_its_gradient_is_right_to_second_order(name, args, keywords, shape):
    layer = build(name, args, keywords)
    x = np.random.default_rng(0).normal(size=(1, *shape[1:]) if shape == IMAGES else shape)
    assert tl.gradcheck(lambda x, *_: loss_of(layer, x), x, *layer.parameters(), order=2)


@each_layer
@pytest.mark.parametrize("pure", [False, True])
def test_it_trains_the_same_compiled_and_in_float32(name, args, keywords, shape, pure):
    def trained(wrap, dtype):
        layer, rng = build(name, args, keywords, dtype=dtype), np.random.default_rng(0)
        scale = Tensor(1.0, dtype=dtype)
        optimizer = optim.SGD([scale, *layer.parameters()], 1e-4)

        @wrap
        def step(x):
            optimizer.zero_grad()
            loss = loss_of(layer, x * scale)
            loss.backward()
            optimizer.step()
            return loss

        losses = [step(rng.normal(size=shape).astype(dtype)) for _ in range(5)]
        assert {loss.dtype for loss in losses} == {np.dtype(dtype)}
        return [[loss.item() for loss in losses], *layer.state_dict().values()]

    for dtype, tolerance in [(np.float64, 1e-10), (np.float32, 1e-3)]:
        pairs = zip(
            trained(lambda f: tl.compile(f, pure=pure), dtype), trained(lambda f: f, float), strict=True
        )
        for ours, expected in pairs:
            np.testing.assert_allclose(ours, expected, rtol=tolerance, atol=tolerance)


@each_layer
def test_it_can_be_saved_and_explained(name, args, keywords, shape, tmp_path):
    layer, x = build(name, args, keywords), Tensor(np.random.default_rng(0).normal(size=shape))
    fresh = copy.deepcopy(layer)
    walk = tl.explain(loss_of(layer, x))
    assert "the rule of" not in str(walk)
    assert "finite differences give" not in walk.html()
    nn.save(layer, tmp_path / "w")
    nn.load(fresh, tmp_path / "w")
    assert loss_of(fresh.eval(), x).item() == loss_of(layer.eval(), x).item()


@pytest.mark.parametrize(
    ("layer", "inputs", "message"),
    [
        (nn.Conv2d(3, 4, 3), [(2, 1, 8, 8)], r"Conv2d .*\(N, 3, H, W\).*\(2, 1, 8, 8\)"),
        (nn.Conv2d(1, 4, 3), [(2, 64)], r"Conv2d .*\(N, 1, H, W\).*\(2, 64\)"),
        (nn.MaxPool2d(2), [(2, 1, 1, 8)], r"MaxPool2d .*at least 2 × 2.*\(2, 1, 1, 8\)"),
        (nn.Flatten(), [(3,)], r"Flatten .*1 to -1.*\(3,\)"),
        (nn.BatchNorm1d(3), [(4, 2)], r"BatchNorm1d .*\(N, 3\).*\(4, 2\)"),
        (nn.BatchNorm2d(3), [(4, 3)], r"BatchNorm2d .*\(N, 3, H, W\).*\(4, 3\)"),
        (nn.BatchNorm1d(3), [(1, 3)], r"BatchNorm1d .*two or more.*\(1, 3\).*eval"),
        (nn.RNNCell(2, 3), [(7, 4, 2)], r"RNNCell .*one time step.*\(N, 2\).*\(7, 4, 2\)"),
        (nn.RNNCell(2, 3), [(4, 2), (1, 3)], r"RNNCell .*\(4, 3\).*\(1, 3\)"),
        (nn.LSTMCell(2, 3), [(2, 2), (2, 3)], r"LSTMCell .*pair \(h, c\)"),
    ],
)
def test_a_wrong_shape_is_named_with_the_layer_and_what_it_expected(layer, inputs, message):
    with pytest.raises(ValueError, match=message):
        layer(*map(np.ones, inputs))


@pytest.mark.parametrize(
    "build",
    [
        lambda: nn.Conv2d(1, 1, 0),
        lambda: nn.Conv2d(1, 1, 2, padding="same"),
        lambda: nn.Conv2d(1, 1, (3, 3, 3)),
        lambda: nn.MaxPool2d(2, padding=2),
        lambda: nn.BatchNorm1d(1, momentum=2),
        lambda: nn.RNNCell(1, 1, nonlinearity="sigmoid"),
        lambda: nn.mse_loss([1.0], [1.0], reduction="average"),
    ],
)
def test_an_impossible_setting_is_refused(build):
    with pytest.raises(ValueError, match="not|must"):
        build()


@pytest.mark.parametrize("x", [-37.0, -8.0, -1.0, -1e-9, 0.0, 0.3, 5.0, 1e300])
def test_gelu_keeps_its_digits(x):
    with mpmath.workdps(40):
        assert nn.GELU()(x).item() == pytest.approx(float(x * mpmath.ncdf(min(x, 99))), rel=1e-13, abs=0)


@pytest.mark.parametrize("compile", [False, True])
def test_a_convnet_with_batch_norm_trains_even_if_one_row_is_left_over(compile):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=65)
    X = rng.normal(size=(65, 1, 4, 4)) + y[:, None, None, None]
    model = nn.Sequential(
        *(nn.Conv2d(1, 3, 3, rng=0), nn.BatchNorm2d(3), nn.GELU(), nn.AvgPool2d(2), nn.Flatten()),
        *(nn.BatchNorm1d(3), nn.Linear(3, 2, rng=0)),
    )
    nn.train(model, X, y, epochs=30, compile=compile, progress=False, rng=0)
    assert model[1].num_batches_tracked.item() == 60
    assert np.mean(model.eval()(X).data.argmax(axis=1) == y) > 0.9


def test_a_runaway_loss_leaves_the_running_averages_finite():
    model = nn.Sequential(nn.Linear(1, 2, rng=0), nn.BatchNorm1d(2), nn.Linear(2, 1, rng=0))
    X = np.arange(8.0)[:, None]
    with pytest.raises(tl.AnomalyError):
        nn.train(model, X, X, nn.mse_loss, optim.SGD(model.parameters(), 1e30), progress=False, rng=0)
    assert all(np.isfinite(array).all() for array in model.state_dict().values())


@pytest.mark.parametrize("max_norm", [0.5, 100.0])
def test_clipping_matches_pytorch(max_norm, torch):
    values = [np.array([[1.0, -2.0]]), np.array(3.0)]
    ours, theirs = [Tensor(x) for x in values], [torch.tensor(x, requires_grad=True) for x in values]
    for params in (ours, theirs):
        sum((p**2).sum() for p in params).backward()
    length = nn.clip_grad_norm_(iter([*ours, ours[0], Tensor(0.0)]), max_norm)
    assert length == pytest.approx(torch.nn.utils.clip_grad_norm_(theirs, max_norm).item())
    for p, q in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(p.grad, q.grad, rtol=1e-12)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    ("name", "x", "y"),
    [
        ("binary_cross_entropy", [0.2, 0.7, 0.9], [0.0, 1.0, 0.3]),
        ("binary_cross_entropy_with_logits", [0.0, 40.0, -3.0], [1.0, 0.0, 0.3]),
        ("cross_entropy", [[0.0, 1.0, 2.0], [5.0, 0.0, 1.0]], [2, 1]),
        ("cross_entropy", [0.0, 1.0], 0),
        ("mse_loss", [[1.0], [2.0]], [[0.0], [5.0]]),
    ],
)
def test_each_reduction_matches_pytorch(name, x, y, reduction, torch):
    x, their_x = Tensor(x), torch.tensor(np.array(x), requires_grad=True)
    ours = getattr(nn, name)(x, y, reduction=reduction)
    theirs = getattr(torch.nn.functional, name)(their_x, torch.tensor(np.array(y)), reduction=reduction)
    for loss in (ours, theirs):
        (loss**2).sum().backward()
    np.testing.assert_allclose(ours.data, theirs.detach(), rtol=1e-12, strict=True)
    np.testing.assert_allclose(x.grad, their_x.grad, rtol=1e-10)
