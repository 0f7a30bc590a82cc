"""Lesson 23. Fusing ops into loops.

In lesson 20, each op was one call of NumPy: it read whole arrays, and wrote a new one. One loop can take
an entry through several ops before it goes on to the next. That saves both the calls and the arrays.

This lesson needs the extra `fast`.
"""

import timeit
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import plots


def loss(w, x, y):
    guess = tl.relu(w * x)
    error = guess - y
    return (error**2).mean(axis=1).sum()


def example(rows):
    rng = np.random.default_rng(0)
    return rng.normal(size=16), rng.normal(size=(rows, 16)), rng.normal(size=(rows, 16))


in_numpy = tl.compile(tl.grad(loss), pure=True)
in_loops = tl.compile(tl.grad(loss), pure=True, backend="numba")
assert np.allclose(in_numpy(*example(100)), in_loops(*example(100)))

# Read the two side by side. Each line of the first makes one or more arrays as large as x. In the second,
# find the same formulas with [i, j] in them. The ReLU is there too, as an `if`. Which arrays are left?
print(in_numpy.source)
print(in_loops.source)

# On a few rows the gain is from fewer calls, and on many rows from fewer passes over memory.
sizes, ax = [10, 100, 1000, 4000], plt.subplots(layout="constrained")[1]
for name, f in [("NumPy", in_numpy), ("loops", in_loops)]:
    times = []
    for args in map(example, sizes):
        f(*args)  # the first call with each shape writes the code
        times.append(min(timeit.repeat(lambda f=f, args=args: f(*args), number=20, repeat=3)) / 20 * 1e6)
    print(f"{name}: {', '.join(f'{t:.0f}' for t in times)} µs for {sizes} rows")
    ax.loglog(sizes, times, ".-", label=name)
ax.set(xlabel="rows", ylabel="µs for one gradient")
ax.legend()
Path("lesson_output").mkdir(exist_ok=True)
plots.save(ax, "lesson_output/23_times.png")

# Exercise: write the gradient yourself as a pair of Python loops over i and j, with no array but the result.
# Check it against in_numpy(*example(100)).
