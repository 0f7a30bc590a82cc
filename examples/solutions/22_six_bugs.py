"""Solution to lesson 22. The six programs, mended."""

import numpy as np
from lessons import run_lesson

import tinygrad_lr as tl
from tinygrad_lr import nn

lesson = run_lesson(22)
X, y, train, log_loss = lesson.X, lesson.y, lesson.train, lesson.log_loss


def first():  # backward() adds to .grad, so clear it at every step
    model = nn.MLP([2, 16, 1], rng=0)
    return train(model, lambda: log_loss(model(X), y), clear=True)


def second():  # .data is a plain array, through which no gradient goes back
    model = nn.MLP([2, 16, 1], rng=0)
    return train(model, lambda: log_loss(model[2](tl.relu(model[0](X))), y))


def third():  # a column minus a row compares every guess with every label, so make the labels a column
    model = nn.MLP([2, 16, 1], rng=0)
    return train(model, lambda: ((model(X).sigmoid() - y) ** 2).mean())


def fourth():  # the slope is 1 on the right of 0, and 0.1 on the left
    model = nn.MLP([2, 16, 1], rng=0)
    rule = lambda g, out, x: g * np.where(x > 0, 1, 0.1)  # noqa: E731
    leaky = tl.Op("leaky", lambda x: np.where(x > 0, x, 0.1 * x), [rule])
    return train(model, lambda: log_loss(model[2](leaky(model[0](X))), y))


def fifth():  # a sigmoid's slope is at most 1/4, and six of them leave little. A tanh's is up to 1
    model = nn.MLP([2, *[16] * 6, 1], nn.Tanh, rng=0)
    return train(model, lambda: log_loss(model(X), y))


def sixth():  # one NaN spreads to every weight, so leave its row out
    model = nn.MLP([2, 16, 1], rng=0)
    rows = lesson.from_a_file
    whole = ~np.isnan(rows).any(axis=1)
    return train(model, lambda: log_loss(model(rows[whole]), y[whole]))


bugs = ["stale-gradient", "no-gradient", "broadcast", "wrong-rule", "vanishing", "nan"]
for bug, broken, mended in zip(
    bugs, lesson.PROGRAMS, [first, second, third, fourth, fifth, sixth], strict=True
):
    with np.errstate(invalid="ignore"):
        model, loss = broken()
    assert tl.diagnose(loss, model)[0].kind == bug
    model, loss = mended()
    print(f"without its {bug} bug, the {mended.__name__} program ends at {loss:.3f}")
    assert not tl.diagnose(loss, model)
    assert loss.item() < 0.1
