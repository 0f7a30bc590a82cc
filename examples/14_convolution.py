"""Lesson 14. A convolutional net.

A stroke looks the same wherever it is in a picture. So use one small neuron, a filter, on every
window of the picture. Its weights are used many times, and as always their gradients add up.

This lesson needs the extra `data`, for the digits of lesson 11.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import tinygrad_lr as tl
from tinygrad_lr import nn, optim, plots

digits = load_digits()
X, X_test, y, y_test = train_test_split(digits.images[:, None] / 16, digits.target, random_state=0)

# A convolution is a matrix product. Put each 3 × 3 window in a column, and each filter in a row.
picture, layer = X[0, 0], nn.Conv2d(1, 4, 3, bias=False, rng=0)
windows = np.array([picture[i : i + 3, j : j + 3].ravel() for i in range(6) for j in range(6)]).T
by_hand = layer.weight.data.reshape(4, 9) @ windows
assert np.allclose(layer(X[:1]).data, by_hand.reshape(4, 6, 6))

# Pooling keeps the largest of each 2 × 2 block, so the next filters see twice as far.
rng = np.random.default_rng(0)
net = nn.Sequential(
    *(nn.Conv2d(1, 16, 3, padding=1, rng=rng), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)),  # 16 × 4 × 4
    *(nn.Conv2d(16, 32, 3, padding=1, rng=rng), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2)),  # 32 × 2 × 2
    *(nn.Flatten(), nn.Linear(128, 10, rng=rng)),
)
nn.train(net, X, y, optimizer=optim.Adam(net.parameters(), 0.003), epochs=20, rng=rng)
accuracy = np.mean(net.eval()(X_test).data.argmax(axis=1) == y_test)
print(f"held-out accuracy: {accuracy:.1%}")

# A gradient need not be for a weight. That of the winning logit for each pixel is a saliency map:
# more ink on a red pixel would raise the logit, and more on a blue one would lower it.
pictures = tl.Tensor(X_test[:8])
net(pictures).max(axis=1).sum().backward()

_, axes = plt.subplots(4, 8, figsize=(10, 5.6), layout="constrained", subplot_kw={"xticks": [], "yticks": []})
for ax, weights in zip(axes[:2].ravel(), net[0].weight.data[:, 0], strict=True):
    ax.imshow(weights, cmap="RdBu_r", vmin=-abs(weights).max(), vmax=abs(weights).max())
for above, below, ink, slopes in zip(*axes[2:], pictures.data[:, 0], pictures.grad[:, 0], strict=True):
    above.imshow(ink, cmap="gray_r")
    below.imshow(slopes, cmap="RdBu_r", vmin=-abs(slopes).max(), vmax=abs(slopes).max())
for ax, name in zip(axes[:, 0], ["filters 1 to 8", "filters 9 to 16", "picture", "saliency"], strict=True):
    ax.set_ylabel(name)
Path("lesson_output").mkdir(exist_ok=True)
plots.save(axes[0, 0], "lesson_output/14_filters.png")

# Exercise: move the held-out pictures one pixel to the right with np.roll(X_test, 1, axis=-1). Which
# loses more accuracy, this net or that of lesson 11, which takes each picture as a row of 64? Why?
# One should fall to about 83%, and the other to about 50%.
