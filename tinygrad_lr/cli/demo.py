"""Train the logistic neuron on generated points, and draw what it does."""

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np

import tinygrad_lr as tl

from ..transforms.gradcheck import compare

DATA = ["study", "blobs", "xor", "moons", "circles", "spirals"]
STUDY = {"features": ["hours of study", "hours of sleep"], "classes": ["fail", "pass"]}
WIDEST, DEEPEST = 512, 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", choices=DATA, default="study", help="the points to train on (default: study)"
    )
    parser.add_argument(
        "--hidden", metavar="16,16", help="also train a net with hidden layers of these widths"
    )
    parser.add_argument("--steps", type=int, default=5000, help="of gradient descent (default: 5000)")
    parser.add_argument("--lr", type=float, default=0.1, help="the neuron's learning rate (default: 0.1)")
    parser.add_argument("--seed", type=int, default=0, help="for the points and the starting weights")
    parser.add_argument("--out", type=Path, default=Path("tinygrad_lr_demo"), metavar="FOLDER")


def run(args: argparse.Namespace) -> None:
    hidden = _widths(args.hidden)
    if args.steps < 1 or not 0 < args.lr < math.inf or args.seed < 0:
        raise ValueError("--steps and --lr must be above 0, and --seed at least 0")
    args.out.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(args.seed)
    X, y = getattr(tl.datasets, args.data)(rng=rng)
    print(
        f"Training the neuron on {len(X)} points ({args.data}): {args.steps} steps at rate {args.lr}",
        flush=True,
    )
    neuron = tl.nn.Neuron(2, rng=rng)
    descent = tl.optim.SGD(neuron.parameters(), args.lr)
    history = tl.nn.train(neuron, X, y, optimizer=descent, epochs=args.steps, batch_size=None, rng=rng)
    (w1, w2), b = neuron.weight.data, neuron.bias.item()
    print(f"loss      {history.loss[0]:.4f} -> {history.loss[-1]:.4f}")
    print(f"weights   w = ({w1:.4f}, {w2:.4f}), b = {b:.4f}")
    print(f"accuracy  {np.mean(neuron.predict(X) == y):.0%} of the training points")
    print(f"gradient  {_checked_gradient(np.array([w1, w2, b]), X, y)}", flush=True)

    models: dict[str, tl.nn.Module] = {"one neuron": neuron}
    curves = {"one neuron": history.loss}
    if hidden:
        name = f"net {'-'.join(map(str, [2, *hidden, 1]))}"
        print(f"Training the {name}", flush=True)
        models[name] = net = tl.nn.MLP([2, *hidden, 1], rng=rng)
        curves[name] = tl.nn.train(net, X, y, epochs=200, rng=rng).loss
        print(f"accuracy  {np.mean((net(X).data[:, 0] > 0) == y):.0%} of the training points")
    _draw_one_row(neuron, X, y, args.out)
    _plot(models, curves, X, y, STUDY if args.data == "study" else {}, args.out)
    print(f"Wrote graph.svg, loss.png, boundary.png and walk.html in {args.out.resolve()}")
    print("Open walk.html in a browser to step through backpropagation.")


def _widths(text: str | None) -> list[int]:
    words = [] if text is None else text.split(",")
    if len(words) > DEEPEST or not all(
        word.strip().isdecimal() and 1 <= int(word) <= WIDEST for word in words
    ):
        raise ValueError(
            f"--hidden takes up to {DEEPEST} widths from 1 to {WIDEST}, as in 16,16, not {text!r}: "
            "for a larger net, use nn.MLP in Python"
        )
    return [int(word) for word in words]


def _checked_gradient(point: Any, X: Any, y: Any) -> str:
    def loss(p: Any) -> Any:
        return tl.nn.binary_cross_entropy_with_logits(X @ p[:2] + p[2], y)

    exact = tl.grad(loss)(point)
    nudged = [compare(g, lambda p: loss(p).item(), point, (i,))[0] for i, g in enumerate(exact)]
    listed = ", ".join(f"{g:.6f}" for g in exact)
    return f"({listed}); finite differences differ by at most {np.abs(exact - nudged).max():.0e}"


def _draw_one_row(neuron: "tl.nn.Neuron", X: Any, y: Any, folder: Path) -> None:
    """The loss of the class 1 row nearest the boundary: -log(p), from add, mul, exp and log."""
    row = min(X[y == 1], key=lambda x: abs(neuron.logit(x).item()))
    w1, w2, b = (tl.Value(w) for w in (*neuron.weight.data, neuron.bias.item()))
    x1, x2 = (tl.Value(x, requires_grad=False) for x in row)
    for node, label in zip((w1, w2, b, x1, x2), ("w1", "w2", "b", "x1", "x2"), strict=True):
        node.label = label
    z = w1 * x1 + w2 * x2 + b
    loss = tl.log(1 + tl.exp(-1 * z))
    z.label, loss.label = "z", "loss"
    loss.backward()
    tl.draw(loss).render(folder / "graph.svg")
    tl.explain(loss).save(folder / "walk.html")


def _plot(models: dict[str, Any], curves: dict[str, Any], X: Any, y: Any, names: Any, folder: Path) -> None:
    from matplotlib.figure import Figure

    def panels() -> Any:
        figure = Figure((5.5 * len(models), 4.2), layout="constrained")
        return figure.subplots(1, len(models), squeeze=False)[0]

    for name, boundary, curve in zip(models, panels(), panels(), strict=True):
        tl.plots.decision_boundary(models[name], X, y, boundary, **names).set_title(name)
        tl.plots.loss_curve(curves[name], curve).set(title=name, xlabel="passes over the data")
    tl.plots.save(boundary, folder / "boundary.png")
    tl.plots.save(curve, folder / "loss.png")
