"""The ways to write an op: `a * b`, `x.exp()` and `np.exp(x)` all call the table in ops.py.

A rule is ordinary NumPy, so it runs on nodes as well as on arrays. Then the gradient is itself a
graph, which can be differentiated again.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import functions, ops
from .op import Array, Op, Operand
from .record import Record
from .tree import tree_map

Operator = Callable[[Any, Any], Any]


def _operators(op: Op) -> tuple[Operator, Operator]:
    """The methods for `node + other` and for `other + node`."""
    return lambda a, b: a._apply(op, (a, b), {}), lambda b, a: b._apply(op, (a, b), {})


def _equality(op: Op) -> Operator:
    comparable = (Operand, int, float, np.generic, np.ndarray, list, tuple)
    return lambda a, b: op(a, b) if isinstance(b, comparable) else NotImplemented


class Operators(Record, ops.Methods):
    """The part of a node that is only notation."""

    __slots__ = ()

    __add__, __radd__ = _operators(ops.add)
    __sub__, __rsub__ = _operators(ops.sub)
    __mul__, __rmul__ = _operators(ops.mul)
    __truediv__, __rtruediv__ = _operators(ops.div)
    __pow__, __rpow__ = _operators(ops.pow)
    __matmul__, __rmatmul__ = _operators(ops.matmul)
    __and__, __rand__ = _operators(ops.bitwise_and)
    __or__, __ror__ = _operators(ops.bitwise_or)
    __neg__, __pos__ = ops.as_method(ops.neg), ops.as_method(ops.identity)
    __abs__, __invert__ = ops.as_method(ops.abs), ops.as_method(ops.invert)
    __lt__, __le__ = ops.as_method(ops.less), ops.as_method(ops.less_equal)
    __gt__, __ge__ = ops.as_method(ops.greater), ops.as_method(ops.greater_equal)
    __eq__, __ne__ = _equality(ops.equal), _equality(ops.not_equal)
    __getitem__ = functions.index
    __hash__ = object.__hash__
    __pandas_priority__ = 5000  # so that `series * node` is left to the node

    sum, mean, var, max, min = functions.sum, functions.mean, functions.var, functions.max, functions.min
    logsumexp, softmax, log_softmax = functions.logsumexp, functions.softmax, functions.log_softmax
    reshape, transpose, swapaxes = functions.reshape, functions.transpose, functions.swapaxes
    broadcast_to, argmax, clip = functions.broadcast_to, functions.argmax, functions.clip
    flatten, astype = functions.flatten, functions.astype

    @property
    def T(self) -> Any:
        """The axes in reverse order."""
        return functions.transpose(self)

    @property
    def mT(self) -> Any:
        """The last two axes, exchanged."""
        return functions.swapaxes(self, -1, -2)

    def detach(self) -> Any:
        """A constant with the same value, through which no gradient flows."""
        return ops.detach(self)

    # NumPy calls the next three methods when one of its functions is given a node.

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if method == "__call__" and not keywords and ufunc in functions.FROM_NUMPY:
            return functions.FROM_NUMPY[ufunc](*inputs)
        if "out" in keywords and any(getattr(x, "requires_grad", False) for x in inputs):
            raise TypeError(
                f"np.{ufunc.__name__} cannot write in place here: for `a += x`, write `a = a + x`"
            )
        if any(isinstance(x, Operators) for x in keywords.get("out", ())):
            raise TypeError(f"np.{ufunc.__name__} cannot write into a node: leave out=, and use its result")
        name = f"np.{ufunc.__name__}.{method}".removesuffix(".__call__")
        name += "".join(f" with {keyword}=" for keyword in keywords)
        return _on_constants(getattr(ufunc, method), name, inputs, keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        if function in functions.FROM_NUMPY:
            return functions.FROM_NUMPY[function](*args, **keywords)
        name = f"{function.__module__.replace('numpy', 'np')}.{function.__name__}"
        return _on_constants(function, name, args, keywords)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return self._as_constant("converting to an array, as np.array([x]), X.dot(x) and pandas do,", dtype)

    def _as_constant(self, asked_by: str, dtype: DTypeLike | None = None) -> Array:
        raise NotImplementedError


def _on_constants(function: Callable[..., Any], name: str, args: Any, keywords: Any) -> Any:
    """A function that the table lacks still works on nodes that have no gradient to lose."""
    asked_by = f"{name}, which is not an op of the engine,"
    args, keywords = tree_map(
        lambda x: x._as_constant(asked_by) if isinstance(x, Operators) else x, (args, keywords)
    )
    return function(*args, **keywords)
