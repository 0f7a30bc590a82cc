"""An op's rule as a formula: run it on named nodes, and write down what it did."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...engine import ops
from ...engine.observer import mode, observing
from ...engine.op import Op, Settings
from ...engine.tensor import Tensor
from ...symbolic.notation import Text
from ...symbolic.terms import Tape, Term
from ..numbers import DIGITS, one_line, rounded
from ..writing import Writer


class RuleFormula:
    """`rule(*arguments)`, in which each argument that is `named` stays an unknown."""

    def __init__(self, rule: Callable[..., Any], arguments: Sequence[Any], named: Sequence[bool]) -> None:
        tape = _ReadersTape()
        nodes = [x if type(x) in (int, float) else Tensor.wrap(x) for x in arguments]
        self.unknowns = [tape.unknown(x) if name else None for x, name in zip(nodes, named, strict=True)]
        self.steps = tape.steps
        self.result: Term | None
        try:
            with observing(tape), mode.using(grad_enabled=False):
                self.result = tape.term(rule(*nodes))
        except (TypeError, ValueError, AttributeError):  # a user's rule may work on arrays alone
            self.result = None

    def write(self, writer: Writer, operands: Sequence[Text], digits: int = DIGITS) -> Text | None:
        """The formula with these texts for its arguments, or None if the rule cannot be followed."""
        texts = {term: text for term, text in zip(self.unknowns, operands, strict=True) if term}

        def text(term: Term) -> Text:
            if not term.literal:
                return texts[term]
            if term.uniform is not None:
                return writer.value(term.uniform, digits)
            is_count = term.value.dtype.kind == "i" and np.array_equal(term.value, np.arange(term.value.size))
            return writer.words(f"arange({term.value.size})" if is_count else _entries(term.value))

        for term in self.steps:
            assert term.op
            texts[term] = writer.write(term.op, [text(arg) for arg in term.args], term.settings)
        if self.result is None or (self.result.literal and self.result.uniform is None):
            return None
        return text(self.result)

    def work_out(self, digits: int) -> Any:
        """What a reader gets from the formula, if its numbers are written to so many digits."""
        values: dict[Term, Any] = {}

        def value(term: Term) -> Any:
            return values[term] if term in values else rounded(term.value, digits)

        for term in self.steps:
            assert term.op
            values[term] = term.op.forward(*map(value, term.args), **term.settings)
        return value(self.result) if self.result else np.nan


def _entries(array: Any) -> str:
    return one_line(array) if 0 < array.size <= 6 else f"<array {array.shape}>"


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
