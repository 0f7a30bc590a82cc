"""Steps as terms: they are done once more, on nodes, while a tape listens.

That is where a backward pass, which is a single step, unfolds into the ops of its rules.
`segment` and `whole_call` each finish this in their own way.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..engine import ops
from ..engine.backward import youngest_first
from ..engine.node import Node, run_backward
from ..engine.observer import mode
from ..engine.op import Op
from ..engine.tensor import Tensor
from ..engine.value import Value
from ..nn.on_values import call_unwrapped
from ..symbolic.terms import Tape, Term
from ..transforms.linearizing import (
    between,
    captures_a_gradient,
    gradient_nodes,
    pull_back,
    seed_node,
    zeros_like,
)
from . import steps
from .origins import as_numpy_would
from .steps import Step, is_number


class Translation:
    """A subclass says what each Input is."""

    def __init__(self, tape: Tape, careful: bool) -> None:
        """Unless `careful`, a discarded entry may send back nan. The quick code is enough when none does."""
        self.tape, self.careful = tape, careful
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
        seed = seed_node(root, seed)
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
