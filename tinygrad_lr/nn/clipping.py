"""Gradient clipping: one huge gradient should not throw the weights far away."""

import math
from collections.abc import Iterable

import numpy as np

from ..engine.node import Node
from ..engine.observer import mode


def clip_grad_norm_(params: Node | Iterable[Node], max_norm: float) -> float:
    """Scale all the gradients alike, so that as one long vector they are no longer than `max_norm`.

    Call it between `backward()` and `step()`. It returns their length before clipping.

    >>> from tinygrad_lr import Tensor
    >>> w = Tensor([0.0, 0.0])
    >>> (w * [3.0, 4.0]).sum().backward()
    >>> clip_grad_norm_([w], 1.0), w.grad.round(3)
    (5.0, array([0.6, 0.8]))
    """
    if hasattr(params, "parameters"):
        raise TypeError("clip_grad_norm_ takes a list of parameters: pass model.parameters()")
    if not max_norm >= 0:
        raise ValueError(f"max_norm is a length, so at least 0, not {max_norm}")
    mode.observer.bypassed()
    grads = {p: p._grad for p in ([params] if isinstance(params, Node) else params) if p._grad is not None}
    length = math.hypot(*(np.linalg.norm(np.ravel(g).astype(float)) for g in grads.values()))
    if not math.isfinite(length):
        raise ValueError(
            f"the gradients' length is {length}, so they cannot be scaled: try tl.detect_anomaly()"
        )
    scale = float(max_norm) / (length + 1e-6)  # PyTorch's guard against a length of 0
    if scale < 1:
        for p, g in grads.items():
            p._grad = g * scale
    return length
