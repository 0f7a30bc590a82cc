"""Lesson 7. Where a straight boundary fails.

A neuron's boundary is where w·x + b = 0, a straight line. No straight line parts the four clouds
of XOR. A hidden layer draws several lines, and the last neuron combines them.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import datasets, nn, plots

X, y = datasets.xor(rng=0)
models = {
    "one neuron": nn.Neuron(2, rng=0),
    # Layers alone do not help: a weighted sum of weighted sums is still one weighted sum.
    "two layers, nothing between": nn.Sequential(nn.Linear(2, 8, rng=0), nn.Linear(8, 1, rng=1)),
    # The bend between them is what counts.
    "two layers, ReLU between": nn.MLP([2, 8, 1], rng=0),
}

_, axes = plt.subplots(1, 3, figsize=(13, 4.2), layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    # nn.train steps downhill on shuffled batches of 32 rows. Its step is Adam's, which lesson 10 explains.
    history = nn.train(model, X, y, epochs=60, progress=False, rng=0)
    print(f"{name}: loss {history.loss[-1]:.3f}")
    plots.decision_boundary(model, X, y, ax).set_title(name)
print(f"guessing would have a loss of log 2 = {np.log(2):.3f}")

Path("lesson_output").mkdir(exist_ok=True)
plots.save(axes[0], "lesson_output/07_boundaries.png")
print("drew", tl.draw(model(X)).render("lesson_output/07_net.png"))

# Exercise: how few hidden units can solve XOR? Train nn.MLP([2, units, 1], rng=seed) as above, for seeds
# 0 to 9. The smallest net that ever gets 99% of the points right should do so for 3 of the 10 seeds.
# Why not for all? Then find a net that gets 99% of datasets.spirals(rng=0) right.
