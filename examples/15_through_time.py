"""Lesson 15. Backpropagation through time.

A recurrent cell reads a sequence one step at a time, and hands a state to itself. Written out, that
is a deep net whose layers all share one set of weights. Nothing new is needed to differentiate it.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from tinygrad_lr import nn, optim, plots

STEPS, UNITS = 20, 32
rng = np.random.default_rng(0)


# The task: read 20 numbers, then say whether they add up to more than 0.
def batch(n=64):
    steps = rng.normal(size=(STEPS, n, 1))
    return steps, (steps.sum(axis=0) > 0).astype(float)


def run(cell, head, steps, answers):
    states = [cell(steps[0])]  # with no state given, it starts from zeros
    for x in steps[1:]:
        states.append(cell(x, states[-1]))
    return states, nn.binary_cross_entropy_with_logits(head(states[-1]), answers)


# Each step back multiplies the gradient by the same matrix, and by tanh's slope, which is at most 1.
# So it shrinks or grows much like a power.
_, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
for gain in (1, 2, 6):
    cell, head = nn.RNNCell(1, UNITS, rng=0), nn.Linear(UNITS, 1, rng=1)
    cell.weight_hh.data *= gain
    states, loss = run(cell, head, *batch())
    loss.backward()
    left.semilogy(
        range(1, STEPS + 1), [np.linalg.norm(h.grad) for h in states], ".-", label=f"weights × {gain}"
    )
left.set(xlabel="time step", ylabel="size of the state's gradient", xticks=[1, 5, 10, 15, 20])
left.legend()

# In training, a gradient now and then explodes, and one such step undoes what was learned.
# Clipping keeps the gradient's direction, and limits its length.
for name, limit in [("unclipped", np.inf), ("clipped at 0.3", 0.3)]:
    cell, head, losses = nn.RNNCell(1, UNITS, rng=0), nn.Linear(UNITS, 1, rng=1), []
    parameters = cell.parameters() + head.parameters()
    optimizer, longest = optim.SGD(parameters, 0.5), 0
    for _ in range(600):
        _, loss = run(cell, head, *batch())
        optimizer.zero_grad()
        loss.backward()
        longest = max(longest, nn.clip_grad_norm_(parameters, limit))
        optimizer.step()
        losses.append(loss.item())
    print(f"{name}: the longest gradient was {longest:.1f}, and the loss ends at {np.mean(losses[-50:]):.2f}")
    plots.loss_curve(np.convolve(losses, np.ones(20) / 20, "valid"), right, label=name)

Path("lesson_output").mkdir(exist_ok=True)
plots.save(left, "lesson_output/15_gradients.png")

# Exercise: an nn.LSTMCell's state is a pair (h, c), and c is carried on by the forget gate, not by a
# matrix. Plot the size of c.grad for one: at the first step it should be about 0.0001 of that at the last.
# Then add 3 to that gate's bias, cell.bias_ih.data[32:64], and the two should be about equal. Why?
