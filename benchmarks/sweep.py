"""Every op, NumPy function and layer, small and large, sorted by ratio.

A case is a forward and a backward pass, against PyTorch. A function that PyTorch lacks, or defines
otherwise, is set against NumPy's forward pass alone. `python -m benchmarks.sweep all` prints every row.
"""

import gc
import sys
import time
import warnings
from contextlib import suppress
from functools import partial

import numpy as np
import torch

import tinygrad_lr as tl
from tinygrad_lr import nn
from tinygrad_lr.arrays import DEFINED
from tinygrad_lr.engine import ops
from tinygrad_lr.engine.tree import items

from .timing import duration, header, row

SIZES = {"small": 8, "large": 256}  # the side of a square matrix
SHOWN = 8  # rows of each table
words = str.split
la, rng = np.linalg, np.random.default_rng(0)


def definite(x):
    return x @ x.T + len(x) * np.eye(len(x))


def with_args(*args):
    return lambda f, x, y: f(x, *args)


# How to call each function on two square matrices, if not as f(x).
CALLS = {
    **dict.fromkeys(
        words("add subtract multiply divide matmul maximum minimum logaddexp logaddexp2 hypot arctan2")
        + words("fmax fmin copysign remainder fmod inner vdot vecdot dot tensordot append solve"),
        lambda f, x, y: f(x, y),
    ),
    **dict.fromkeys(
        words("concatenate stack vstack hstack dstack column_stack block multi_dot"),
        lambda f, x, y: f([x, y]),
    ),
    **dict.fromkeys(["outer", "kron", "convolve", "meshgrid"], lambda f, x, y: f(x[0], y[0])),
    **dict.fromkeys(
        words("sum mean var std prod cumsum cumprod logsumexp softmax log_softmax amax amin"), with_args(1)
    ),
    **dict.fromkeys(
        words("split array_split hsplit vsplit repeat roll pad partition matrix_power"), with_args(2)
    ),
    **dict.fromkeys(["expand_dims", "rollaxis"], with_args(1)),
    **dict.fromkeys(["swapaxes", "moveaxis"], with_args(0, 1)),
    **dict.fromkeys(["power", "float_power"], lambda f, x, y: f(abs(x), y)),
    "where": lambda f, x, y: f(x > y, x, y),
    "select": lambda f, x, y: f([x > y], [x], y),
    "clip": with_args(0.3, 0.6),
    "reshape": with_args((-1,)),
    "tile": with_args((2, 2)),
    "flip": with_args((0,)),
    "insert": lambda f, x, y: f(x, 1, y[0], 0),
    "delete": with_args(1, 0),
    "take": with_args(np.arange(60)),
    "take_along_axis": lambda f, x, y: f(x, np.zeros(x.shape, int), 1),
    "broadcast_to": lambda f, x, y: f(x[0], x.shape),
    "dsplit": lambda f, x, y: f(x[None], 2),
    "diagflat": lambda f, x, y: f(x[0]),
    "cross": lambda f, x, y: f(x[:, :3], y[:, :3]),
    "polyval": lambda f, x, y: f(x[0, :5], y),
    "einsum": lambda f, x, y: f("ij,kj->ik", x, y),
}
POSITIVE = {"log", "log2", "log10", "log1p", "sqrt", "logit", "arccosh"}
IN_PYTORCH = {
    "power": "pow",
    "softplus": "nn.functional.softplus",
    "fabs": "abs",
    "array_split": "tensor_split",
}
IN_PYTORCH |= {
    "dot": "matmul",
    "copy": "clone",
    "expand_dims": "unsqueeze",
    "average": "mean",
    "transpose": "t",
}


