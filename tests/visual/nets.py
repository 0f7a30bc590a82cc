"""Five nets as people write them. Each function runs both passes, and returns `show(loss)`."""

import contextlib
import runpy
from pathlib import Path

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value, nn


class Neuron:
    def __init__(self, n_in, rng):
        self.w = [Value(x) for x in rng.uniform(-1, 1, n_in)]
        self.b = Value(0.0)

    def __call__(self, x):
        act = sum((wi * xi for wi, xi in zip(self.w, x, strict=True)), self.b)
        return act.tanh()


class Layer:
    def __init__(self, n_in, n_out, rng):
        self.neurons = [Neuron(n_in, rng) for _ in range(n_out)]

    def __call__(self, x):
        return [neuron(x) for neuron in self.neurons]


class MLP:
    def __init__(self, sizes, rng):
        self.layers = [Layer(sizes[i], sizes[i + 1], rng) for i in range(len(sizes) - 1)]

    def __call__(self, x):
        for layer in self.layers:
            x = layer(x)
        return x[0]


def block(recorded):
    return tl.record() if recorded else contextlib.nullcontext()


def values(show, recorded=True, rows=1):
    net = MLP([3, 4, 4, 1], np.random.default_rng(0))
    xs = [[2.0, 3.0, -1.0], [3.0, -1.0, 0.5], [0.5, 1.0, 1.0], [1.0, 1.0, -1.0]][:rows]
    ys = [1.0, -1.0, -1.0, 1.0][:rows]
    with block(recorded):
        guesses = [net(x) for x in xs]
        loss = sum((guess - y) ** 2 for guess, y in zip(guesses, ys, strict=True))
    loss.backward()
    return show(loss)


def four_rows(show, recorded=True):
    return values(show, recorded, rows=4)


def rnn(show, recorded=True):
    rng = np.random.default_rng(0)
    W, U, b, v = (Tensor(rng.normal(size=shape) * 0.2) for shape in [(16, 16), (1, 16), 16, 16])
    xs, y, h = rng.normal(size=(20, 32, 1)), rng.normal(size=32), np.zeros((32, 16))
    with block(recorded):
        for t in range(20):
            h = tl.tanh(xs[t] @ U + h @ W + b)
        loss = ((h @ v - y) ** 2).mean()
    loss.backward()
    return show(loss)


def letters(show, recorded=True):
    rng, n = np.random.default_rng(0), 32
    X, y = rng.integers(27, size=(n, 3)), rng.integers(27, size=n)
    sizes = [(27, 10), (30, 64), 64, (64, 27), 27, (1, 64), (1, 64)]
    C, W1, b1, W2, b2, gain, shift = (Tensor(rng.normal(size=size) * 0.3) for size in sizes)
    with block(recorded):
        embedded = C[X]
        joined = embedded.reshape(n, -1)
        sums = joined @ W1 + b1
        mean = 1 / n * sums.sum(0, keepdims=True)
        centred = sums - mean
        squares = centred**2
        variance = 1 / (n - 1) * squares.sum(0, keepdims=True)
        scale = (variance + 1e-5) ** -0.5
        normal = centred * scale
        z = gain * normal + shift
        h = z.tanh()
        logits = h @ W2 + b2
        largest = logits.max(1, keepdims=True)
        lowered = logits - largest
        counts = lowered.exp()
        totals = counts.sum(1, keepdims=True)
        inverse = totals**-1
        probs = counts * inverse
        log_probs = probs.log()
        loss = -log_probs[np.arange(n), y].mean()
    loss.backward()
    return show(loss)


def convnet(show, recorded=True):
    rng = np.random.default_rng(0)
    X, y = rng.random((32, 1, 8, 8)), rng.integers(10, size=32)
    net = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1, rng=rng), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1, rng=rng), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(128, 10, rng=rng)),
    )
    with block(recorded):
        logits = net(X)
        loss = nn.cross_entropy(logits, y)
    loss.backward()
    return show(loss)


def transformer(show, recorded=True):
    lesson = runpy.run_path(str(Path(__file__).parents[2] / "examples/16_transformer.py"))
    model, windows = lesson["Transformer"](90), np.random.default_rng(0).integers(90, size=(16, 33))
    with block(recorded):
        loss = lesson["next_letter_loss"](model, windows)
    loss.backward()
    return show(loss)


NETS = [values, four_rows, rnn, letters, convnet, transformer]
