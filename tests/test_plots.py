import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image

from tinygrad_lr import datasets, nn, plots

X, y = datasets.study(rng=0)


def by_hand(z):
    return 1 / (1 + (-z).exp())


def as_net(*last):
    net = nn.Sequential(nn.Linear(2, 1), *last)
    net.load_state_dict({"0.weight": [[1, 2]], "0.bias": [-12]})
    return net


@pytest.mark.parametrize(
    "model",
    [
        as_net(),
        as_net(nn.Sigmoid()),
        as_net(by_hand),
        as_net(nn.Sigmoid(), lambda p: p[:, 0]),
        lambda X: as_net()(X).sigmoid(),
    ],
)
def test_the_line_lies_where_p_is_the_threshold(model):
    ax = plt.subplots()[1]
    assert plots.decision_boundary(model, X, y, ax, threshold=0.8) is ax
    line = ax.collections[1].get_paths()[0].vertices
    np.testing.assert_allclose(line @ [1, 2] - 12, np.log(4), atol=0.01)


def test_several_classes_and_names_with_dollars_are_drawn(tmp_path):
    names = {"features": [r"$\bad{$", "b"], "classes": [r"$\bad{$", "_b", "c"]}
    ax = plots.decision_boundary(nn.MLP([2, 3], rng=0), *datasets.blobs(classes=3), **names)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == names["classes"]
    plots.save(ax, tmp_path / "a.png")
    assert Image.open(tmp_path / "a.png").format == "PNG"


def test_the_loss_curve_has_training_and_validation():
    ax = plots.loss_curve(nn.History([3, 2], [4, 5]))
    assert [list(line.get_ydata()) for line in ax.lines] == [[3, 2], [4, 5]]


def test_the_animation_has_a_frame_per_state_and_spares_the_model(tmp_path):
    model, states = nn.Neuron(2, rng=0), [nn.Neuron(2, rng=seed).state_dict() for seed in (1, 2, 3)]
    plots.boundary_animation(model, states, X, y, tmp_path / "a.gif")
    assert Image.open(tmp_path / "a.gif").n_frames == 3
    np.testing.assert_equal(model.state_dict(), nn.Neuron(2, rng=0).state_dict())


def test_gradients_are_seen_to_vanish():
    model = nn.MLP([2, *[8] * 7, 1], nn.Sigmoid, rng=0)
    with pytest.raises(ValueError, match="backward"):
        plots.gradient_sizes(model)
    model(X).mean().backward()
    sizes = plots.gradient_sizes(model).lines[0].get_ydata()
    assert len(sizes) == 8 and sizes[0] < sizes[-1] / 1000


def test_three_features_are_refused():
    with pytest.raises(ValueError, match=r"\(4, 3\)"):
        plots.decision_boundary(nn.Neuron(3), np.ones((4, 3)), np.ones(4))


def test_the_layers_of_a_sequential_are_numbered_from_one():
    model = nn.MLP([2, 3, 3, 1], rng=0)
    model(np.ones((1, 2))).backward()
    assert [label.get_text() for label in plots.gradient_sizes(model).get_xticklabels()] == ["1", "2", "3"]


@pytest.mark.parametrize("activation", [nn.Tanh, nn.GELU])
def test_histograms_show_each_activation_and_its_gradient(activation):
    model, X = nn.MLP([2, 5, 4, 1], activation, rng=0), np.random.default_rng(0).normal(size=(30, 2))
    first = model[:2](X)
    loss = model[2:](first).sum()
    with pytest.raises(ValueError, match="backward"):
        plots.gradient_histograms(loss)
    loss.backward()
    for plot, values in [(plots.activation_histograms, first.data), (plots.gradient_histograms, first.grad)]:
        outline, _ = plot(loss).patches
        shares, edges, _ = outline.get_data()
        assert outline.get_label() == f"layer 1: std {values.std():.2g}"
        np.testing.assert_allclose(shares, np.histogram(values, edges)[0] / 150)
