"""Each interface at a usual size and at ten times that. Time and memory should grow tenfold at most."""

import subprocess
import sys

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import nn

from . import scalars, steps
from .timing import duration, header, peak, race, row


def scalar_loss(n_rows):
    _, X, y, loss = scalars.model(tl.Value, [2, 16, 16, 1], n_rows)
    return loss(X, y)


def chain(n):
    y = w = tl.Value(0.5)
    for _ in range(n // 2):
        y = (y * w).tanh()
    return y


def valley(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def on(make, use):
    def prepare(n):
        made = make(n)
        return lambda: use(made)

    return prepare


def training(n):
    X, y = tl.datasets.moons(n, rng=0)
    return lambda: nn.train(nn.MLP([2, 16, 16, 1], rng=0), X, y, epochs=1, progress=False)


def twice(step):
    return step(), step()


def net(n):
    return steps.Work([64, 64, 10], n, "float64")


JOBS = [
    ("a `Value` net's step", "rows", 20, lambda n: scalars.stepper(tl.Value, [2, 16, 16, 1], n)),
    (
        "`stack` and back",
        "Values",
        2000,
        on(lambda n: [tl.Value(1.0) for _ in range(n)], lambda v: tl.stack(v).sum().backward()),
    ),
    ("a `Tensor` net's step", "rows", 500, lambda n: steps.ours(net(n))),
    ("the same, compiled", "rows", 500, lambda n: steps.ours(net(n), tl.compile)),
    (
        "`compile`'s first two calls",
        "Values' rows",
        2,
        lambda n: lambda: twice(scalars.stepper(tl.Value, [2, 16, 16, 1], n, tl.compile)),
    ),
    ("`grad`", "inputs", 10_000, on(np.ones, tl.grad(valley))),
    ("`jvp`", "inputs", 10_000, on(np.ones, lambda x: tl.jvp(valley, (x,), (x,)))),
    ("`hessian`", "entries", 1000, on(lambda n: np.ones(int(n**0.5)), tl.hessian(valley))),
    ("an epoch of `nn.train`", "rows", 2000, training),
    ("`draw` to SVG, the `Value` net", "rows", 10, on(scalar_loss, lambda y: tl.draw(y).pipe("svg"))),
    ("`explain` as text", "nodes", 200, on(chain, lambda y: str(tl.explain(y)))),
    ("`explain` as a page", "nodes", 200, on(chain, lambda y: tl.explain(y).html())),
]


def main():
    header("interface", "usual size", "time", "at ten times", "time grows", "memory grows")
    for name, unit, n, prepare in JOBS:
        jobs = {size: prepare(size) for size in (n, 10 * n)}
        small, large = race(jobs, rounds=3, seconds=0.05).values()
        memory = peak(jobs[10 * n]) / peak(jobs[n])
        row(
            name, f"{n:,} {unit}", duration(small), duration(large), f"{large / small:.1f}x", f"{memory:.1f}x"
        )
    print()
    header("command, from start to exit", "time")
    for words in (["--help"], ["explain", "log(1+exp(-(w*x+b)))", "w=0.8", "x=4.86", "b=-7"]):
        command = [sys.executable, "-m", "tinygrad_lr", *words]
        times = race(
            {"": lambda command=command: subprocess.run(command, capture_output=True, check=True)}, rounds=3
        )
        row(f"`{words[0]}`", duration(times[""]))


if __name__ == "__main__":
    main()
