"""A graph as its readers need it: nodes in order, each with a name, its users and the value that it had."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..callers import users_frames
from ..engine.backward import youngest_first
from ..engine.node import Node
from ..engine.observer import mode
from ..engine.tensor import Tensor
from ..nn.activations import is_activation
from ..nn.module import Module
from ..recording.scopes import Origin, Scope, origin_of
from .naming import Names


class ModuleCall(NamedTuple):
    """It made the nodes whose index lies between `start` and `end`."""

    module: Module
    start: int
    end: int


class Graph:
    """All that `root` was computed from, oldest first."""

    def __init__(self, root: Node, model: Any = None) -> None:
        """The `model` gives names to its parameters, even if the graph never went through it."""
        if not isinstance(root, Node):
            raise TypeError(f"expected a Value or Tensor, such as the loss, but got a {type(root).__name__}")
        mode.observer.bypassed()
        self.root = root
        self.values = {root: root.args[0] if root.op else root._value}  # as the forward pass saw them
        self.inputs: dict[Node, Sequence[Any]] = {}  # nodes, and plain numbers
        self.with_gradient = youngest_first(root)
        self._arrays: dict[Any, Node] = {}
        self._read()
        self.nodes = sorted(self.values, key=lambda node: (node.op is not None, node.index))
        self.results = [node for node in self.nodes if node.op]
        self.sources = {node: [x for x in self.inputs[node] if isinstance(x, Node)] for node in self.nodes}
        self.users: dict[Node, list[Node]] = {node: [] for node in self.nodes}
        for node in self.results:
            for x in dict.fromkeys(self.sources[node]):
                self.users[x].append(node)
        self.module_calls = self._module_calls()
        self.modules = list({id(call.module): call.module for call in self.module_calls}.values())
        self.scopes = {x: origin.scope for x in self.results if (origin := origin_of(x)) and origin.scope}
        caller = next(users_frames(), None)
        self.variables = {**caller.f_globals, **caller.f_locals} if caller else {}  # the user's, just now
        modules = [*self.modules, *[model] * isinstance(model, Module)]
        self.names = Names(self.values, self.nodes, self.variables, modules, self.scopes.values())

    def _read(self) -> None:
        """Find each node's inputs, and their values. A node's `args` are its own value and then theirs."""
        waiting = self.with_gradient[::-1]
        for node in waiting:  # the list grows as we read it
            self.inputs[node] = inputs = [
                self._as_shown(node, position) for position in range(len(node.inputs))
            ]
            for position, x in enumerate(inputs):
                if isinstance(x, Node) and x not in self.values:
                    self.values[x] = node.args[1 + position]
                    if x.op and position not in dict(node.rules):  # such as the test of a `where`
                        waiting += youngest_first(x)
                    self.inputs.setdefault(x, ())

    def _as_shown(self, node: Node, position: int) -> Any:
        """A plain array is too large for a formula, so it becomes a constant. Each op had its own copy."""
        x, origin = node.inputs[position], origin_of(node)
        if not isinstance(x, np.ndarray):
            return x
        variable = origin.arrays.get(position) if origin and origin.arrays else None
        constant = self._arrays.setdefault((variable, x.shape, x.dtype, x.tobytes()), Tensor.wrap(x))
        constant.note = Origin(variable=variable)
        return constant

    def _module_calls(self) -> list[ModuleCall]:
        """Outer calls come before those within them. Each call has wrapped its result's note in a tuple."""
        calls = {}
        for node in self.results:
            note = node.note
            while type(note) is tuple:
                module, start, end, note = note
                calls[start] = ModuleCall(module, start, end)
        return [calls[start] for start in sorted(calls)]

    @staticmethod
    def kind(node: Node) -> str:
        return "result" if node.op else "parameter" if node.requires_grad else "constant"

    @cached_property
    def owned(self) -> dict[Node, None]:
        """The parameters of the modules that were called, in order."""
        members = (x for module in self.modules for _, x in module.walk())
        return dict.fromkeys(x for x in members if isinstance(x, Node) and x.requires_grad)

    @cached_property
    def layers(self) -> list[list[Node]]:
        """The activations, by how many others lie before them. The steps of a recurrent net count too."""
        depths, layers = dict[Node, int](), dict[int, list[Node]]()
        for node in self.results:
            depths[node] = max((depths.get(x, 0) for x in self.sources[node]), default=0)
            if is_activation(node):
                layers.setdefault(depths[node], []).append(node)
                depths[node] += 1
        return list(layers.values())

    def place(self, node: Node) -> str:
        """The file and the line that made the node, if they were recorded."""
        scope: Scope | None = self.scopes.get(node)
        return f"{os.path.basename(scope.source.code.co_filename)}, line {scope.first}" if scope else ""
