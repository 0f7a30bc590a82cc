"""Lesson 16. A small transformer.

Nothing new is needed: attention is two matrix products and a softmax. This one reads Python's
own help text, 32 characters at a time, and learns to guess each next character.

Run it with a number to train for that many steps instead of 800.
"""

import os
import sys
from pathlib import Path
from pydoc_data.topics import topics

# Products this small gain little from a second thread, and on a busy machine the threads spend
# twenty times as long waiting for each other. NumPy reads this setting as it loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import nn, optim, plots

CONTEXT = 32


# Each position asks a question (query), offers an answer to others' questions (key), and has
# something to pass on (value). It takes a mean of the values, weighted by how well each key fits
# its query. Several heads do so side by side, each in its own slice of the width.
class Attention(nn.Module):
    def __init__(self, width, heads, **settings):
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width, **settings) for _ in range(4))
        self.heads = heads

    def forward(self, x):
        batch, length, width = x.shape
        q, k, v = (
            layer(x).reshape(batch, length, self.heads, -1).swapaxes(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        # Causal: the future scores -inf, which the softmax turns into a weight of exactly 0.
        future = np.triu(np.full((length, length), -np.inf, x.dtype), k=1)
        weights = tl.softmax((q * (width / self.heads) ** -0.5) @ k.mT + future)
        return self.mix((weights @ v).swapaxes(1, 2).reshape(batch, length, width))


# Attention moves information between positions, and then a small net works on each position alone.
# Both add to x instead of replacing it, so gradients have a straight way back.
class Block(nn.Module):
    def __init__(self, width, heads, rng, dtype):
        self.norm1, self.norm2 = nn.LayerNorm(width, dtype=dtype), nn.LayerNorm(width, dtype=dtype)
        self.attention = Attention(width, heads, rng=rng, dtype=dtype)
        self.net = nn.MLP([width, 4 * width, width], rng=rng, dtype=dtype)

    def forward(self, x):
        x = x + self.attention(self.norm1(x))
        return x + self.net(self.norm2(x))


class Transformer(nn.Module):
    def __init__(self, letters, width=64, heads=4, depth=2, rng=0, dtype=np.float32):
        rng = np.random.default_rng(rng)
        self.letter = nn.Embedding(letters, width, rng=rng, dtype=dtype)
        self.place = nn.Embedding(CONTEXT, width, rng=rng, dtype=dtype)
        self.blocks = nn.Sequential(*(Block(width, heads, rng, dtype) for _ in range(depth)))
        self.norm = nn.LayerNorm(width, dtype=dtype)
        self.guess = nn.Linear(width, letters, rng=rng, dtype=dtype)

    def forward(self, text):
        x = self.letter(text) + self.place(np.arange(text.shape[1]))
        return self.guess(self.norm(self.blocks(x)))


def next_letter_loss(model, windows):
    logits = model(windows[:, :-1])
    return nn.cross_entropy(logits.reshape(-1, logits.shape[-1]), windows[:, 1:].reshape(-1))


def sample_windows(text, n, rng):
    return text[rng.integers(len(text) - CONTEXT, size=(n, 1)) + np.arange(CONTEXT + 1)]


# Before training, check the gradient of a tiny copy. gradcheck nudges every entry of every weight.
def check_gradient():
    tiny = Transformer(letters=5, width=4, heads=2, depth=1, dtype=np.float64)
    windows = np.array([[0, 1, 2, 1, 4], [3, 3, 0, 2, 1]])
    return tl.gradcheck(lambda *_: next_letter_loss(tiny, windows), *tiny.parameters())


def main(steps=800):
    print("gradcheck passes:", check_gradient())
    # Several topics quote the same paragraphs. Keep each once, so that held-out text is really new.
    paragraphs = dict.fromkeys(" ".join(p.split()) for topic in topics.values() for p in topic.split("\n\n"))
    alphabet, text = np.unique(list("\n".join(paragraphs)), return_inverse=True)
    training, held_out = np.split(text, [len(text) * 9 // 10])
    rng = np.random.default_rng(0)
    test = sample_windows(held_out, 300, rng)

    # The model to beat: count which letter follows which.
    counts = np.full((len(alphabet), len(alphabet)), 0.1)
    np.add.at(counts, (training[:-1], training[1:]), 1)
    bigram = -np.log(counts / counts.sum(axis=1, keepdims=True))[test[:, :-1], test[:, 1:]].mean()

    model, losses = Transformer(len(alphabet)), []
    optimizer = optim.AdamW(model.parameters(), lr=3e-3)
    for step in range(steps):
        loss = next_letter_loss(model, sample_windows(training, 16, rng))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if step % 100 == 0:
            print(f"step {step}: loss {loss:.3f}", flush=True)

    with tl.no_grad():
        print(f"held-out loss: transformer {next_letter_loss(model, test):.3f}, bigram {bigram:.3f}")
        written = list(held_out[:CONTEXT])
        for _ in range(200):
            logits = model(np.array([written[-CONTEXT:]])).data[0, -1].astype(float)
            written.append(rng.choice(len(alphabet), p=tl.softmax(logits / 0.7)))
    print("it writes:", ascii("".join(alphabet[written[CONTEXT:]])))

    ax = plots.loss_curve(losses, label="transformer")
    ax.axhline(bigram, linestyle="--", color="grey", label="bigram, held out")
    ax.legend()
    Path("lesson_output").mkdir(exist_ok=True)
    plots.save(ax, "lesson_output/16_loss.png")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

# Exercise: take `+ future` out of the attention. The held-out loss should fall from about 1.9 to 0.1,
# and yet the writing gets worse. What has the model learned to do? Test your idea on the last place alone,
# in main: nn.cross_entropy(model(test[:, :-1])[:, -1], test[:, -1]) should be above 2.5.
