"""Losses: one number for how wrong the predictions are.

That is the mean over the batch. With `reduction="sum"` it is the sum, and with "none" each row's own.
"""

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


def _reduce(losses: Any, reduction: str) -> Any:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f'reduction is "mean", "sum" or "none", not {reduction!r}')
    if reduction == "none" or not losses.ndim:
        return losses
    return losses.mean() if reduction == "mean" else losses.sum()


def binary_cross_entropy(p: ArrayLike, y: ArrayLike, reduction: str = "mean") -> Any:
    """−log(the probability given to the true class).

    >>> round(binary_cross_entropy([0.5, 1.0], [1, 1]).item(), 4)
    0.3466
    """
    p, y = _paired(p, y)
    on_values(check_unit_range, y)
    on_values(check_probabilities, p, y)
    if reduction == "mean":
        return fused.log_loss(p, y)
    log_p, log_q = ops.log(ops.where(p == 0, 1, p)), ops.log1p(-ops.where(p == 1, 0, p))  # 0 × log 0 is 0
    return _reduce(0.0 - y * log_p - (1 - y) * log_q, reduction)


def binary_cross_entropy_with_logits(z: ArrayLike, y: ArrayLike, reduction: str = "mean") -> Any:
    """The same loss for p = sigmoid(z), and exact even where p would round to 0 or 1.

    As log p = z − softplus(z) and log(1 − p) = −softplus(z), it is softplus(z) − y·z.

    >>> binary_cross_entropy_with_logits([40.0], [0]).item()
    40.0
    """
    z, y = _paired(z, y)
    on_values(check_unit_range, y)
    if reduction == "mean":
        return fused.logistic_loss(z, y)
    return _reduce(y * ops.softplus(-1.0 * z) + (1 - y) * ops.softplus(z), reduction)


def cross_entropy(logits: ArrayLike, classes: ArrayLike, reduction: str = "mean") -> Any:
    """−log softmax at the true class, for logits `(N, C)` and integer classes `(N,)`.

    >>> cross_entropy([[0.0, 0.0], [0.0, 99.0]], [0, 1], reduction="none").data.round(4)
    array([0.6931, 0.    ])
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
    log_p = ops.log_softmax(logits, axis=(logits.ndim - 1,))
    if logits.ndim == 1:
        return _reduce(0.0 - log_p[classes], reduction)
    if reduction == "mean":
        return fused.class_loss(log_p, classes)
    return _reduce(0.0 - log_p[np.arange(classes.size), classes], reduction)


def mse_loss(prediction: ArrayLike, y: ArrayLike, reduction: str = "mean") -> Any:
    """The squared difference.

    >>> mse_loss([1.0, 2.0], [1.0, 4.0]).item()
    2.0
    """
    prediction, y = _paired(prediction, y)
    on_values(check_finite, y)
    if prediction.dtype.kind != "f":  # a difference of unsigned integers would wrap
        prediction = prediction.astype(float)
    return _reduce((prediction - y) ** 2, reduction)
