"""Both passes as a list of steps in words and numbers. The text and the page are views of this list.

The numbers are those of a real backward pass.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..anomaly import shares
from ..arrays.defining import NumPyOp
from ..engine import ops
from ..engine.discarding import gradients
from ..engine.node import Node
from ..engine.op import Array, Rule
from ..symbolic.notation import OR, POWER, Text, number
from .graph import Graph, is_finite, show
from .rules import RuleFormula

LONGEST_RULE = 160  # characters
Rows = list[tuple[str, str]]  # what a line shows, and the line


@dataclass(eq=False)
class Contribution:
    """What one op sends back to one of its inputs: number `nth` of the `count` that the input gets."""

    target: Node
    position: int
    value: Array
    total: Array
    nth: int = 0
    count: int = 0
    title: str = ""
    rows: Rows = field(default_factory=list)


@dataclass(eq=False)
class Step:
    """One node's turn, in the "forward" or the "backward" pass."""

    phase: str
    node: Node
    title: str
    rows: Rows = field(default_factory=list)
    contributions: list[Contribution] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def with_shape(value: Array) -> str:
    return f"{show(value)}, shape {value.shape}" if np.ndim(value) else show(value)


def _equation(*sides: str) -> str:
    """a = b = c, without a side that says what the one before it said."""
    return " = ".join(side for side, before in zip(sides, ("", *sides), strict=False) if side != before)


def _numbers(value: Array) -> Text:
    """A number as itself, and an array as its shape."""
    return Text(str(value.shape)) if np.ndim(value) else number(show(value))


