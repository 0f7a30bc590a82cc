"""A whole call as one function. This is what `.source` shows, and what `pure=True` runs."""

from collections.abc import Sequence
from typing import Any

from ..engine import ops
from ..engine.node import Node
from ..engine.observer import mode
from ..engine.tree import items, tree_map
from ..symbolic.terms import Term
from . import steps
from .backends import Backend
from .source import Source
from .steps import Input, Recording, Step, is_number
from .translation import Translation


class WholeCall(Translation):
    """A call as one function of its arguments and of the nodes that it captured."""

    def __init__(self, recording: Recording, backend: Backend, careful: bool = True) -> None:
        super().__init__(backend.source.Tape(), careful)
        self.backend = backend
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
        return self.backend.source(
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
