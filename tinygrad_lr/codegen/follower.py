"""Running a function's Python while computing nothing: each op is only checked against a recording.

When a value is needed, as by `backward()`, the steps so far pick the generated code. If the
function does something that no recording has, the follower catches up: it computes the steps so
far for real, and hands the rest of the call to a recorder. So the function never runs twice.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..engine.node import Node, run_backward, store_grads
from ..engine.observer import Compute, Observer, mode
from ..engine.op import Array, Op, Settings
from ..engine.record import clock
from ..engine.tensor import snapshot
from ..engine.tree import items
from ..nn.on_values import call_unwrapped
from ..transforms.linearizing import captures_a_gradient, pull_back
from . import steps
from .backends import Backend
from .catching_up import do_for_real
from .placeholders import PLACEHOLDERS, Placeholder, as_constant, become, held, new_placeholder
from .recorder import Recorder
from .segment import MOST_REWRITES, Code
from .steps import NOTHING, Input, Recording, Step, is_number, same_values

MOST_RUNS = 4  # of generated code in one call. A function that needs values more often runs uncompiled
NO_STEP = Step(None)


class Follower(Observer):
    """It serves one call at a time. Calls share placeholders, which `finish` takes back."""

    def __init__(self, f: Callable[..., Any], backend: Backend) -> None:
        self.f, self.backend, self.lock = f, backend, threading.RLock()
        self.recordings: list[Recording] = []  # the latest used first
        self.codes: dict[Any, Code] = {}
        self.rewrites = 0  # how often a number has turned out to vary, after code was written for it

    def add(self, recording: Recording) -> None:
        self.recordings.insert(0, recording)
        for step in recording.steps:
            if step.form and step.expected is NOTHING:
                step.expected = new_placeholder(step, self)

    def begin(self, arguments: Sequence[Any]) -> None:
        self.recording, self.arguments = self.recordings[0], arguments
        self.steps, self.position = self.recording.steps, 0
        self.start = next(clock)
        self.given: dict[Step, tuple[Any, Any]] = {}  # for each Input: the object, and its value when used
        self.values: dict[Step, Array] = {}  # what the code has computed
        self.labelled: list[Step] = []  # their labels must not last into the next call
        self.computed_to = self.runs = 0
        self.recorder: Recorder | None = None
        self.wasted = not self.recording.gains_time  # will this call take longer than an uncompiled one?

    # Matching

    def apply(self, compute: Compute, op: Op, inputs: tuple[Any, ...], settings: Settings) -> Any:
        step = self.steps[self.position]
        if step.function is op and not settings and len(inputs) == 2:
            # `_matches`, written out for arithmetic, of which a net of Values has tens of thousands of steps.
            (a, b), (first, second) = inputs, step.sources
            if (
                (a is first.expected or self._is_input(first, a))
                and (b is second.expected or self._is_input(second, b))
                and step.grad_enabled is mode.grad_enabled
            ):
                self.position += 1
                return step.expected
            self._forget_inputs(step)
        if steps.is_slicing(op) and not self.recorder and not any(map(_is_in_graph, inputs)):
            return compute(op, inputs, settings)
        if found := self._advance(op, inputs, settings):
            return found.expected
        return self.catch_up().apply(compute, op, inputs, settings)

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        if self.recorder:
            pass
        elif function is run_backward:
            if self._advance(function, args[:1] if args[1] is None else args, {}):
                return self._run()
        elif function is call_unwrapped and not PLACEHOLDERS.isdisjoint(map(type, args)):
            if self._advance(function, args[1:], {"function": args[0]}):
                return None
        elif function is pull_back:
            if self._advance(function, *steps.pull_back_inputs(*args)):
                self.position += len(args[3])
                return [step.expected for step in self.steps[self.position - len(args[3]) : self.position]]
        elif function is captures_a_gradient:
            start, outs, variables, given = args
            if step := self._advance(function, (*outs, *variables), {"outs": len(outs)}):
                answer, identities = step.example
                if identities == steps.identities([x for x, _ in self.given.values()], start, given):
                    return answer
                self.position -= 1
        else:
            return self.backend.perform(function, *args)
        return self.catch_up().call(function, *args)

    def created(self, leaf: Any, data: Any) -> None:
        if self.recorder:
            self.recorder.created(leaf, data)

    def _advance(self, function: Any, inputs: Sequence[Any], settings: Settings) -> Step | None:
        """The next step, of this recording or of one that began in the same way, if it matches."""
        at = self.position
        if not self._matches(self.steps[at], function, inputs, settings):
            for other in () if self.recorder else self.recordings:
                began_alike = not at or (len(other.steps) > at and other.steps[at - 1] is self.steps[at - 1])
                if began_alike and self._matches(other.steps[at], function, inputs, settings):
                    self.recording, self.steps = other, other.steps
                    break
            else:
                return None
        self.position += 1
        return self.steps[at]

    def _matches(self, step: Step, function: Any, inputs: Sequence[Any], settings: Settings) -> bool:
        sources = step.sources
        if step.function is not function or step.grad_enabled is not mode.grad_enabled:
            return False
        if len(sources) != len(inputs) or step.settings != settings:
            return False
        for at, x in enumerate(inputs):
            if x is not sources[at].expected and not self._is_input(sources[at], x):
                self._forget_inputs(step)
                return False
        return True

    def _forget_inputs(self, step: Step) -> None:
        for source in step.new_inputs:
            self.given.pop(source, None)

    def _is_input(self, source: Any, x: Any) -> bool:
        """Can x be this Input? At its first use it must have the same form, and later be the same node."""
        form = source.form
        if source in self.given:
            node, value = self.given[source]
            return x is node and x._value is value and x.requires_grad is form.requires_grad
        if type(source) is not Input:
            return False
        if form.dtype is None:  # a Python number
            value = x
            if type(x) is not form.kind:
                return False
        else:
            if type(x) is form.kind is not np.ndarray and x.requires_grad is form.requires_grad and not x._op:
                value = snapshot(x) if x._value is x._exposed else x._value
            elif form.kind is np.ndarray and not isinstance(x, Node) and not is_number(x):
                value = snapshot(x)
            else:
                return False
            if value.shape != form.shape or (value.dtype is not form.dtype and value.dtype != form.dtype):
                return False
            if source.count is not None and source.count != np.count_nonzero(value):
                return False
        if source.node is None and not source.varies and not same_values(value, source.example):
            self._has_varied(source)
        self.given[source] = x, value
        return True

    def _has_varied(self, source: Input) -> None:
        """A number that was written into the code has to become an argument of it."""
        source.varies, source.expected = True, NOTHING
        if is_number(source.example) and self.codes and self.rewrites < MOST_REWRITES:
            self.codes.clear()
            self.rewrites += 1

    # Computing

    def value_of(self, step: Step) -> Array:
        if step not in self.values:
            with self.lock:
                node = step.expected
                self._run()
            if step not in self.values:
                return node._value  # type: ignore[no-any-return]
        return self.values[step]

    def _run(self) -> None:
        """Run the code for the steps so far. It computes each result that the function still holds."""
        self.runs += 1
        begin, self.computed_to = self.computed_to, self.position
        wanted = held(self.steps[begin : self.position])
        key = (self.steps[self.position - 1], begin, self.recording.needs_care, *wanted, *self.values)
        if not (code := self.codes.get(key)):
            code = self.codes[key] = Code(self.recording, begin, self.position, wanted, self)
        given = self.given
        values = [given[x][1] if x in given else x.example for x in code.inputs]
        values += self.values.values()
        results = code.run(values)
        if results is None:
            self.recording.needs_care, self.computed_to = True, begin
            return self._run()
        self.values.update(zip(wanted, results[0]))  # noqa: B905
        store_grads(zip([given[leaf][0] for leaf in code.leaves], results[1]))  # noqa: B905
        self.wasted |= code.repeats
        if self.runs > MOST_RUNS:
            self.catch_up()
        return None

    def make_real(self, step: Step) -> None:
        with self.lock:
            node = step.expected
            if node.requires_grad:
                self.catch_up()
            elif (value := self.value_of(step)) is not None and isinstance(node, Placeholder):
                self._replace(step, as_constant(step, value))

    def _replace(self, step: Step, node: Node) -> Node:
        placeholder, step.expected = step.expected, new_placeholder(step, self)
        return become(placeholder, node)

    def catch_up(self) -> Recorder:
        """Compute the steps so far for real. A recorder takes over from there."""
        if not self.recorder:
            done, self.wasted = self.steps[: self.position], True
            in_use = set(held(done))

            def keep(step: Step, result: Any) -> Any:
                return self._replace(step, result) if step in in_use else result

            made = do_for_real(done, self.given, self.computed_to, keep)
            self.recorder = Recorder(self.f, self.start)
            self.recorder.resume(self.recording, self.arguments, self.given, made)
            self.steps, self.position = [NO_STEP], 0
        return self.recorder

    # After the call

    def compute_result(self, returned: Any) -> None:
        """Make sure that each returned node has a value, and a graph if its caller is to have one."""
        if self.steps[self.position].function is not steps.end:
            if not self._advance(steps.end, (), {}):
                self.catch_up()
                return
            self.position -= 1
        for x in [returned] if isinstance(returned, Node) else items(returned):
            if isinstance(x, Placeholder) and x.requires_grad and x.step not in self.recording.losses:
                self.catch_up()
        if self.computed_to < self.position:
            self._run()

    def keep_first(self) -> Recording:
        """The next call will most likely do as this one did."""
        if self.recording is not self.recordings[0]:
            self.recordings.remove(self.recording)
            self.recordings.insert(0, self.recording)
        return self.recording

    def abandon(self) -> None:
        """After an error, its traceback holds placeholders. If they cannot be computed, using one raises."""
        with suppress(Exception):
            self.catch_up()

    def finish(self) -> None:
        """Placeholders that the function has stored become real nodes, and stop being shared."""
        for step in () if self.recorder else held(self.values):
            if not self.recorder:
                self.make_real(step)
        for step in self.labelled:
            object.__setattr__(step.expected, "label", None)
        self.given, self.values, self.arguments, self.recorder = {}, {}, [], None


def _is_in_graph(x: Any) -> bool:
    return isinstance(x, Placeholder) or (isinstance(x, Node) and x.requires_grad)
