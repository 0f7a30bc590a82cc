"""The graph: `Value` holds a number, `Tensor` an array, and `apply` links a result to its inputs.

A node keeps the values that its op saw, and the engine never writes into an array. So whatever
happens to `.data` afterwards, the gradient is that of the forward pass as it ran.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import ops
from .backward import backpropagate
from .mode import mode
from .op import Data, Op, Rule
from .precision import FLOAT32, FLOAT64, as_array, in_one_precision
from .spelling import Spelling

# How a result was made: the inputs (nodes or plain constants), their values at the time, the
# static keywords, and the position and rule of each input that gets a gradient.
Call: TypeAlias = tuple[Sequence[Data], Sequence[Data], Mapping[str, Any], Sequence[tuple[int, Rule]]]

clock = itertools.count(1)


class Node(Spelling):
    """What `Value` and `Tensor` share. A leaf has no op; a constant has no gradient."""

    __slots__ = (
        "_data", "_grad", "requires_grad", "label",
        "_lent", "_lent_grad",           # the arrays that `.data` and `.grad` last handed out
        "birth",                         # the clock's reading when it was made
        "pending",                       # the running sum, during a backward pass
        "layer",                         # left by the module that returned it, for pictures
        "op", "out", "call", "sources",  # how it was made, and from which nodes with a gradient
        "a", "b", "x", "y", "rules",     # the same, laid flat: see `_shortcut`
        "__weakref__",
    )  # fmt: skip
    _grad: Data
    label: str | None
    _lent: Data
    _lent_grad: Data
    birth: int
    pending: Data
    layer: Any
    op: Op | None
    out: Data
    call: Call | None
    sources: Sequence["Node"]
    a: "Node"
    b: "Node"
    x: Data
    y: Data
    rules: Sequence[Rule]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        return cls.holding(None)

    @classmethod
    def holding(cls, data: Data) -> Self:
        """A constant around data that nobody will write into, so without the copy."""
        node = object.__new__(cls)
        node._data, node.requires_grad, node.birth = data, False, next(clock)
        node._grad = node._lent = node._lent_grad = node.label = node.pending = node.layer = None
        node.op = node.call = None
        node.a = node.b = NO_NODE
        return node

    def _begin(self, data: Data, given: Data, label: str | None, requires_grad: bool) -> None:
        self._data, self.label, self.requires_grad = data, label, requires_grad
        if isinstance(given, Node) and mode.watcher:  # under `compile`, the copy must follow the original
            mode.watcher.forward(ops.astype, (given,), {"dtype": data.dtype}, self)

    def backward(self, seed: Data = None) -> None:
        """Fill in `.grad` throughout the graph. Leaves add to theirs; inner nodes replace it.

        A result with several entries needs a `seed` of its shape: the gradient of each entry.

        >>> x = Value(3.0)
        >>> (x * x).backward()
        >>> x.grad
        6.0
        """
        if not self.requires_grad:
            raise ValueError(
                "backward() was called on a constant: compute it, outside no_grad(), "
                "from a Value or Tensor that has a gradient"
            )
        if mode.tracer:
            mode.tracer.differentiate(self, seed)
        else:
            receive(backpropagate(self, self.seed(seed)))

    def seed(self, given: Data = None) -> Data:
        """The gradient that a backward pass from this node starts with."""
        if given is None:
            if self._data.size != 1:
                raise ValueError(
                    f"a gradient needs one number, not shape {self.shape}: "
                    "reduce it with .sum() or .mean(), or pass a seed of that shape"
                )
            given = self._data.dtype.type(1)
            return given.reshape(self.shape) if self._data.ndim else given
        if np.shape(given) != self.shape:
            raise ValueError(f"the seed has shape {np.shape(given)}, but the result has shape {self.shape}")
        return as_array(given).astype(self.dtype)[()]

    def check(self, test: Callable[..., None], *others: Data) -> None:
        """Run `test`, which may raise, on raw values. Compiled code runs it again on every call."""
        test(self._data, *map(raw, others))
        if mode.tracer:
            mode.tracer.check(test, (self, *others))

    def origin(self) -> Call:
        """How this node was made, whichever way that is stored."""
        if self.call or not self.op:
            return self.call or ((), (), {}, ())
        values = (self.x,) if self.y is None else (self.x, self.y)
        inputs = [x if node is NO_NODE else node for node, x in zip((self.a, self.b), values, strict=False)]
        rules = self.op.rules(len(inputs))
        return inputs, values, {}, [(i, r) for i, r in enumerate(rules) if r and isinstance(inputs[i], Node)]

    def arguments_as_nodes(self) -> list[Data]:
        """`(out, *inputs)` for rules that are to build a graph."""
        inputs, values, _, _ = self.origin()
        pairs = zip((self, *inputs), (self.out, *values), strict=True)
        return [x._as_it_was(value) if isinstance(x, Node) else value for x, value in pairs]

    def _as_it_was(self, value: Data) -> Data:
        if self._data is value or np.array_equal(self._data, value, equal_nan=True):
            return self
        return Op("identity", lambda now: value, ops.identity.vjps)(self)

    def _set_grad(self, grad: Data) -> None:
        clears = grad is None or (isinstance(grad, (int, float)) and grad == 0)
        if mode.tracer:
            mode.tracer.set_grad(self, clears)
        elif clears:
            self._grad = None
        else:
            self._grad = self._fitting(grad, ".grad").astype(self.dtype)[()]

    def _fitting(self, given: Data, name: str) -> Data:
        array = as_array(given)
        if array.shape != self.shape:
            raise ValueError(f"{name} was given shape {array.shape}, but this node has shape {self.shape}")
        return array

    def __reduce__(self) -> tuple[Any, ...]:
        if self.op:
            raise TypeError(f"a result of {self.op.name} cannot be copied with its graph: copy its .detach()")
        leaf = partial(type(self), requires_grad=self.requires_grad)
        return leaf, (self._read("copying"),), (None, {"label": self.label, "grad": self._grad})

    def _repr(self, *fields: str) -> str:
        label = [] if self.label is None else [f"label={self.label!r}"]
        constant = [] if self.requires_grad else ["requires_grad=False"]
        return f"{type(self).__name__}({', '.join([*fields, *label, *constant])})"

    @staticmethod
    def _apply(op: Op, inputs: Sequence[Data], static: Mapping[str, Any]) -> Data:
        """Run an op on its inputs' values, and return a node that remembers how."""
        kept, values, sources, rules = [*inputs], [*inputs], [], []
        dtype, mixed, position = None, False, -1
        for rule in op.rules(len(inputs)):
            x = inputs[position := position + 1]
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
        if mixed:
            leaders = [x for x in sources if isinstance(x, Tensor)] or sources
            if cast := in_one_precision(kept, op.rules(len(inputs)), leaders):
                return op(*cast, **static)

        out = op.forward(*values, **static)
        if not hasattr(out, "dtype") or (sources and out.dtype is not dtype and out.dtype.kind != "f"):
            out = as_array(out, gradient=bool(sources))
        is_value = not out.ndim and out.dtype == FLOAT64 and _makes_a_value(sources or inputs)
        result = Value.holding(out[()]) if is_value else Tensor.holding(out)
        if sources and mode.recording:
            result.requires_grad, result.op, result.out = True, op, result._data
            result.call, result.sources = (kept, values, static, rules), sources
        if mode.watcher:
            mode.watcher.forward(op, kept, static, result)
        return result


