"""Lesson 18. Your own op.

An op is a forward function, and one rule per input. The rule is given g, the gradient of the
output, and returns the input's share of it. Hypothesis comes with the extra `test`.
"""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import tinygrad_lr as tl

# Suppose that the engine had no arctan. Its derivative is 1 / (1 + x²).
arctan = tl.Op("arctan", forward=np.arctan, vjps=[lambda g, out, x: g / (1 + x**2)])

# The rule uses only what the engine already has, so it can be differentiated and explained too.
print("slope at 2:", tl.grad(arctan)(2.0), " curvature at 2:", tl.grad(tl.grad(arctan))(2.0))
x = tl.Value(2.0)
angle = arctan(x)
print(tl.explain(angle))
angle.backward()
print("drew", tl.draw(angle).render("lesson_output/18_graph.png"))

# Never trust a rule that you have not checked. gradcheck nudges each input and compares.
# One point is not enough, though: this slip of the pen is right at x = 1.
slip = tl.Op("arctan", forward=np.arctan, vjps=[lambda g, out, x: g / (1 + abs(x))])
print("the wrong rule passes at 1:", tl.gradcheck(slip, 1.0))


# So let Hypothesis hunt over values and shapes. It shrinks what it finds to a simple case.
@settings(derandomize=True, deadline=None, database=None, max_examples=50, report_multiple_bugs=False)
@given(x=arrays(float, array_shapes(max_side=3), elements=st.floats(-5, 5)))
def check(op, order, x):
    tl.gradcheck(op, x, order=order)


check(arctan, 2)
print("the right rule passes everywhere that Hypothesis looked, to second order")
try:
    check(slip, 1)
except AssertionError as error:
    print("the wrong rule is caught:", error)

# Exercise: write hypot(a, b) with np.hypot. It needs two rules, and both are short if they use out.
# tl.gradcheck(hypot, 3.0, 4.0, order=2) should pass, and so should arrays of shapes (4, 3) and (3,).
