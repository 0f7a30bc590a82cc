"""Losses: one number for how wrong the predictions are, as a mean over the batch."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine import ops
from ..engine.node import Node
from ..engine.op import Array
from ..engine.tensor import as_node
from . import fused
from .layers import as_indices
from .on_values import on_values


def check_unit_range(y: Array) -> None:
    # On a batch, argmin and argmax are three times as quick as min and max.
    if not (y.item(y.argmin()) >= 0 and y.item(y.argmax()) <= 1):
        raise ValueError(f"targets must lie from 0 to 1, but run from {y.min()} to {y.max()}")


def check_finite(y: Array) -> None:
    if not np.isfinite(y).all():
        raise ValueError("targets must be finite, but hold nan or inf: leave those rows out")


def check_probabilities(p: Array, y: Array) -> None:
    advice = "pass logits to binary_cross_entropy_with_logits instead"
    if p.min() < 0 or p.max() > 1:
        raise ValueError(f"probabilities must lie from 0 to 1, but run from {p.min()} to {p.max()}: {advice}")
    if np.any(((p == 0) & (y != 0)) | ((p == 1) & (y != 1))):
        raise ValueError(
            f"a probability has rounded to 0 or 1 against its target, an infinite loss: {advice}"
        )


def _paired(prediction: ArrayLike, y: ArrayLike) -> tuple[Node, Node]:
    prediction, y = as_node(prediction), as_node(y)
    if prediction.shape != y.shape:
        raise ValueError(
            f"predictions of shape {prediction.shape} need targets of the same shape, not {y.shape}: "
            "reshape one of them, as broadcasting would compare every row with every other"
        )
    if not y.size:
        raise ValueError("a loss needs at least one prediction, but the batch is empty")
    return prediction, y


def binary_cross_entropy(p: ArrayLike, y: ArrayLike) -> Any:
    """The mean of −log(the probability given to the true class).

    >>> round(binary_cross_entropy([0.5, 1.0], [1, 1]).item(), 4)
    0.3466
    """
    p, y = _paired(p, y)
    on_values(check_unit_range, y)
    on_values(check_probabilities, p, y)
    return fused.log_loss(p, y)


def binary_cross_entropy_with_logits(z: ArrayLike, y: ArrayLike) -> Any:
    """The same loss for p = sigmoid(z), and exact even where p would round to 0 or 1.

    As log p = z − softplus(z) and log(1 − p) = −softplus(z), it is softplus(z) − y·z.

    >>> binary_cross_entropy_with_logits([40.0], [0]).item()
    40.0
    """
    z, y = _paired(z, y)
    on_values(check_unit_range, y)
    return fused.logistic_loss(z, y)


def cross_entropy(logits: ArrayLike, classes: ArrayLike) -> Any:
    """The mean of −log softmax at the true class, for logits `(N, C)` and integer classes `(N,)`.

    >>> round(cross_entropy([[0.0, 0.0, 0.0]], [2]).item(), 4)
    1.0986
    """
    logits, classes = as_node(logits), as_node(classes)
    if logits.ndim not in (1, 2) or classes.shape != logits.shape[:-1] or not classes.size:
        raise ValueError(
            f"cross_entropy takes logits (N, C) and classes (N,), with N at least 1, not {logits.shape} and "
            f"{classes.shape}: for sequences, pass logits.reshape(-1, C) and classes.reshape(-1)"
        )
    if logits.shape[-1] == 1:
        raise ValueError("a softmax over one logit is always 1: use binary_cross_entropy_with_logits")
    classes = as_indices(classes, logits.shape[-1], "classes")
    if logits.ndim == 1:
        logits, classes = logits[None], classes[None]
    return fused.class_loss(ops.log_softmax(logits, axis=(1,)), classes)


def mse_loss(prediction: ArrayLike, y: ArrayLike) -> Any:
    """The mean squared difference.

    >>> mse_loss([1.0, 2.0], [1.0, 4.0]).item()
    2.0
    """
    prediction, y = _paired(prediction, y)
    on_values(check_finite, y)
    if prediction.dtype.kind != "f":  # a difference of unsigned integers would wrap
        prediction = prediction.astype(float)
    squares = (prediction - y) ** 2
    return squares.mean() if squares.ndim else squares
