"""Solution to lesson 4. How long each loss takes to leave a bad guess."""

import numpy as np
from lessons import run_lesson

import tinygrad_lr as tl

lesson = run_lesson(4)


def steps_until_w_is_positive(loss, rate=1.0):
    weights, gradient = np.array([-5.0, 0.0]), tl.grad(loss)
    for step in range(1, 1000):
        weights = weights - rate * gradient(weights)
        if weights[0] > 0:
            return step
    raise RuntimeError("w is still negative after 1000 steps")


quick = steps_until_w_is_positive(lesson.cross_entropy)
slow = steps_until_w_is_positive(lesson.squared_error)
print(f"cross-entropy takes {quick} steps, and squared error takes {slow}")
assert (quick, slow) == (4, 132)  # the figures that the exercise gives

# Why? Take one row whose answer is y = 1, and a neuron that is sure and wrong. Cross-entropy gives z
# the gradient p - y, which is nearly -1. Squared error gives it 2 (p - y) * p (1 - p). The last
# factor is the sigmoid's slope, and that is nearly 0 whenever the neuron is sure, right or wrong.
z = -10.0
p = tl.sigmoid(z)
pull = tl.grad(lambda z: -tl.log(tl.sigmoid(z)))(z)
weak_pull = tl.grad(lambda z: (tl.sigmoid(z) - 1) ** 2)(z)
print(f"the gradient at z = {z}: {pull:.5f} from cross-entropy, {weak_pull:.5f} from squared error")
assert np.isclose(weak_pull, pull * 2 * p * (1 - p))
