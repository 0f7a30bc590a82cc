"""Solution to lesson 10. Adam's path does not depend on the scale of the loss."""

import numpy as np
from lessons import run_lesson

import tinygrad_lr as tl

lesson = run_lesson(10)
START = lesson.START

lesson.gradient = tl.grad(lambda w: 100 * lesson.loss(w))
rules = (lesson.descent, lesson.momentum, lesson.adam)
paths = {rule.__name__: np.array([START, *rule(START)]) for rule in rules}
moved = {name: abs(path - lesson.paths[name]).max() for name, path in paths.items()}
for name, distance in moved.items():
    print(f"{name}: strays {distance:.1e} from its old path")

# Every gradient is 100 times as large. Adam divides their mean by the root of their mean square.
# Both grow 100 times, so the step is the same, but for the 1e-8 that guards against dividing by 0.
assert moved["adam"] < 1e-6

# For the other two, it is as if the rate were 100 times as large.
assert moved["descent"] > 1e100
assert moved["momentum"] > 1e100

# Each step of descent now multiplies w[1] by 1 - 0.035 * 5000 = -174: across the valley, and far higher.
assert np.allclose(paths["descent"][1:, 1] / paths["descent"][:-1, 1], 1 - 0.035 * 5000)

# A hundredth of the rate gives them their old paths back.
for rule in (lesson.descent, lesson.momentum):
    assert np.allclose([START, *rule(START, rate=0.035 / 100)], lesson.paths[rule.__name__])
