"""How often `diagnose` speaks up about the lessons' healthy models, before and after training."""

import runpy
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import tinygrad_lr as tl
from tinygrad_lr import Value, datasets, nn, optim

from .timing import header, row

SEEDS = 20
DIGITS = load_digits()
LESSON = runpy.run_path(str(Path(__file__).parent.parent / "examples/16_transformer.py"))


def batches(model, X, y, rng, size=32, loss=nn.binary_cross_entropy_with_logits):
    def next_loss():
        rows = rng.permutation(len(X))[:size]
        out = model(X[rows])
        return loss(out, y[rows] if loss is nn.cross_entropy else y[rows].reshape(out.shape))

    return next_loss


def neuron(rng):
    X, y = datasets.study(rng=rng)
    model = nn.Neuron(2, rng=rng)

    def by_hand(p, y):
        return -(y * p.log() + (1 - y) * (1 - p).log()).mean()

    return model.parameters(), batches(model, X, y, rng, 100, by_hand), partial(optim.SGD, lr=0.1), 1000


def plane(data, sizes, activation, steps, rng):
    model = nn.MLP(sizes, activation, rng=rng)
    return model.parameters(), batches(model, *data(rng=rng), rng), partial(optim.Adam, lr=0.01), steps


def scalars(rng):
    X, y = datasets.moons(60, rng=rng)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    *hidden, last = [[*map(Value, rng.uniform(-1, 1, n)), Value(0.0)] for n in [2] * 8 + [8]]

    def weigh(weights, inputs):
        return sum((w * x for w, x in zip(weights, inputs, strict=False)), weights[-1])

    def loss():
        logits = [weigh(last, [weigh(unit, x).tanh() for unit in hidden]) for x in X]
        return sum(z.softplus() - int(label) * z for z, label in zip(logits, y, strict=True)) / len(y)

    return [w for unit in [*hidden, last] for w in unit], loss, partial(optim.SGD, lr=1.0), 300


def classifier(model, X, y, rng, steps, size=32):
    loss = batches(model, X, y, rng, size, nn.cross_entropy)
    return model.parameters(), loss, partial(optim.Adam, lr=0.003), steps


def digits(rng):
    return classifier(nn.MLP([64, 64, 10], rng=rng), DIGITS.data / 16, DIGITS.target, rng, 1700)


def deep_tanh(rng):
    model = nn.MLP([100] * 9 + [10], nn.Tanh)
    for layer in model[::2]:
        layer.weight.data, layer.bias.data = 0.12 * rng.normal(size=layer.weight.shape), 0 * layer.bias.data
    return classifier(model, rng.normal(size=(200, 100)), rng.integers(10, size=200), rng, 100, 200)


def normalised(rng):
    blocks = [(nn.Linear(n, 32, bias=False, rng=rng), nn.BatchNorm1d(32), nn.Tanh()) for n in [2] + [32] * 7]
    model = nn.Sequential(*(layer for block in blocks for layer in block), nn.Linear(32, 1, rng=rng))
    return (
        model.parameters(),
        batches(model, *datasets.moons(256, rng=rng), rng),
        partial(optim.SGD, lr=0.05),
        240,
    )


def convnet(rng):
    blocks = [
        (nn.Conv2d(a, b, 3, padding=1, rng=rng), nn.BatchNorm2d(b), nn.ReLU(), nn.MaxPool2d(2))
        for a, b in [(1, 16), (16, 32)]
    ]
    model = nn.Sequential(*blocks[0], *blocks[1], nn.Flatten(), nn.Linear(128, 10, rng=rng))
    return classifier(model, DIGITS.images[:, None] / 16, DIGITS.target, rng, 400)


def recurrent(rng):
    """At the usual starting weights its gradient does vanish, as the lesson shows. These are doubled."""
    cell, head = nn.RNNCell(1, 32, rng=rng), nn.Linear(32, 1, rng=rng)
    cell.weight_hh.data *= 2

    def loss():
        steps, h = rng.normal(size=(20, 64, 1)), None
        for x in steps:
            h = cell(x, h)
        return nn.binary_cross_entropy_with_logits(head(h), (steps.sum(axis=0) > 0).astype(float))

    return cell.parameters() + head.parameters(), loss, partial(optim.Adam, lr=0.003), 300


def transformer(rng):
    letters, text = np.unique(list(LESSON["topics"]["types"]), return_inverse=True)
    model = LESSON["Transformer"](len(letters), rng=rng)

    def loss():
        return LESSON["next_letter_loss"](model, LESSON["sample_windows"](text, 16, rng))

    return model.parameters(), loss, partial(optim.AdamW, lr=0.003), 100


MODELS = {
    "the neuron, with its loss by hand": neuron,
    "2-8-1 on XOR": partial(plane, datasets.xor, [2, 8, 1], nn.ReLU, 400),
    "2-16-16-1 on the moons": partial(plane, datasets.moons, [2, 16, 16, 1], nn.ReLU, 1000),
    "the same with tanh, on the spirals": partial(plane, datasets.spirals, [2, 16, 16, 1], nn.Tanh, 2000),
    "2-8-1 of `Value`s": scalars,
    "the digits net": digits,
    "eight layers of tanh": deep_tanh,
    "eight layers with batch norm": normalised,
    "the convnet": convnet,
    "the 20-step RNN": recurrent,
    "the transformer": transformer,
}


def alarms(make, seed):
    """The kinds of finding before the first step and after the last."""
    parameters, next_loss, make_optimizer, steps = make(np.random.default_rng(seed))
    optimizer = make_optimizer(parameters)
    for step in range(steps + 1):
        loss = next_loss()
        optimizer.zero_grad()
        loss.backward()
        if step in (0, steps):
            yield [finding.kind for finding in tl.diagnose(loss, parameters)]
        optimizer.step()


def main():
    header(f"false alarms in {SEEDS} seeds", "before training", "after")
    for name, make in MODELS.items():
        runs = zip(*(alarms(make, seed) for seed in range(SEEDS)), strict=True)
        counts = [Counter(kind for kinds in run for kind in kinds) for run in runs]
        row(name, *(", ".join(f"{n} {kind}" for kind, n in count.items()) or 0 for count in counts))


if __name__ == "__main__":
    main()
