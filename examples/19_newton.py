"""Lesson 19. Second derivatives.

The gradient says which way is down, and not how far. The Hessian, the gradient's own derivative,
says how the slope changes. Newton's method uses it to jump to where the slope would be zero.
"""

from pathlib import Path

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import datasets, logistic, nn, plots

X, y = datasets.study(rng=0)


def loss(weights):
    return nn.binary_cross_entropy_with_logits(weights[0] + X @ weights[1:], y)


gradient, hessian = tl.grad(loss), tl.hessian(loss)


def follow(step, steps):
    path = [np.zeros(3)]
    for _ in range(steps):
        path.append(path[-1] - step(path[-1]))
    return path


descent = follow(lambda w: 0.1 * gradient(w), 2000)
newton = follow(lambda w: np.linalg.solve(hessian(w), gradient(w)), 8)
best = newton[-1]
print("2000 steps of gradient descent:", descent[-1].round(4))
print("   8 steps of Newton's method: ", best.round(4))

# The curvature at the bottom also says how sure we can be. Where the valley is flat, quite other
# weights fit nearly as well. The inverse Hessian of the summed loss is the weights' covariance.
errors = np.sqrt(np.diag(np.linalg.inv(len(y) * hessian(best))))
print("standard errors:               ", errors.round(4))

# logistic.fit does just this, with safeguards.
print(logistic.fit(X, y).summary())

ax = None
for name, path in [("gradient descent", descent), ("Newton's method", newton[:7])]:
    ax = plots.loss_curve([loss(w) - loss(best) for w in path], ax, label=name)
ax.set(xscale="log", yscale="log", ylabel="loss above the least possible")
Path("lesson_output").mkdir(exist_ok=True)
plots.save(ax, "lesson_output/19_newton.png")

# Exercise: start Newton's method from (1, 1, 1). One step should take the loss from 3.96 to 3183. Why?
# Halve each step until the loss falls, and after ten steps np.allclose(w, best) should be true.
# And why does nobody train a large net this way?
