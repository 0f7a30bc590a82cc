"""Lesson 13. Batch normalisation.

The last lesson chose weights so that each layer's sums had a good size. Batch norm gives them that
size by force: subtract the batch's mean, and divide by its spread.
"""

from pathlib import Path

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import datasets, nn, optim, plots

# Both steps are ordinary ops, so the gradient flows through the mean and the variance too.
z = tl.Tensor([[1.0, 100.0], [2.0, 300.0], [6.0, 200.0]])
by_hand = (z - z.mean(axis=0)) / (z.var(axis=0) + 1e-5).sqrt()
assert np.allclose(nn.BatchNorm1d(2)(z).data, by_hand.data)  # it also learns a scale and a shift
print("each column now has mean 0 and variance 1:", by_hand.data.round(2).tolist())


# Here is a deep net whose starting weights are much too small.
def deep_net(normalised):
    rng, layers = np.random.default_rng(0), []
    for n_inputs in [2, *[32] * 7]:
        linear = nn.Linear(n_inputs, 32, bias=False, rng=rng)
        linear.weight.data *= 0.5
        layers += [linear, nn.BatchNorm1d(32), nn.Tanh()] if normalised else [linear, nn.Tanh()]
    return nn.Sequential(*layers, nn.Linear(32, 1, rng=rng))


X, y = datasets.moons(256, rng=0)
ax = None
for name, net in [("without", deep_net(False)), ("with batch norm", deep_net(True))]:
    history = nn.train(
        net, X, y, optimizer=optim.SGD(net.parameters(), 0.05), epochs=30, progress=False, rng=0
    )
    print(f"{name}: loss {history.loss[-1]:.3f}")
    ax = plots.loss_curve(history, ax, label=name)

# There is a price: in training, one row's result depends on the other rows of its batch. So the layer
# keeps running averages of the mean and variance, and eval() switches to those.
net.eval()
assert np.isclose(net(X[:1]).item(), net(X).data[0, 0])

Path("lesson_output").mkdir(exist_ok=True)
plots.save(ax, "lesson_output/13_loss.png")

# Exercise: give the Linear layers a bias again. Call net.train(), then backward() on a loss. With batch
# norm after it, a bias has no gradient: abs(net[0].bias.grad).max() should be below 1e-12. Why?
# And why is that no longer so after net.eval()?
