"""Where each plain value came from, so that the source can take the function's own arguments."""

from contextlib import suppress
from typing import Any

import numpy as np

from ..callers import users_frames
from ..engine.node import Node, unwrap
from ..engine.precision import as_array
from ..engine.tensor import Tensor, snapshot
from ..engine.tree import items, tree_map
from .arguments import ArrayStandIn, NumberStandIn, watched
from .steps import Step, same_values


def is_data(x: Any) -> bool:
    return isinstance(x, float) or (hasattr(x, "__array__") and not isinstance(x, type))


class Origins:
    def __init__(self, pure: bool) -> None:
        self.pure = pure
        self.found: dict[int, tuple[Any, Step, Any]] = {}  # by id: the object, its step, and its value then
        self.stand_ins: set[Node] = set()
        self.python_floats: set[Node] = set()  # those that stand for one

    def note(self, x: Any, step: Step) -> None:
        self.found[id(x)] = x, step, snapshot(x)

    def of(self, x: Any) -> Step | None:
        """The step that gave x, if x still holds the same values."""
        _, step, value = self.found.get(id(x), (None, None, None))
        return step if step and (unwrap(x) is value or same_values(snapshot(x), value)) else None

    def of_operand(self, x: Any) -> Step | None:
        """Python shares equal numbers within a file, so the 0.0 in `x * 0.0` can pass for an argument."""
        step = self.of(x)
        frame = next(users_frames(), None) if step and type(x) is float else None
        return None if frame and any(x is constant for constant in frame.f_code.co_consts) else step

    def stand_in(self, x: Any, step: Step) -> Node:
        """A constant node with the value of x, which the step gives."""
        value = as_array(x)[()]
        node = (NumberStandIn if value.dtype == float and not value.ndim else ArrayStandIn).wrap(value)
        if type(x) is float:
            self.python_floats.add(node)
        self.stand_ins.add(node)
        self.note(node, step)
        return node

    def take(self, argument: Any) -> tuple[Any, Any]:
        """What the function is to be given for this argument, and its steps, nested alike."""
        if self.pure:
            argument = tree_map(self._traced, argument)
            return argument, tree_map(self.of, argument)
        if type(argument) is float:
            argument *= 1.0  # a new object, so that no number within the function is the same one
        elif type(argument) is np.ndarray and id(argument) in self.found:
            argument = argument.view()  # likewise for one array that is passed twice
        return watched(argument), tree_map(self._noted, argument)

    def find(self, arguments: list[Any], steps: list[Any]) -> None:
        """Note another call's arguments under the steps that `take` made, where they fit."""
        for x, step in zip(items(arguments), items(steps), strict=False):
            if step and is_data(x) and np.shape(x) == step.example.shape:
                with suppress(TypeError, ValueError):
                    self.note(x, step)

    def _traced(self, x: Any) -> Any:
        if isinstance(x, Node) and not x.requires_grad:  # a copy, in case the function captures it too
            x = type(x)(x, x.label, requires_grad=False)
        if isinstance(x, Node):
            self._noted(x)
        elif is_data(x):
            return self.stand_in(x, Step(None, is_plain=True, example=snapshot(x)))
        return x

    def _noted(self, x: Any) -> Step | None:
        if is_data(x):
            with suppress(TypeError, ValueError):  # such as an array of text
                step = Step(None, is_plain=True, example=snapshot(x))
                self.note(x, step)
                return step
        return None

    def as_given(self, value: Any, step: Step) -> Any:
        """A plain value that the step gives, as the function is to get it."""
        if self.pure:
            return self.stand_in(value, step)
        self.note(value, step)
        return watched(value)


def as_numpy_would(op: Any, inputs: tuple[Any, ...], settings: Any) -> Node:
    """`compute` for plain arrays, whose types combine by NumPy's rules and not by the engine's."""
    return Tensor.wrap(np.asarray(op.forward(*map(unwrap, inputs), **settings))[()])
