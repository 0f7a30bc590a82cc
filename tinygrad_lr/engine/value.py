"""`Value` holds one number, and an op on Values makes a new one that records how.

`unary` and `binary` make that record directly in the usual case: gradients are on, no tool is
observing, and the inputs are single numbers. Every other case goes to `compute` in tensor.py,
which makes the same record by a longer road.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import ops
from .node import Node
from .observer import NOBODY, mode
from .op import NO_SETTINGS, Op, Settings
from .precision import as_array
from .record import clock
from .tensor import compute

NUMBERS = {int, float, np.float64}


def new_value(op: Op, inputs: tuple[Any, ...], args: tuple[Any, ...], rules: Any) -> "Value":
    """A new Value. record.py says what each field holds."""
    node = object.__new__(Value)
    node._value = args[0]
    node._op = op
    node._inputs = inputs
    node.args = args
    node.settings = NO_SETTINGS
    node.rules = rules
    node.may_broadcast = False
    node.index = next(clock)
    node.requires_grad = True
    node._grad = node.label = node.role = node.note = None
    return node


def unary(op: Op) -> Callable[[Any], Any]:
    """The function that computes `op(a)`, where a is a Value."""
    rules = [(0, op.rules(1)[0])]

    def apply_to_one(a: Any) -> Any:
        observer = mode.observer
        if observer is NOBODY and mode.grad_enabled and a.requires_grad:
            return new_value(op, (a,), (op.forward(a._value), a._value), rules)
        return observer.apply(compute, op, (a,), NO_SETTINGS)

    return apply_to_one


def binary(op: Op) -> Callable[[Any, Any], Any]:
    """The function that computes `op(a, b)`, where a or b is a Value. A plain number gets no rule."""
    forward = op.forward
    rule_for_a, rule_for_b = op.rules(2)
    only_a, only_b = [(0, rule_for_a)], [(1, rule_for_b)]
    both = only_a + only_b

    def apply_to_two(a: Any, b: Any) -> Any:
        observer = mode.observer
        if observer is NOBODY and mode.grad_enabled:
            if type(a) is Value and a.requires_grad:
                if type(b) is Value and b.requires_grad:
                    return new_value(op, (a, b), (forward(a._value, b._value), a._value, b._value), both)
                if type(b) in NUMBERS:
                    return new_value(op, (a, b), (forward(a._value, b), a._value, b), only_a)
            elif type(a) in NUMBERS and b.requires_grad:
                return new_value(op, (a, b), (forward(a, b._value), a, b._value), only_b)
        return observer.apply(compute, op, (a, b), NO_SETTINGS)

    return apply_to_two


def _operators(op: Op) -> tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]:
    """The methods for `value + other` and for `other + value`."""
    apply = binary(op)
    return apply, lambda b, a: apply(a, b)


# Each public function of one number, such as exp and log.
UNARY = {op: unary(op) for op in ops.FUNCTIONS.values() if op.elementwise and len(op.input_names) == 1}


class Value(Node):
    """A number in the graph. Inside it is a `numpy.float64`, so 1/0 is inf here as in a Tensor.

    >>> x = Value(2.0, label="x")
    >>> y = x**2 + 3 * x
    >>> y.backward()
    >>> y.data, x.grad
    (10.0, 7.0)
    """

    __slots__ = ()
    __iter__ = None  # or Python would iterate by indexing

    __add__, __radd__ = _operators(ops.add)
    __sub__, __rsub__ = _operators(ops.sub)
    __mul__, __rmul__ = _operators(ops.mul)
    __truediv__, __rtruediv__ = _operators(ops.div)
    __pow__, __rpow__ = _operators(ops.pow)
    __neg__ = unary(ops.neg)

    @staticmethod
    def _apply(op: Op, inputs: tuple[Any, ...], settings: Settings) -> Any:
        """`x.log()`, `tl.log(x)` and `np.log(x)` all arrive here."""
        if op in UNARY and len(inputs) == 1 and not settings:
            return UNARY[op](*inputs)
        return mode.observer.apply(compute, op, inputs, settings)

    def __init__(self, data: ArrayLike, label: str | None = None, *, requires_grad: bool = True) -> None:
        self._make_leaf(_number(data), label, requires_grad)
        mode.observer.created(self, data)

    @property
    def data(self) -> float:
        """The number. Assigning to a leaf's does not reach graphs already built."""
        return float(self._read())

    @data.setter
    def data(self, data: ArrayLike) -> None:
        self._before_change()
        self._value = _number(data)

    @property
    def grad(self) -> float:
        """The gradient, or 0.0 before any backward pass. Assign 0 or None to clear it."""
        grad = self._read_grad()
        return 0.0 if grad is None else float(grad)

    @grad.setter
    def grad(self, grad: ArrayLike | None) -> None:
        self._set_grad(grad)

    def __repr__(self) -> str:
        return self._repr("Value", f"data={self.data}", f"grad={0.0 if self._grad is None else self._grad}")


def _number(data: Any) -> Any:
    if not isinstance(data, float):
        data = as_array(data._value if isinstance(data, Node) and not data.requires_grad else data)
        if data.ndim:
            raise ValueError(f"a Value holds one number, not shape {data.shape}: use a Tensor")
    return np.float64(data)
