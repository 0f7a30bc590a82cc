"""Lesson 4. Cross-entropy is maximum likelihood.

The best weights are those under which the data we saw was likeliest. That likelihood is a
product of probabilities, one per row. Take -log, divide by the rows, and it is the cross-entropy.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import nn, plots

x = np.array([-3.0, -2.0, -1.0, -0.5, 0.5, 1.0, 2.0, 3.0])
y = np.array([0, 0, 1, 0, 1, 0, 1, 1])

p = tl.sigmoid(0.7 * x)
likelihood = np.prod(np.where(y == 1, p, 1 - p))
print(f"-log(likelihood) / rows = {-np.log(likelihood) / len(y):.6f}")
print(f"cross-entropy           = {nn.binary_cross_entropy(p, y):.6f}")


def cross_entropy(weights):
    return nn.binary_cross_entropy_with_logits(weights[0] * x + weights[1], y)


def squared_error(weights):
    return nn.mse_loss(tl.sigmoid(weights[0] * x + weights[1]), y)


# Why not use the squared error? Look at both over every (w, b). Cross-entropy is a bowl: it is
# convex, so it never curves downwards, and downhill always leads to the best weights. The squared
# error has plateaus, where the neuron is sure, wrong, and has next to no gradient to follow.
w, b = np.meshgrid(np.linspace(-5, 6, 45), np.linspace(-7, 7, 45))
points = np.column_stack([w.ravel(), b.ravel()])
_, axes = plt.subplots(1, 2, figsize=(11, 4.6), subplot_kw={"projection": "3d"}, layout="constrained")
for ax, loss in zip(axes, (cross_entropy, squared_error), strict=True):
    name = loss.__name__.replace("_", " ")
    ax.plot_surface(w, b, np.reshape([loss(point).item() for point in points], w.shape), cmap="viridis")
    ax.set(xlabel="w", ylabel="b", title=name)
    curvature = min(np.linalg.eigvalsh(tl.hessian(loss)(point))[0] for point in points[::7])
    slope = tl.grad(loss)(np.array([-5.0, 0.0]))[0]
    print(f"{name}: least curvature {curvature:+.4f}, slope at the bad guess w = -5: {slope:.4f}")
Path("lesson_output").mkdir(exist_ok=True)
plots.save(axes[0], "lesson_output/04_surfaces.png")

# Exercise: start at w = -5, b = 0, and step against tl.grad(loss) at a rate of 1 until w is positive.
# One loss should need 4 steps, and the other 132. Which is the slow one, and why?
