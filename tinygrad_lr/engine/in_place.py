"""What `x += y` and its relatives mean. Skip this file on a first reading.

People write them for two reasons. `total += loss` should make a new node, and `p -= step` should
change a parameter. Making a new node there would leave the model as it was, and train nothing.
"""

from collections.abc import Callable
from typing import Any, Literal

from .observer import mode
from .op import Op, Operand

# A leaf is a "parameter" once a module or an optimizer holds it, and an "argument" once a
# function's gradient has been taken with respect to it.
Role = Literal["parameter", "argument"]


def in_place(symbol: str, op: Op) -> Callable[[Any, Any], Any]:
    def method(x: Any, y: Any) -> Any:
        if not x.requires_grad or x._op:
            return op(x, y)
        is_trained, y_is_node = x.role is not None or x._grad is not None, isinstance(y, Operand)
        # A neuron starts its sum at the bias: `z = bias`, then `z += w * x`. That must not change the bias.
        is_a_sum = symbol == "+" and y_is_node
        if is_a_sum and x.role != "argument":
            return op(x, y)
        if not is_trained and (mode.grad_enabled or y_is_node):  # as in `total = Value(0)`, `total -= x`
            return op(x, y)
        if mode.grad_enabled or is_a_sum:
            raise TypeError(
                f"`p {symbol}= step` on a parameter could mean two things. To update it, write "
                f"`p.data {symbol}= step`, with a plain step. For a new node, write `p = p {symbol} step`"
            )
        x.data = op(x, y)
        return x

    return method