def functions():
    """For each: its name, ours, PyTorch's if any, and its two inputs for a size."""
    named = {op.name: op for op in ops.FUNCTIONS.values()} | {f.__name__: f for f in DEFINED}
    named |= {
        x: getattr(np, x) for x in words("add subtract multiply divide power matmul negative amax amin")
    }
    named |= {
        x: getattr(tl, x)
        for x in tl.__all__
        if getattr(getattr(tl, x), "__module__", "").endswith("functions")
    }
    for name, f in named.items():
        peer = torch.linalg if getattr(la, name, None) is f else torch
        for part in IN_PYTORCH.get(name, name).split("."):
            peer = getattr(peer, part, None)
        call = CALLS.get(name, lambda f, x, y: f(x))

        def inputs(n, name=name, f=f):
            x, y = rng.uniform(0.1, 0.9, (2, n, n)) * (
                1 if name in POSITIVE else rng.choice([-1, 1], (2, n, n))
            )
            return (definite(x) / n if getattr(la, name, None) is f else x + (name == "arccosh")), y

        yield name, partial(call, f), peer and partial(call, peer), inputs


def corners():
    """Ways of using the ops that were once slow."""

    def normal(*shapes):
        return lambda n: [rng.normal(size=shape(n)) for shape in shapes]

    wide, rows = normal(lambda n: (n, 4 * n)), normal(lambda n: (8 * n, 64))
    images, picks = normal(lambda n: (n // 8, 8, 28, 28)), rng.integers(500, size=2048)
    batched = normal(lambda n: (4 * n, 1, 4 * n), lambda n: (4 * n, 4 * n))
    cases = {
        **{f"`x ** {p}`": (lambda x, p=p: x**p, wide) for p in (2, 3, 4, 7, -1, -2)},
        "`(n, 1, n) @ (n, n)`": (lambda a, b: a @ b, batched),
        "`(n, n) @ (n, n, 1)`": (lambda a, b: b @ a.mT, batched),
        "`for row in X`": (lambda x: sum(r for r in x), rows),
        "`X[t]` in a loop": (lambda x: sum(x[t] for t in range(len(x))), rows),
        "rows of a table": (lambda x: x[picks[: len(x)] % len(x)], normal(lambda n: (20 * n, 64))),
    }
    yield from ((name, f, f, inputs) for name, (f, inputs) in cases.items())
    pools = (lambda x, f=f: f(x.reshape(-1, 8, 14, 2, 14, 2), (3, 5)) for f in (tl.max, torch.amax))
    yield "max over reshaped axes", *pools, images


def layers():
    def vectors(n):
        return [rng.normal(size=(n, n))]

    def images(n):
        return [rng.normal(size=(n // 8, 8, 16, 16))]

    made = {x: (lambda n: (), vectors) for x in ("ReLU", "Tanh", "Sigmoid", "GELU", "Flatten")}
    made |= {x: (lambda n: (n,), vectors) for x in ("LayerNorm", "BatchNorm1d")}
    made |= {x: (lambda n: (n, n), vectors) for x in ("Linear", "RNNCell", "LSTMCell")}
    made |= {"Dropout": (lambda n: (0.5,), vectors), "BatchNorm2d": (lambda n: (8,), images)}
    made |= {"Conv2d": (lambda n: (8, 16, 3), images), "MaxPool2d": (lambda n: (2,), images)}
    made |= {"AvgPool2d": (lambda n: (2,), images)}
    for size, n in SIZES.items():
        for name, (arguments, inputs) in made.items():
            ours, theirs = getattr(nn, name)(*arguments(n)), getattr(torch.nn, name)(*arguments(n)).double()
            theirs.load_state_dict({key: torch.tensor(x) for key, x in ours.state_dict().items()})
            yield f"nn.{name}", size, ours, theirs, inputs(n)
        for n_words in (500, 5000):
            ours, picks = nn.Embedding(n_words, 64), rng.integers(n_words, size=8 * n)
            theirs = partial(torch.nn.functional.embedding, torch.tensor(picks))
            yield (
                f"nn.Embedding, {n_words:,} words",
                size,
                partial(embed, ours, picks),
                theirs,
                [ours.weight.to_numpy()],
            )
        classes, targets = rng.integers(n, size=n), rng.random((n, n))
        for name in ("cross_entropy", "mse_loss", "binary_cross_entropy_with_logits", "binary_cross_entropy"):
            y = classes if name == "cross_entropy" else targets
            pair = [(getattr(nn, name), y), (getattr(torch.nn.functional, name), torch.tensor(y))]
            yield f"nn.{name}", size, *(lambda x, f=f, y=y: f(x, y) for f, y in pair), [rng.random((n, n))]


def embed(layer, picks, weight):
    layer.weight = weight
    return layer(picks)


def both_passes(f, leaves, ones_like):
    """A function that runs them, and the first output."""

    def outputs():
        out = f(*leaves)
        return [
            x for x in (out if isinstance(out, tuple | list) else [out]) if getattr(x, "requires_grad", False)
        ]

    first = outputs()[0]
    seed = ones_like(first)

    def run():
        for leaf in leaves:
            leaf.grad = None
        outputs()[0].backward(seed)

    return run, first


def best_times(*runs):
    best = [np.inf] * len(runs)
    for _ in range(3):
        for i, run in enumerate(runs):
            time.sleep(0.12 if best[i - 1] > 3e-4 else 0)  # lets the other's threads stop spinning
            stop = time.perf_counter() + 0.015
            while (start := time.perf_counter()) < stop:
                run()
                best[i] = min(best[i], time.perf_counter() - start)
    return best


def measure(name, ours, theirs, arrays):
    """The peer's name and both times, or None for a function that has no gradient."""
    try:
        run, result = both_passes(ours, [*map(tl.Tensor, arrays)], lambda x: np.ones(x.shape))
    except (IndexError, TypeError):
        return None
    with suppress(TypeError, RuntimeError, IndexError):
        rival, expected = both_passes(
            theirs, [torch.tensor(x, requires_grad=True) for x in arrays], torch.ones_like
        )
        if name == "nn.Dropout" or (
            result.shape == expected.shape and np.allclose(result.data, expected.detach())
        ):
            return "PyTorch", *best_times(run, rival)
    np.testing.assert_allclose(
        result.data, next(x for x in items(ours(*arrays)) if np.shape(x) == result.shape)
    )
    return "NumPy's forward pass", *best_times(run, partial(ours, *arrays))


def growth():
    def rows(n):
        X = tl.Tensor(np.ones((n, 64)))
        return lambda: sum(r for r in X).sum().backward()

    def curve(n):
        t = np.linspace(0, 1, n)
        return lambda: tl.jacobian(lambda p: p[0] * np.exp(p[1] * t) + p[2])(np.ones(3))

    def listing(n):
        return lambda: tl.jvp(lambda x: [*map(tl.sin, x)], (np.ones(n),), (np.ones(n),))

    header("work", "size", "time", "at ten times")
    for name, make, n in [
        ("`for row in X`", rows, 1000),
        ("`jacobian` of 3 inputs", curve, 10_000),
        ("`jvp` of a list", listing, 100),
    ]:
        small, large = best_times(make(n), make(10 * n))
        row(name, f"{n:,}", duration(small), f"{large / small:.1f}x")


def main(shown=SHOWN):
    cases = [
        (name, size, *pair, inputs(n))
        for name, *pair, inputs in [*functions(), *corners()]
        for size, n in SIZES.items()
    ]
    results = {}
    gc.freeze()  # or the cycle collector would charge our graphs for passing over PyTorch's modules
    for name, size, *case in [*cases, *layers()]:
        if found := measure(name, *case):
            peer, ours, theirs = found
            results.setdefault((peer, size), []).append((theirs / ours, name, ours))
    for (peer, size), seen in sorted(results.items(), reverse=True):
        ratios = np.array([ratio for ratio, *_ in seen])
        print(
            f"Against {peer}, {size}: {len(seen)} cases, median {np.median(ratios):.2f}x, "
            f"{sum(ratios < 0.5)} under 0.5x.\n"
        )
        header("slowest", "time", "ratio")
        for ratio, name, ours in sorted(seen)[:shown]:
            row(name, duration(ours), f"{ratio:.2g}x")
        print()
    header("large, against PyTorch", "time", "ratio")
    large = {name: (ratio, ours) for ratio, name, ours in results["PyTorch", "large"]}
    for name, *_ in corners():
        row(name, duration(large[name][1]), f"{large[name][0]:.2g}x")
    print()
    growth()


if __name__ == "__main__":
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        main(None if sys.argv[1:] == ["all"] else SHOWN)
