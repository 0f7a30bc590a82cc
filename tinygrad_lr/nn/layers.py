"""Layers. Each is a few ops of the engine, so none has a derivative of its own."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ..datasets import Rng
from ..engine import ops
from ..engine.node import Node
from ..engine.op import Array
from ..engine.tensor import Tensor, as_node
from . import fused
from .module import Module
from .on_values import on_values


def starting_weights(
    n_in: int, shape: tuple[int, ...], rng: "np.random.Generator", dtype: DTypeLike
) -> Tensor:
    """PyTorch's starting weights: within ±1/√n_in, so that a sum over n_in inputs stays near 1."""
    if min((n_in, *shape)) < 1:
        raise ValueError(f"a layer needs at least one input and one output, not sizes {(n_in, *shape[:-1])}")
    return Tensor(rng.uniform(-1, 1, shape) / math.sqrt(n_in), dtype=dtype)


def _rows(layer: Module, x: ArrayLike, width: int) -> Node:
    x = as_node(x)
    if not x.ndim or x.shape[-1] != width:
        given = f"{x.shape[-1]} (shape {x.shape})" if x.ndim else "a single number"
        raise ValueError(f"this {type(layer).__name__} takes {width} inputs per row, but was given {given}")
    return x


def is_positive(p: NDArray[Any], threshold: float) -> NDArray[np.bool_]:
    """Class 1 is p above the threshold."""
    if not 0 <= threshold <= 1:
        raise ValueError(f"the threshold is a probability, from 0 to 1, not {threshold}")
    return p > threshold


class Neuron(Module):
    """The logistic neuron: z = x·weight + bias, and p = sigmoid(z). It maps `(N, n)` to `(N,)`.

    >>> neuron = Neuron(2)
    >>> neuron.load_state_dict({"weight": [0.8, 0.6], "bias": -7})
    >>> neuron([[4.86, 9.64], [8.6, 0.05]]).data.round(4), neuron.predict([[4.86, 9.64], [8.6, 0.05]])
    (array([0.9354, 0.4775]), array([1, 0]))
    """

    def __init__(self, n_inputs: int, *, rng: Rng = None, dtype: DTypeLike = float) -> None:
        rng = np.random.default_rng(rng)
        self.weight = starting_weights(n_inputs, (n_inputs,), rng, dtype)
        self.bias = starting_weights(n_inputs, (), rng, dtype)

    def logit(self, X: ArrayLike) -> Any:
        """z, the log of the odds of class 1. Train on this, with `binary_cross_entropy_with_logits`."""
        return _rows(self, X, self.weight.size) @ self.weight + self.bias

    def forward(self, X: ArrayLike) -> Any:
        return ops.sigmoid(self.logit(X))

    def predict(self, X: ArrayLike, threshold: float = 0.5) -> NDArray[np.int64]:
        """Class 1 where p is above the threshold."""
        p = self(X).to_numpy()
        ones = is_positive(p, threshold)
        if np.isnan(p).any():
            raise ValueError(
                f"row {np.isnan(p).argmax()} has no class, as its inputs or the weights hold nan"
            )
        return np.asarray(ones, np.int64)


def linear(x: Node, weight: Tensor, bias: Tensor | None) -> Any:
    if x.ndim != 2:  # one large product is also faster than a batch of small ones
        return linear(x.reshape(-1, x.shape[-1]), weight, bias).reshape((*x.shape[:-1], len(weight)))
    return x @ weight.T if bias is None else fused.linear(x, weight, bias)


class Linear(Module):
    """`x @ weight.T + bias`, with one row of `weight` per output.

    >>> Linear(3, 2)(np.ones((5, 3))).shape
    (5, 2)
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        rng: Rng = None,
        dtype: DTypeLike = float,
    ) -> None:
        rng = np.random.default_rng(rng)
        self.weight = starting_weights(in_features, (out_features, in_features), rng, dtype)
        self.bias = starting_weights(in_features, (out_features,), rng, dtype) if bias else None

    def forward(self, x: ArrayLike) -> Any:
        return linear(_rows(self, x, self.weight.shape[1]), self.weight, self.bias)


class ReLU(Module):
    """`max(x, 0)`."""

    def forward(self, x: ArrayLike) -> Any:
        return ops.relu(as_node(x))


class Tanh(Module):
    """Squashes to between -1 and 1."""

    def forward(self, x: ArrayLike) -> Any:
        return ops.tanh(as_node(x))


class Sigmoid(Module):
    """Squashes to between 0 and 1."""

    def forward(self, x: ArrayLike) -> Any:
        return ops.sigmoid(as_node(x))


class GELU(Module):
    """A smooth ReLU: x, times the chance that a standard normal number is below x.

    >>> GELU()([-1.0, 0.0, 1.0]).data.round(4)
    array([-0.1587,  0.    ,  0.8413])
    """

    def __init__(self, approximate: str = "none") -> None:
        if approximate not in ("none", "tanh"):
            raise ValueError(f'approximate is "none" or "tanh", not {approximate!r}')
        self.approximate = approximate

    def forward(self, x: ArrayLike) -> Any:
        z: Any = as_node(x)
        if self.approximate == "none":
            return z * fused.normal_cdf(z)
        return z * ops.sigmoid(
            math.sqrt(8 / math.pi) * z * (1 + 0.044715 * z * z)
        )  # (1 + tanh(u)) / 2 is sigmoid(2u)


class Sequential(Module):
    """Layers, one after another, named "0", "1", ... as in PyTorch.

    >>> list(Sequential(Linear(2, 4), Tanh(), Linear(4, 1)).state_dict())
    ['0.weight', '0.bias', '2.weight', '2.bias']
    """

    def __init__(self, *layers: Callable[[Any], Any]) -> None:
        for layer in layers:
            if isinstance(layer, type) or not callable(layer):
                raise TypeError(
                    f"Sequential takes layers, as in Sequential(Linear(2, 1), ReLU()), not {layer!r}"
                )
        self.layers = list(layers)

    def members(self) -> Mapping[Any, Any]:
        return dict(enumerate(self.layers)) | {name: x for name, x in vars(self).items() if name != "layers"}

    def forward(self, x: ArrayLike) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x

    def __getitem__(self, i: int | slice) -> Any:
        return Sequential(*self.layers[i]) if isinstance(i, slice) else self.layers[i]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.layers)

    def __len__(self) -> int:
        return len(self.layers)


class MLP(Sequential):
    """`Linear` layers of the given widths, with an activation between them. It returns logits.

    >>> MLP([2, 16, 16, 1])
    <MLP of 337 parameters>
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: type[Module] = ReLU,
        *,
        rng: Rng = None,
        dtype: DTypeLike = float,
    ) -> None:
        if isinstance(sizes, int) or len(sizes) < 2:
            raise ValueError(f"an MLP takes all its widths, input first, as in [2, 16, 1], not {sizes}")
        if not isinstance(activation, type):
            raise TypeError(f"the activation is a class, such as nn.Tanh, not {activation!r}")
        rng = np.random.default_rng(rng)
        layers: list[Module] = []
        for n_in, n_out in itertools.pairwise(sizes):
            layers += [Linear(n_in, n_out, rng=rng, dtype=dtype), activation()]
        # Weights of variance 1/n_in keep the signal's size from layer to layer. A ReLU drops half
        # of it, so needs 2/n_in. Linear's own are 1/(3 n_in), at which a deep net's signal fades.
        for hidden in layers[:-2]:
            if isinstance(hidden, Linear):
                hidden.weight.data = hidden.weight.data * math.sqrt(6 if activation in (ReLU, GELU) else 3)
        super().__init__(*layers[:-1])


