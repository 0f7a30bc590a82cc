"""Lesson 8. A net of single numbers.

A layer is a list of neurons, and a net is a list of layers. Here is one built from Values alone, as
in Karpathy's micrograd. It is slow, and there is nothing in it that you have not already seen.
"""

from pathlib import Path

import numpy as np

from tinygrad_lr import Value, datasets, plots

rng = np.random.default_rng(0)


class Neuron:
    def __init__(self, n_inputs):
        self.weights = [Value(w) for w in rng.uniform(-1, 1, n_inputs)]
        self.bias = Value(0.0)

    def __call__(self, inputs):
        return sum((w * x for w, x in zip(self.weights, inputs, strict=True)), self.bias)


# Two inputs, eight hidden neurons that bend their sums with tanh, and one neuron that gives the logit.
hidden, last = [Neuron(2) for _ in range(8)], Neuron(8)
parameters = [p for neuron in [*hidden, last] for p in [*neuron.weights, neuron.bias]]


def logit(row):
    return last([neuron(row).tanh() for neuron in hidden])


# The loss of a row is the cross-entropy of lesson 4, written with the logit: softplus(z) - y·z.
X, y = datasets.moons(60, rng=0)
X = (X - X.mean(axis=0)) / X.std(axis=0)


def loss():
    logits = [logit(row) for row in X]
    return sum(z.softplus() - int(label) * z for z, label in zip(logits, y, strict=True)) / len(y)


# The loop is that of lesson 5. It does not care how many parameters there are, or where they sit.
for step in range(301):
    total = loss()
    for p in parameters:
        p.grad = 0
    total.backward()
    for p in parameters:
        p.data -= 1.0 * p.grad
    if step % 100 == 0:
        print(f"step {step}: loss {total.data:.3f}")

right = sum((logit(row).data > 0) == label for row, label in zip(X, y, strict=True))
print(f"{len(parameters)} parameters get {right} of {len(y)} points right")


# To draw the boundary we need thousands of points. A Value times an array is an array, so pass columns.
def probabilities(rows):
    return logit(rows.T).sigmoid().data


Path("lesson_output").mkdir(exist_ok=True)
plots.save(plots.decision_boundary(probabilities, X, y), "lesson_output/08_boundary.png")

# Exercise: how many nodes does one step make? Count them on paper for one row, and then for all 60.
# Nodes are numbered as they are made, so after a, b = loss(), loss() your count should be
# b.index - a.index. With the matrices of the next lesson, about ten nodes do the same work.
