"""Solution to lesson 2. The gradient of z is always p - y."""

import math

from lessons import run_lesson

from tinygrad_lr import Value

lesson = run_lesson(2)

# The loss is -y log(p) - (1 - y) log(1 - p), and p = 1 / (1 + exp(-z)). Take the two steps in turn:
#
#     dloss/dp = -y / p + (1 - y) / (1 - p) = (p - y) / (p (1 - p))
#     dp/dz    = exp(-z) / (1 + exp(-z))²   = p (1 - p)
#
# The chain rule multiplies them. p (1 - p) cancels, and leaves p - y: how far off the guess was.
for y in (0, 1):
    for start in (-3.0, 0.0, 2.0):
        z = Value(start)
        p = lesson.sigmoid(z)
        lesson.cross_entropy(p, y).backward()

        print(f"y = {y}, z = {start:4}: gradient {z.grad:9.6f}, p - y = {p.data - y:9.6f}")
        assert math.isclose(p.grad, (p.data - y) / (p.data * (1 - p.data)))
        assert math.isclose(z.grad, p.data - y)
