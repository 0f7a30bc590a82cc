"""Running a function as usual, and writing down its steps."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..engine import ops
from ..engine.node import Node, clear_grads, run_backward
from ..engine.observer import NOBODY, Compute, Observer, mode
from ..engine.op import Op, Settings
from ..engine.tensor import snapshot
from ..engine.tree import items, tree_map
from ..nn.on_values import call_unwrapped
from ..symbolic.notation import INFIX
from ..transforms.linearizing import captures_a_gradient, pull_back, to_array
from . import steps
from .arguments import real
from .catching_up import Given
from .naming import Namer, parameter_names
from .origins import Origins, as_numpy_would, is_data
from .steps import Input, Recording, Step, form_of, is_number


def is_finished(x: Node) -> bool:
    """A compiled function returns a plain value for a constant, and for a loss after its backward()."""
    return not x.requires_grad or (x._op is not None and x.size == 1 and x._grad is not None)


class Recorder(Observer):
    def __init__(self, f: Callable[..., Any], start: int, pure: bool = False) -> None:
        """`start` is the clock's reading when the call began."""
        self.f, self.start, self.errors = f, start, np.geterr()
        self.origins, self.namer = Origins(pure), Namer(f)
        self.script: list[Step] = []
        self.arguments: list[tuple[str, Any]] = []
        self.known: dict[Node, tuple[Step, Any]] = {}  # each node's step, and the value that it then had
        self.inputs: list[Any] = []  # what each Input stood for
        self.leaves_made: set[Node] = set()
        self.has_updated = False  # has an optimizer taken a step?
        self.can_follow = True  # could generated code have done these steps?
        self.can_skip = True  # and did the function do nothing else with nodes?

    def take(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Note the arguments, and return what to call the function with."""
        taken = [self.origins.take(x) for x in (*args, *kwargs.values())]
        given, names = [x for x, _ in taken], [*parameter_names(self.f, len(args)), *kwargs]
        self.arguments = list(zip(names, [argument for _, argument in taken], strict=True))
        return given[: len(args)], dict(zip(kwargs, given[len(args) :], strict=True))

    def resume(
        self, recording: Recording, arguments: Sequence[Any], given: Given, made: dict[Step, Any]
    ) -> None:
        """Carry on from the middle of a recording, whose steps so far have `made` these results."""
        self.script = recording.script[: recording.script.index([*made][-1]) + 1] if made else []
        self.arguments = recording.arguments
        self.origins.find([*arguments], [argument for _, argument in self.arguments])
        self.inputs = [x for x, _ in given.values()]
        self.known = {x: (step, value) for step, (x, value) in given.items() if isinstance(x, Node)}
        self.known |= {x: (step, x._value) for step, x in made.items() if step.form}

    def apply(self, compute: Compute, op: Op, inputs: tuple[Any, ...], settings: Settings) -> Any:
        inputs = tuple(map(real, inputs))
        nodes = [x for x in inputs if isinstance(x, Node)]
        if self.origins.stand_ins.issuperset(nodes):
            return self._on_stand_ins(op, inputs, settings)
        if self.origins.pure and not any(op.rules(len(inputs))):  # the engine casts no input of a comparison
            inputs = self._with_floats_cast(op, inputs)
        result = _unobserved(compute, op, inputs, settings)
        if steps.is_slicing(op) and not any(x.requires_grad or self._is_result(x) for x in nodes):
            # Every call takes a slice of its data for real, so that a moving one needs no new code.
            self.origins.note(result, self._add(op, inputs, settings, is_plain=True))
        else:
            self._made(result, self._add(op, inputs, settings))
            # A user's op is Python, which has to run on real values at its own time.
            self.can_follow &= op.builtin
        return result

    def _is_python(self, x: Any) -> bool:
        return is_number(x) or (isinstance(x, Node) and x in self.origins.python_floats)

    def _with_floats_cast(self, op: Op, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        """A Python float takes on the type of the array that it meets, so its stand-in must too."""
        others = [snapshot(x).dtype for x in inputs if not self._is_python(x) and is_data(x)]
        if not (others and op.elementwise and np.result_type(*others, 1.0) == np.float32):
            return inputs
        return tuple(
            x.astype(np.float32) if isinstance(x, Node) and self._is_python(x) else x for x in inputs
        )

    def _on_stand_ins(self, op: Op, inputs: tuple[Any, ...], settings: Settings) -> Node:
        """Plain arithmetic on the arguments."""
        inputs = self._with_floats_cast(op, inputs)
        result = as_numpy_would(op, inputs, settings)
        if op is ops.add and result.dtype == bool and not result.ndim:
            raise TypeError("adding two comparisons cannot be compiled with pure=True: multiply one by 1.0")
        step = self._add(op, inputs, settings, is_plain=True)
        step.example = result._value
        stays_python = (
            all(map(self._is_python, inputs))
            and op in INFIX.keys() | {ops.pow, ops.neg}
            and result.dtype == float
        )
        return self.origins.stand_in(float(result._value) if stays_python else result._value, step)

    def follow(self, function: Callable[..., Any], args: Any, keywords: Any, result: Any) -> Any:
        """Plain NumPy has made `result` from the function's arguments. Repeat that on stand-ins."""

        def stand_in(x: Any) -> Any:
            step = self.origins.of_operand(x)
            return self.origins.stand_in(x, step) if step else x

        args, keywords = tree_map(stand_in, (args, keywords))
        node = function(*args, **keywords) if any(isinstance(x, Node) for x in items(args)) else None
        step = self.origins.of(node)
        if step and node is not None and node.shape == np.shape(result):
            agrees = np.allclose(node._value, result, rtol=1e-6, atol=0, equal_nan=True)
            return self.origins.as_given(result, step) if agrees else result
        return result

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        args = tuple(map(real, args))
        if function is pull_back:
            return self._pull_back(*args)
        result = _unobserved(function, *args)
        if function is run_backward:
            self._add(function, [x for x in args if x is not None])
        elif function is captures_a_gradient:
            start, outs, variables, given = args
            step = self._add(function, (*outs, *variables), {"outs": len(outs)})
            step.example = result, steps.identities(self.inputs, start, given)
        elif function is to_array:
            return self.origins.as_given(result, self._add(ops.detach, args, is_plain=True))
        elif function is call_unwrapped:
            is_plain = not any(isinstance(x, Node) and self._is_result(x) for x in args)
            step = self._add(function, args[1:], {"function": args[0]}, is_plain)
            step.example = result
            return None if result is None else self.origins.as_given(result, step)
        else:
            self.script.append(Step(steps.effect, is_plain=True, example=(function, args)))
            self.has_updated |= function is not clear_grads
        return result

    def _pull_back(self, as_graph: bool, out: Node, seed: Any, variables: list[Node]) -> list[Node]:
        gradients: list[Node] = _unobserved(steps.new_gradients, as_graph, out, seed, variables)
        step = self._add(pull_back, *steps.pull_back_inputs(as_graph, out, seed, variables))
        for at, gradient in enumerate(gradients):
            self.script.append(Step(steps.output, (step,), {"at": at}))
            self._made(gradient, self.script[-1])
        # A variable whose .data has been handed out is a new Input at each use, with a gradient of its own.
        uses = Counter(map(id, self.inputs))
        if any(uses[id(x)] > 1 for x in variables):
            self.can_follow = self.can_skip = False
        return gradients

    def created(self, leaf: Any, data: Any) -> None:
        self.leaves_made.add(leaf)
        origin = self._source(data, is_plain=True) if isinstance(data, Node) else self.origins.of(real(data))
        if origin:
            self.origins.note(leaf, origin)

    def bypassed(self) -> None:
        self.can_skip = False

    def _add(
        self, function: Any, inputs: Iterable[Any], settings: Settings | None = None, is_plain: bool = False
    ) -> Step:
        sources, new_inputs = [], []
        for x in inputs:
            before = len(self.inputs)
            sources.append(self._source(x, is_plain))
            new_inputs += sources[-1:] * (len(self.inputs) - before)
        step = Step(function, tuple(sources), settings or {}, is_plain=is_plain, new_inputs=tuple(new_inputs))
        self.script.append(step)
        self.namer.note_frames()
        if np.geterr() != self.errors:  # the code would run outside the function's np.errstate block
            self.can_follow &= is_plain
            self.can_skip &= is_plain and not self.origins.pure
        for mask in sources[1:] if function is ops.select else ():  # the code is for one number of entries
            if isinstance(mask, Input):
                mask.count = int(np.count_nonzero(mask.example))
            self.can_follow &= isinstance(mask, Input)
            self.can_skip &= isinstance(mask, Input) and mask.node is None and not mask.origin
        return step

    def _made(self, node: Node, step: Step) -> None:
        step.form = form_of(node, node._value)
        self.known[node] = step, node._value

    def _source(self, x: Any, is_plain: bool) -> Step:
        """The step that made x, or else a new Input."""
        if isinstance(x, Node):
            self.can_skip &= not (self.has_updated and x.role)
            if step := self._step_of(x):
                return step
        elif is_plain and not is_data(x) and not isinstance(x, list):
            return Input(None, example=x)  # such as a generator or a shape
        value = x if is_number(x) else snapshot(x)
        origin = self.origins.of_operand(x)
        source = Input(None, form=form_of(x, value), example=value, origin=origin, varies=bool(origin))
        if isinstance(x, Node):
            is_older = x.index < self.start
            source.node, source.name = x if is_older else None, x.label
            self.can_follow &= x._op is None or is_plain
            self.can_skip &= x._op is None and (is_older or bool(origin) or x in self.leaves_made)
        elif is_number(x) and not origin:
            source.expected = x
        if not is_plain:
            self.inputs.append(x)
            if isinstance(x, Node):
                self.known[x] = source, value
        return source

    def _step_of(self, x: Node) -> Step | None:
        """The step that stands for x, unless x has been changed since."""
        step, value = self.known.get(x, (None, None))
        return (
            step
            if step and step.form and value is x._value and step.form.requires_grad == x.requires_grad
            else None
        )

    def _is_result(self, x: Node) -> bool:
        step = self._step_of(x)
        return step is not None and not isinstance(step, Input)

    def finish(self, returned: Any) -> Recording:
        def as_step(x: Any) -> Any:
            if is_data(x := real(x)):
                with suppress(TypeError, ValueError):  # such as an array of text
                    return self._source(x, is_plain=True)
            self.can_skip &= x is None or isinstance(x, (int, str))
            return x

        result = tree_map(as_step, returned)
        named = [(node, step) for node, (step, _) in self.known.items()]
        self.namer.name([*named, *((x, step) for x, step, _ in self.origins.found.values() if step.function)])
        recording = Recording([*self.script, Step(steps.end)], self.namer.function, self.arguments, result)
        for x, step in zip(items(returned), items(result), strict=True):
            if isinstance(x, Node) and x.requires_grad:
                recording.losses |= {step} if is_finished(x) else set()
                self.can_follow &= is_finished(x) or isinstance(step, Input)
                self.can_skip &= is_finished(x)
        recording.is_whole = self.can_skip
        return recording

    def nodes_made(self) -> list[Node]:
        """If one of these outlives the call, then the function has stored it."""
        noted = [x for x, _, _ in self.origins.found.values() if isinstance(x, Node)]
        return [x for x in (*self.known, *noted, *self.leaves_made) if x.index > self.start]


def _unobserved(function: Callable[..., Any], *args: Any) -> Any:
    observer, mode.observer = mode.observer, NOBODY
    try:
        return function(*args)
    finally:
        mode.observer = observer
