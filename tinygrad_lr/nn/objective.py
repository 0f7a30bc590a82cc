"""Pairing a model with a loss. Logits and probabilities need different ones, and a mix-up is silent."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine import ops
from ..engine.node import Node
from ..engine.observer import mode
from ..engine.op import Array
from ..engine.tensor import Tensor, as_node
from . import fused
from .layers import Neuron
from .losses import binary_cross_entropy, binary_cross_entropy_with_logits, cross_entropy
from .module import Module

Loss = Callable[[Any, Any], Any]


def output_kind(model: Callable[[Any], Any], X: Array) -> str | None:
    """What the model gives, if its last op tells: "logits" or "probabilities"."""
    # The rows get a gradient, so that a frozen model leaves a graph too.
    with mode.using(grad_enabled=True), np.errstate(all="ignore"):
        out = as_node(model(Tensor(X[:2], requires_grad=X.dtype.kind == "f")))
    while out.op in (ops.reshape, ops.index):
        out = out.inputs[0]
    if out.op in (ops.sigmoid, ops.softmax):
        return "probabilities"
    adds_a_bias = out.op is ops.add and any(isinstance(x, Node) and not x.op for x in out.inputs)
    return "logits" if adds_a_bias or out.op in (fused.linear, ops.matmul) else None


def objective_for(model: Module, loss: Loss | None, X: Array, y: Array) -> Loss:
    """The loss as a function of a batch."""
    if loss not in (None, binary_cross_entropy_with_logits, cross_entropy):
        return lambda X, y: loss(model(X), y)
    forward = model.logit if isinstance(model, Neuron) and type(model).forward is Neuron.forward else model
    with model.in_mode(training=False):
        kind = output_kind(forward, X)
    if loss is None and (kind is None or y.size != len(y) or np.any(y != np.round(y.astype(float)))):
        raise ValueError(
            "the default loss is for one class label per row, and a model that ends in a linear layer or "
            "a sigmoid. So name a loss, such as loss=nn.mse_loss or loss=nn.binary_cross_entropy"
        )

    def objective(X: Any, y: Any) -> Any:
        out = forward(X)
        if loss is None and out.size == y.size:
            binary = binary_cross_entropy_with_logits if kind == "logits" else binary_cross_entropy
            return binary(out, y if y.shape == out.shape else y.reshape(out.shape))
        if kind == "probabilities":
            raise ValueError(
                "this loss takes logits, but the model ends in a sigmoid or softmax: remove that"
            )
        return loss(out, y) if loss else cross_entropy(out, y.astype(int).reshape(-1))

    return objective