def check_indices(indices: Array, n: int) -> None:
    if indices.size and (indices.item(indices.argmin()) < 0 or indices.item(indices.argmax()) >= n):
        raise ValueError(f"expected integers from 0 to {n - 1}, but got {indices.min()} to {indices.max()}")


def as_indices(given: ArrayLike, n: int, what: str) -> Node:
    """Integers from 0 to n - 1. NumPy would read -1 as the last, and booleans as a mask."""
    indices = as_node(given)
    if indices.dtype.kind not in "iu":
        raise TypeError(
            f"{what} must be integers, not {indices.dtype}: pass an array such as y.astype(int), "
            "or a Tensor with requires_grad=False"
        )
    on_values(check_indices, indices, n)
    return indices


class Embedding(Module):
    """A learned row for each integer.

    >>> Embedding(10, 4)([[1, 2, 1]]).shape
    (1, 3, 4)
    """

    def __init__(
        self, num_embeddings: int, embedding_dim: int, *, rng: Rng = None, dtype: DTypeLike = float
    ) -> None:
        self.weight = Tensor(
            np.random.default_rng(rng).normal(size=(num_embeddings, embedding_dim)), dtype=dtype
        )

    def forward(self, indices: ArrayLike) -> Any:
        return self.weight[as_indices(indices, len(self.weight), "an Embedding's inputs")]


class LayerNorm(Module):
    """Brings each row to mean 0 and variance 1, then applies a learned scale and shift.

    >>> LayerNorm(2)([[10.0, 30.0]]).data.round(3)
    array([[-1.,  1.]])
    """

    def __init__(
        self, normalized_shape: int | Sequence[int], eps: float = 1e-5, *, dtype: DTypeLike = float
    ) -> None:
        self.weight = Tensor(np.ones(normalized_shape), dtype=dtype)
        self.bias = Tensor(np.zeros(normalized_shape), dtype=dtype)
        self.eps = eps

    def forward(self, x: ArrayLike) -> Any:
        x, shape = as_node(x), self.weight.shape
        if x.shape[-len(shape) :] != shape:
            raise ValueError(f"this LayerNorm takes shapes that end in {shape}, but was given {x.shape}")
        axes = tuple(range(-len(shape), 0))
        centred = x - x.mean(axes, keepdims=True)
        variance = (centred**2).mean(axes, keepdims=True)
        return centred * (variance + self.eps) ** -0.5 * self.weight + self.bias


def uniform(rng: Any, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
    return rng.random(shape, dtype)


class Dropout(Module):
    """In training, zeroes each entry with probability p, and scales the rest to keep the mean.

    >>> drop = Dropout(0.5, rng=0)
    >>> drop(np.ones(4)).data, drop.eval()(np.ones(4)).data
    (array([2., 0., 0., 0.]), array([1., 1., 1., 1.]))
    """

    def __init__(self, p: float = 0.5, *, rng: Rng = None) -> None:
        if not 0 <= p <= 1:
            raise ValueError(f"p is the probability of dropping an entry, from 0 to 1, not {p}")
        self.p, self.rng, self.seeded = p, np.random.default_rng(rng), rng is not None

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy of an unseeded layer draws its own noise. Else all copies would drop the same entries."""
        vars(self).update(state)
        if not state.get("seeded", True):
            self.rng = np.random.default_rng()

    def forward(self, x: ArrayLike) -> Any:
        x = as_node(x)
        if not self.training or self.p == 0:
            return x
        scaled = x * (1 / (1 - self.p) if self.p < 1 else 0.0)
        return scaled * (on_values(uniform, self.rng, scaled.shape, scaled.dtype) >= self.p)
