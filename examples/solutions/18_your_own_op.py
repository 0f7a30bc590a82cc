"""Solution to lesson 18. hypot, an op of two inputs."""

import numpy as np

import tinygrad_lr as tl

# out² = a² + b². Nudge a, and 2 * out * d(out) = 2 * a * da, so the slope is a / out. Likewise for b.
hypot = tl.Op(
    "hypot",
    forward=np.hypot,
    vjps=[lambda g, out, a, b: g * a / out, lambda g, out, a, b: g * b / out],
)

a, b = tl.Value(3.0), tl.Value(4.0)
length = hypot(a, b)
length.backward()
print(f"hypot(3, 4) = {length.data}, with slopes {a.grad} and {b.grad}")
assert tl.gradcheck(hypot, 3.0, 4.0, order=2)

# One point is not enough, so try both signs and unequal shapes. The rules say nothing of broadcasting:
# the engine sums each share back to its input's shape. Stay away from (0, 0), the tip of a cone,
# where there is no slope and the rules give 0 / 0.
rng = np.random.default_rng(0)
assert tl.gradcheck(hypot, rng.normal(size=(4, 3)), rng.normal(size=3), order=2)
print("gradcheck passes on numbers and on arrays, to second order")
