"""Lesson 10. Momentum and Adam.

In a narrow valley, a rate that is safe across the valley is far too slow along it. Two changes to
the step help. Adam, which nn.train uses, has a form of both.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import optim, plots


def loss(w):
    return (w[0] ** 2 + 50 * w[1] ** 2) / 2  # fifty times as curved across as along


gradient, START, STEPS = tl.grad(loss), np.array([-10.0, 1.0]), 60


def descent(w, rate=0.035):
    for _ in range(STEPS):
        w = w - rate * gradient(w)
        yield w


# Momentum steps along a fading sum of past gradients. Across the valley they alternate in sign and
# cancel. Along it they agree, and add up.
def momentum(w, rate=0.035, fading=0.7):
    velocity = 0
    for _ in range(STEPS):
        velocity = fading * velocity + gradient(w)
        w = w - rate * velocity
        yield w


# Adam also divides by each gradient's usual size, so every weight moves by about the rate, however
# steep its direction is. Both averages start at 0, and dividing by 1 - 0.9**t corrects for that.
def adam(w, rate=0.5):
    mean = square = 0
    for t in range(1, STEPS + 1):
        g = gradient(w)
        mean, square = 0.9 * mean + 0.1 * g, 0.999 * square + 0.001 * g**2
        w = w - rate * (mean / (1 - 0.9**t)) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
        yield w


# The library's optimizers are these same rules.
def with_optimizer(kind, **settings):
    w = tl.Tensor(START)
    optimizer = kind([w], **settings)
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss(w).backward()
        optimizer.step()
    return w.data


paths = {rule.__name__: np.array([START, *rule(START)]) for rule in (descent, momentum, adam)}
assert np.allclose(paths["momentum"][-1], with_optimizer(optim.SGD, lr=0.035, momentum=0.7))
assert np.allclose(paths["adam"][-1], with_optimizer(optim.Adam, lr=0.5))

_, axes = plt.subplots(3, figsize=(8, 6), sharex=True, layout="constrained")
grid = np.meshgrid(np.linspace(-11, 3, 200), np.linspace(-1.3, 1.3, 200))
for ax, (name, path) in zip(axes, paths.items(), strict=True):
    print(f"{name}: loss {loss(path[-1]):.2g} after {STEPS} steps")
    ax.contour(*grid, loss(grid), [1, 5, 15, 30, 50, 75], colors="lightgrey")
    ax.plot(*path.T, ".-")
    ax.set_title(name)
Path("lesson_output").mkdir(exist_ok=True)
plots.save(axes[0], "lesson_output/10_valley.png")

# Exercise: multiply the loss by 100 and keep the rates. Which of the three paths stays the same, and why?
# To check, set gradient = tl.grad(lambda w: 100 * loss(w)) here. For just one rule,
# np.allclose([START, *rule(START)], paths[rule.__name__], atol=1e-6) should then be true.
