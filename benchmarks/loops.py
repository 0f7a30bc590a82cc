"""`backend="numba"` against `jax.jit` and PyTorch for a whole step, and what compiling costs."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np

import tinygrad_lr as tl

from . import steps, transformers
from .timing import agree, duration, header, race, row, summarise

DEFAULT = partial(tl.compile, backend="numba")
PURE = partial(DEFAULT, pure=True)


def workloads():
    """For each: its name, its tolerance, and what makes a step for us, for JAX and for PyTorch."""
    for work in (steps.Work(*given) for given in steps.COMPILED):
        yield (
            work.name,
            work.rtol,
            *(partial(make, work) for make in (steps.ours, steps.jax_jit, steps.pytorch)),
        )
    yield "the transformer", 1e-3, transformers.ours, transformers.jax_jit, transformers.pytorch


def first_steps(number):
    """Run in a new process, so that importing numba counts."""
    ours, start = list(workloads())[number][2], time.perf_counter()
    step = ours(PURE)
    for _ in range(3):
        step()
    print(time.perf_counter() - start)


def compile_times(number):
    """With an empty cache, and then with a full one."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "benchmarks.loops", str(number)]
        run = partial(
            subprocess.run, command, env=os.environ | {"TINYGRAD_LR_CACHE": folder}, capture_output=True
        )
        return [float(run(check=True).stdout) for _ in range(2)]


def nets():
    header(
        "one step",
        "`pure=True`",
        "default",
        "uncompiled",
        "`jax.jit`",
        "PyTorch",
        "compiling",
        "from the cache",
        "steps to pay",
    )
    ratios = {(ours, peer): [] for ours in ("`pure=True`", "default") for peer in ("`jax.jit`", "PyTorch")}
    for number, (name, rtol, ours, jax_jit, pytorch) in enumerate(workloads()):
        rivals = {"`pure=True`": ours(PURE), "default": ours(DEFAULT), "uncompiled": ours()}
        rivals |= {"`jax.jit`": jax_jit(), "PyTorch": pytorch()}
        agree(rivals, rtol, calls=4)
        times, costs = race(rivals), compile_times(number)
        saved = times["uncompiled"] - times["`pure=True`"]
        pays = "; ".join(f"{float(f'{cost / saved:.2g}'):,.0f}" for cost in costs) if saved > 0 else "never"
        row(name, *map(duration, [*times.values(), *costs]), pays)
        for (mine, peer), seen in ratios.items():
            seen.append(times[peer] / times[mine])
    summarise(ratios)


def other_layers():
    import torch

    from . import layers

    header("against PyTorch", "type", "`pure=True`", "default")
    y = np.random.default_rng(0).integers(10, size=32)
    for name, (build, batch) in layers.work().items():
        for dtype in ("float64", "float32"):
            X = batch.astype(dtype) if batch.dtype.kind == "f" else batch
            model, twin = build(layers.Ours(dtype)), build(layers.Ours(dtype))
            twin.load_state_dict(state := model.state_dict())
            rivals = {"pure": layers.ours(model, X, y, PURE), "default": layers.ours(twin, X, y, DEFAULT)}
            rivals["PyTorch"] = layers.pytorch(build(torch.nn), state, X, y)
            agree(rivals, rtol=1e-9 if dtype == "float64" else 1e-3, calls=5)
            *ours, theirs = race(rivals).values()
            row(name, dtype, *(f"{theirs / mine:.2f}x" for mine in ours))


if __name__ == "__main__":
    if sys.argv[1:]:
        first_steps(int(sys.argv[1]))
    else:
        nets()
        print()
        other_layers()
