"""The graph. A node is a value, and a record of the op and the inputs that made it.

The record holds the inputs' values as the op saw them. So whatever happens to `.data`
afterwards, the gradient is that of the forward pass as it ran.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from . import ops
from .backward import backpropagate
from .mode import mode
from .op import Data, Op, Rule
from .precision import as_array
from .spelling import Spelling

clock = itertools.count(1)


class Origin(NamedTuple):
    """How a result was made."""

    inputs: Sequence[Data]  # nodes, and plain constants
    values: Sequence[Data]  # theirs, at the time
    static: Mapping[str, Any]
    rules: Sequence[tuple[int, Rule]]  # with its position, for each input that gets a gradient


class Node(Spelling):
    """What `Value` and `Tensor` share. A leaf has no op; a constant has no gradient."""

    __slots__ = (
        "_data", "_grad", "requires_grad", "label",
        "_lent", "_lent_grad",           # the arrays that `.data` and `.grad` last handed out
        "birth",                         # the clock's reading when it was made
        "pending",                       # the running sum, during a backward pass
        "layer",                         # left by the module that returned it, for pictures
        "op", "out", "call", "sources",  # how it was made, and from which nodes with a gradient
        "a", "b", "x", "y", "rules",     # the same, laid flat: see value.py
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
    call: tuple[Any, Any, Any, Any] | None  # an Origin, as a bare tuple, which is quicker to make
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

    def _begin(self, given: Data, dtype: Any, label: str | None, requires_grad: bool) -> None:
        """Make this a leaf, from numbers or a constant node. A node with a gradient refuses to be copied."""
        is_constant = isinstance(given, Node) and not given.requires_grad
        self._data = as_array(given._data if is_constant else given, dtype, gradient=requires_grad)
        self.label, self.requires_grad = label, requires_grad
        if is_constant and mode.tracer:  # compiled code must make the copy anew on each call
            mode.tracer.forward(ops.astype, (given,), {"dtype": self.dtype}, self)

    def backward(self, seed: Data = None) -> None:
        """Fill in `.grad` throughout the graph. Leaves add to theirs; inner nodes replace it.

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
                "outside no_grad(). With tl.compile, call backward() inside the compiled function"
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

    def origin(self) -> Origin:
        """How this node was made, whichever way that is stored."""
        if not self.op:
            return Origin((), (), {}, ())
        if self.call:
            return Origin(*self.call)
        values = (self.x,) if self.y is None else (self.x, self.y)
        inputs = [x if node is NO_NODE else node for node, x in zip((self.a, self.b), values, strict=False)]
        rules = enumerate(self.op.rules(len(inputs)))
        return Origin(inputs, values, {}, [(i, r) for i, r in rules if r and isinstance(inputs[i], Node)])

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


NO_NODE = object.__new__(Node)  # in a flat node, the place of a plain number: too old for any backward pass
NO_NODE.birth, NO_NODE.pending = -1, None


def receive(grads: Iterable[tuple[Node, Data]]) -> None:
    """Store the gradients of one backward pass."""
    for node, g in grads:
        node._grad = g if node.op or node._grad is None else node._grad + g


def raw(x: Data) -> Data:
    """The value inside a node, to read and never to write into. Anything else is its own value."""
    return x._data if isinstance(x, Node) else x
