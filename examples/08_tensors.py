"""Lesson 8. Tensors, a real net, and vanishing gradients.

A node can hold a whole array, so one op does the work of thousands of Values.

The digits are those of Alpaydin and Kaynak, as scikit-learn bundles them, so this lesson needs
the extra `data`.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import tinygrad_lr as tl
from tinygrad_lr import nn, plots

# To add one bias to every row, NumPy broadcasts: it copies the bias. Each copy is a use, and the
# gradients of uses add up. So what is copied forward is summed backward.
rows, bias = np.ones((4, 3)), tl.Tensor([1.0, 2.0, 3.0])
(rows + bias).sum().backward()
print("four rows each send 1 back to the bias:", bias.grad)

# An 8 × 8 picture is a row of 64 numbers. The net gives ten logits, one per digit, and a softmax
# turns them into probabilities. The loss is still -log of the one given to the truth.
X, y = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(X / 16, y, random_state=0)
net = nn.MLP([64, 64, 10], rng=0)
history = nn.train(net, X, y, nn.cross_entropy, epochs=40, validation=(X_test, y_test), rng=0)
print(f"held-out accuracy: {np.mean(net(X_test).data.argmax(axis=1) == y_test):.1%}")
_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
plots.loss_curve(history, left)

# Deeper is not always better. Each layer multiplies the gradient by its local derivative, and a
# sigmoid's is at most 1/4. After eight of them little is left. A ReLU's is 1 wherever it is on.
for activation in (nn.Sigmoid, nn.ReLU):
    deep = nn.MLP([64, *[32] * 8, 10], activation, rng=0)
    nn.cross_entropy(deep(X), y).backward()
    plots.gradient_sizes(deep, right, label=activation.__name__)
    print(
        f"{activation.__name__}: the first layer's largest gradient is {abs(deep[0].weight.grad).max():.0e}"
    )

Path("lesson_output").mkdir(exist_ok=True)
plots.save(left, "lesson_output/08_digits.png")

# Exercise: add nn.Tanh to the second plot. Where does it fall, and what is its steepest slope?
