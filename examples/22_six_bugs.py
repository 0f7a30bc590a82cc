"""Lesson 22. Six broken programs.

Each trains a small net on the moons, and has one classic bug. None raises an error: the net just
learns badly. `tl.diagnose` reads the graph of the last loss, and says what it finds.
"""

from pathlib import Path

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import datasets, nn, optim

X, labels = datasets.moons(100, rng=0)
y = labels[:, None].astype(float)
from_a_file = X.copy()
from_a_file[37, 1] = np.nan  # an empty cell
log_loss = nn.binary_cross_entropy_with_logits


def train(model, compute_loss, clear=True, steps=200):
    """Return the model and its last loss."""
    optimizer = optim.Adam(model.parameters(), lr=0.02)
    for _ in range(steps):
        loss = compute_loss()
        if clear:
            optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return model, loss


def first():
    model = nn.MLP([2, 16, 1], rng=0)
    return train(model, lambda: log_loss(model(X), y), clear=False)


def second():
    model = nn.MLP([2, 16, 1], rng=0)

    def compute_loss():
        hidden = model[0](X).data
        return log_loss(model[2](tl.relu(hidden)), y)

    return train(model, compute_loss)


def third():
    model = nn.MLP([2, 16, 1], rng=0)
    return train(model, lambda: ((model(X).sigmoid() - labels) ** 2).mean())


def fourth():
    model = nn.MLP([2, 16, 1], rng=0)
    leaky = tl.Op("leaky", lambda x: np.where(x > 0, x, 0.1 * x), [lambda g, out, x: g * (x < 0)])
    return train(model, lambda: log_loss(model[2](leaky(model[0](X))), y))


def fifth():
    model = nn.MLP([2, *[16] * 6, 1], nn.Sigmoid, rng=0)
    return train(model, lambda: log_loss(model(X), y), steps=20)


def sixth():
    model = nn.MLP([2, 16, 1], rng=0)
    return train(model, lambda: log_loss(model(from_a_file), y), steps=1)


PROGRAMS = [first, second, third, fourth, fifth, sixth]
with np.errstate(invalid="ignore"):
    for program in PROGRAMS:
        model, loss = program()
        print(f"The {program.__name__} program ends with a loss of {loss:.3f}.")
        print(tl.diagnose(loss, model), end="\n\n")

# A picture marks the same findings.
Path("lesson_output").mkdir(exist_ok=True)
print("drew", tl.draw(third()[1], detail="shapes").render("lesson_output/22_broadcast.png"))

# Exercise: mend each program. When all six print "Nothing was found.", let each take 200 steps.
# Every loss should then end below 0.1.