class Steps:
    """Runs a backward pass that touches no `.grad`, and tells it."""

    def __init__(self, graph: Graph, seed: Array) -> None:
        self.graph, self.names = graph, graph.names
        self.grads = gradients(graph.with_gradient, seed)
        sent: dict[Node, list[Contribution]] = {}
        self.received: dict[Node, list[tuple[Node, Contribution]]] = {}
        for node, position, value, total in shares(graph.with_gradient, self.grads):
            c = Contribution(node.inputs[position], position, value, total)
            sent.setdefault(node, []).append(c)
            self.received.setdefault(c.target, []).append((node, c))
        for arrivals in self.received.values():
            for nth, (_, c) in enumerate(arrivals, 1):
                c.nth, c.count = nth, len(arrivals)
        self.copies: dict[Node, Rows] = {}
        backward = [self._backward(node, contributions) for node, contributions in sent.items()]
        self.all = [*(self._forward(node) for node in graph.nodes if node.op), self._start(), *backward]

    def _forward(self, node: Node) -> Step:
        name, values = self.names[node], node.args[1:]
        worked = self.graph.formula(node, [_numbers(x) for x in values])
        if node.ndim or any(map(np.ndim, values)):
            rows = [("shapes", f"{worked} -> {node.shape}"), *self.copies.get(node, [])]
            rows.append(("value", f"{name} = {show(node.args[0])}"))
        else:
            rows = [("value", _equation(name, worked, show(node.args[0])))]
        if (uses := len(self.received.get(node, []))) > 1:
            rows.append(("reuse", f"{name} is used {uses} times, so will get {uses} contributions"))
        return Step("forward", node, self.graph.heading(node), rows)

    def _start(self) -> Step:
        root, name = self.graph.root, self.names[self.graph.root]
        why = (
            f"{name} changes one for one with itself" if np.all(self.grads[root] == 1) else "this is the seed"
        )
        return Step("backward", root, f"Start with {name}.grad = {show(self.grads[root])}", [("why", why)])

    def _backward(self, node: Node, contributions: list[Contribution]) -> Step:
        name, users = self.names[node], [self.names[user] for user, _ in self.received.get(node, [])]
        rows = [("upstream", f"{name}.grad = {with_shape(self.grads[node])}")]
        if users:
            reason = f"every use of {name} ({_listed(users)}) has sent its contribution, so this is complete"
            rows.append(("why now", reason))
        rules = dict(node.rules)
        for c in contributions:
            c.title = f"to {self.names[c.target]}"
            c.title += f" ({c.nth} of {c.count} contributions)" if c.count > 1 else ""
            c.rows = [*self._chain_rule(node, rules[c.position], c), self._sum(c)]
        return Step("backward", node, f"Back through {self.graph.heading(node)}", rows, contributions)

    def _chain_rule(self, node: Node, rule: Rule, c: Contribution) -> Rows:
        assert node.op
        out, *values = node.args
        g, inputs = self.grads[node], self.graph.inputs[node]
        name, target = self.names[node], self.names[c.target]
        names = [Text("g"), Text(name), *map(self.graph.operand, inputs)]
        named = [True, *(isinstance(x, Node) for x in inputs)]
        numbers = [_numbers(x) for x in (g, out, *values)]
        share = rule(g, out, *values)  # before any broadcasting is undone
        opaque = Text(f"the rule of {node.op.name}")
        if (local := _local_derivative(node, rule)) is not None:
            formula = RuleFormula(rule, [np.ones_like(g)[()], out, *values], [False, *named])
            symbols = formula.write(names) or opaque
            derivative = [f"d({name})/d({target})", symbols.within(OR)]
            product = [f"{name}.grad * {symbols.within(POWER)}"]
            if not node.ndim:  # the same again, in numbers
                derivative.append((formula.write(numbers) or opaque).within(OR))
                product.append(f"{show(g)} * {number(show(local)).within(POWER)}")
            rows = [
                ("local derivative", _equation(*derivative, show(local))),
                ("upstream × local", " = ".join([*product, show(share)])),
            ]
        else:
            formula = RuleFormula(rule, [g, out, *values], [True, *named])
            rows = [("rule", f"{(formula.write(names) or opaque).text}, where g = {name}.grad")]
            if len(rows[0][1]) > LONGEST_RULE and isinstance(node.op, NumPyOp):
                rows = [
                    ("rule", f"{name}.grad goes back through {node.op.name}, by a rule too long for one line")
                ]
            elif any(term.op is ops.matmul for term in formula.steps) and (shapes := formula.write(numbers)):
                rows.append(("shapes", f"{shapes.text} -> {np.shape(share)}"))
        if is_finite(c.value) and not is_finite(share):
            rows.append(("discarded", "an entry that a later where or mask discards sends back 0 instead"))
        own, spread = np.shape(values[c.position]), np.shape(share)
        if np.size(share) > np.size(values[c.position]):
            self.copies.setdefault(node, []).append(("broadcast", f"{target} {own} is copied to {spread}"))
            rows.append(("broadcast", f"copied forward, summed backward: {spread} is summed to {own}"))
        if c.count > 1 and (local is None or rows[-1][0] == "broadcast"):
            rows.append(("contribution", with_shape(c.value)))
        return rows

    def _sum(self, c: Contribution) -> tuple[str, str]:
        gradient, arrivals = f"{self.names[c.target]}.grad", self.received[c.target]
        if c.count == 1:
            return "gradient", f"{gradient} = {with_shape(c.total)}"
        before = show(arrivals[c.nth - 2][1].total) if c.nth > 1 else "0"
        line = f"{gradient} = {before} + {number(show(c.value)).within(POWER)} = {show(c.total)}"
        waiting = [self.names[user] for user, _ in arrivals[c.nth : c.nth + 4]]
        return "running sum", line + (f", waiting for {_listed(waiting)}" if waiting else ", complete")


def _listed(names: list[str]) -> str:
    counted = [name + {1: "", 2: " twice"}.get(n, f" {n} times") for name, n in Counter(names[:3]).items()]
    return ", ".join(counted + ["..."] * (len(names) > 3))


def _local_derivative(node: Node, rule: Rule) -> Any:
    """The rule at g = 1, if the op is elementwise. Otherwise no one number per entry says it all."""
    out, *values = node.args
    assert node.op
    if node.op.builtin and not node.op.elementwise and (node.ndim or any(map(np.ndim, values))):
        return None
    local = rule(np.ones_like(out)[()], out, *values)
    if node.op.builtin:
        return local
    # A user's op is elementwise if its rule is seen to be g times something.
    probe = np.random.default_rng(0).uniform(1, 2, node.shape)[()]
    fits = np.shape(local) == node.shape
    is_product = fits and np.allclose(rule(probe, out, *values), probe * local, equal_nan=True)
    return local if is_product else None
