"""Both passes as a list of steps in words and numbers.

Every line of arithmetic is true as printed. Its numbers get as many digits as that takes, so a
student with a calculator gets the same result.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ...arrays.defining import NumPyOp
from ...engine import ops
from ...engine.node import Node
from ...symbolic.notation import OR, Text
from ..diagnosis import Finding
from ..numbers import DIGITS, digits_for, is_finite, rounded
from ..writing import Writer
from .backward import Backward, Contribution, Rows, local_derivative
from .meanings import FORMULAS, IN_WORDS
from .rules import RuleFormula

LONGEST_RULE = 160  # characters
HEADINGS = {
    "forward": "Forward pass: each value from its inputs",
    "backward": "Backward pass: youngest node first, so each gradient is complete before its use",
}


@dataclass(eq=False)
class Step:
    """One node's turn, in the "forward" or the "backward" pass."""

    phase: str
    node: Node
    title: str
    rows: Rows = field(default_factory=list)
    contributions: list[Contribution] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Steps:
    """Tells `all` the steps, as the writer writes them."""

    def __init__(self, backward: Backward, findings: Sequence[Finding], writer: Writer) -> None:
        self.backward, self.graph, self.grads, self.writer = backward, backward.graph, backward.grads, writer
        self.copies: dict[Node, Rows] = {}  # broadcasts, which only the backward pass shows up
        with np.errstate(all="ignore"):  # the steps themselves point out each NaN
            going_back = [self._backward(node) for node in backward.sent]
            self.all = [*map(self._forward, self.graph.results), self._start(), *going_back]
        self.step_of = {finding: self._where_it_shows(finding) for finding in findings}
        for finding, step in self.step_of.items():
            step.notes.append(writer.prose(finding.message))

    def _where_it_shows(self, finding: Finding) -> Step:
        """A leaf has no step. It shows where it is first used, or where its gradient is complete."""
        nodes = {finding.node} if finding.node.op else set(self.graph.users.get(finding.node, [])[:1])
        steps = [step for step in self.all if step.node in nodes and step.phase == finding.phase]
        return (steps or self.all)[-1]

    def _name(self, node: Node) -> str:
        return self.writer.math(self.writer.name(node).text)

    def _equation(self, *sides: str | None) -> str:
        """a = b = c, without a side that is missing, or that says what the one before it said."""
        given = [side for side in sides if side]
        return self.writer.math(
            " = ".join(x for x, last in zip(given, ["", *given], strict=False) if x != last)
        )

    def _in_numbers(self, op: Any, values: Sequence[Any], result: Any, **settings: Any) -> str | None:
        """The op on these numbers, or None if rounding, as in float32, keeps them from giving the result."""

        def redo(digits: int) -> Any:
            try:
                return op.forward(*(np.asarray(rounded(x, digits))[()] for x in values), **settings)
            except (ArithmeticError, ValueError):  # rounding has left the domain of a user's op
                return np.nan

        digits = digits_for(result, redo)
        return (
            self.writer.write(op, [self.writer.value(x, digits) for x in values], settings).text
            if digits
            else None
        )

    def _forward(self, node: Node) -> Step:
        assert node.op
        writer, (out, *values) = self.writer, node.args
        name, rows = writer.name(node).text, self._meaning(node)
        if node.ndim or any(map(np.ndim, values)):
            shapes = writer.formula(node, [writer.value(x) for x in values])
            rows += [
                ("shapes", writer.math(f"{shapes} {writer.arrow} {node.shape}")),
                *self.copies.get(node, []),
            ]
            result = writer.math(writer.equals(name, out))
        else:
            result = self._equation(
                name, self._in_numbers(node.op, values, out, **node.settings), writer.value(out).text
            )
        if (uses := len(self.backward.received.get(node, []))) > 1:
            rows.append(
                ("reuse", f"{self._name(node)} is used {uses} times, so will get {uses} contributions")
            )
        return Step("forward", node, writer.math(writer.heading(node)), [*rows, ("value", result)])

    def _meaning(self, node: Node) -> Rows:
        if node.op in IN_WORDS:
            return [("equals", self.writer.prose(IN_WORDS[node.op]))]
        if node.op not in FORMULAS:
            return []
        inputs = self.graph.inputs[node]
        plainer = partial(FORMULAS[node.op], **node.settings)
        formula = RuleFormula(plainer, node.args[1:], [isinstance(x, Node) for x in inputs])
        text = formula.write(self.writer, [*map(self.writer.operand, inputs)])
        return [("equals", self.writer.math(text.text))] if text else []

    def _start(self) -> Step:
        root = self.graph.root
        is_one = np.all(self.grads[root] == 1)
        why = f"{self._name(root)} changes one for one with itself" if is_one else "this is the seed"
        return Step(
            "backward", root, "Start the backward pass", [("why", why), ("gradient", self._gradient(root))]
        )

    def _gradient(self, node: Node) -> str:
        return self.writer.math(self.writer.equals(self.writer.grad(node).text, self.grads[node]))

    def _backward(self, node: Node) -> Step:
        rows = [("upstream", self._gradient(node))]
        if arrivals := self.backward.received.get(node):
            reason = f"every use of {self._name(node)} ({self._senders(arrivals)}) has sent its contribution"
            rows.append(("why now", f"{reason}, so this is complete"))
        contributions = [
            replace(
                c,
                title=f"to {self._name(c.target)}" + f" ({c.nth} of {c.count} contributions)" * (c.count > 1),
                rows=[*self._chain_rule(c), self._sum(c)],
            )
            for c in self.backward.sent[node]
        ]
        title = f"Back through {self.writer.math(self.writer.heading(node))}"
        return Step("backward", node, title, rows, contributions)

    def _chain_rule(self, c: Contribution) -> Rows:
        writer, share, local = self.writer, self.backward.spread(c), local_derivative(c)
        rows = self._by_rule(c, share) if local is None else self._by_product(c, local, share)
        if is_finite(c.value) and not is_finite(share):
            rows.append(("discarded", "an entry that a later where or mask discards sends back 0 instead"))
        own, spread = writer.math(str(c.target.shape)), writer.math(str(np.shape(share)))
        is_summed = np.size(share) > c.target.size
        if is_summed:
            copied = f"{self._name(c.target)} {own} is copied to {spread}"
            self.copies.setdefault(c.sender, []).append(("broadcast", copied))
            rows.append(("broadcast", f"copied forward, summed backward: {spread} is summed to {own}"))
        if c.count > 1 and (local is None or is_summed or c.target.ndim):
            rows.append(("contribution", writer.math(writer.array(c.value))))
        return rows

    def _formula(
        self, c: Contribution, g: Any, is_named: bool
    ) -> tuple[RuleFormula, Callable[..., Any], Text]:
        """The rule's formula, a function that writes it in numbers, and its text in names."""
        node, writer, inputs = c.sender, self.writer, self.graph.inputs[c.sender]
        assert node.op
        formula = RuleFormula(
            c.rule, [g, *node.args], [is_named, True, *(isinstance(x, Node) for x in inputs)]
        )

        def in_numbers(digits: int) -> Text | None:
            return formula.write(writer, [writer.value(x, digits) for x in (g, *node.args)], digits)

        names = [writer.grad(node), writer.name(node), *map(writer.operand, inputs)]
        return (
            formula,
            in_numbers,
            formula.write(writer, names) or writer.words(f"the rule of {node.op.name}"),
        )

    def _by_product(self, c: Contribution, local: Any, share: Any) -> Rows:
        node, writer, g = c.sender, self.writer, self.grads[c.sender]
        formula, in_numbers, symbols = self._formula(c, np.ones_like(g)[()], is_named=False)
        derivative = [writer.derivative(node, c.target), symbols.within(OR)]
        product = writer.write(ops.mul, [writer.grad(node), symbols], {}).text
        if node.ndim:
            return [
                ("local derivative", self._equation(*derivative)),
                ("upstream × local", writer.math(product)),
            ]
        digits = digits_for(local, formula.work_out)
        numbers = in_numbers(digits) if digits else None
        worked = self._in_numbers(ops.mul, [g, local], share)
        return [
            (
                "local derivative",
                self._equation(*derivative, numbers and numbers.within(OR), writer.value(local).text),
            ),
            ("upstream × local", self._equation(product, worked, writer.value(share).text)),
        ]

    def _by_rule(self, c: Contribution, share: Any) -> Rows:
        node, writer = c.sender, self.writer
        formula, in_numbers, symbols = self._formula(c, self.grads[node], is_named=True)
        if len(symbols.text) > LONGEST_RULE and isinstance(node.op, NumPyOp):
            gradient, op = writer.math(writer.grad(node).text), writer.prose(node.op.name)
            return [("rule", f"{gradient} goes back through {op}, by a rule too long for one line")]
        rows = [("rule", writer.math(symbols.text))]
        if any(term.op is ops.matmul for term in formula.steps) and (shapes := in_numbers(DIGITS)):
            rows.append(("shapes", writer.math(f"{shapes.text} {writer.arrow} {np.shape(share)}")))
        return rows

    def _sum(self, c: Contribution) -> tuple[str, str]:
        writer, arrivals = self.writer, self.backward.received[c.target]
        if c.count == 1:
            return "gradient", self._gradient(c.target)
        gradient, waiting = writer.grad(c.target).text, arrivals[c.nth : c.nth + 4]
        if c.target.ndim:
            line = writer.math(writer.equals(gradient, c.total))
        else:
            before = arrivals[c.nth - 2].total if c.nth > 1 else 0
            line = self._equation(
                gradient, self._in_numbers(ops.add, [before, c.value], c.total), writer.value(c.total).text
            )
        return "running sum", line + (f", waiting for {self._senders(waiting)}" if waiting else ", complete")

    def _senders(self, arrivals: list[Contribution]) -> str:
        counts = Counter(self._name(c.sender) for c in arrivals[:3])
        counted = [name + {1: "", 2: " twice"}.get(n, f" {n} times") for name, n in counts.items()]
        return ", ".join(counted + ["..."] * (len(arrivals) > 3))
