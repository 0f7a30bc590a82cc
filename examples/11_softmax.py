"""Lesson 11. Softmax and the digits.

With ten classes, the net gives ten logits. Softmax turns them into probabilities: exponentiate each,
then divide by the total. The loss is still -log of the probability given to the truth.

The digits are those of Alpaydin and Kaynak, as scikit-learn bundles them, so this lesson needs
the extra `data`.
"""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import tinygrad_lr as tl
from tinygrad_lr import nn, plots

# By hand, on three classes of which the first is true.
logits = tl.Tensor([2.0, 1.0, -1.0])
p = logits.exp() / logits.exp().sum()
loss = -p[0].log()
loss.backward()
print("probabilities:", p.data.round(3), " loss:", round(loss.item(), 3))

# As for the single neuron, the gradient is the probability less the truth.
print("gradient:     ", logits.grad.round(3))
assert np.allclose(logits.grad, p.data - [1, 0, 0])

# nn.cross_entropy does the same from the logits, and does not overflow when one of them is 1000.
assert np.isclose(nn.cross_entropy(logits, 0).item(), loss.item())

# An 8 × 8 picture is a row of 64 numbers. Keep a quarter of the pictures back, to test on.
X, y = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(X / 16, y, random_state=0)
net = nn.MLP([64, 64, 10], rng=0)
history = nn.train(net, X, y, nn.cross_entropy, epochs=40, validation=(X_test, y_test), rng=0)
print(f"held-out accuracy: {np.mean(net(X_test).data.argmax(axis=1) == y_test):.1%}")

Path("lesson_output").mkdir(exist_ok=True)
plots.save(plots.loss_curve(history), "lesson_output/11_loss.png")

# Exercise: print the loss of a new net, before any training. Why is it close to 2.3? Then find the held-out
# picture with the largest loss, using reduction="none", and look at it. It should be X_test[181], with a
# loss of about 9.5.
