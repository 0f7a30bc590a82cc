"""Solution to lesson 11. The loss of a new net, and the picture that a trained net finds hardest."""

import matplotlib.pyplot as plt
import numpy as np
from lessons import run_lesson

import tinygrad_lr as tl
from tinygrad_lr import nn, plots

lesson = run_lesson(11)
X_test, y_test = lesson.X_test, lesson.y_test

# A new net has small weights, so its ten logits are all near 0, and softmax gives each digit about
# 1/10. Whichever digit is true, the loss is then about -log(1/10) = 2.303.
untrained = nn.cross_entropy(nn.MLP([64, 64, 10], rng=0)(lesson.X), lesson.y).item()
print(f"a new net's loss is {untrained:.3f}, and log 10 is {np.log(10):.3f}")
assert abs(untrained - np.log(10)) < 0.1

logits = lesson.net(X_test).data
losses = nn.cross_entropy(logits, y_test, reduction="none").data
worst = losses.argmax()
p, truth = tl.softmax(logits[worst]), y_test[worst]
print(f"picture {worst} has the largest loss, {losses[worst]:.1f}")
print(f"it is labelled {truth}, which gets p = {p[truth]:.5f}, while {p.argmax()} gets p = {p.max():.3f}")
assert worst == 181  # the figure that the exercise gives
assert np.isclose(losses[worst], -np.log(p[truth]))
assert p.argmax() != truth

# -log has no ceiling, so being sure and wrong is very dear. This one picture of 450 costs more than
# the easiest 400 together.
assert losses[worst] > np.sort(losses)[:400].sum()

_, ax = plt.subplots(figsize=(3, 3), subplot_kw={"xticks": [], "yticks": []})
ax.imshow(X_test[worst].reshape(8, 8), cmap="gray_r")
ax.set_title(f"labelled {truth}, taken for {p.argmax()}")
plots.save(ax, "lesson_output/11_hardest.png")
print("drew lesson_output/11_hardest.png")
