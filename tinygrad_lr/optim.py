"""Optimizers: rules for turning a gradient into a step. Names and defaults are PyTorch's.

A step gives each parameter a new array and never writes into the old one, which graphs may hold.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .engine.node import Node, clear_grads
from .engine.observer import mode
from .engine.op import Array


class Optimizer:
    """The part that all optimizers share. A subclass defines `update`."""

    def __init__(self, params: Iterable[Node], lr: float, weight_decay: float) -> None:
        if isinstance(params, Node) or hasattr(params, "parameters") or not isinstance(params, Iterable):
            raise TypeError("an optimizer takes a list of parameters: pass [w], or model.parameters()")
        mode.observer.bypassed()  # a new optimizer has a new state
        given = list(params)
        if not given:
            raise ValueError("an optimizer needs at least one parameter, but the list is empty")
        for i, p in enumerate(given):
            if not isinstance(p, Node):
                raise TypeError(f"parameter {i} is a {type(p).__name__}: wrap it in a Value or Tensor")
            if p.op or not p.requires_grad:
                what = f"the result of {p.op.name}" if p.op else "a constant"
                raise ValueError(f"parameter {i} is {what}, not a leaf with a gradient: use Tensor(x.data)")
            p.role = p.role or "parameter"
        self.params = list(dict.fromkeys(given))  # a shared parameter is updated once
        self.lr, self.weight_decay = _setting("lr", lr), _setting("weight_decay", weight_decay)
        self.state: list[dict[str, Any]] = [{} for _ in self.params]

    def __setattr__(self, name: str, value: Any) -> None:
        """A schedule may set a NumPy number, which would change the type of the weights."""
        if name == "lr" or (name in ("weight_decay", "momentum", "eps") and np.isscalar(value)):
            value = float(value)
        super().__setattr__(name, tuple(map(float, value)) if name == "betas" else value)

    def zero_grad(self) -> None:
        """Clear the gradients, which `backward()` would otherwise add to."""
        mode.observer.call(clear_grads, self.params)

    def step(self) -> None:
        """Move each parameter that has a gradient, unless it has been frozen since."""
        mode.observer.call(self._step)

    def _step(self) -> None:
        for p, state in zip(self.params, self.state, strict=True):
            if p._grad is not None and p.requires_grad:
                p._value, p.role = self.update(p._value, p._grad, state), "parameter"

    def update(self, w: Array, g: Array, state: dict[str, Any]) -> Any:
        """New weights from the old, their gradient, and what this parameter remembers."""
        raise NotImplementedError


def _setting(name: str, value: float, below: float = math.inf) -> float:
    if not 0 <= value < below:
        raise ValueError(f"{name} is {value}, but must be at least 0 and below {below}")
    return float(value)


class SGD(Optimizer):
    """Gradient descent: w ← w − lr·g. With momentum, g is a decaying sum of past gradients.

    >>> from tinygrad_lr import Value
    >>> w = Value(1.0)
    >>> (w * w).backward()
    >>> SGD([w], lr=0.25).step()
    >>> w.data
    0.5
    """

    def __init__(
        self, params: Iterable[Node], lr: float = 1e-3, momentum: float = 0, *, weight_decay: float = 0
    ) -> None:
        super().__init__(params, lr, weight_decay)
        self.momentum = _setting("momentum", momentum)

    def update(self, w: Array, g: Array, state: dict[str, Any]) -> Any:
        if self.weight_decay:
            g = g + self.weight_decay * w
        if self.momentum:
            g = state["velocity"] = self.momentum * state.get("velocity", 0.0) + g
        new = g * -self.lr
        new += w
        return new


class Adam(Optimizer):
    """A running mean of the gradient, divided by its running size, so that every weight moves by about lr.

    >>> from tinygrad_lr import Value
    >>> w = Value(1.0)
    >>> (1000 * w).backward()
    >>> Adam([w], lr=0.25).step()
    >>> round(w.data, 6)
    0.75
    """

    def __init__(
        self,
        params: Iterable[Node],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, lr, weight_decay)
        self.betas = _setting("betas[0]", betas[0], below=1), _setting("betas[1]", betas[1], below=1)
        self.eps = _setting("eps", eps)

    def decay(self, w: Array, g: Array) -> tuple[Array, Array]:
        """Adam adds weight decay to the gradient."""
        return w, g + self.weight_decay * w

    def update(self, w: Array, g: Array, state: dict[str, Any]) -> Any:
        if self.weight_decay:
            w, g = self.decay(w, g)
        if not state:
            state.update(t=0, m=np.zeros_like(g), v=np.zeros_like(g))
        beta1, beta2 = self.betas
        state["t"] += 1
        state["m"] *= beta1
        state["m"] += g
        state["v"] *= beta2
        state["v"] += g * g
        # m and v are decaying sums. Divided by the sums of their weights they are the paper's m̂ and v̂.
        m_scale = (1 - beta1) / (1 - beta1 ** state["t"])
        root_v_scale = ((1 - beta2) / (1 - beta2 ** state["t"])) ** 0.5
        # w − lr·m̂ / (√v̂ + eps), with the scalars gathered so that the arrays are passed over least.
        new = state["m"] / (np.sqrt(state["v"]) + self.eps / root_v_scale)
        new *= -self.lr * m_scale / root_v_scale
        new += w
        return new


class AdamW(Adam):
    """Adam whose weight decay shrinks the weights directly, unscaled by the gradient's size.

    >>> from tinygrad_lr import Value
    >>> w = Value(1.0)
    >>> (0 * w).backward()
    >>> AdamW([w], lr=0.5, weight_decay=0.5).step()
    >>> w.data
    0.75
    """

    def __init__(
        self,
        params: Iterable[Node],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)

    def decay(self, w: Array, g: Array) -> tuple[Array, Array]:
        return w * (1 - self.lr * self.weight_decay), g
