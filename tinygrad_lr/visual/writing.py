"""How a graph's names, numbers and formulas are written. This is plain text, and steps/latex.py is LaTeX."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine.node import Node
from ..symbolic.notation import ATOM, COMPARISON, Notation, Text, number
from .graph import Graph
from .numbers import DIGITS, as_typed, one_line, show, summary, written_out

ONE_NAME = re.compile(r"\w(?:[\w.#']|\[[^\[\]]*\]|\([^()]*\)|\{[^{}]*\})*")  # w, net.w[0], h#2, p(y|x)


class Writer(Notation):
    """Arrays are written on one line, unless `whole`."""

    arrow = "->"

    def __init__(self, graph: Graph, whole: bool = False) -> None:
        self.graph, self.whole = graph, whole

    def name(self, node: Node) -> Text:
        """A label such as a+b needs brackets within a formula."""
        name = self.graph.names[node]
        return Text(name, ATOM if ONE_NAME.fullmatch(name) else COMPARISON - 1)

    def number(self, text: str) -> Text:
        return number(text)

    def grad(self, node: Node) -> Text:
        return Text(f"{self.name(node).within(ATOM)}.grad")

    def derivative(self, of: Node, by: Node) -> str:
        return f"d({self.name(of).text})/d({self.name(by).text})"

    def math(self, text: str) -> str:
        """A piece of mathematics, as it stands in a sentence."""
        return text

    def words(self, text: str) -> Text:
        """Words, as they stand in a formula."""
        return Text(text)

    def prose(self, text: str) -> str:
        """Words, as they stand outside one."""
        return text

    def array(self, value: Any) -> str:
        return written_out(value) if self.whole else one_line(value)

    def equals(self, left: str, value: Any) -> str:
        """`left = value`, with the rows of a matrix lined up."""
        if np.ndim(value) and self.array(value) == summary(value):
            return f"{left} has {summary(value)}"
        return f"{left} = " + self.array(value).replace("\n", "\n" + " " * (len(left) + 3))

    def value(self, x: Any, digits: int = DIGITS) -> Text:
        """A number as itself, and an array as its shape."""
        return Text(str(x.shape)) if np.ndim(x) else self.number(show(x, digits))

    def operand(self, x: Any) -> Text:
        return self.name(x) if isinstance(x, Node) else self.number(as_typed(x))

    def formula(self, node: Node, operands: Sequence[Text] | None = None) -> str:
        """How a result is computed, in its inputs' names unless other `operands` are given."""
        assert node.op
        operands = operands or [self.operand(x) for x in self.graph.inputs[node]]
        return self.write(node.op, operands, node.settings).text

    def heading(self, node: Node) -> str:
        name = self.name(node).text
        return f"{name} = {self.formula(node)}" if node.op else name
