"""What `x += y` and its relatives mean. Skip this file on a first reading.

People write them for two reasons. `total += loss` should make a new node, and `p -= step` should
change a parameter. A new node there would leave the model as it was, and train nothing.

    total = Value(0); total += x    a new node, as nothing trains `total`
    p -= step                       an update under no_grad, and refused outside it
    z = bias; z += w * x            a new node: the sum starts at the bias, and must not change it
    p += node                       refused where it may well be an update: just after p.grad was
                                    read, or on an array under no_grad
"""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from .observer import mode
from .op import Op
from .record import Record

# A leaf is a "parameter" once a module or an optimizer holds it. It is "about to step" from when
# its gradient is asked for, until it changes or its gradient is cleared.
Role = Literal["parameter", "about to step"]


def in_place(symbol: str, op: Op) -> Callable[[Any, Any], Any]:
    def update_or_new_node(x: Any, y: Any) -> Any:
        if x._op or not (x.requires_grad or x.role):  # a result or a constant
            return op(x, y)
        is_trained = x.role is not None or x._grad is not None
        if not is_trained and (mode.grad_enabled or isinstance(y, Record)):
            return op(x, y)
        looks_like_a_sum = symbol == "+" and isinstance(y, Record)
        looks_like_a_step = x.role == "about to step" or (x.ndim and not mode.grad_enabled)
        if looks_like_a_sum and not (looks_like_a_step and np.shape(y) in (x.shape, ())):
            return op(x, y)
        if looks_like_a_sum or mode.grad_enabled:
            raise TypeError(
                f"`p {symbol}= step` on a parameter could mean two things. To update it, write "
                f"`p.data {symbol}= step`, with a plain step. For a new node, write `p = p {symbol} step`"
            )
        x.data = op(x, y)
        if symbol == "*":  # as in `p *= 0.9`, which `p += 0.1 * q` is likely to follow
            x.role = "about to step"
        return x

    return update_or_new_node
