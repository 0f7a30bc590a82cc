"""Recurrent cells. A cell takes one step: from an input and the old state to the new state.

The loop over time is yours, and backpropagation through time is just `backward()` on its result.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..datasets import Rng
from ..engine import ops
from ..engine.node import Node
from ..engine.op import Array
from ..engine.tensor import Tensor, as_node
from .layers import linear, starting_weights
from .module import Module


class Cell(Module):
    """Two linear maps, one of the input and one of the state, each with `gates` outputs for every unit."""

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool, gates: int, rng: Rng, dtype: DTypeLike
    ) -> None:
        rng, n_out = np.random.default_rng(rng), gates * hidden_size
        self.input_size, self.hidden_size = input_size, hidden_size
        self.weight_ih = starting_weights(hidden_size, (n_out, input_size), rng, dtype)
        self.weight_hh = starting_weights(hidden_size, (n_out, hidden_size), rng, dtype)
        self.bias_ih = starting_weights(hidden_size, (n_out,), rng, dtype) if bias else None
        self.bias_hh = starting_weights(hidden_size, (n_out,), rng, dtype) if bias else None

    def _input(self, given: ArrayLike) -> Node:
        x = as_node(given)
        if x.ndim not in (1, 2) or x.shape[-1] != self.input_size:
            raise ValueError(
                f"this {type(self).__name__} takes one time step of shape (N, {self.input_size}), "
                f"but was given shape {x.shape}"
            )
        return x

    def _state(self, given: ArrayLike | None, x: Node) -> Node:
        shape = (*x.shape[:-1], self.hidden_size)
        if given is None:
            return Tensor(np.zeros(shape, self.weight_hh.dtype), requires_grad=False)
        state = as_node(given)
        if state.shape != shape:
            raise ValueError(
                f"for an input of shape {x.shape}, this {type(self).__name__} takes a state of shape "
                f"{shape}, but was given {state.shape}"
            )
        return state

    def _sums(self, x: Node, h: Node) -> Any:
        return linear(x, self.weight_ih, self.bias_ih) + linear(h, self.weight_hh, self.bias_hh)


class RNNCell(Cell):
    """h = tanh(x @ weight_ih.T + bias_ih + h @ weight_hh.T + bias_hh).

    >>> cell, h = RNNCell(3, 5), None
    >>> for x in np.ones((7, 2, 3)):  # 7 steps of 2 rows
    ...     h = cell(x, h)
    >>> h.shape
    (2, 5)
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        *,
        rng: Rng = None,
        dtype: DTypeLike = float,
    ) -> None:
        if nonlinearity not in ("tanh", "relu"):
            raise ValueError(f'nonlinearity is "tanh" or "relu", not {nonlinearity!r}')
        super().__init__(input_size, hidden_size, bias, 1, rng, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, x: ArrayLike, hx: ArrayLike | None = None) -> Any:
        x = self._input(x)
        return ops.FUNCTIONS[self.nonlinearity](self._sums(x, self._state(hx, x)))


# An LSTM's step is a dozen small ops, so these two stand in for most of them.
TAKE, KEEP, NEWS, SHOW = range(4)  # the gates, in PyTorch's order


def _squash(sums: Array) -> Any:
    # From sums (N, 4H) to gates (4, N, H). The third is a tanh, and the others are sigmoids.
    gates = np.array(sums.reshape(*sums.shape[:-1], 4, -1).swapaxes(0, -2), order="C")
    news = np.tanh(gates[2])
    np.exp(np.minimum(gates, 40.0, out=gates), out=gates)
    gates /= 1 + gates
    gates[2] = news
    return gates


def _squash_rule(g: Array, out: Array, sums: Array) -> Any:
    """A sigmoid's slope is (1 - out)·out, and a tanh's is (1 - out)·(out + 1)."""
    is_tanh = (np.arange(4) == NEWS).astype(out.dtype).reshape(4, *[1] * (out.ndim - 1))
    return (g * (1 - out) * (out + is_tanh)).swapaxes(0, -2).reshape(sums.shape)


def _remember(gates: Array, c: Array) -> Any:
    return gates[1] * c + gates[0] * gates[2]  # keep · c + take · news


squash = ops.builtin("squash", _squash, [_squash_rule])
remember = ops.builtin(
    "remember",
    _remember,
    [
        lambda g, out, gates, c: g * np.stack([gates[NEWS], c, gates[TAKE], np.zeros_like(c)]),
        lambda g, out, gates, c: g * gates[KEEP],
    ],
)


class LSTMCell(Cell):
    """Its state is a pair (h, c). Gates decide what the memory c forgets, takes in and shows:

        c = keep * c + take * news
        h = show * tanh(c)

    >>> h, c = LSTMCell(3, 5)(np.ones((2, 3)))
    >>> h.shape, c.shape
    ((2, 5), (2, 5))
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        *,
        rng: Rng = None,
        dtype: DTypeLike = float,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 4, rng, dtype)

    def forward(self, x: ArrayLike, hx: tuple[ArrayLike, ArrayLike] | None = None) -> tuple[Any, Any]:
        if hx is not None and not (isinstance(hx, (tuple, list)) and len(hx) == 2):
            raise ValueError(
                f"this LSTMCell takes its state as a pair (h, c), but was given a {type(hx).__name__}"
            )
        x = self._input(x)
        h, c = (self._state(part, x) for part in hx or (None, None))
        gates = squash(self._sums(x, h))
        c = remember(gates, c)
        return gates[SHOW] * ops.tanh(c), c