NO_NODE = object.__new__(Node)  # in a flat node, the place of a plain number: too old for any backward pass
NO_NODE.birth, NO_NODE.pending = -1, None


def receive(grads: Iterable[tuple[Node, Data]]) -> None:
    """Store the gradients of one backward pass."""
    for node, g in grads:
        node._grad = g if node.op or node._grad is None else node._grad + g


def _entering(data: Data) -> Data:
    """What a new leaf is made from. A constant node may be; one with a gradient would lose it."""
    return data._data if isinstance(data, Node) and not data.requires_grad else data


def _makes_a_value(inputs: Sequence[Data]) -> bool:
    """Is a single number made from these a `Value`? It is if one of them is, and no Tensor has a gradient."""
    found = False
    for x in inputs:
        if isinstance(x, Tensor) and x.requires_grad:
            return False
        found = found or isinstance(x, Value)
    return found


class Tensor(Node):
    """An array in the graph.

    >>> w = Tensor([1.0, 2.0], label="w")
    >>> (w * w).sum().backward()
    >>> w.grad
    array([2., 4.])
    """

    __slots__ = ()

    def __init__(
        self,
        data: Data,
        label: str | None = None,
        *,
        requires_grad: bool = True,
        dtype: DTypeLike | None = None,
    ) -> None:
        self._begin(as_array(_entering(data), dtype, gradient=requires_grad), data, label, requires_grad)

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
            self._data = as_array(self._fitting(data, ".data"), gradient=self.requires_grad)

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


