"""Lesson 9. The gradient of a matrix product.

A whole layer on a whole batch is one product, Z = X @ W. Its rule needs no new calculus. It is the
rule for a * b, added up over every place where a number was used.
"""

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value

X = np.array([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])  # three rows of two inputs
W = np.array([[0.1, -0.2], [0.3, 0.4]])  # a column of weights for each of two neurons
G = np.array([[1.0, 0.0], [0.0, 2.0], [-1.0, 1.0]])  # suppose that this gradient comes back to Z

# 1. One number at a time. Z[i, j] is the sum over k of X[i, k] * W[k, j].
x, w = ([[Value(entry) for entry in row] for row in matrix] for matrix in (X, W))
z = [[x[i][0] * w[0][j] + x[i][1] * w[1][j] for j in range(2)] for i in range(3)]
sum(G[i, j] * z[i][j] for i in range(3) for j in range(2)).backward()  # so z[i][j] gets the gradient G[i, j]
by_values = np.array([[entry.grad for entry in row] for row in w])

# 2. By hand. W[k, j] was used once for each row i, where it was multiplied by X[i, k]. So it gets
#    the sum over i of X[i, k] * G[i, j]. That is entry [k, j] of another matrix product.
by_hand = X.T @ G

# 3. With Tensors, where that product is the rule of a single node.
rows, weights = Tensor(X), Tensor(W)
Z = rows @ weights
Z.backward(G)

print("from 12 multiplications of Values:", by_values.tolist())
print("X.T @ G:                          ", by_hand.tolist())
print("from one product of Tensors:      ", weights.grad.tolist())
assert np.allclose(by_values, by_hand) and np.allclose(weights.grad, by_hand)

# The same argument gives G @ W.T for X. If you forget the order, only one makes the shapes fit.
assert np.allclose(rows.grad, G @ W.T)

# A bias is added to every row. NumPy calls that broadcasting. Each row is one more use, so what is
# copied on the way forward is summed on the way back.
bias = Tensor([0.0, 0.0])
(X @ W + bias).backward(G)
print("the bias gets the sum of G's rows:", bias.grad.tolist())
print("drew", tl.draw(Z).render("lesson_output/09_product.png"))

# Exercise: find the gradient of trace(A @ B) with respect to A on paper. Check it, with W for B and
# X[:2] for A, against tl.grad(lambda A: np.trace(A @ W))(X[:2]).
