"""Lesson 1. A derivative, a graph, and backward().

A derivative answers one question: if this input moves a little, how far does the result move?
"""

import tinygrad_lr as tl


def f(x):
    h = 3 * x
    return h * h + h


# One way to find out is to try. That takes a run of f for each input, and is only nearly right.
print("by nudging: ", (f(1.0001) - f(1.0)) / 0.0001)

# Wrap the input in a Value, and each operation leaves a node in a graph. backward() walks that
# graph once, and finds the exact derivative for every node.
x = tl.Value(1.0)
h = 3 * x
y = h * h + h
y.backward()
print("by backward:", x.grad)

# h is used three times, so a nudge to h reaches y by three routes. Their effects add up:
# 3 + 3 + 1 = 7. Follow the running sum in the steps, and count h's arrows in the picture.
print(tl.explain(y))
print("drew", tl.draw(y).render("lesson_output/01_graph.png"))

# A leaf goes on adding from one backward() to the next, which is why training loops clear it.
y.backward()
print("after a second backward:", x.grad)
x.grad = 0

# Exercise: work out x.grad for y = h * h * h on paper. Check it against backward() on a new graph, and
# against tl.grad(lambda x: (3 * x) ** 3)(1.0).
