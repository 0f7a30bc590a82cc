"""One step of gradient descent on a ReLU net, in each library's quickest usual form.

Each function takes a `Work` and returns a function that takes one step and returns the loss.
"""

import itertools
from functools import partial

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import nn, optim

RATE = 0.01


class Work:
    """Rows, targets and starting weights. Weights are `(n_in, n_out)`, and a lone neuron's a vector."""

    def __init__(self, sizes, n_rows, dtype):
        rng = np.random.default_rng(0)
        self.sizes, self.dtype, self.binary = sizes, dtype, sizes[-1] == 1
        self.name = f"{'neuron of ' + str(sizes[0]) if len(sizes) == 2 else '-'.join(map(str, sizes))}"
        self.name += f", {n_rows:,} rows" + ", float32" * (dtype == "float32")
        self.rtol = 1e-4 if dtype == "float32" else 1e-10
        self.X = rng.normal(size=(n_rows, sizes[0])).astype(dtype)
        self.y = rng.integers(max(2, sizes[-1]), size=n_rows)
        self.params = []
        for n_in, n_out in itertools.pairwise(sizes):
            shape = () if len(sizes) == 2 else (n_out,)
            self.params += [
                (rng.normal(size=(n_in, *shape)) / n_in**0.5).astype(dtype),
                np.zeros(shape, dtype),
            ]
        if self.binary:
            self.y = self.y.astype(dtype).reshape(n_rows, *shape)


SMALL = [([2, 1], 100, "float64"), ([2, 16, 16, 1], 100, "float64"), ([64, 64, 1], 32, "float32")]
LARGE = [([30, 1], 10_000, "float64"), ([784, 128, 1], 128, "float32")]
COMPILED = [*SMALL, *LARGE, ([64, 64, 10], 32, "float64"), ([784, 512, 512, 10], 512, "float32")]


def net(params, X, relu):
    for i in range(0, len(params), 2):
        X = (relu(X) if i else X) @ params[i] + params[i + 1]
    return X


def ours(work, wrap=lambda f: f):
    """Through `nn` and `optim`."""
    lone = len(work.sizes) == 2
    model = nn.Neuron(work.sizes[0], dtype=work.dtype) if lone else nn.MLP(work.sizes, dtype=work.dtype)
    model.load_state_dict(dict(zip(model.state_dict(), [p.T for p in work.params], strict=True)))
    logits = model.logit if lone else model
    loss = nn.binary_cross_entropy_with_logits if work.binary else nn.cross_entropy
    X, y = tl.Tensor(work.X, requires_grad=False), tl.Tensor(work.y, requires_grad=False)
    optimizer = optim.SGD(model.parameters(), lr=RATE)

    @wrap
    def step(X, y):
        value = loss(logits(X), y)
        optimizer.zero_grad()
        value.backward()
        optimizer.step()
        return value

    return partial(step, X, y)


def ours_bare(work):
    """Through `Tensor`s, with the update written by hand."""
    params = [tl.Tensor(p) for p in work.params]
    X, y = tl.Tensor(work.X, requires_grad=False), tl.Tensor(work.y, requires_grad=False)

    def step():
        value = nn.binary_cross_entropy_with_logits(net(params, X, tl.relu), y)
        value.backward()
        for p in params:
            p.data -= RATE * p.grad
            p.grad = None
        return value

    return step


def pytorch_update(params):
    """Quicker than torch.optim.SGD at these sizes."""
    import torch

    with torch.no_grad():
        for p in params:
            p.sub_(p.grad, alpha=RATE)
            p.grad = None


def pytorch(work):
    import torch
    import torch.nn.functional as F

    params = [torch.tensor(p.T.copy(), requires_grad=True) for p in work.params]
    X, y = torch.tensor(work.X), torch.tensor(work.y)
    loss = F.binary_cross_entropy_with_logits if work.binary else F.cross_entropy

    def step():
        z = X @ params[0] + params[1] if len(params) == 2 else F.linear(X, *params[:2])
        for i in range(2, len(params), 2):
            z = F.linear(z.relu(), params[i], params[i + 1])
        value = loss(z, y)
        value.backward()
        pytorch_update(params)
        return value

    return step


def hips_autograd(work):
    import autograd
    import autograd.numpy as anp

    params = [p.copy() for p in work.params]

    @autograd.value_and_grad
    def loss(params):
        z = net(params, work.X, lambda x: x * (x > 0))
        return anp.mean(anp.logaddexp(0, z) - work.y * z)

    def step():
        value, grads = loss(params)
        for p, g in zip(params, grads, strict=True):
            p -= RATE * g
        return value

    return step


def mygrad(work):
    import mygrad as mg
    from mygrad.nnet.activations import relu

    mg.turn_memory_guarding_off()
    params, X = [mg.tensor(p) for p in work.params], mg.tensor(work.X, constant=True)

    def step():
        z = net(params, X, relu)
        value = mg.mean(mg.logaddexp(0, z) - work.y * z)
        value.backward()
        for p in params:
            p.data -= RATE * p.grad
        return value

    return step


def by_hand(work):
    params, X, y, n = [p.copy() for p in work.params], work.X, work.y, len(work.X)
    rows = np.arange(n)

    def step():
        inputs = [X]
        for i in range(0, len(params), 2):
            z = inputs[-1] @ params[i] + params[i + 1]
            if i + 2 < len(params):
                inputs.append(np.maximum(z, 0))
        if work.binary:
            value = (np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))) - y * z).mean()
            g = (1 / (1 + np.exp(-z)) - y) / n
        else:
            z = z - z.max(axis=1, keepdims=True)
            log_p = z - np.log(np.exp(z).sum(axis=1, keepdims=True))
            value, g = -log_p[rows, y].mean(), np.exp(log_p)
            g[rows, y] -= 1
            g /= n
        for i in reversed(range(0, len(params), 2)):
            h = inputs.pop()
            d_w, d_b = h.T @ g, g.sum(axis=0)
            if i:
                g = (g @ params[i].T) * (h > 0)
            params[i] -= RATE * d_w
            params[i + 1] -= RATE * d_b
        return value

    return step


def jax_jit(work):
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    params, X, y = [jnp.asarray(p) for p in work.params], jnp.asarray(work.X), jnp.asarray(work.y)

    def loss(params, X, y):
        z = net(params, X, jax.nn.relu)
        if work.binary:
            return jnp.mean(jax.nn.softplus(z) - y * z)
        return -jnp.take_along_axis(jax.nn.log_softmax(z), y[:, None], axis=1).mean()

    @jax.jit
    def update(params, X, y):
        value, grads = jax.value_and_grad(loss)(params, X, y)
        return value, [p - RATE * g for p, g in zip(params, grads, strict=True)]

    def step():
        value, params[:] = update(params, X, y)
        return value.block_until_ready()

    return step
