"""`Value` against micrograd, on the very same model code."""

import gc
import itertools
import math
import statistics
import tracemalloc

import micrograd.engine
import numpy as np

import tinygrad_lr as tl

from .timing import agree, duration, header, race, row

RATE = 0.01
WORK = {
    "neuron, 100 rows": ([2, 1], 100),
    "3-4-4-1, 4 rows": ([3, 4, 4, 1], 4),
    "2-16-16-1, 100 rows": ([2, 16, 16, 1], 100),
}


def _extend(name, forward, slope):
    """micrograd has no exp or log. Add them in its own manner."""

    def method(self):
        out = micrograd.engine.Value(forward(self.data), (self,), name)

        def backward():
            self.grad += slope(self.data, out.data) * out.grad

        out._backward = backward
        return out

    setattr(micrograd.engine.Value, name, method)


_extend("exp", math.exp, lambda x, out: out)
_extend("log", math.log, lambda x, out: 1 / x)
micrograd.engine.Value.item = lambda self: self.data


def model(Value, sizes, n_rows):
    """The parameters, the rows, the targets, and the loss as a function of rows and targets."""
    rng = np.random.default_rng(0)
    layers = [
        [[Value(w) for w in rng.uniform(-0.5, 0.5, n_in + 1).tolist()] for _ in range(n_out)]
        for n_in, n_out in itertools.pairwise(sizes)
    ]

    def row_loss(x, y):
        for layer in layers:
            x = [sum((w * xi for w, xi in zip(weights, x, strict=False)), weights[-1]) for weights in layer]
            if layer is not layers[-1]:
                x = [z.relu() for z in x]
        if len(layers) > 1:
            return (x[0] - y) ** 2
        p = 1 / (1 + (-x[0]).exp())
        return -(y * p.log() + (1 - y) * (1 - p).log())

    def loss(X, Y):
        return sum(row_loss(x, y) for x, y in zip(X, Y, strict=True)) / n_rows

    X, Y = rng.normal(size=(n_rows, sizes[0])).tolist(), (rng.random(n_rows) > 0.5).astype(float).tolist()
    return [p for layer in layers for weights in layer for p in weights], X, Y, loss


def stepper(Value, sizes, n_rows, wrap=lambda f: f):
    params, X, Y, loss = model(Value, sizes, n_rows)

    @wrap
    def backward(X, Y):
        value = loss(X, Y)
        value.backward()
        return value

    def step():
        for p in params:
            p.grad = 0
        value = backward(X, Y)
        for p in params:
            p.data -= RATE * p.grad
        return value

    return step


def bytes_per_node(Value):
    gc.collect()
    before = sum(isinstance(x, Value) for x in gc.get_objects())
    step = stepper(Value, [2, 16, 16, 1], 20)
    tracemalloc.start()
    graph = step()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    nodes = sum(isinstance(x, Value) for x in gc.get_objects()) - before
    del graph
    return size / nodes


def main():
    header("one step on `Value`s", "tinygrad_lr", "micrograd", "ratio")
    ratios = []
    for name, work in WORK.items():
        steps = {"ours": stepper(tl.Value, *work), "micrograd": stepper(micrograd.engine.Value, *work)}
        agree(steps, rtol=1e-10)
        ours, theirs = race(steps).values()
        ratios.append(theirs / ours)
        row(name, duration(ours), duration(theirs), f"{theirs / ours:.1f}x")
    row("geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}x")
    ours, theirs = bytes_per_node(tl.Value), bytes_per_node(micrograd.engine.Value)
    row("memory per node", f"{ours:.0f} B", f"{theirs:.0f} B", f"{ours / theirs:.2f} of it")


if __name__ == "__main__":
    main()
