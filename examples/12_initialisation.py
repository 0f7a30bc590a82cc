"""Lesson 12. Starting weights, and vanishing gradients.

Each layer multiplies the signal by its weights on the way forward, and the gradient on the way back.
A factor of 0.5 at each of eight layers leaves 0.004. So the size of the starting weights matters.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from tinygrad_lr import nn, plots

WIDTH, DEPTH = 100, 8
rng = np.random.default_rng(0)
X, y = rng.normal(size=(200, WIDTH)), rng.integers(10, size=200)


# A sum of n terms is about √n times as large as one term. So weights of size 1/√n keep a signal's size.
def deep_net(gain):
    net = nn.MLP([WIDTH] * (DEPTH + 1) + [10], nn.Tanh)
    for layer in net[::2]:
        layer.weight.data = gain * rng.normal(size=layer.weight.shape) / np.sqrt(WIDTH)
        layer.bias.data[:] = 0
    return net


_, axes = plt.subplots(2, 3, figsize=(14, 7.5), layout="constrained")
for (above, below), gain in zip(axes.T, [0.5, 1.2, 4.0], strict=True):
    net = deep_net(gain)
    loss = nn.cross_entropy(net(X), y)
    loss.backward()
    plots.activation_histograms(loss, above).set_title(f"weights of size {gain}/√n")
    plots.gradient_histograms(loss, below)
    print(f"gain {gain}: the first layer's gradient has size {net[0].weight.grad.std():.1e}")

# Too small: the activations shrink to nothing going forward, and the gradients vanish going back.
# Too large: the tanh's values pile up at ±1, and the gradients grow at each layer going back.
# In between, all the layers look alike. nn.MLP starts its weights near there.
Path("lesson_output").mkdir(exist_ok=True)
plots.save(axes[0, 0], "lesson_output/12_histograms.png")

# Exercise: change nn.Tanh to nn.ReLU, which zeroes half of the entries. Which gain from 1 to 2 keeps the
# layers alike now, and why? With net = deep_net(gain), compare the last hidden layer with the first:
# net[:-1](X).data.std() / net[:2](X).data.std() should be from 0.5 to 2. A gain of 1 gives about 0.1.
