"""Solution to lesson 19. Newton's method from a bad start, and why large nets do without it."""

import numpy as np
from lessons import run_lesson

import tinygrad_lr as tl
from tinygrad_lr import datasets, nn

lesson = run_lesson(19)
gradient, hessian, start = lesson.gradient, lesson.hessian, np.ones(3)


def loss(w):
    return lesson.loss(w).item()


def newton_step(w):
    return np.linalg.solve(hessian(w), gradient(w))


# At (1, 1, 1) the neuron is all but sure that everyone passes. A row's curvature, p (1 - p), is nearly
# 0, so the loss is almost a straight slope. Newton's method divides by the curvature, and leaps far past
# the bottom. Where it lands the loss is straighter still, and the Hessian has no usable inverse.
landed = start - newton_step(start)
print(f"a step lands at {landed.round()}, with a loss of {loss(landed):.0f}, up from {loss(start):.2f}")
assert loss(landed) > 100 * loss(start)
assert np.linalg.eigvalsh(hessian(landed))[0] < 1e-12

# Halving mends it. This loss is a bowl, so the step does point downhill, and is only too long.
w = start
for _ in range(10):
    step, halvings = newton_step(w), 0
    while loss(w - step) > loss(w):
        step, halvings = step / 2, halvings + 1
    w = w - step
    print(f"halved {halvings} times: loss {loss(w):.6f}")
assert np.allclose(w, lesson.best)

# Why not for a large net? First, n weights have a Hessian of n² entries. For a million weights that is
# 8 terabytes, and solving with it takes some n³ = 10¹⁸ operations, at every step.
# Second, a net's loss is no bowl. Even this net of nine weights curves down in some directions, and
# along those Newton's method heads for the top, where the slope is zero too.
X, y = datasets.xor(rng=0)


def net_loss(weights):
    hidden = tl.tanh(X @ weights[:4].reshape(2, 2) + weights[4:6])
    return nn.binary_cross_entropy_with_logits(hidden @ weights[6:8] + weights[8], y)


curvatures = np.linalg.eigvalsh(tl.hessian(net_loss)(np.random.default_rng(0).normal(size=9)))
print(f"a small net's curvatures run from {curvatures[0]:.3f} to {curvatures[-1]:.3f}")
assert curvatures[0] < -0.01 and curvatures[-1] > 0.01
