"""Whole nets: the digits run, the transformer's step, and memory over time."""

import math
import tracemalloc
import warnings

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from tinygrad_lr import nn, optim

from . import steps, transformers
from .timing import agree, duration, header, race, row

EPOCHS, BATCH, RATE = 20, 32, 0.003
X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
X, X_test = X / 16, X_test / 16


def batches(rng):
    for _ in range(EPOCHS):
        yield from np.split(rng.permutation(len(X)), range(BATCH, len(X), BATCH))


def start():
    model = nn.MLP([64, 64, 10], rng=0)
    return model, optim.Adam(model.parameters(), lr=RATE)


def with_train(compile=False):
    model, optimizer = start()
    settings = {"epochs": EPOCHS, "batch_size": BATCH, "progress": False, "rng": 0, "compile": compile}
    nn.train(model, X, y, nn.cross_entropy, optimizer, **settings)
    return model(X_test).data


def with_a_loop():
    model, optimizer = start()
    for rows in batches(np.random.default_rng(0)):
        loss = nn.cross_entropy(model(X[rows]), y[rows])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return model(X_test).data


def with_pytorch():
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 10)).double()
    model.load_state_dict({name: torch.tensor(w) for name, w in start()[0].state_dict().items()})
    optimizer = torch.optim.Adam(model.parameters(), lr=RATE, fused=True)
    for rows in batches(np.random.default_rng(0)):
        loss = F.cross_entropy(model(torch.from_numpy(X[rows])), torch.from_numpy(y[rows]))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return model(torch.tensor(X_test)).detach().numpy()


def with_scikit_learn():
    settings = {"alpha": 0, "batch_size": BATCH, "learning_rate_init": RATE, "n_iter_no_change": EPOCHS}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return (
            MLPClassifier((64,), max_iter=EPOCHS, random_state=0, **settings).fit(X, y).predict_proba(X_test)
        )


def digits():
    ours = {
        "`nn.train`": with_train,
        "a loop by hand": with_a_loop,
        "`nn.train`, compiled": lambda: with_train(True),
        '`nn.train(compile="numba")`': lambda: with_train("numba"),
    }
    for run in ours.values():
        np.testing.assert_allclose(run(), with_pytorch(), atol=1e-7)
    assert np.mean(with_scikit_learn().argmax(axis=1) == with_train().argmax(axis=1)) > 0.96  # another start
    times = race(ours | {"torch": with_pytorch, "sklearn": with_scikit_learn}, rounds=5, seconds=0.01)
    peers = times["torch"], times["sklearn"]
    header(
        f"digits, {EPOCHS} epochs",
        "time",
        f"PyTorch ({duration(peers[0])})",
        f"MLPClassifier ({duration(peers[1])})",
    )
    for name in ours:
        row(name, duration(times[name]), *[f"{peer / times[name]:.2f}x" for peer in peers])


def transformer():
    rivals = {"torch": transformers.pytorch(), "ours": transformers.ours()}
    agree(rivals, rtol=1e-3)
    theirs, ours = race(rivals, seconds=0.3).values()
    print(f"\nThe transformer's step: {duration(ours)}, PyTorch's {duration(theirs)}: {theirs / ours:.2f}x.")


def memory():
    step, held = steps.ours(steps.Work([64, 64, 10], BATCH, "float64")), []
    tracemalloc.start()
    for count in range(1, 10_001):
        assert math.isfinite(step().item())
        if count in (100, 5_000, 10_000):
            held.append(tracemalloc.get_traced_memory()[0] / 1024)
    tracemalloc.stop()
    print(f"\nKiB held after 100, 5,000 and 10,000 steps: {', '.join(f'{size:.0f}' for size in held)}.")


if __name__ == "__main__":
    digits()
    transformer()
    memory()
