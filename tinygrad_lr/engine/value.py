"""`Value` holds one number.

A scalar graph has a node for each multiplication, so bookkeeping is its whole cost. For the
commonest ops a shortcut lays the record flat in the node's own slots: `a` and `b` are the input
nodes, and `x` and `y` their values. Making no tuple per node doubles the speed of a large graph.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import ops
from .mode import mode
from .node import NO_NODE, Node, clock
from .op import Data, Op
from .precision import as_array
from .tensor import apply

Method = Callable[..., Data]
NUMBERS = {int, float, np.float64}


def _shortcut(op: Op, n_inputs: int) -> Method:
    """`apply` for one or two numbers. Anything else goes the long way."""
    forward, unary, new = op.forward, n_inputs == 1, object.__new__
    rules: Data = op.rules(n_inputs)
    if unary:
        rule = rules[0]
        rules = [lambda g, out, x, y: rule(g, out, x)]

    def method(a: Data, b: Data = None) -> Data:
        if type(a) is Value and a.requires_grad and mode.plain:
            if type(b) is Value and b.requires_grad:
                x, y = a._data, b._data
            elif unary or type(b) in NUMBERS:
                x, y, b = a._data, b, NO_NODE
            else:
                return apply(op, (a, b), {})
        elif type(a) in NUMBERS and b.requires_grad and mode.plain:
            x, y, a = a, b._data, NO_NODE
        else:
            return apply(op, (a, b)[:n_inputs], {})
        node = new(Value)
        node._data = node.out = forward(x) if unary else forward(x, y)
        node._grad = node._lent = node.label = node.pending = node.layer = node.call = None
        node.requires_grad, node.birth = True, next(clock)
        node.op, node.rules = op, rules
        node.a, node.b = a, b
        node.x, node.y = x, y
        return node

    return method


ARITY = dict.fromkeys([ops.add, ops.sub, ops.mul, ops.div, ops.pow], 2)
ARITY |= dict.fromkeys([ops.neg, ops.exp, ops.log, ops.sqrt, ops.sin, ops.cos, ops.abs], 1)
ARITY |= dict.fromkeys([ops.tanh, ops.relu, ops.sigmoid, ops.softplus], 1)
SHORTCUTS = {op: _shortcut(op, n_inputs) for op, n_inputs in ARITY.items()}


def _operators(op: Op) -> tuple[Method, Method]:
    method = SHORTCUTS[op]
    return method, lambda right, left: method(left, right)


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
    __neg__, relu, tanh = SHORTCUTS[ops.neg], SHORTCUTS[ops.relu], SHORTCUTS[ops.tanh]

    @staticmethod
    def _apply(op: Op, inputs: Sequence[Data], static: Mapping[str, Any]) -> Data:
        if op in SHORTCUTS and len(inputs) == ARITY[op] and not static:
            return SHORTCUTS[op](*inputs)
        return apply(op, inputs, static)

    def __init__(self, data: Data, label: str | None = None, *, requires_grad: bool = True) -> None:
        if isinstance(data, Node):
            self._begin(data, float, label, requires_grad)
            data = self._data
        self._data, self.label, self.requires_grad = _number(data), label, requires_grad

    @property
    def data(self) -> float:
        """The number. Assigning to it does not reach graphs already built."""
        return float(self._read(".data"))

    @data.setter
    def data(self, data: Data) -> None:
        self._read("setting .data")
        self._data = _number(data)

    @property
    def grad(self) -> float:
        """The gradient, or 0.0 before any backward pass. Assign 0 or None to clear it."""
        self._read(".grad")
        return 0.0 if self._grad is None else float(self._grad)

    @grad.setter
    def grad(self, grad: Data) -> None:
        self._set_grad(grad)

    def __repr__(self) -> str:
        return self._repr(f"data={self._data}", f"grad={0.0 if self._grad is None else self._grad}")


def _number(data: Data) -> np.float64:
    if not isinstance(data, float):
        data = as_array(data)
        if data.ndim:
            raise ValueError(f"a Value holds one number, not shape {data.shape}: use a Tensor")
    return np.float64(data)
