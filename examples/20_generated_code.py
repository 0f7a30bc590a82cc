"""Lesson 20. The backward pass as code.

Building a graph at every step is bookkeeping, and it comes out the same each time. tl.compile
does it once, and writes down the NumPy that was run.
"""

import timeit

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import datasets, nn, optim

X, y = datasets.moons(100, rng=0)
rng = np.random.default_rng(0)
weights = {"W": rng.normal(size=(2, 8)), "b": np.zeros(8), "v": rng.normal(size=8)}


def loss(weights, X, y):
    a = X @ weights["W"] + weights["b"]
    h = tl.tanh(a)
    error = h @ weights["v"] - y
    return (error**2).mean()


# Read the backward part from the top. It is the forward part from the bottom, one rule at a time.
eager = tl.value_and_grad(loss)
fast = tl.compile(eager, pure=True)  # a promise that the loss depends on its arguments alone
fast(weights, X, y)
print(fast.source)
for name, f in [("eager", eager), ("compiled", fast)]:
    print(f"{name}: {timeit.timeit(lambda f=f: f(weights, X, y), number=500) * 2000:.0f} µs a call")

# Here is the graph that the code came from, under the same names.
a = X @ tl.Tensor(weights["W"], "W") + tl.Tensor(weights["b"], "b")
h = tl.tanh(a)
error = h @ tl.Tensor(weights["v"], "v") - y
print("drew", tl.draw((error**2).mean()).render("lesson_output/20_graph.png"))

# A model trains through compiled code with one more line: the decorator.
model = nn.MLP([2, 16, 1], rng=0)
optimizer = optim.Adam(model.parameters(), lr=0.03)


@tl.compile
def step(X, y):
    loss = nn.binary_cross_entropy_with_logits(model(X)[:, 0], y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss


losses = [step(X, y) for _ in range(300)]
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")

# Exercise: compile tl.grad(tl.grad(tl.sigmoid)), call it once, and read its source. Can you write it
# shorter, as one formula in s = sigmoid(x)? Compare the two at a few points: at 1.0, both give -0.090858.
