"""One AdamW step of the lesson's transformer, in each library. Each function returns the step."""

import importlib
from functools import partial

import numpy as np

from tinygrad_lr import optim

lesson = importlib.import_module("examples.16_transformer")
LETTERS, HEADS, DEPTH, RATE = 100, 4, 2, 0.003
WINDOWS = np.random.default_rng(0).integers(LETTERS, size=(16, 33))


def pytorch():
    import torch
    import torch.nn.functional as F

    w = {
        name: torch.tensor(value, requires_grad=True)
        for name, value in lesson.Transformer(LETTERS).state_dict().items()
    }
    optimizer, windows = torch.optim.AdamW(w.values(), lr=RATE, fused=True), torch.tensor(WINDOWS)

    def linear(x, name):
        return F.linear(x, w[f"{name}.weight"], w[f"{name}.bias"])

    def norm(x, name):
        return F.layer_norm(x, x.shape[-1:], w[f"{name}.weight"], w[f"{name}.bias"])

    def step():
        x = F.embedding(windows[:, :-1], w["letter.weight"]) + w["place.weight"]
        for block in (f"blocks.{i}" for i in range(DEPTH)):
            h = norm(x, f"{block}.norm1")
            parts = [linear(h, f"{block}.attention.{part}") for part in ("query", "key", "value")]
            h = F.scaled_dot_product_attention(
                *(p.unflatten(2, (HEADS, -1)).transpose(1, 2) for p in parts), is_causal=True
            )
            x = x + linear(h.transpose(1, 2).flatten(2), f"{block}.attention.mix")
            x = x + linear(linear(norm(x, f"{block}.norm2"), f"{block}.net.0").relu(), f"{block}.net.2")
        loss = F.cross_entropy(linear(norm(x, "norm"), "guess").flatten(0, 1), windows[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss

    return step


def ours(wrap=lambda f: f):
    model = lesson.Transformer(LETTERS)
    optimizer = optim.AdamW(model.parameters(), lr=RATE)

    @wrap
    def step(windows):
        loss = lesson.next_letter_loss(model, windows)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss

    return partial(step, WINDOWS)


def jax_jit():
    import jax
    import jax.numpy as jnp

    def loss(w, windows):
        def linear(x, name):
            return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

        def norm(x, name):
            return jax.nn.standardize(x, epsilon=1e-5) * w[f"{name}.weight"] + w[f"{name}.bias"]

        x = w["letter.weight"][windows[:, :-1]] + w["place.weight"]
        for block in (f"blocks.{i}" for i in range(DEPTH)):
            h = norm(x, f"{block}.norm1")
            parts = [linear(h, f"{block}.attention.{part}") for part in ("query", "key", "value")]
            h = jax.nn.dot_product_attention(
                *(p.reshape(*x.shape[:2], HEADS, -1) for p in parts), is_causal=True
            )
            x = x + linear(h.reshape(x.shape), f"{block}.attention.mix")
            x = x + linear(jax.nn.relu(linear(norm(x, f"{block}.norm2"), f"{block}.net.0")), f"{block}.net.2")
        log_p = jax.nn.log_softmax(linear(norm(x, "norm"), "guess"))
        return -jnp.take_along_axis(log_p, windows[:, 1:, None], axis=2).mean()

    @partial(jax.jit, donate_argnums=0)
    def update(state, windows):
        w, m, v, t = state
        value, g = jax.value_and_grad(loss)(w, windows)
        m = {name: 0.9 * m[name] + 0.1 * g[name] for name in w}
        v = {name: 0.999 * v[name] + 0.001 * g[name] ** 2 for name in w}
        steps = {name: m[name] / (1 - 0.9**t) / (jnp.sqrt(v[name] / (1 - 0.999**t)) + 1e-8) for name in w}
        return value, [{name: w[name] * (1 - RATE * 0.01) - RATE * steps[name] for name in w}, m, v, t + 1]

    w = {name: jnp.asarray(x) for name, x in lesson.Transformer(LETTERS).state_dict().items()}
    state = [w, jax.tree.map(jnp.zeros_like, w), jax.tree.map(jnp.zeros_like, w), jnp.float32(1)]
    windows = jnp.asarray(WINDOWS)

    def step():
        value, state[:] = update(state, windows)
        return jax.block_until_ready((value, state))[0]

    return step
