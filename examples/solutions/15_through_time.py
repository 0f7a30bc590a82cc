"""Solution to lesson 15. An LSTM's gradient lasts as long as its forget gate stays open."""

import matplotlib.pyplot as plt
import numpy as np
from lessons import run_lesson

import tinygrad_lr as tl
from tinygrad_lr import nn, plots

lesson = run_lesson(15)
steps, answers = lesson.batch()


def gradient_sizes(extra_bias):
    cell, head = nn.LSTMCell(1, lesson.UNITS, rng=0), nn.Linear(lesson.UNITS, 1, rng=1)
    cell.bias_ih.data[32:64] += extra_bias
    states = [cell(steps[0])]
    for x in steps[1:]:
        states.append(cell(x, states[-1]))
    last_h, _ = states[-1]
    nn.binary_cross_entropy_with_logits(head(last_h), answers).backward()
    return [np.linalg.norm(c.grad) for _, c in states]


# The new c is gate * c + news, so each step back multiplies c's gradient by the gate, a sigmoid.
# In a new cell that is about sigmoid(0) = 0.5, and 19 halvings leave next to nothing. With 3 added it
# is about sigmoid(3) = 0.95. Some gradient also comes back through h, so more arrives than this says.
_, ax = plt.subplots(layout="constrained")
left = {}
for extra_bias in (0.0, 3.0):
    sizes = gradient_sizes(extra_bias)
    left[extra_bias], by_gate = sizes[0] / sizes[-1], tl.sigmoid(extra_bias) ** (lesson.STEPS - 1)
    print(f"bias + {extra_bias}: first / last is {left[extra_bias]:.1g}, and by the gate alone {by_gate:.1g}")
    ax.semilogy(range(1, lesson.STEPS + 1), sizes, ".-", label=f"forget gate's bias + {extra_bias:g}")

# So an LSTM's gradient vanishes too, unless the gate is open. That is why its bias is often started high.
assert left[0] < 1e-3
assert 0.3 < left[3] < 3

ax.set(xlabel="time step", ylabel="size of c's gradient", xticks=[1, 5, 10, 15, 20])
ax.legend()
plots.save(ax, "lesson_output/15_lstm.png")
print("drew lesson_output/15_lstm.png")
