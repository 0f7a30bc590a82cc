"""A graph as its readers need it: nodes in order, each with a name, a formula and the value that it had."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..callers import users_frames
from ..engine.backward import youngest_first
from ..engine.node import Node
from ..engine.observer import mode
from ..engine.tensor import Tensor
from ..nn.module import Module
from ..symbolic.names import Unique, find_names, is_variable
from ..symbolic.notation import Notation, Text, number


def show(value: Any, most: int = 4) -> str:
    """A number to four significant digits, or the first entries of an array."""
    if not np.ndim(value):
        return f"{value + 0:.4g}"  # adding 0 turns -0.0 into 0.0
    entries = [show(x) for x in value.flat[:most]] + ["..."] * (value.size > most)
    return f"[{', '.join(entries)}]"


def _as_typed(constant: Any) -> str:
    """In a formula 1.00001 must not read as 1, but a third needs no more than four digits."""
    return f"{constant:g}" if float(f"{constant:g}") == constant else show(constant)


def plural(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def is_finite(value: Any) -> bool:
    return math.isfinite(value) if isinstance(value, float) else bool(np.isfinite(value).all())


@dataclass(eq=False)
class Layer:
    """One call of a module. It made the nodes whose index lies between `start` and `end`."""

    module: Module
    start: int
    end: int


class Graph:
    """All that `root` was computed from, oldest first."""

    def __init__(self, root: Node) -> None:
        if not isinstance(root, Node):
            raise TypeError(f"expected a Value or Tensor, such as the loss, but got a {type(root).__name__}")
        mode.observer.bypassed()
        self.root = root
        self.values = {root: root.args[0] if root.op else root._value}  # as the forward pass saw them
        self.inputs: dict[Node, Sequence[Any]] = {}  # nodes, and plain numbers
        self.with_gradient = youngest_first(root)
        arrays: dict[Any, Node] = {}
        waiting = list(self.with_gradient)
        for node in waiting:
            self.inputs[node] = inputs = list(node.inputs)
            for i, x in enumerate(inputs):
                if isinstance(x, np.ndarray):  # a plain array is too large to write into a formula
                    x = inputs[i] = arrays.setdefault((x.shape, x.dtype, x.tobytes()), Tensor.wrap(x))
                if isinstance(x, Node) and x not in self.values:
                    self.values[x] = node.args[1 + i]
                    if x.op and i not in dict(node.rules):  # such as the test of a `where`
                        waiting += youngest_first(x)
                    self.inputs.setdefault(x, ())
        self.nodes = sorted(self.values, key=lambda node: (node.op is not None, node.index))
        caller = next(users_frames(), None)
        self._scope = [dict(caller.f_locals), dict(caller.f_globals)] if caller else []

    def sources(self, node: Node) -> list[Node]:
        return [x for x in self.inputs[node] if isinstance(x, Node)]

    @staticmethod
    def kind(node: Node) -> str:
        return "result" if node.op else "parameter" if node.requires_grad else "constant"

    @cached_property
    def layers(self) -> list[Layer]:
        """Each call of a module, with outer calls before those within them."""
        calls = {}
        for node in self.nodes:
            layer = node.note
            while layer:
                module, start, end, layer = layer
                calls[start] = Layer(module, start, end)
        return [calls[start] for start in sorted(calls)]

    @cached_property
    def _found(self) -> dict[int, str]:
        found = find_names(self._scope, {id(layer.module): layer.module for layer in self.layers}.values())
        # A plain array was copied on its way in, so its variable is known by its contents.
        arrays = [
            (name, x) for space in self._scope for name, x in space.items() if isinstance(x, np.ndarray)
        ]
        for node in self.nodes:
            if not node.requires_grad and node.size > 1:
                entries = self.values[node].ravel()
                for name, x in arrays:
                    if (
                        is_variable(name)
                        and node.shape in (x.shape, (*x.shape, 1))
                        and np.array_equal(x.ravel(), entries)
                    ):
                        found.setdefault(id(node), name)
        return found

    @cached_property
    def owned(self) -> set[Node]:
        """The parameters of the modules that were called."""
        modules = {id(layer.module): layer.module for layer in self.layers}
        return {
            x
            for module in modules.values()
            for _, x in module.walk()
            if isinstance(x, Node) and x.requires_grad
        }

    def module_name(self, module: Module) -> str:
        return self._found.get(id(module), "")

    @cached_property
    def names(self) -> dict[Node, str]:
        """A label, else the user's variable, else t1, t2, ... for results and c1, c2, ... for constants."""
        unique, counts = Unique(" #"), {"result": 0, "parameter": 0, "constant": 0}
        given = {node: str(node.label) for node in self.nodes if node.label not in (None, "")}
        given |= {
            node: self._found[id(node)]
            for node in self.nodes
            if id(node) in self._found and node not in given
        }
        names = {node: unique(name) for node, name in given.items()}
        names.setdefault(self.root, unique("result"))
        for node in self.nodes:
            while node not in names:
                kind = self.kind(node)
                counts[kind] += 1
                name = f"{'t' if node.op else kind[0]}{counts[kind]}"
                if name not in unique.counts:
                    names[node] = name
        return names

    def operand(self, x: Any) -> Text:
        return Text(self.names[x]) if isinstance(x, Node) else number(_as_typed(x))

    def formula(self, node: Node, operands: Sequence[Text] | None = None) -> str:
        """How a result is computed, in its inputs' names unless other `operands` are given."""
        assert node.op
        operands = operands or [self.operand(x) for x in self.inputs[node]]
        return Notation().write(node.op, operands, node.settings).text

    def heading(self, node: Node) -> str:
        return f"{self.names[node]} = {self.formula(node)}" if node.op else self.names[node]
