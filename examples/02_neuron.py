"""Lesson 2. The artificial neuron, by hand.

Will a student pass? Weigh the hours of study and of sleep, add a bias, and squash the sum z into
a probability p. The loss is -log of the probability that we gave to what really happened.
Add, mul, exp and log are enough for all of it.
"""

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value, nn


def sigmoid(z):
    """1 / (1 + exp(-z)), where a quotient 1 / a is exp(-log(a))."""
    return tl.exp(-1 * tl.log(1 + tl.exp(-1 * z)))


def cross_entropy(p, y):
    """-log(p) if y is 1, and -log(1 - p) if y is 0."""
    return -y * tl.log(p) + (y - 1) * tl.log(1 + -1 * p)


X, y = np.array([[4.86, 9.64], [8.6, 0.05]]), np.array([1, 0])

# First one number at a time, on Values.
w1, w2, b = Value(0.8), Value(0.6), Value(-7.0)
losses = []
for (study, sleep), passed in zip(X, y, strict=True):
    z = w1 * study + w2 * sleep + b
    p = sigmoid(z)
    losses.append(cross_entropy(p, passed))
    print(f"study {study}, sleep {sleep}: z = {z:.3f}, p = {p:.6f}, class {int(p > 0.5)}")
on_values = (losses[0] + losses[1]) * 0.5
on_values.backward()
print(f"Values:  loss {on_values:.6f}, dw ({w1.grad:.6f}, {w2.grad:.6f}), db {b.grad:.6f}")

# Then both rows at once, on Tensors. The two functions above need no change.
w, bias = Tensor([0.8, 0.6]), Tensor(-7.0)
on_tensors = cross_entropy(sigmoid((X * w).sum(axis=1) + bias), y).sum() * 0.5
on_tensors.backward()
print(f"Tensors: loss {on_tensors:.6f}, dw ({w.grad[0]:.6f}, {w.grad[1]:.6f}), db {bias.grad:.6f}")

# The library has the same neuron ready made.
neuron = nn.Neuron(2)
neuron.load_state_dict({"weight": [0.8, 0.6], "bias": -7})
print(f"nn:      loss {nn.binary_cross_entropy(neuron(X), y):.6f}")


# Now look at the first student alone, who passed. Then the loss is -log(p) = log(1 + exp(-z)).
def draw_the_first_student():
    w1, w2, b = Value(0.8), Value(0.6), Value(-7.0)
    study, sleep = Value(4.86, requires_grad=False), Value(9.64, requires_grad=False)
    z = w1 * study + w2 * sleep + b
    loss = tl.log(1 + tl.exp(-1 * z))
    loss.backward()
    print("drew", tl.draw(loss).render("lesson_output/02_graph.png"))
    tl.explain(loss).save("lesson_output/02_walk.html")
    print("open lesson_output/02_walk.html to step through it")


draw_the_first_student()

# Exercise: in the picture, z's gradient is p - 1. Show on paper that it is always p - y. Check it for
# y = 0 and y = 1: tl.grad(lambda z: cross_entropy(sigmoid(z), y))(2.0) should be sigmoid(2.0) - y.
