"""`Tensor` holds an array, and `apply` links the result of any op to its inputs.

The engine never writes into an array, so a node keeps the values that its op saw at no cost.
Only what the user can edit is copied: a plain array, and one that `.data` has handed out.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .functions import array_or_node
from .mode import mode
from .node import Node
from .op import Data, Op
from .precision import FLOAT32, FLOAT64, as_array, in_one_precision


def apply(op: Op, inputs: Sequence[Data], static: Mapping[str, Any]) -> Data:
    """Run an op on its inputs' values, and return a node that remembers how."""
    kept, values, sources, rules = [*inputs], [*inputs], [], []
    dtype, mixed = None, False
    for position, rule in enumerate(op.rules(len(inputs))):
        x = inputs[position]
        if isinstance(x, Node):
            value = values[position] = x._data.copy() if x._data is x._lent else x._data
            if rule and x.requires_grad:
                sources.append(x)
                rules.append((position, rule))
        elif type(x) is float or type(x) is int:
            continue
        else:
            value = kept[position] = values[position] = as_array(x)[()]
        if rule and value.dtype is not dtype:
            dtype, mixed = value.dtype, dtype is not None
    if mixed and not (mode.tracer and mode.tracer.all_plain(kept)):
        leaders = [x for x in sources if isinstance(x, Tensor)] or sources
        if cast := in_one_precision(kept, op.rules(len(inputs)), leaders):
            return op(*cast, **static)

    out = op.forward(*values, **static)
    if not hasattr(out, "dtype") or (sources and out.dtype is not dtype and out.dtype.kind != "f"):
        out = as_array(out, gradient=bool(sources))
    result = Tensor.holding(out) if out.ndim else _kind(out, sources or inputs).holding(out[()])
    if sources and mode.recording:
        result.requires_grad, result.op, result.out = True, op, result._data
        result.call, result.sources = (kept, values, static, rules), sources
    if mode.watcher:
        mode.watcher.forward(op, kept, static, result)
    return result


def _kind(number: Data, inputs: Sequence[Data]) -> type[Node]:
    """A float64 made from a `Value` is a `Value`, unless a Tensor with a gradient went into it too."""
    kind: type[Node] = Tensor
    for x in inputs:
        if isinstance(x, Tensor) and x.requires_grad:
            return Tensor
        if isinstance(x, Node) and not isinstance(x, Tensor) and number.dtype == FLOAT64:
            kind = type(x)
    return kind


class Tensor(Node):
    """An array in the graph.

    >>> w = Tensor([1.0, 2.0], label="w")
    >>> (w * w).sum().backward()
    >>> w.grad
    array([2., 4.])
    """

    __slots__ = ()
    _apply = staticmethod(apply)

    def __init__(
        self,
        data: Data,
        label: str | None = None,
        *,
        requires_grad: bool = True,
        dtype: DTypeLike | None = None,
    ) -> None:
        self._begin(data, dtype, label, requires_grad)

    @property
    def data(self) -> NDArray[Any]:
        """The values, free to edit: graphs already built keep the old array, and later ops copy this one."""
        if self._read(".data") is not self._lent:
            self._data = self._lent = np.array(self._data, order="C")
        lent: NDArray[Any] = self._lent
        return lent

    @data.setter
    def data(self, data: Data) -> None:
        if data is not self._read("setting .data"):
            # An update with a float64 rate must not widen float32.
            dtype = FLOAT32 if self.dtype == FLOAT32 else None
            self._data = as_array(self._fitting(data, ".data"), dtype, gradient=self.requires_grad)

    @property
    def grad(self) -> Data:
        """An array like `.data`, or None before any backward pass. Assign 0 or None to clear it."""
        self._read(".grad")
        if self._grad is not None and self._grad is not self._lent_grad:
            self._grad = self._lent_grad = np.array(self._grad, order="C")  # it may have been shared
        return self._grad

    @grad.setter
    def grad(self, grad: Data) -> None:
        self._set_grad(grad)

    def __len__(self) -> int:
        return len(self._data)

    def __iter__(self) -> Iterator["Tensor"]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        text = np.array2string(np.asarray(self._data), separator=", ", prefix="Tensor(")
        return self._repr(text, *["dtype=float32"] * (self.dtype == FLOAT32))


def as_node(x: Data) -> Node:
    """A node as it is, and anything else as a constant."""
    if isinstance(x, Node):
        return x
    x = array_or_node(x) if isinstance(x, (list, tuple)) else x
    return x if isinstance(x, Node) else Tensor.holding(as_array(x))
