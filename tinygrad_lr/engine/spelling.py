"""How users spell ops on a node: operators, methods and NumPy's own functions.

It also guards the ways out. Python and NumPy turn objects into numbers without being asked
twice, and a number has no gradient, so a node that has one refuses.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np

from . import functions, ops
from .mode import mode
from .op import Data, Op, Operand

Operator = Callable[[Any, Data], Data]


def _methods(*table: Op) -> list[Callable[..., Data]]:
    """Each op as a method, so that `x.exp()` is `exp(x)`."""
    return [lambda *inputs, op=op: inputs[0]._apply(op, inputs, {}) for op in table]


def _operators(op: Op) -> tuple[Operator, Operator]:
    """The methods for `node + other` and for `other + node`."""
    return lambda a, b: a._apply(op, (a, b), {}), lambda b, a: b._apply(op, (a, b), {})


def _in_place(symbol: str, method: str) -> Operator:
    """`x -= y` makes a new node. It refuses where the user may think that it changes the old one."""

    def rebind(x: Data, y: Data) -> Data:
        if not mode.plain:
            if not mode.recording and x.requires_grad and not x.op and not isinstance(y, Operand):
                raise TypeError(
                    f"p {symbol}= step would make a new node and leave the parameter as it is: "
                    f"write p.data {symbol}= step to update it, or p = p {symbol} step for the new node"
                )
            if mode.tracer and x in mode.tracer.plain_arguments:
                mode.tracer.refuse(f"{symbol}= on an argument", "Return the new value")
        return getattr(x, method)(y)

    return rebind


def _equality(op: Op) -> Operator:
    comparable = (Operand, int, float, np.generic, np.ndarray, list, tuple)
    return lambda x, y: op(x, y) if isinstance(y, comparable) else NotImplemented


class Spelling(Operand):
    """The part of `Node` that is notation."""

    __slots__ = ()
    _data: Data
    requires_grad: bool

    __add__, __radd__ = _operators(ops.add)
    __sub__, __rsub__ = _operators(ops.sub)
    __mul__, __rmul__ = _operators(ops.mul)
    __truediv__, __rtruediv__ = _operators(ops.div)
    __pow__, __rpow__ = _operators(ops.pow)
    __matmul__, __rmatmul__ = _operators(ops.matmul)
    __and__, __rand__ = _operators(ops.bitwise_and)
    __or__, __ror__ = _operators(ops.bitwise_or)
    __iadd__, __isub__ = _in_place("+", "__add__"), _in_place("-", "__sub__")
    __imul__, __itruediv__ = _in_place("*", "__mul__"), _in_place("/", "__truediv__")
    __neg__, __pos__, __abs__, __invert__ = _methods(ops.neg, ops.identity, ops.abs, ops.invert)
    __lt__, __le__, __gt__, __ge__ = _methods(ops.less, ops.less_equal, ops.greater, ops.greater_equal)
    __eq__, __ne__ = _equality(ops.equal), _equality(ops.not_equal)
    __getitem__ = functions.index
    __hash__ = object.__hash__
    __pandas_priority__ = 5000  # so that `series * node` is left to the node

    exp, log, log1p, sqrt = _methods(ops.exp, ops.log, ops.log1p, ops.sqrt)
    sin, cos, tanh = _methods(ops.sin, ops.cos, ops.tanh)
    sigmoid, softplus, logit, relu = _methods(ops.sigmoid, ops.softplus, ops.logit, ops.relu)
    abs, maximum, minimum, detach = _methods(ops.abs, ops.maximum, ops.minimum, ops.detach)
    sum, mean, var, max, min = functions.sum, functions.mean, functions.var, functions.max, functions.min
    logsumexp, softmax, log_softmax = functions.logsumexp, functions.softmax, functions.log_softmax
    reshape, transpose, swapaxes = functions.reshape, functions.transpose, functions.swapaxes
    broadcast_to, argmax, dot, clip = functions.broadcast_to, functions.argmax, functions.dot, functions.clip

    T = property(lambda self: functions.transpose(self))
    mT = property(lambda self: functions.swapaxes(self, -1, -2))
    shape = property(attrgetter("_data.shape"))
    ndim = property(attrgetter("_data.ndim"))
    size = property(attrgetter("_data.size"))
    dtype = property(attrgetter("_data.dtype"))

    def flatten(self) -> Data:
        """The entries in one row."""
        return functions.reshape(self, -1)

    def squeeze(self, axis: functions.Axis = None) -> Data:
        """Without its axes of length 1."""
        return functions.reshape(self, self._data.squeeze(axis).shape)

    def astype(self, dtype: Data) -> Data:
        """The same values as another type. With a gradient, that is float32 or float64."""
        if self.requires_grad and np.dtype(dtype) not in (np.float32, np.float64):
            raise TypeError(f"{np.dtype(dtype)} cannot carry a gradient: use .detach().astype(...)")
        return ops.astype(self, dtype=np.dtype(dtype))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Data, **keywords: Any) -> Data:
        name = ufunc.__name__
        if method == "__call__" and not keywords and name in functions.FROM_NUMPY:
            return functions.FROM_NUMPY[name](*inputs)
        if "out" in keywords:
            raise TypeError(f"np.{name} cannot write in place here: for `a += x`, write `a = a + x`")
        called = name + ("" if method == "__call__" else f".{method}")
        called += "".join(f" with {keyword}=" for keyword in keywords)
        return getattr(ufunc, method)(*_constants(inputs, f"np.{called}"), **keywords)

    def __array_function__(self, function: Data, types: Data, args: Data, keywords: Data) -> Data:
        name = function.__name__
        if function.__module__ == "numpy" and name in functions.FROM_NUMPY:
            return functions.FROM_NUMPY[name](*args, **keywords)
        keywords = {key: _constants(x, f"np.{name}") for key, x in keywords.items()}
        return function(*_constants(args, f"np.{name}"), **keywords)

    def _read(self, how: str) -> Data:
        """The raw value, for code that the engine cannot follow."""
        if mode.tracer:
            mode.tracer.refuse(how)
        return self._data

    def _constant(self, how: str) -> Data:
        if self.requires_grad:
            raise TypeError(
                f"{how} would drop this {type(self).__name__}'s gradient. To keep it, use the engine's "
                "functions (tl.exp(x), tl.stack([a, b]), ...) or write a tl.Op. "
                "For the bare number use .item(), and for the array .data"
            )
        return self._read(how)

    def item(self) -> Any:
        """The value as a Python number, outside the graph."""
        return self._read(".item()").item()

    def __array__(self, dtype: Data = None, copy: bool | None = None) -> Data:
        return np.array(self._constant("converting to an array"), dtype)

    def __float__(self) -> float:
        return float(self._constant("float(), which the math module also calls,"))

    def __int__(self) -> int:
        return int(self._constant("int()"))

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __bool__(self) -> bool:
        return bool(self._read("a Python branch (if, and, or, max)"))

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)


def _constants(x: Data, how: str) -> Data:
    """NumPy's arguments with constants unwrapped, for a function that the table lacks."""
    if isinstance(x, list | tuple):
        return type(x)(_constants(item, how) for item in x)
    return (
        np.array(x._constant(f"{how}, which is not an op of the engine,")) if isinstance(x, Spelling) else x
    )