def _shortcut(op: Op) -> Callable[..., Data]:
    """`Node._apply` for one or two numbers, with the record laid flat in the node's own slots.

    `a` and `b` are the input nodes, and `x` and `y` their values. A scalar graph has a node for
    each multiplication, and making no tuple for it more than doubles the speed.
    """
    unary = len(op.vjps) == 1  # type: ignore[arg-type]
    forward = op.forward
    rules: Data = op.vjps
    if unary:
        rule = rules[0]
        rules = [lambda g, out, x, y: rule(g, out, x)]
    numbers, new = {int, float, np.float64}, object.__new__

    def method(a: Data, b: Data = None) -> Data:
        if type(a) is Value and a.requires_grad and mode.plain:
            if type(b) is Value and b.requires_grad:
                x, y = a._data, b._data
            elif type(b) in numbers or (unary and b is None):
                x, y, b = a._data, b, NO_NODE
            else:
                return op(a, b)
        elif type(a) in numbers and b.requires_grad and mode.plain:
            x, y, a = a, b._data, NO_NODE
        else:
            return op(a) if b is None else op(a, b)
        node = new(Value)
        node._data = node.out = forward(x) if unary else forward(x, y)
        node._grad = node._lent = node.label = node.pending = node.layer = node.call = None
        node.requires_grad, node.birth = True, next(clock)
        node.op, node.rules = op, rules
        node.a, node.b = a, b
        node.x, node.y = x, y
        return node

    return method


def _reflected(method: Callable[..., Data]) -> Callable[..., Data]:
    return lambda right, left: method(left, right)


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

    __add__, __sub__, __mul__ = _shortcut(ops.add), _shortcut(ops.sub), _shortcut(ops.mul)
    __truediv__, __pow__, __neg__ = _shortcut(ops.div), _shortcut(ops.pow), _shortcut(ops.neg)
    __radd__, __rsub__, __rmul__ = _reflected(__add__), _reflected(__sub__), _reflected(__mul__)
    __rtruediv__, __rpow__ = _reflected(__truediv__), _reflected(__pow__)
    exp, log, tanh = _shortcut(ops.exp), _shortcut(ops.log), _shortcut(ops.tanh)
    relu, sigmoid, softplus = _shortcut(ops.relu), _shortcut(ops.sigmoid), _shortcut(ops.softplus)

    def __init__(self, data: Data, label: str | None = None, *, requires_grad: bool = True) -> None:
        self._begin(_number(data), data, label, requires_grad)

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


def raw(x: Data) -> Data:
    """The value inside a node, to read and never to write into. Anything else is its own value."""
    return x._data if isinstance(x, Node) else x


def as_node(x: Data) -> Node:
    """A node as it is, and anything else as a constant."""
    return x if isinstance(x, Node) else Tensor(x, requires_grad=False)


def _number(data: Data) -> np.float64:
    if not isinstance(data, float):
        data = as_array(_entering(data))
        if data.ndim:
            raise ValueError(f"a Value holds one number, not shape {data.shape}: use a Tensor")
    return np.float64(data)
