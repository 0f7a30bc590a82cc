"""Lesson 5. Gradient descent.

The gradient points uphill, so take a small step the other way, and repeat. How small is the
learning rate.

Give it a CSV file of two features and then a class to train on that instead of generated
students. Reading a file needs the extra `data`.
"""

import sys
from pathlib import Path

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import datasets, nn, optim, plots


def load(path):
    from tinygrad_lr import tables

    try:
        table = tables.read_table(path, expected=[])
        data = tables.choose(table, target=table.names[-1])
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    if data.X.shape[1] != 2:
        sys.exit(f"{path} must hold two features and then a class, not {data.X.shape[1]} features")
    print(f"read {len(data.y)} rows, and left out {sum(data.rows_left_out.values())} with a missing value")
    return data.X, data.y, [feature.name for feature in data.features]


if len(sys.argv) > 1:
    X, y, features = load(sys.argv[1])
else:
    X, y, features = *datasets.study(rng=0), ["hours of study", "hours of sleep"]


def descend(rate, steps=1000):
    neuron = nn.Neuron(2)
    neuron.load_state_dict({"weight": [0, 0], "bias": 0})
    optimizer, losses, states = optim.SGD(neuron.parameters(), rate), [], []
    for _ in range(steps):
        loss = nn.binary_cross_entropy_with_logits(neuron.logit(X), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()  # each weight becomes weight - rate * gradient
        losses.append(loss.item())
        states.append(neuron.state_dict())
    return neuron, losses, states


neuron, losses, states = descend(rate=0.2)
z = neuron.logit(X)
loss = nn.binary_cross_entropy_with_logits(z, y)
(w1, w2), b = neuron.weight.data, neuron.bias.item()
print(
    f"w = ({w1:.6f}, {w2:.6f}), b = {b:.6f}, loss {loss:.6f}, accuracy {np.mean(neuron.predict(X) == y):.0%}"
)

out = Path("lesson_output")
neuron.zero_grad()
loss.backward()
tl.draw(loss).render(out / "05_graph.png")
plots.save(plots.decision_boundary(neuron, X, y, features=features), out / "05_boundary.png")
plots.boundary_animation(
    neuron, states[:: len(states) // 12], X, y, out / "05_boundary.gif", features=features
)

# Too small a rate crawls. Too large a rate jumps across the valley and lands higher on the other
# side. At 0.2 the loss zigzags until the valley has widened, and then falls smoothly.
ax = plots.loss_curve(descend(rate=1.0)[1], label="rate 1: too large")
plots.loss_curve(losses, ax, label="rate 0.2")
plots.loss_curve(descend(rate=0.005)[1], ax, label="rate 0.005: too small").set_yscale("log")
plots.save(ax, out / "05_rates.png")
print(f"drew the graph, the boundary, its animation and three learning rates in {out}")

# Exercise: the loss has flattened, but is this the bottom? Compare the weights with those of
# tl.logistic.fit(X, y). Then subtract its mean from each column of X, and descend again at 0.2. On the
# generated students, w should now match the fit's coef to four digits. Why does that help?
