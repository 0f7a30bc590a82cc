"""Timing rivals fairly: in turns, after warming up, and only once their results agree."""

import gc
import statistics
import time
import tracemalloc

import numpy as np


def race(steps, rounds=7, seconds=0.15):
    """The median time of one call of each function. They take turns, so that noise falls on all alike."""
    times = {name: [] for name in steps}
    for _ in range(rounds):
        for name, step in steps.items():
            gc.collect()
            time.sleep(0.12)  # lets the last rival's threads stop spinning
            step()
            calls, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < seconds:
                step()
                calls += 1
            times[name].append(elapsed / calls)
    return {name: statistics.median(seen) for name, seen in times.items()}


def agree(steps, rtol, calls=3):
    """Each function takes a step and returns the loss. From the same start, the losses must match."""
    losses = {name: [step().item() for _ in range(calls)] for name, step in steps.items()}
    for name, seen in losses.items():
        np.testing.assert_allclose(seen, next(iter(losses.values())), rtol=rtol, err_msg=f"{name} disagrees")
    assert seen[0] != seen[-1], "the steps trained nothing"


def peak(job):
    tracemalloc.start()
    job()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


def duration(seconds):
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{seconds * scale:.3g} {unit}"


def header(*columns):
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def summarise(ratios):
    """`ratios` has a list for each pair of rivals' names, ours first."""
    print()
    header("ratio", "lowest", "geometric mean", "highest")
    for (ours, peer), seen in ratios.items():
        row(f"{ours} against {peer}", *(f"{of(seen):.2f}x" for of in (min, statistics.geometric_mean, max)))
