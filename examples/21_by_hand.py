"""Lesson 21. The backward pass of a two-layer net, by hand.

You have seen each rule alone. Now write a whole backward pass in NumPy, and let the library mark it.
"""

from pathlib import Path

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import Tensor

rng = np.random.default_rng(0)
X, y = rng.normal(size=(4, 2)).round(1), np.array([[1.0], [0.0], [0.0], [1.0]])
W1, b1, W2, b2 = (Tensor(rng.normal(size=shape).round(1)) for shape in [(2, 3), 3, (3, 1), 1])

with tl.record():
    z = X @ W1 + b1
    h = z.tanh()
    guess = h @ W2 + b2
    error = guess - y
    loss = (error**2).mean()
walk = tl.explain(loss)

# Go through the lines from the last to the first. d_error is short for d(loss)/d(error).
# A square's slope is twice its input. Here is a first try.
report = walk.check({"error": 2 * error.data})
print(report, end="\n\n")
assert report.first_wrong == "error"

# The mean divided by 4, so its gradient does too. Subtracting y changes no slope.
d_error = 2 * error.data / 4
d_guess = d_error

# In a product, each factor's gradient is the upstream gradient times the other factor, transposed.
# There is only one order in which the shapes fit. The bias was copied to four rows, so it gets their sum.
d_W2 = h.data.T @ d_guess
d_h = d_guess @ W2.data.T
d_b2 = d_guess.sum(axis=0)

report = walk.check({"error": d_error, "guess": d_guess, "W2": d_W2, "b2": d_b2, "h": d_h})
print(report)
assert report.ok

# The same graph makes a sheet to fill in with a calculator, and its key.
Path("lesson_output").mkdir(exist_ok=True)
walk.worksheet("lesson_output/21_sheet.html")
walk.save("lesson_output/21_key.md")
print("drew", tl.draw(loss, detail="shapes").render("lesson_output/21_graph.png"))

# Exercise: finish the pass. Work out d_z, d_W1 and d_b1, and print
# walk.check({"z": d_z, "W1": d_W1, "b1": d_b1}). If a hint is not enough, print that report's .answer.
