"""Steps as terms: they are done once more, on nodes, while a tape listens.

That is where a backward pass, which is a single step, unfolds into the ops of its rules.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from ..engine import ops
from ..engine.backward import youngest_first
from ..engine.node import Node, run_backward
from ..engine.observer import mode
from ..engine.op import Op
from ..engine.tensor import Tensor, as_node
from ..engine.tree import items, tree_map
from ..engine.value import Value
from ..nn.on_values import call_unwrapped
from ..symbolic.terms import Tape, Term
from ..transforms.linearizing import between, captures_a_gradient, gradient_nodes, pull_back, zeros_like
from . import steps
from .origins import as_numpy_would
from .source import Source
from .steps import Input, Recording, Step, is_number

MOST_REWRITES = 3


class Translation:
    """A subclass says what each Input is."""

    def __init__(self, careful: bool) -> None:
        """Unless `careful`, a discarded entry may send back nan. The quick code is enough when none does."""
        self.tape, self.careful = Tape(), careful
        self.nodes: dict[Step, Any] = {}
        self.names: dict[Term, str] = {}
        self.gradient_of: dict[Term, Term] = {}
        self.backward_passes: dict[Step, dict[Node, Node]] = {}
        self.gradients: list[Term] = []  # all that leave a backward pass

    def node(self, source: Step, user: Step | None = None) -> Any:
        if source not in self.nodes:
            self.nodes[source] = self.input(source, user)
            self._name(source)
        return self.nodes[source]

    def input(self, source: Step, user: Step | None) -> Any:
        raise NotImplementedError

    def leaf(self, source: Step, value: Any, user: Step | None) -> Node:
        """A leaf of the source's form."""
        if is_number(value):  # it takes on the type of its neighbours, as it would in NumPy
            others = user.sources[user.function is ops.where :] if user else ()
            dtypes = [x.form.dtype for x in others if x.form and x.form.dtype is not None]
            value = np.result_type(*dtypes, value).type(value)
        node = (Value if source.form and issubclass(source.form.kind, Value) else Tensor).wrap(value)
        node.requires_grad = bool(source.form and source.form.requires_grad)
        return node

    def unknown(self, source: Step, value: Any, user: Step | None = None) -> Node:
        """The same, standing for any value."""
        node = self.leaf(source, value, user)
        self.tape.unknown(node)
        return node

    def translate(self, script: Iterable[Step]) -> None:
        with mode.using(observer=self.tape), np.errstate(all="ignore"):
            for step in script:
                if step.function not in (captures_a_gradient, steps.effect, steps.end):
                    inputs = [self.node(source, step) for source in step.sources]
                    mode.grad_enabled = step.grad_enabled
                    self.nodes[step] = self._perform(step, inputs)
                    self._name(step)

    def _name(self, step: Step) -> None:
        if step.name and isinstance(self.nodes[step], Node):
            self.names.setdefault(self.tape.term(self.nodes[step]), str(step.name))

    def _perform(self, step: Step, inputs: list[Any]) -> Any:
        function: Any = step.function
        if function is run_backward:
            root, seed = steps.backward_arguments(inputs)
            grads = self.backward_passes[step] = self._differentiate(youngest_first(root), seed, False)
            self.gradients += [self.tape.term(g) for node, g in grads.items() if not node.op]
            return None
        if function is pull_back:
            as_graph, out, seed, variables = steps.pull_back_arguments(inputs, **step.settings)
            grads = self._differentiate(between(variables, out), seed, as_graph)
            self.gradients += [self.tape.term(grads[x]) for x in variables if x in grads]
            return [grads[x] if x in grads else zeros_like(x) for x in variables]
        if function is call_unwrapped:
            return self._effect(step.settings["function"], inputs, step.example)
        if step.is_plain and step.example is not None:  # plain NumPy, on the arguments
            return self.tape.apply(as_numpy_would, function, tuple(inputs), step.settings)
        return function(*inputs, **step.settings)

    def _differentiate(self, nodes: list[Node], seed: Any, as_graph: bool) -> dict[Node, Node]:
        if not nodes:
            return {}
        root, self.tape.going_back, mode.grad_enabled = nodes[0], True, as_graph
        seed = type(root).wrap(root.first_gradient()) if seed is None else as_node(seed)
        grads = gradient_nodes(nodes, ops.astype(seed, dtype=root.dtype), self.careful)
        self.tape.going_back = False
        self.gradient_of |= {self.tape.term(node): self.tape.term(g) for node, g in grads.items()}
        return grads

    def _effect(self, function: Callable[..., Any], inputs: list[Any], result: Any) -> Node | None:
        """A check or a random draw. It is written down, and not done again."""
        args = [self.tape.term(x) if isinstance(x, Node) else Term(x, literal=True) for x in inputs]
        term = Term(result, Op(function.__name__, function, [], builtin=True), args, has_effect=True)
        if result is not None or not all(arg.literal for arg in args):
            self.tape.steps.append(term)
        if result is None:
            return None
        node = Tensor.wrap(np.asarray(result)[()])
        self.tape.terms[node.index] = term
        return node


def any_not_finite(gradients: Iterable[Any]) -> bool:
    return not all(np.isfinite(g).all() for g in gradients)


class Call(Protocol):
    given: dict[Step, tuple[Any, Any]]
    values: dict[Step, Any]
    rewrites: int


