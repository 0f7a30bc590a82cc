"""Solution to lesson 16. Without the mask, the transformer learns to copy the answer.

A smaller model and a shorter text than the lesson's are enough to show it.
"""

import os
from pydoc_data.topics import topics

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in the lesson, and before NumPy loads

import numpy as np
from lessons import run_lesson

from tinygrad_lr import nn, optim

masked, unmasked = run_lesson(16), run_lesson(16, change=(" + future)", ")"))

alphabet, text = np.unique(list(" ".join(topics["specialnames"].split())), return_inverse=True)
training, held_out = np.split(text, [len(text) * 9 // 10])
rng = np.random.default_rng(0)


def train(lesson):
    model = lesson.Transformer(len(alphabet), width=32, heads=2, depth=1)
    optimizer = optim.AdamW(model.parameters(), lr=0.01)
    for _ in range(400):
        optimizer.zero_grad()
        lesson.next_letter_loss(model, lesson.sample_windows(training, 16, rng)).backward()
        optimizer.step()
    return model


def loss_at_each_place(model, windows):
    logits = model(windows[:, :-1])
    return np.array([nn.cross_entropy(logits[:, i], windows[:, i + 1]).item() for i in range(masked.CONTEXT)])


honest, cheat = train(masked), train(unmasked)
test = masked.sample_windows(held_out, 1000, rng)
honest_losses, cheat_losses = loss_at_each_place(honest, test), loss_at_each_place(cheat, test)
for name, losses in [("with the mask", honest_losses), ("without", cheat_losses)]:
    print(f"{name}: loss {losses[:-1].mean():.2f} at the first 31 places, and {losses[-1]:.2f} at the last")

# The answer for each place is the input at the next place. With no mask, attention can just look there.
assert cheat_losses[:-1].mean() < honest_losses[:-1].mean() / 10

# The last place has no next one to look at, and writing uses only the last place. There the model has
# had one place in 32 to learn the language from, so it does worse than the honest one.
assert cheat_losses[-1] > honest_losses[-1] + 0.1

# To be sure that it copies, shuffle the text. Nobody could guess the next letter now, yet it does.
nonsense = masked.sample_windows(rng.permutation(held_out), 100, rng)
right = {}
for name, model in [("with the mask", honest), ("without", cheat)]:
    guesses = model(nonsense[:, :-1]).data.argmax(axis=-1)
    right[name] = np.mean(guesses[:, :-1] == nonsense[:, 1:-1])
    print(f"{name}: {right[name]:.0%} of shuffled letters guessed right")
assert right["with the mask"] < 0.2
assert right["without"] > 0.9
