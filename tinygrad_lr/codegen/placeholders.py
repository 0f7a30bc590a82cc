"""Nodes that know their shape and type, and have no value yet.

Asking for the value runs the code for the steps so far. Anything else that needs a real node, such
as drawing the graph, makes the follower catch up, which turns each placeholder into the real thing.
"""

import sys
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, Protocol

import numpy as np

from ..engine.node import Node
from ..engine.op import Array
from ..engine.record import Record
from ..engine.tensor import Tensor
from ..engine.value import Value
from .steps import Step


class Owner(Protocol):
    labelled: list[Step]

    def value_of(self, step: Step) -> Array: ...
    def make_real(self, step: Step) -> None: ...


def _real(name: str) -> Any:
    def get(node: "Placeholder") -> Any:
        node.owner.make_real(node.step)
        return getattr(node, name)

    return property(get)


class Placeholder(Node):
    __slots__ = ()  # so that its class can be changed to Value or Tensor. It borrows two of their slots:
    step: Step = vars(Record)["args"]
    owner: Owner = vars(Record)["settings"]

    _inputs, args, settings, rules = map(_real, ["_inputs", "args", "settings", "rules"])
    _grad = _real("_grad")

    def _read(self) -> Array:
        return self.owner.value_of(self.step)

    @property
    def _value(self) -> Array:  # type: ignore[override]
        if not self.requires_grad:
            return self._read()
        self.owner.make_real(self.step)
        return self._value

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "label":
            self.owner.labelled.append(self.step)
        else:
            self.owner.make_real(self.step)
        object.__setattr__(self, name, value)

    def __reduce_ex__(self, protocol: Any) -> Any:
        self.owner.make_real(self.step)
        return self.__reduce__()

    shape = property(attrgetter("step.form.shape"))
    ndim = property(attrgetter("step.form.ndim"))
    size = property(attrgetter("step.form.size"))
    dtype = property(attrgetter("step.form.dtype"))


class ValuePlaceholder(Placeholder, Value):
    __slots__ = ()
    wrap = Value.wrap  # type: ignore[assignment]


class TensorPlaceholder(Placeholder, Tensor):
    __slots__ = ()


PLACEHOLDERS = frozenset({ValuePlaceholder, TensorPlaceholder})


def new_placeholder(step: Step, owner: Owner) -> Placeholder:
    assert step.form
    node = object.__new__(ValuePlaceholder if issubclass(step.form.kind, Value) else TensorPlaceholder)
    fields = {"step": step, "owner": owner, "requires_grad": step.form.requires_grad, "_op": step.form.op}
    fields |= {"index": 0, "label": None, "role": None, "note": None}
    if isinstance(node, Tensor):
        fields |= {"_exposed": None, "_exposed_grad": None, "_is_view": getattr(step.function, "view", False)}
    for name, value in fields.items():
        object.__setattr__(node, name, value)
    return node


def become(placeholder: Placeholder, node: Node) -> Node:
    """Turn the placeholder into a copy of the node. Whoever holds the placeholder then holds that."""
    object.__setattr__(placeholder, "__class__", type(node))
    for name in (*Record.__slots__, "_grad", "requires_grad"):
        setattr(placeholder, name, getattr(node, name))
    return placeholder


def as_constant(step: Step, value: Array) -> Node:
    assert step.form
    return step.form.kind.wrap(np.asarray(value)[()])  # type: ignore[attr-defined, no-any-return]


def held(candidates: Iterable[Step]) -> list[Step]:
    """The steps whose placeholders the user's code still refers to, as in a variable or a list."""
    count = sys.getrefcount
    return [step for step in candidates if count(step.expected) > UNHELD and step.form]


# What the count above is when only the step refers to it. That differs between versions of Python.
[UNHELD] = [sys.getrefcount(step.expected) for step in [Step(None, expected=object())]]
