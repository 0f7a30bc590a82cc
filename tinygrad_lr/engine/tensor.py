"""`Tensor` holds an array, and `compute` runs any op on any inputs and records how.

The engine never writes into an array, so a node can keep the values that its op saw at no cost.
It copies only what the user can still edit: a plain array, and one that `.data` has handed out.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import ops
from .functions import array_or_node
from .node import Node, grad_lock
from .observer import mode
from .op import Array, Op, Rule, Settings
from .precision import FLOAT32, FLOAT64, as_array
from .read_only import read_only, refuse_to_edit


def compute(op: Op, given: tuple[Any, ...], settings: Settings) -> Node:
    """Run an op on its inputs' values, and return a node that records how."""
    # 1. Gather the inputs' values, and the rule for each input that has a gradient.
    inputs, values, rules = [*given], [*given], []
    dtype, is_mixed = None, False
    for position, rule in enumerate(op.rules(len(given))):
        x = given[position]
        if isinstance(x, Node):
            value = values[position] = snapshot(x) if x._value is x._exposed else x._value
            if rule and x.requires_grad:
                rules.append((position, partial(rule, **settings) if settings else rule))
        elif type(x) is float or type(x) is int:
            continue
        else:
            value = values[position] = inputs[position] = snapshot(x)
        if rule and value.dtype is not dtype:
            dtype, is_mixed = value.dtype, dtype is not None

    # 2. Run the op. If float32 meets another type, first cast the inputs to one of the two.
    if is_mixed and (cast := _in_one_precision(op, inputs)):
        return op(*cast, **settings)  # type: ignore[no-any-return]
    out = op.forward(*values, **settings)
    if not op.builtin:  # a user's function may return a Python number, or integers
        out = as_array(out, gradient=bool(rules))

    # 3. Record it. `out[()]` turns an array with no axes into a NumPy number.
    node = Tensor.wrap(out) if out.ndim else _kind(out, inputs, rules).wrap(out[()])
    if op.view and isinstance(node, Tensor):
        node._is_view = True
    if rules and mode.grad_enabled:
        node._op, node._inputs, node.args = op, tuple(inputs), (node._value, *values)
        node.rules, node.settings, node.requires_grad = rules, settings, True
    return node


def snapshot(x: Any) -> Array:
    """An input's value, in an array that will never change."""
    if not isinstance(x, Node):
        return as_array(x)[()]
    return x._value.copy() if x._value is x._exposed else x._value


def _kind(number: Array, inputs: list[Any], rules: list[tuple[int, Rule]]) -> type[Node]:
    """A float64 made from a `Value` is a `Value`, unless a Tensor's gradient depends on it too."""
    for position, _ in rules:
        if isinstance(inputs[position], Tensor):
            return Tensor
    candidates = [inputs[position] for position, _ in rules] or inputs
    values = [x for x in candidates if isinstance(x, Node) and not isinstance(x, Tensor)]
    return type(values[-1]) if values and number.dtype == FLOAT64 else Tensor


def _in_one_precision(op: Op, inputs: list[Any]) -> list[Any] | None:
    """The inputs, cast to one type where float32 meets another, or None if none needs it.

    A float32 Tensor stays float32 when it meets a constant or a Value, and widens to float64 only
    for another Tensor with a gradient. Indices and masks, which have no rule, are left as they are.
    """
    rules, nodes = op.rules(len(inputs)), [x for x in inputs if isinstance(x, Node)]
    if not any(getattr(x, "dtype", None) == FLOAT32 for x in inputs):
        return None
    sources = [
        x for x, rule in zip(inputs, rules, strict=True) if rule and getattr(x, "requires_grad", False)
    ]
    if leaders := [x for x in sources if isinstance(x, Tensor)] or sources:
        dtype = FLOAT64 if any(x.dtype == FLOAT64 for x in leaders) else FLOAT32
    else:
        dtype = FLOAT32 if any(x.dtype == FLOAT32 for x in nodes) else FLOAT64
    cast = [
        ops.astype(x, dtype=dtype) if rule and getattr(x, "dtype", dtype) not in (dtype, bool) else x
        for x, rule in zip(inputs, rules, strict=True)
    ]
    return cast if any(new is not old for new, old in zip(cast, inputs, strict=True)) else None


class Tensor(Node):
    """An array in the graph.

    >>> w = Tensor([1.0, 2.0], label="w")
    >>> (w * w).sum().backward()
    >>> w.grad
    array([2., 4.])
    """

    __slots__ = ("_exposed", "_exposed_grad", "_is_view")

    _exposed_grad: Array | None  # as `_exposed`, for `.grad`
    _is_view: bool  # it is a part of another Tensor, as `t[0]` is

    @staticmethod
    def _apply(op: Op, inputs: tuple[Any, ...], settings: Settings) -> Any:
        return mode.observer.apply(compute, op, inputs, settings)

    def __init__(
        self,
        data: ArrayLike,
        label: str | None = None,
        *,
        requires_grad: bool = True,
        dtype: DTypeLike | None = None,
    ) -> None:
        numbers = data._value if isinstance(data, Node) and not data.requires_grad else data
        self._make_leaf(as_array(numbers, dtype, requires_grad), label, requires_grad)
        self._exposed, self._exposed_grad, self._is_view = None, None, False
        mode.observer.created(self, data)

    @classmethod
    def wrap(cls, data: Array) -> Self:
        node = object.__new__(cls)
        node._make_leaf(data, None, False)
        node._exposed, node._exposed_grad, node._is_view = None, None, False
        return node

    @property
    def data(self) -> Array:
        """The values. You may edit a leaf's, and graphs already built keep the old ones."""
        values = self._read()
        if self._op or (self._is_view and not self.requires_grad):
            return read_only(values)
        if values is not self._exposed:
            values = self._value = self._exposed = np.array(values, order="C")
        return values

    @data.setter
    def data(self, data: ArrayLike) -> None:
        if self._is_view and not self.requires_grad:
            refuse_to_edit()
        if data is self._exposed and data is self._value:  # `p.data -= step` has already edited it
            self._before_change()
        else:
            self._set_data(data)

    @property
    def grad(self) -> Array | None:
        """An array like `.data`, or None before any backward pass. Assign 0 or None to clear it."""
        with grad_lock:
            if self._read_grad() is not None and self._grad is not self._exposed_grad:
                self._grad = self._exposed_grad = np.array(self._grad, order="C")  # it may have been shared
            return self._grad

    @grad.setter
    def grad(self, grad: ArrayLike | None) -> None:
        self._set_grad(grad)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a Tensor with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Tensor"]:
        return (ops.index(self, key=(i,)) for i in range(len(self)))

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise TypeError(
            "a Tensor cannot be assigned into. To edit a leaf, write t.data[0] = 1. "
            "For a new Tensor in the graph, write tl.where(mask, 1, t)"
        )

    def view(self, *shape: Any) -> NoReturn:
        """PyTorch's name for `reshape`. In NumPy it means something else, so it is refused."""
        raise TypeError(f"PyTorch's .view is spelled .reshape({', '.join(map(str, shape))}) here")

    def __repr__(self) -> str:
        text = np.array2string(np.asarray(self._read()), separator=", ", prefix="Tensor(")
        return self._repr("Tensor", f"{text}, dtype=float32" if self.dtype == FLOAT32 else text)


def as_node(x: Any) -> Node:
    """A node as it is, and anything else as a constant."""
    if isinstance(x, Node):
        return x
    x = array_or_node(x) if isinstance(x, (list, tuple)) else x
    return x if isinstance(x, Node) else Tensor(x, requires_grad=False)
