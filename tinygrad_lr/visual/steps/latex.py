"""The same formulas, as LaTeX within Markdown."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine import ops
from ...engine.node import Node
from ...engine.op import Op, Settings
from ...nn.fused import linear
from ...symbolic.notation import ATOM, POWER, SUM, Text
from ..numbers import is_small, printable, show, slices, summary
from ..writing import Writer

SYMBOLS = {
    "*": r"\cdot",
    "@": r"\,",
    "<=": r"\le",
    ">=": r"\ge",
    "==": "=",
    "!=": r"\ne",
    "&": r"\land",
    "|": r"\lor",
}
SYMBOLS |= {"~": r"\lnot "}
# In a name, each of these would mean something to LaTeX or to Markdown.
ESCAPES = {c: f"\\{c}" for c in "#$%&_{}"} | {c: f"{{{c}}}" for c in "<>[]()-+=,.:!"}
ESCAPES |= {
    "\\": r"{\backslash}",
    "~": r"{\sim}",
    "^": r"{\wedge}",
    "*": r"{\ast}",
    "|": r"{\vert}",
    " ": r"\ ",
}
ESCAPES |= {"`": r"{\grave{}}", "'": r"{\prime}"}


class LatexWriter(Writer):
    arrow = r"\to"

    def words(self, text: str) -> Text:
        return Text(r"\mathrm{" + "".join(ESCAPES.get(c, c) for c in printable(text)) + "}")

    def prose(self, text: str) -> str:
        return re.sub(r"([\\`*_{}\[\]<>#$|~&!])", r"\\\1", printable(text))

    def math(self, text: str) -> str:
        return f"${text.strip()}$"

    def name(self, node: Node) -> Text:
        """A letter is in italics, and any digits after it are lowered: w1 and h#12."""
        plain = super().name(node)
        if simple := re.fullmatch(r"([A-Za-z])(#?\d*)", plain.text):
            letter, digits = simple.groups()
            return Text(
                letter + (f"_{{({digits[1:]})}}" if "#" in digits else f"_{{{digits}}}" * bool(digits))
            )
        return Text(self.words(plain.text).text, plain.level)

    def number(self, text: str) -> Text:
        digits, e, exponent = text.partition("e")
        if e:
            return Text(
                rf"{digits} \times 10^{{{int(exponent)}}}", SUM
            )  # so that it gets brackets in a product
        return super().number(text.replace("inf", r"\infty").replace("nan", r"\mathrm{nan}"))

    def grad(self, node: Node) -> Text:
        return Text(self.derivative(self.graph.root, node), POWER)

    def derivative(self, of: Node, by: Node) -> str:
        return rf"\frac{{\partial\, {self.name(of).within(ATOM)}}}{{\partial\, {self.name(by).within(ATOM)}}}"

    def array(self, value: Any) -> str:
        if not np.ndim(value):
            return self.value(value).text
        if not is_small(value):
            return self.words(summary(value)).text
        matrices = []
        for label, matrix in slices(value):
            rows = r" \\ ".join(" & ".join(self.number(show(x)).text for x in row) for row in matrix)
            matrices.append((f"{label}: " if label else "") + rf"\begin{{bmatrix}} {rows} \end{{bmatrix}}")
        return r" \quad ".join(matrices)

    def function(self, op: Op) -> str:
        return self.words(op.name).text

    def setting(self, value: Any) -> str:
        return self.words(super().setting(value)).text

    def write(self, op: Op, args: Sequence[Text], settings: Settings) -> Text:
        first = args[0]
        if op is ops.div:
            return Text(rf"\frac{{{first.text}}}{{{args[1].text}}}", POWER)
        if op is ops.pow:
            return Text(f"{{{first.within(ATOM)}}}^{{{args[1].text}}}", POWER)
        if op is ops.exp:
            return Text(f"e^{{{first.text}}}", POWER)
        if op is ops.sqrt:
            return Text(rf"\sqrt{{{first.text}}}", POWER)
        if op is ops.transpose and settings["axes"] == (1, 0):
            return Text(rf"{{{first.within(ATOM)}}}^\top", POWER)
        if op is linear:
            product = self.write(
                ops.matmul, [first, self.write(ops.transpose, args[1:2], {"axes": (1, 0)})], {}
            )
            return self.write(ops.add, [product, args[2]], {})
        return super().write(op, args, settings)

    def symbol(self, text: str) -> str:
        return SYMBOLS.get(text, text)

    def attribute(self, name: str) -> str:
        return self.words(name).text
