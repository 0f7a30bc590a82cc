"""Following a plain argument through plain NumPy, so that `.source` can show `1 - y` and not its result.

A pure function is given stand-ins, which are constant nodes. Any other is given real arrays and
floats, of subclasses that repeat each operation on a stand-in where the engine has an op for it.
"""

import operator
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ..callers import PACKAGE
from ..engine.functions import FROM_NUMPY
from ..engine.node import Node
from ..engine.observer import mode
from ..engine.op import Op, Operand, Settings
from ..engine.tensor import Tensor
from ..engine.tree import items, tree_map
from ..engine.value import Value


def _hash(node: Node) -> int:
    """The package keeps nodes in sets by identity. The user's `set(y)` means equal values, so it refuses."""
    if not sys._getframe(1).f_code.co_filename.startswith(PACKAGE):
        raise TypeError("an argument's value cannot be put in a set or a dict")
    return object.__hash__(node)


class NumberStandIn(Value):
    __slots__ = ()
    __hash__ = _hash


class ArrayStandIn(Tensor):
    __slots__ = ()
    __hash__ = _hash

    def _refuse(self, other: Any) -> Any:
        if not self.ndim:  # a NumPy number never changes in place
            return NotImplemented
        raise TypeError("changing a plain array in place cannot be compiled: write h = h + 1")

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ipow__ = __imatmul__ = __iand__ = __ior__ = _refuse


class Watched(Operand):
    """It acts as its `real_value` does. A copy that NumPy makes of it has none, and is not followed."""

    real_value: Any = None

    @staticmethod
    def _apply(op: Op, inputs: tuple[Any, ...], settings: Settings) -> Any:
        return _follow(op, inputs, settings, op.builtin)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        is_op = method == "__call__" and not keywords and ufunc in FROM_NUMPY
        return _follow(getattr(ufunc, method), inputs, keywords, is_op)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        return _follow(function, args, keywords, function in FROM_NUMPY and "out" not in keywords)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return operator.getitem, ([real(self)], 0)

    def __repr__(self) -> str:
        return repr(real(self))

    def __str__(self) -> str:
        return str(real(self))


def _method(name: str) -> Callable[..., Any]:
    def call(x: Any, *args: Any, **keywords: Any) -> Any:
        return getattr(x, name)(*args, **keywords)

    return lambda *args, **keywords: _follow(call, args, keywords, "out" not in keywords)


def _operator(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    return lambda *args: _follow(function, args[::-1] if reflected else args, {}, True)


class WatchedArray(Watched, np.ndarray[Any, Any]):
    __getitem__ = _operator(operator.getitem)
    T = property(_operator(operator.attrgetter("T")))
    sum, mean, var, max, min = map(_method, ["sum", "mean", "var", "max", "min"])
    argmax, dot, astype, clip = map(_method, ["argmax", "dot", "astype", "clip"])
    reshape, flatten, squeeze = map(_method, ["reshape", "flatten", "squeeze"])
    transpose, swapaxes, ravel, copy = map(_method, ["transpose", "swapaxes", "ravel", "copy"])
    std, prod, cumsum = map(_method, ["std", "prod", "cumsum"])


class WatchedFloat(Watched, float):
    shape, ndim, size, dtype = (), 0, 1, np.dtype(float)  # as the engine's functions expect of an operand

    __add__, __radd__ = _operator(operator.add), _operator(operator.add, reflected=True)
    __sub__, __rsub__ = _operator(operator.sub), _operator(operator.sub, reflected=True)
    __mul__, __rmul__ = _operator(operator.mul), _operator(operator.mul, reflected=True)
    __truediv__, __rtruediv__ = _operator(operator.truediv), _operator(operator.truediv, reflected=True)
    __pow__, __rpow__ = _operator(operator.pow), _operator(operator.pow, reflected=True)
    __neg__, __abs__ = _operator(operator.neg), _operator(operator.abs)


def watched(x: Any) -> Any:
    """x in the subclass that follows it, if there is one. NumPy's own numbers cannot be safely subclassed."""
    if type(x) not in (np.ndarray, float):
        return x
    twin = WatchedFloat(x) if type(x) is float else x.view(WatchedArray)
    twin.real_value = x
    return twin


def real(x: Any) -> Any:
    if not isinstance(x, Watched):
        return x
    return np.asarray(x) if x.real_value is None else x.real_value


def _follow(function: Callable[..., Any], args: Any, keywords: Any, has_op: bool) -> Any:
    """The function's result on the real values. If it `has_op`, the recorder is told where that came from."""
    args, keywords = tree_map(real, (args, keywords))
    result = function(*args, **keywords)
    follow = getattr(mode.observer, "follow", None)
    if has_op and follow and not any(isinstance(x, Node) for x in items([args, keywords])):
        with suppress(TypeError, ValueError, AttributeError, IndexError), np.errstate(all="ignore"):
            return follow(function, args, keywords, result)
    return result
