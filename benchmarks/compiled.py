"""`tl.compile` against NumPy by hand, `jax.jit`, PyTorch and micrograd, for a full step."""

import statistics
import time

import micrograd.engine

import tinygrad_lr as tl

from . import scalars, steps
from .timing import agree, duration, header, race, row

WORK = [*steps.SMALL, *steps.LARGE, ([64, 64, 10], 32, "float64"), ([784, 512, 512, 10], 512, "float32")]


def compiled(work):
    return steps.ours(work, wrap=tl.compile)


def first_call(make, work):
    """The median over new functions, in a process that has compiled others before."""
    seen = []
    for _ in range(3):
        step, start = make(work), time.perf_counter()
        step()
        seen.append(time.perf_counter() - start)
    return statistics.median(seen)


def main():
    makers = {"ours": compiled, "hand": steps.by_hand, "jax": steps.jax_jit, "torch": steps.pytorch}
    header(
        "one compiled step",
        "time",
        "by hand",
        "within 1.15 × + 5 µs",
        "`jax.jit`",
        "PyTorch",
        "first call",
        "`jax.jit`'s",
    )
    against_jax = []
    for work in (steps.Work(*given) for given in WORK):
        rivals = {name: make(work) for name, make in makers.items()}
        agree(rivals, work.rtol)
        ours, hand, jax, torch = race(rivals).values()
        first, jaxs_first = first_call(compiled, work), first_call(steps.jax_jit, work)
        against_jax.append(jax / ours)
        within = "yes" if ours <= 1.15 * hand + 5e-6 else "no"
        ratios = f"{jax / ours:.2f}x", f"{torch / ours:.2f}x"
        row(
            work.name,
            duration(ours),
            duration(hand),
            within,
            *ratios,
            duration(first),
            f"{jaxs_first / first:.0f}x",
        )
    row("geometric mean", "", "", "", f"{statistics.geometric_mean(against_jax):.2f}x", "", "", "")

    net = [2, 16, 16, 1], 100
    rivals = {
        "ours": scalars.stepper(tl.Value, *net, tl.compile),
        "theirs": scalars.stepper(micrograd.engine.Value, *net),
    }
    agree(rivals, rtol=1e-10)
    ours, theirs = race(rivals, rounds=5).values()
    first = first_call(lambda net: scalars.stepper(tl.Value, *net, tl.compile), net)
    print(f"\nThe 2-16-16-1 `Value` net, compiled: {duration(ours)} a step, {theirs / ours:.0f}x micrograd.")
    print(f"Its first call takes {duration(first)}.")


if __name__ == "__main__":
    main()
