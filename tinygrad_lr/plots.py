"""Plots of data, training and fits. Each draws on the axes `ax`, or on new ones, and returns them.

Classes differ by marker as well as by colour.
"""

import copy
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from numpy.typing import ArrayLike, NDArray

from .engine import functions, ops
from .engine.backward import youngest_first
from .engine.node import Node, unwrap
from .engine.observer import no_grad
from .engine.tensor import Tensor, as_node
from .files import PathLike, write_atomically
from .nn import History, Module
from .nn.activations import is_activation
from .nn.objective import output_kind

COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555"]
MARKERS = "o^sDvPX*"
MOST_FRAMES = 40
MOST_NAMED = 8  # layers in a legend


def _axes(ax: Axes | None, x: str, y: str) -> Axes:
    ax = ax or plt.subplots(figsize=(5.5, 4.2), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_xlabel(x, parse_math=False)  # a name with two $ signs is still a name
    ax.set_ylabel(y, parse_math=False)
    return ax


def _legend(ax: Axes, *entries: Any, **placing: Any) -> None:
    for text in ax.legend(*entries, framealpha=0.9, **placing).get_texts():
        text.set_parse_math(False)


def save(ax: Axes, path: PathLike) -> None:
    """Write the axes' whole figure, in the format that the path ends in, and close it."""
    figure, buffer = ax.get_figure(root=True), io.BytesIO()
    assert figure is not None
    try:
        figure.savefig(buffer, format=Path(path).suffix[1:].lower() or "png", dpi=130)
    finally:
        plt.close(figure)
    write_atomically(path, buffer.getvalue())


def loss_curve(history: History | Sequence[float], ax: Axes | None = None, label: str | None = None) -> Axes:
    """The loss by step, from a list, or by epoch, from `nn.train`'s history.

    >>> loss_curve([0.7, 0.4, 0.3]).get_xlabel()
    'step'
    """
    if isinstance(history, History):
        ax, curves = _axes(ax, "epoch", "loss"), [history.loss, history.validation_loss]
    else:
        ax, curves = _axes(ax, "step", "loss"), [[as_node(loss).item() for loss in history], []]
    ax.plot(range(1, len(curves[0]) + 1), curves[0], label=label or ("training" if curves[1] else None))
    if curves[1]:
        ax.plot(range(1, len(curves[1]) + 1), curves[1], "--", label=f"{label or ''} validation".strip())
    if label or curves[1]:
        _legend(ax)
    return ax


def _probabilities(model: Any, X: NDArray[Any]) -> NDArray[Any]:
    """One column per class, or one column for class 1 of two."""
    if isinstance(model, Module):
        with model.in_mode(training=False):
            kind = output_kind(model, X)
            with no_grad():
                out = np.asarray(unwrap(model(Tensor.wrap(X)))).reshape(len(X), -1)
        squashed = kind == "probabilities" or (kind is None and out.min() >= 0 and out.max() <= 1)
        p = out if squashed else ops.sigmoid(out) if out.shape[1] == 1 else functions.softmax(out)
    else:
        p = np.asarray(unwrap(getattr(model, "predict_proba", model)(X))).reshape(len(X), -1)
        if p.min() < 0 or p.max() > 1:
            raise ValueError(
                "a function to plot must return probabilities: pass its logits through tl.sigmoid"
            )
    return np.asarray(p[:, -1:] if p.shape[1] == 2 else p)


def decision_boundary(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    ax: Axes | None = None,
    *,
    threshold: float = 0.5,
    features: Sequence[str] = ("x₁", "x₂"),
    classes: Sequence[str] | None = None,
) -> Axes:
    """The rows, over the model's probability, with a line where the class changes.

    The model is a `Module`, anything with `predict_proba`, or a function from rows to probabilities.

    >>> from tinygrad_lr import datasets, nn
    >>> decision_boundary(nn.Neuron(2), *datasets.study(), features=["study", "sleep"]).get_ylabel()
    'sleep'
    """
    X, y = np.asarray(unwrap(X)), np.asarray(unwrap(y))
    if X.ndim != 2 or X.shape[1] != 2 or y.size != len(X):
        raise ValueError(f"a boundary needs X of shape (N, 2) and N classes, not {X.shape} and {y.shape}")
    ax, margin = _axes(ax, *features), 0.06 * np.where(np.ptp(X, axis=0), np.ptp(X, axis=0), 1)
    u, v = np.meshgrid(*np.linspace(X.min(axis=0) - margin, X.max(axis=0) + margin, 200).T)
    p = _probabilities(model, np.column_stack([u.ravel(), v.ravel()])).reshape(*u.shape, -1)
    colours = [COLOURS[k % len(COLOURS)] for k in range(max(p.shape[2], len(np.unique(y))))]
    if p.shape[2] == 1:
        shades = LinearSegmentedColormap.from_list("", [COLOURS[0], "white", COLOURS[1]])
        ax.contourf(u, v, p[..., 0], np.linspace(0, 1, 11), cmap=shades, alpha=0.35)
        margins = [p[..., 0] - threshold]
    else:
        levels = np.arange(p.shape[2] + 1) - 0.5
        ax.contourf(u, v, p.argmax(axis=2), levels, cmap=ListedColormap(colours[: p.shape[2]]), alpha=0.2)
        margins = [p[..., k] - np.delete(p, k, axis=2).max(axis=2) for k in range(p.shape[2])]
    for lead in margins:
        if lead.min() < 0 < lead.max():
            ax.contour(u, v, lead, [0], colors="black", linewidths=1.5)
    labels, dots = np.unique(y), []
    for k, label in enumerate(labels):
        rows, marker = X[y.ravel() == label], MARKERS[k % len(MARKERS)]
        dots.append(ax.scatter(rows[:, 0], rows[:, 1], s=30, c=colours[k], marker=marker, ec="white", lw=0.5))
    _legend(ax, dots, classes or [f"class {label}" for label in labels])
    return ax


def boundary_animation(
    model: Module,
    states: Sequence[Mapping[str, Any]],
    X: ArrayLike,
    y: ArrayLike,
    path: PathLike,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Write a GIF of the boundary under each `state_dict`, or under 40 of them. The model is untouched.

    To collect them, pass `nn.train` the argument `after_epoch=lambda _: states.append(model.state_dict())`.
    """
    from PIL import Image  # comes with matplotlib

    if not states:
        raise ValueError("there is nothing to animate: collect model.state_dict() as the model trains")
    ax, model, frames = _axes(ax, "", ""), copy.deepcopy(model), []
    # Most of the change comes early, so the frames are closer together there.
    chosen = np.unique((np.linspace(0, 1, MOST_FRAMES) ** 2 * (len(states) - 1)).round().astype(int))
    for i in range(len(states)) if len(states) <= MOST_FRAMES else chosen:
        model.load_state_dict(states[i])
        ax.clear()
        decision_boundary(model, X, y, ax, **options).set_title(f"{i + 1} of {len(states)}")
        buffer = io.BytesIO()
        ax.figure.savefig(buffer, format="png", dpi=80)  # type: ignore[union-attr]
        frames.append(Image.open(buffer).convert("RGB"))
    buffer, durations = io.BytesIO(), [120] * (len(frames) - 1) + [1500]
    frames[0].save(buffer, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    write_atomically(path, buffer.getvalue())
    return ax


def gradient_sizes(model: Module, ax: Axes | None = None, label: str | None = None) -> Axes:
    """The root mean square of each layer's gradient, on a log scale. A slope down to the left is vanishing.

    >>> from tinygrad_lr import nn
    >>> model = nn.MLP([2, 4, 1], nn.Tanh)
    >>> model(np.ones((3, 2))).sum().backward()
    >>> len(gradient_sizes(model).lines[0].get_ydata())
    2
    """
    layers: dict[str, list[NDArray[Any]]] = {}
    owners = sorted((name for name, _ in model.named_modules() if name), key=len, reverse=True)
    for name, p in model.named_parameters():
        layer = next((owner for owner in owners if name.startswith(f"{owner}.")), name)
        layers.setdefault(layer, []).extend([] if p._grad is None else [np.ravel(p._grad)])
    if not any(layers.values()):
        raise ValueError("no parameter has a gradient yet: call loss.backward() first, and zero_grad() later")
    ax = _axes(ax, "layer, from input to output", "size of the gradient (RMS)")
    sizes = [
        math.sqrt(np.mean(np.square(np.concatenate(grads), dtype=float))) if grads else math.nan
        for grads in layers.values()
    ]
    for i, grads in enumerate(layers.values()):
        if not grads:
            ax.text(i, 0.03, "no gradient", rotation=90, ha="center", transform=ax.get_xaxis_transform())
    ax.semilogy(range(len(sizes)), sizes, marker=MARKERS[len(ax.lines) % len(MARKERS)], label=label)
    # A Sequential calls its layers 0, 2, 4, as it counts the activations too. A person says 1, 2, 3.
    names = [str(i + 1) for i in range(len(layers))] if all(map(str.isdecimal, layers)) else list(layers)
    ax.set_xticks(range(len(sizes)), names, rotation=45 * (max(map(len, names)) > 4), parse_math=False)
    ax.set_xlim(-0.5, max(len(sizes) - 0.5, ax.get_xlim()[1]))
    if label:
        _legend(ax)
    return ax


def _activations(loss: Node) -> list[Node]:
    """The result of each activation that went into the loss, first layer first."""
    if not isinstance(loss, Node):
        raise TypeError(f"expected the loss, or the model's output, but got a {type(loss).__name__}")
    nodes = list(filter(is_activation, youngest_first(loss)))
    if not nodes:
        raise ValueError("this graph has no ReLU, tanh, sigmoid or GELU: was it computed under no_grad()?")
    return nodes[::-1]


def _histograms(layers: list[NDArray[Any]], what: str, ax: Axes | None) -> Axes:
    """An outline for each layer, on shared bins. On a log scale, no peak hides the rest."""
    finite = [values[np.isfinite(values)] for values in map(np.ravel, layers)]
    ax, bins = _axes(ax, what, "share of the entries"), np.histogram_bin_edges(np.concatenate(finite), 41)
    named = np.linspace(0, len(layers) - 1, MOST_NAMED).round()
    for i, (values, colour) in enumerate(
        zip(finite, plt.cm.viridis(np.linspace(0, 0.85, len(layers))), strict=True)
    ):
        shares, lost = np.histogram(values, bins)[0] / max(1, layers[i].size), layers[i].size - values.size
        label = f"layer {i + 1}: " + (f"{lost:,} not finite" if lost else f"std {values.std():.2g}")
        ax.stairs(shares, bins, color=colour, linewidth=1.5, label=label if i in named else None)
    ax.set_yscale("log")
    ax.ticklabel_format(axis="x", scilimits=(-2, 3))
    _legend(ax, fontsize="small")
    return ax


def activation_histograms(loss: Node, ax: Axes | None = None) -> Axes:
    """The values that leave each activation. A tanh's that pile up at ±1 are saturated.

    >>> from tinygrad_lr import nn
    >>> len(activation_histograms(nn.MLP([2, 4, 4, 1])(np.eye(2)).sum()).patches)
    2
    """
    return _histograms([node.to_numpy() for node in _activations(loss)], "activation", ax)


def gradient_histograms(loss: Node, ax: Axes | None = None) -> Axes:
    """The gradients that reach each activation, after `backward()`. Narrow early ones are vanishing.

    >>> from tinygrad_lr import nn
    >>> loss = nn.MLP([2, 4, 4, 1])(np.eye(2)).sum()
    >>> loss.backward()
    >>> len(gradient_histograms(loss).patches)
    2
    """
    grads = [node._grad for node in _activations(loss)]
    if any(g is None for g in grads):
        raise ValueError("the activations have no gradients yet: call loss.backward() first")
    return _histograms([np.asarray(g) for g in grads], "gradient of the activation", ax)


def logistic_curve(
    model: Any,
    x: ArrayLike,
    y: ArrayLike,
    ax: Axes | None = None,
    *,
    feature: str = "x",
    outcome: str = "class 1",
) -> Axes:
    """Rows of one feature at height 0 or 1, and the model's probability between them.

    >>> from tinygrad_lr import nn
    >>> logistic_curve(nn.Neuron(1), [1, 2, 3], [0, 1, 1], outcome="pass").get_ylabel()
    'probability of pass'
    """
    x, y = np.ravel(x), np.ravel(y)
    ax, grid = _axes(ax, feature, f"probability of {outcome}"), np.linspace(x.min(), x.max(), 200)
    ax.plot(grid, _probabilities(model, grid[:, None]), color="black")
    for k in (0, 1):
        ax.scatter(x[y == k], y[y == k], s=30, marker=MARKERS[k], color=COLOURS[k], alpha=0.5, lw=0)
    return ax


def roc_curve(
    false_rate: ArrayLike, true_rate: ArrayLike, ax: Axes | None = None, label: str = "model"
) -> Axes:
    """The share of positives found against the share of false alarms, beside guessing.

    >>> len(roc_curve([0, 0.2, 1], [0, 0.9, 1]).lines)
    2
    """
    ax = _axes(ax, "false positive rate", "true positive rate (recall)")
    ax.plot(false_rate, true_rate, color=COLOURS[1], label=label)
    ax.plot([0, 1], [0, 1], ":", color="grey", label="guessing")
    _legend(ax, loc="lower right")
    return ax
