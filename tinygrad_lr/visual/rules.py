"""An op's rule as a formula: run it on named nodes, and write down what it did."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine import ops
from ..engine.observer import observing
from ..engine.op import Op, Rule, Settings
from ..engine.tensor import Tensor
from ..symbolic.notation import Notation, Text, number
from ..symbolic.terms import Tape, Term
from .graph import show


class RuleFormula:
    """`rule(*arguments)`, in which each argument that is `named` stays an unknown."""

    def __init__(self, rule: Rule, arguments: Sequence[Any], named: Sequence[bool]) -> None:
        tape = _ReadersTape()
        nodes = [x if type(x) in (int, float) else Tensor.wrap(x) for x in arguments]
        self.unknowns = [tape.unknown(x) if name else None for x, name in zip(nodes, named, strict=True)]
        self.steps = tape.steps
        self.result: Term | None
        try:
            with observing(tape):
                self.result = tape.term(rule(*nodes))
        except (TypeError, ValueError, AttributeError):  # a user's rule may work on arrays alone
            self.result = None

    def write(self, operands: Sequence[Text]) -> Text | None:
        """The formula with these texts for its arguments, or None if the rule cannot be followed."""
        texts = {term: text for term, text in zip(self.unknowns, operands, strict=True) if term}

        def text(term: Term) -> Text:
            if term.literal:
                return number(show(term.value if term.uniform is None else term.uniform))
            return texts[term]

        for term in self.steps:
            assert term.op
            texts[term] = Notation().write(term.op, [text(arg) for arg in term.args], term.settings)
        if self.result is None or (self.result.literal and self.result.uniform is None):
            return None
        return text(self.result)


class _ReadersTape(Tape):
    """Also drops what only a machine needs: a guard for a case, such as 0**0, that has not come up,
    and the 1 that turns a comparison into a number.
    """

    def bypassed(self) -> None:
        """A rule that reads its arguments' values shows as the number that it gives."""

    def add(self, op: Op, args: list[Term], settings: Settings, value: Any) -> Term:
        if op is ops.where and args[0].op and not np.any(args[0].value):
            return args[2]
        if op is ops.mul and args[0].uniform == 1:
            return args[1]
        return super().add(op, args, settings, value)
