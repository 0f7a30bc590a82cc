"""The code that a follower runs: that of the steps since the function last needed a value."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ..engine.discarding import all_finite
from ..engine.node import run_backward
from ..nn.on_values import call_unwrapped
from ..symbolic.terms import Term
from .backends import Backend
from .steps import Input, Recording, Step, is_number
from .translation import Translation

MOST_REWRITES = 3


class Call(Protocol):
    given: dict[Step, tuple[Any, Any]]
    values: dict[Step, Any]
    rewrites: int
    backend: Backend


class Segment(Translation):
    """The steps from `begin` to `end`. Of the results before those, the call has the `known` ones already."""

    def __init__(self, recording: Recording, begin: int, end: int, call: Call) -> None:
        super().__init__(call.backend.source.Tape(), recording.needs_care)
        self.call, self.parameters = call, dict[Step, Term]()
        self.translate(
            step for step in recording.steps[:begin] if step.function not in (run_backward, call_unwrapped)
        )
        self.earlier, self.gradients = set(self.tape.steps), []
        self.known = [Term(self.nodes[step]._value) for step in call.values]
        for step, term in zip(call.values, self.known, strict=True):
            self.tape.terms[self.nodes[step].index] = term
        self.translate(recording.steps[begin:end])

    def input(self, source: Step, user: Step | None) -> Any:
        assert isinstance(source, Input)
        # Numbers are written into the code until they vary. If that keeps happening, none is.
        if is_number(source.example) and not source.varies and self.call.rewrites < MOST_REWRITES:
            return source.example
        node = self.unknown(source, self.call.given.get(source, (None, source.example))[1], user)
        self.parameters[source] = self.tape.term(node)
        return node


class Code:
    """From the values of `inputs` and the known results, it gives `wanted` and the gradients of `leaves`."""

    def __init__(
        self, recording: Recording, begin: int, end: int, wanted: Sequence[Step], call: Call
    ) -> None:
        segment = Segment(recording, begin, end, call)
        nodes, term = segment.nodes, segment.tape.term
        grads = segment.backward_passes.get(recording.steps[end - 1], {})
        self.inputs = list(segment.parameters)
        self.leaves = [x for x in self.inputs if nodes[x] in grads]
        self.numbers = [(at, nodes[x].dtype.type) for at, x in enumerate(self.inputs) if is_number(x.example)]
        self.may_discard = recording.may_discard
        self.is_guarded = recording.may_discard and not segment.careful and bool(segment.gradients)

        gradients = [term(grads[nodes[x]]) for x in self.leaves]
        gradients += segment.gradients if self.is_guarded else []
        outputs = [[term(nodes[step]) for step in wanted], gradients]
        parameters = [*segment.parameters.values(), *segment.known]
        source = call.backend.source(segment, recording.name, [], parameters, outputs, copies=False)
        self.function = source.function()
        self.repeats = not segment.earlier.isdisjoint(source.steps)  # does it redo an earlier segment's work?

    def run(self, values: list[Any]) -> tuple[list[Any], list[Any]] | None:
        """None if the careful code is needed."""
        for at, kind in self.numbers:
            values[at] = kind(values[at])
        if not self.may_discard:
            return self.function(*values)  # type: ignore[no-any-return]
        with np.errstate(all="ignore"):
            results: tuple[list[Any], list[Any]] = self.function(*values)
        return None if self.is_guarded and not all_finite(results[1]) else results
