"""Solution to lesson 9. The gradient of trace(A @ B) with respect to A is B.T."""

import numpy as np
from lessons import run_lesson

import tinygrad_lr as tl

lesson = run_lesson(9)

# The trace adds up the diagonal, so trace(A @ B) is the sum over i and k of A[i, k] * B[k, i].
# A[i, k] is used once, and is multiplied by B[k, i]. That is its gradient: B with the indices swapped.
gradient = tl.grad(lambda A: np.trace(A @ lesson.W))(lesson.X[:2])
print("by tl.grad:", gradient.tolist())
print("W.T:       ", lesson.W.T.tolist())
assert np.allclose(gradient, lesson.W.T)

# The lesson's rule says the same. The trace sends back 1 to the diagonal and 0 elsewhere, so G is the
# identity, and G @ B.T is B.T. Where the matrices are not square, only B.T has A's shape.
rng = np.random.default_rng(0)
A, B = tl.Tensor(rng.normal(size=(3, 5))), rng.normal(size=(5, 3))
Z = A @ B
np.trace(Z).backward()
assert np.allclose(Z.grad, np.eye(3))
assert np.allclose(A.grad, B.T)