class Code(Translation):
    """The code for the steps from `begin` to `end` of a call that is being followed.

    It takes values for `inputs` and for `known`, and gives those of `wanted` and the gradients of `leaves`.
    """

    def __init__(
        self, recording: Recording, begin: int, end: int, wanted: Sequence[Step], call: Call
    ) -> None:
        super().__init__(recording.needs_care)
        self.call, self.parameters = call, dict[Step, Term]()
        self.translate(
            step for step in recording.steps[:begin] if step.function not in (run_backward, call_unwrapped)
        )
        earlier, self.gradients, self.known = set(self.tape.steps), [], list(call.values)
        known = [Term(self.nodes[step]._value) for step in self.known]
        self.tape.terms |= {
            self.nodes[step].index: term for step, term in zip(self.known, known, strict=True)
        }
        self.translate(recording.steps[begin:end])

        grads = self.backward_passes.get(recording.steps[end - 1], {})
        self.inputs = list(self.parameters)
        self.leaves = [x for x in self.inputs if self.nodes[x] in grads]
        self.may_discard = recording.may_discard
        self.is_guarded = recording.may_discard and not self.careful and bool(self.gradients)
        gradients = [self.tape.term(grads[self.nodes[x]]) for x in self.leaves]
        gradients += self.gradients if self.is_guarded else []
        outputs = [[self.tape.term(self.nodes[step]) for step in wanted], gradients]
        source = Source(self, recording.name, [], [*self.parameters.values(), *known], outputs, copies=False)
        self.repeats = not earlier.isdisjoint(source.steps)
        self.numbers = [
            (at, term.value.dtype.type)
            for at, (x, term) in enumerate(self.parameters.items())
            if is_number(x.example)
        ]
        self.function = source.function()
        del self.call, self.tape, self.nodes, self.names, self.gradient_of, self.backward_passes
        del self.gradients, self.parameters

    def input(self, source: Step, user: Step | None) -> Any:
        assert isinstance(source, Input)
        # Numbers are written into the code until they vary. If that keeps happening, none is.
        if is_number(source.example) and not source.varies and self.call.rewrites < MOST_REWRITES:
            return source.example
        node = self.unknown(source, self.call.given.get(source, (None, source.example))[1], user)
        self.parameters[source] = self.tape.term(node)
        return node

    def run(self, values: list[Any]) -> tuple[list[Any], list[Any]] | None:
        """None if the careful code is needed."""
        for at, kind in self.numbers:
            values[at] = kind(values[at])
        if not self.may_discard:
            return self.function(*values)  # type: ignore[no-any-return]
        with np.errstate(all="ignore"):
            results: tuple[list[Any], list[Any]] = self.function(*values)
        return None if self.is_guarded and any_not_finite(results[1]) else results


class WholeCall(Translation):
    """A call as one function of its arguments and of the nodes that it captured."""

    def __init__(self, recording: Recording, careful: bool = True) -> None:
        super().__init__(careful)
        self.has_plain_constants = False
        self.recording = recording
        self.captured: dict[Term, Node | None] = {}
        self.leaves: dict[Node, Node] = {}  # for each of the user's nodes, the one that stands for it here
        with mode.using(observer=self.tape):
            self.arguments = [(name, self._terms(argument)) for name, argument in recording.arguments]
            self.translate(recording.script)
            self.result = self._terms(recording.result)

    def _terms(self, tree: Any) -> Any:
        return tree_map(lambda x: self.tape.term(self.node(x)) if isinstance(x, Step) else x, tree)

    def input(self, source: Step, user: Step | None) -> Any:
        if not isinstance(source, Input):  # an argument
            return self.unknown(source, source.example)
        if source.node in self.leaves and steps.same_values(self.leaves[source.node]._value, source.example):
            return self.leaves[source.node]
        if source.origin:
            term = self.tape.term(self.node(source.origin))
        elif source.node is not None or source.varies:
            term = self.tape.term(self.unknown(source, source.example, user))
            self.captured[term] = source.node
            if source.node is None:
                self.names[term] = source.name or ("array" if term.shape else "number")
        elif not source.form or is_number(source.example):
            return source.example
        else:
            term = self.tape.literal(source.example)
            self.has_plain_constants = True
        node = self.leaf(source, source.example, user)
        self.tape.terms[node.index] = self.tape.add(ops.astype, [term], {"dtype": node.dtype}, node._value)
        if source.node is not None:
            self.leaves[source.node] = node
        return node

    def stored_gradients(self, step: Step) -> dict[Node, Term]:
        """What a backward pass adds to the `.grad` of the user's nodes."""
        grads = self.backward_passes[step]
        return {node: self.tape.term(grads[leaf]) for node, leaf in self.leaves.items() if leaf in grads}

    def source(self, extra: Sequence[Term] = (), to_read: bool = False) -> Source:
        """Its function returns the result, paired with a list of gradients if there are any."""
        gradients = [g for step in self.backward_passes for g in self.stored_gradients(step).values()]
        return Source(
            self,
            self.recording.name,
            self.arguments,
            self.captured,
            self.result,
            [*gradients, *extra],
            to_read=to_read,
        )

    def text(self) -> str:
        """The source, under a comment if it may hold for the recorded arguments alone."""
        source = self.source(to_read=True)
        is_followed = all(
            isinstance(x, Term) and source.uses[x] for x in items([x for _, x in self.arguments])
        )
        if self.recording.is_whole and is_followed and not self.has_plain_constants:
            return source.text
        return f"# What {source.name} did in plain Python is written in as it was on one call.\n{source.text}"
