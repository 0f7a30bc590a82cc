"""`tl.compile` against NumPy by hand, `jax.jit`, PyTorch and micrograd, for a full step."""

import statistics
import time
from functools import partial

import micrograd.engine

import tinygrad_lr as tl

from . import scalars, steps
from .timing import agree, duration, header, race, row, summarise

PURE = partial(tl.compile, pure=True)
OURS = {"default": tl.compile, "`pure=True`": PURE}


def first_calls(make, work):
    """The first two calls, which record and write the code, in a process that has compiled others before."""
    seen = []
    for _ in range(3):
        step, start = make(work), time.perf_counter()
        step(), step()
        seen.append(time.perf_counter() - start)
    return statistics.median(seen)


def tensor_steps():
    makers = {name: partial(steps.ours, wrap=wrap) for name, wrap in OURS.items()}
    makers |= {
        "uncompiled": steps.ours,
        "by hand": steps.by_hand,
        "`jax.jit`": steps.jax_jit,
        "PyTorch": steps.pytorch,
    }
    header("one step", *makers, "first two calls", "`jax.jit`'s")
    ratios = {(ours, peer): [] for ours in OURS for peer in ("`jax.jit`", "PyTorch")}
    for work in (steps.Work(*given) for given in steps.COMPILED):
        rivals = {name: make(work) for name, make in makers.items()}
        agree(rivals, work.rtol)
        times = race(rivals)
        first = [first_calls(makers[name], work) for name in ("default", "`jax.jit`")]
        row(work.name, *map(duration, [*times.values(), *first]))
        for (ours, peer), seen in ratios.items():
            seen.append(times[peer] / times[ours])
    summarise(ratios)


def value_net():
    makers = {
        name: partial(scalars.stepper, tl.Value, [2, 16, 16, 1], wrap=wrap) for name, wrap in OURS.items()
    }
    rivals = {name: make(100) for name, make in makers.items()}
    rivals["micrograd"] = scalars.stepper(micrograd.engine.Value, [2, 16, 16, 1], 100)
    agree(rivals, rtol=1e-10)
    times = race(rivals, rounds=5)
    header("the 2-16-16-1 `Value` net, 100 rows", "one step", "against micrograd", "first two calls")
    for name, make in makers.items():
        row(
            name,
            duration(times[name]),
            f"{times['micrograd'] / times[name]:.0f}x",
            duration(first_calls(make, 100)),
        )


def main():
    tensor_steps()
    print()
    value_net()


if __name__ == "__main__":
    main()
