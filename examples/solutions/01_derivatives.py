"""Solution to lesson 1. The derivative of h * h * h, where h = 3 * x."""

import math

import tinygrad_lr as tl

# h is used three times. Along each route, a nudge to h is multiplied by the other two factors, h².
# The routes add up to dy/dh = 3h². A nudge to x moves h three times as far, so dy/dx = 3h² * 3.
# At x = 1, where h = 3, that is 27 * 3 = 81.
for start in (1.0, -2.0, 0.5):
    x = tl.Value(start)
    h = 3 * x
    y = h * h * h
    y.backward()

    on_paper = 3 * h.data**2 * 3
    print(f"x = {start:4}: {on_paper} on paper, {x.grad} by backward")
    assert math.isclose(h.grad, 3 * h.data**2)
    assert math.isclose(x.grad, on_paper)
