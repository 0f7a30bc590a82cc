"""What `Value` and `Tensor` share: `backward()`, the stored gradient, and the ways out of the graph."""

import threading
from collections.abc import Iterable
from functools import partial
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import ops
from .backward import youngest_first
from .discarding import gradients
from .in_place import Role, in_place
from .observer import mode
from .op import NO_SETTINGS, Array
from .operators import Operators
from .precision import as_array
from .record import clock

# `total = total + g` is a read and then a write. Between the two, another thread must not write.
grad_lock = threading.RLock()


def _of_the_value(name: str) -> Any:
    return property(attrgetter(f"_value.{name}"), doc=f"The {name} of the array inside.")


class Node(Operators):
    """A value in the graph. It is a constant if `requires_grad` is False."""

    __slots__ = ("_grad", "requires_grad", "label", "role", "note", "__weakref__")

    _grad: Array | None
    requires_grad: bool
    label: str | None
    role: Role | None  # what a leaf has been used as, which decides the meaning of `leaf -= step`
    note: Any  # None, or whatever a tool wants to remember about the node
    _exposed: Array | None = None  # the array that `.data` last handed out, which only a Tensor does

    def __init__(self, data: ArrayLike, label: str | None = None, *, requires_grad: bool = True) -> None:
        raise TypeError("make a Value or a Tensor")

    @classmethod
    def wrap(cls, data: Array) -> Self:
        """A constant around an array that nobody will write into, so that it needs no copy."""
        node = object.__new__(cls)
        node._make_leaf(data, None, False)
        return node

    def _make_leaf(self, data: Array, label: str | None, requires_grad: bool) -> None:
        self._value, self.label, self.requires_grad, self.index = data, label, requires_grad, next(clock)
        self._op = self._grad = self.role = self.note = None
        self._inputs = self.args = self.rules = ()
        self.settings, self.may_broadcast = NO_SETTINGS, True

    def backward(self, seed: ArrayLike | None = None) -> None:
        """Fill in `.grad` throughout the graph. Leaves add to theirs, and inner nodes replace it.

        A result with several entries needs a `seed` of its shape: the gradient of each entry.

        >>> from tinygrad_lr import Value
        >>> x = Value(3.0)
        >>> (x * x).backward()
        >>> x.grad
        6.0
        """
        if not self.requires_grad:
            raise ValueError(
                "backward() was called on a constant: compute it from a Value or Tensor that has a gradient, "
                "outside no_grad()"
            )
        mode.observer.call(run_backward, self, seed)

    def first_gradient(self, seed: ArrayLike | None = None) -> Array:
        """The gradient that a backward pass starts with. By default it is 1, which is d(self)/d(self)."""
        if seed is None and not self._value.ndim:
            return self._value.dtype.type(1)  # type: ignore[no-any-return]
        if seed is None and self.size != 1:
            raise ValueError(
                f"a gradient needs one number, not shape {self.shape}: "
                "reduce it with .sum() or .mean(), or pass a seed of that shape"
            )
        if seed is not None and np.shape(seed) != self.shape:
            raise ValueError(f"the seed has shape {np.shape(seed)}, but the result has shape {self.shape}")
        return np.array(1 if seed is None else as_array(seed), self.dtype, ndmin=self.ndim)[()]

    def _set_grad(self, grad: ArrayLike | None) -> None:
        if grad is None or (isinstance(grad, (int, float)) and grad == 0):
            mode.observer.call(clear_grads, (self,))
        else:
            mode.observer.bypassed()
            self._grad = self._fitting(grad, ".grad").astype(self.dtype)[()]

    def _set_data(self, data: ArrayLike) -> None:
        """A float32 leaf stays float32, even when it is updated with a float64 learning rate."""
        self._before_change()
        dtype = self.dtype if self.dtype.kind == "f" else None
        self._value = as_array(self._fitting(data, ".data"), dtype, self.requires_grad)[()]

    def _before_change(self) -> None:
        mode.observer.bypassed()
        if self._op:
            raise ValueError(
                f"the .data of a result of {self._op.name} cannot be changed, as only a leaf can be trained. "
                "Do the arithmetic before you make the leaf, as in Tensor(a * 0.1)"
            )
        self.role = self.role and "parameter"

    def _read_grad(self) -> Array | None:
        mode.observer.bypassed()
        if self._grad is not None:
            self.role = "about to step"
        return self._grad

    def _fitting(self, given: ArrayLike, name: str) -> Array:
        array = as_array(given)
        if array.shape != self.shape:
            raise ValueError(f"{name} was given shape {array.shape}, but this node has shape {self.shape}")
        return array

    __iadd__, __isub__ = in_place("+", ops.add), in_place("-", ops.sub)
    __imul__, __itruediv__ = in_place("*", ops.mul), in_place("/", ops.div)
    __ipow__, __imatmul__ = in_place("**", ops.pow), in_place("@", ops.matmul)

    shape: tuple[int, ...] = _of_the_value("shape")
    ndim: int = _of_the_value("ndim")
    size: int = _of_the_value("size")
    dtype: np.dtype[Any] = _of_the_value("dtype")

    # The ways out of the graph. A plain number has no gradient, so you have to ask for one by name.

    def _read(self) -> Array:
        mode.observer.bypassed()
        return self._value

    def item(self) -> Any:
        """The value as a Python number, outside the graph."""
        return self._read().item()

    def to_numpy(self) -> Array:
        """A copy of the value, outside the graph. Matplotlib looks for a method of this name."""
        return np.array(self._read())

    def __bool__(self) -> bool:
        return bool(self._read())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    # Python calls the next two without being asked, so a node with a gradient refuses.

    def __float__(self) -> float:
        return float(self._as_constant("float(), which the math module also calls,"))

    def __int__(self) -> int:
        return int(self._as_constant("int()"))

    def _as_constant(self, asked_by: str, dtype: DTypeLike | None = None) -> Array:
        if self.requires_grad:
            raise TypeError(
                f"{asked_by} would drop this node's gradient. To keep it, use the engine's "
                "functions (tl.exp(x), np.stack([x]), X @ x, df.to_numpy() @ x) or write a tl.Op. "
                "For the bare number use .item(), and for the array .data"
            )
        return np.array(self._read(), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        """How `copy` and `pickle` rebuild a leaf."""
        if self._op:
            raise TypeError(
                f"a result of {self._op.name} cannot be copied with its graph: copy its .detach()"
            )
        leaf = partial(type(self), requires_grad=self.requires_grad)
        return (
            leaf,
            (self._read(),),
            (None, {"label": self.label, "grad": self._grad, "role": self.role and "parameter"}),
        )

    def _repr(self, kind: str, *fields: str) -> str:
        label = [] if self.label is None else [f"label={self.label!r}"]
        constant = [] if self.requires_grad else ["requires_grad=False"]
        return f"{kind}({', '.join([*fields, *label, *constant])})"


def run_backward(root: Node, seed: ArrayLike | None) -> None:
    """`gradients` is the loop in backward.py, with a second try if a discarded entry has spoiled it."""
    grads = mode.observer.call(gradients, youngest_first(root), root.first_gradient(seed))
    store_grads(grads.items())


def store_grads(grads: Iterable[tuple[Node, Array]]) -> None:
    with grad_lock:
        for node, g in grads:
            if node._op is None and node._grad is not None:  # a leaf adds to what earlier passes left
                g = node._grad + g
            node._grad = g


def clear_grads(nodes: Iterable[Node]) -> None:
    for node in nodes:
        node._grad, node.role = None, node.role and "parameter"


def unwrap(x: Any) -> Any:
    """The array inside a node, to read and never to write into. Anything else is returned as it is."""
    return x._value if isinstance(x, Node) else x
