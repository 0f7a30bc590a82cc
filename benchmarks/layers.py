"""One eager training step of a convnet, an LSTM and a net with batch norm, against PyTorch."""

from functools import partial

import numpy as np
import torch

import tinygrad_lr as tl
from tinygrad_lr import nn, optim

from .steps import RATE, pytorch_update
from .timing import agree, duration, header, peak, race, row


def convnet(lib, side, channels):
    first, second = channels
    return lib.Sequential(
        *(lib.Conv2d(1, first, 3, padding=1), lib.ReLU(), lib.MaxPool2d(2)),
        *(lib.Conv2d(first, second, 3, padding=1), lib.ReLU(), lib.MaxPool2d(2)),
        *(lib.Flatten(), lib.Linear(second * (side // 4) ** 2, 10)),
    )


def letters(lib):
    layers = lib.Embedding(27, 10), lib.Flatten(), lib.Linear(30, 200, bias=False), lib.BatchNorm1d(200)
    return lib.Sequential(*layers, lib.Tanh(), lib.Linear(200, 27))


def lstm(lib, whole_sequence=False):
    class Net(lib.Module):
        def __init__(self):
            super().__init__()
            self.cell, self.head = (
                lib.LSTM(16, 64) if whole_sequence else lib.LSTMCell(16, 64),
                lib.Linear(64, 10),
            )

        def forward(self, steps):
            if whole_sequence:
                return self.head(self.cell(steps)[1][0][0])
            state = None
            for x in steps:
                state = self.cell(x, state)
            return self.head(state[0])

    return Net()


def work(n=32):
    """For each net: how to build it from a library, and a batch."""
    rng = np.random.default_rng(0)
    return {
        "the digits convnet, 8 and 16 filters": (
            partial(convnet, side=8, channels=(8, 16)),
            rng.random((n, 1, 8, 8)),
        ),
        "28 × 28 images, 8 and 16 filters": (
            partial(convnet, side=28, channels=(8, 16)),
            rng.random((n, 1, 28, 28)),
        ),
        "an LSTM of 64 units, 30 steps": (lstm, rng.normal(size=(30, n, 16))),
        "30-200-27, embedding and batch norm": (letters, rng.integers(27, size=(n, 3))),
    }


class Ours:
    """`nn`, with every layer in one number type."""

    def __init__(self, dtype):
        self.dtype = dtype

    def __getattr__(self, name):
        has_weights = name in ("Conv2d", "Linear", "Embedding", "BatchNorm1d", "LSTMCell")
        return partial(getattr(nn, name), dtype=self.dtype) if has_weights else getattr(nn, name)


def ours(model, X, y, wrap=lambda f: f):
    optimizer = optim.SGD(model.parameters(), RATE)

    @wrap
    def step():
        optimizer.zero_grad()
        loss = nn.cross_entropy(model(X), y)
        loss.backward()
        optimizer.step()
        return loss

    return step


def pytorch(model, state, X, y):
    model = model.to(getattr(torch, str(next(iter(state.values())).dtype)))
    model.load_state_dict(dict(zip(model.state_dict(), map(torch.tensor, state.values()), strict=True)))
    params, X, y = list(model.parameters()), torch.tensor(X), torch.tensor(y)

    def step():
        loss = torch.nn.functional.cross_entropy(model(X), y)
        loss.backward()
        pytorch_update(params)
        return loss

    return step


def memory(build, X, n):
    return peak(ours(build(Ours("float64")), X, np.zeros(n, int)))


def main():
    header("one step of 32 rows", "type", "time", "against PyTorch", "compiled", "against `torch.nn.LSTM`")
    y = np.random.default_rng(0).integers(10, size=32)
    for name, (build, batch) in work().items():
        for dtype in ("float64", "float32"):
            X = batch.astype(dtype) if batch.dtype.kind == "f" else batch
            model, twin = build(Ours(dtype)), build(Ours(dtype))
            twin.load_state_dict(state := model.state_dict())
            rivals = {"ours": ours(model, X, y), "compiled": ours(twin, X, y, tl.compile)}
            rivals["PyTorch"] = pytorch(build(torch.nn), state, X, y)
            if build is lstm:
                rivals["fused"] = pytorch(lstm(torch.nn, whole_sequence=True), state, X, y)
            agree(rivals, rtol=1e-9 if dtype == "float64" else 1e-3)
            times = race(rivals)
            ratios = [f"{times['PyTorch'] / times[which]:.2f}x" for which in ("ours", "compiled")]
            fused = f"{times['fused'] / times['ours']:.2f}x" if "fused" in times else ""
            row(name, dtype, duration(times["ours"]), *ratios, fused)
    growth = [
        memory(*large, 320) / memory(*small, 32)
        for small, large in zip(work(32).values(), work(320).values(), strict=True)
    ]
    print(f"\nWith ten times the rows, peak memory grows {min(growth):.1f} to {max(growth):.1f} times.")


if __name__ == "__main__":
    main()
