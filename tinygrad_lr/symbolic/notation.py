"""How each op is written, with no more brackets than Python needs. Formulas and code share it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays.defining import NumPyOp, fill
from ..engine import ops
from ..engine.op import Op, Settings
from ..nn import fused

COMPARISON, OR, AND, SUM, PRODUCT, SIGN, POWER, ATOM = range(8)  # how tightly an expression binds

INFIX = {
    ops.add: ("+", SUM), ops.sub: ("-", SUM),
    ops.mul: ("*", PRODUCT), ops.div: ("/", PRODUCT), ops.matmul: ("@", PRODUCT),
    ops.less: ("<", COMPARISON), ops.less_equal: ("<=", COMPARISON), ops.equal: ("==", COMPARISON),
    ops.greater: (">", COMPARISON), ops.greater_equal: (">=", COMPARISON), ops.not_equal: ("!=", COMPARISON),
    ops.bitwise_and: ("&", AND), ops.bitwise_or: ("|", OR),
}  # fmt: skip
PREFIX = {ops.neg: "-", ops.invert: "~", ops.identity: "+"}
METHODS = {ops.sum, ops.mean, ops.max, ops.min, ops.argmax}


class Text(NamedTuple):
    text: str
    level: int = ATOM

    def within(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"


def number(text: str) -> Text:
    return Text(text, SIGN if text.startswith("-") else ATOM)


def _transposes(n: int) -> dict[tuple[int, ...], str]:
    """The orders of n axes that NumPy has a short name for."""
    return {(*range(n - 2), n - 1, n - 2): "mT", tuple(range(n))[::-1]: "T"}


class Notation:
    """Formulas for people. Subclasses override what must differ for runnable code, or for LaTeX."""

    def function(self, op: Op) -> str:
        return op.name

    def symbol(self, text: str) -> str:
        """An operator, such as `*`."""
        return text

    def attribute(self, name: str) -> str:
        """The name of a method or a keyword, as in `x.sum(axis=0)`."""
        return name

    def setting(self, value: Any) -> str:
        """A keyword's value."""
        return str(value) if isinstance(value, np.dtype | np.generic) else repr(value)

    def write(self, op: Op, args: Sequence[Text], settings: Settings) -> Text:
        """The op, applied to `args`."""
        first = args[0]
        if isinstance(op, NumPyOp):
            return self._numpy_call(op, args, **settings)
        if op in INFIX:
            symbol, level = INFIX[op]
            left, right = first.within(level + (level == COMPARISON)), args[1].within(level + 1)
            return Text(
                f"{left} {self.symbol(symbol)} {f'({right})' if right.startswith('-') else right}", level
            )
        if op is ops.pow:
            return Text(f"{first.within(ATOM)}**{args[1].within(POWER)}", POWER)
        if op in PREFIX:
            return Text(self.symbol(PREFIX[op]) + first.within(POWER), SIGN)
        if op is fused.linear:
            return Text(
                f"{first.within(PRODUCT)} @ {args[1].within(ATOM)}.T + {args[2].within(PRODUCT)}", SUM
            )
        if op in (ops.index, ops.select):
            return Text(f"{first.within(ATOM)}[{self._key(settings['key'], args[1:])}]")
        if op is ops.transpose and (short := _transposes(len(settings["axes"])).get(settings["axes"])):
            return Text(f"{first.within(ATOM)}.{self.attribute(short)}")
        if op in (ops.transpose, ops.reshape, ops.astype):
            return Text(f"{first.within(ATOM)}.{self.attribute(op.name)}({self.setting(*settings.values())})")
        if op in METHODS:
            given = {key: x for key, x in settings.items() if x is not None and x is not False}
            return Text(f"{first.within(ATOM)}.{self.attribute(op.name)}({', '.join(self._keywords(given))})")
        return Text(f"{self.function(op)}({', '.join(self._arguments(op, args, settings))})")

    def _numpy_call(self, op: Op, args: Sequence[Text], call: Any, part: int | None = None) -> Text:
        def text(x: Any) -> str:
            if isinstance(x, list):
                return f"[{', '.join(map(text, x))}]"
            return x.text if isinstance(x, Text) else self.setting(x)

        positional, keywords = fill(call, tuple(args))
        texts = [
            *map(text, positional),
            *(f"{self.attribute(name)}={text(x)}" for name, x in keywords.items()),
        ]
        return Text(f"{self.function(op)}({', '.join(texts)})" + ("" if part is None else f"[{part}]"))

    def _arguments(self, op: Op, args: Sequence[Text], settings: Settings) -> list[str]:
        texts = [arg.text for arg in args]
        if op is ops.scatter_add:
            key = self._key(settings["key"], args[1:])
            return [texts[0], self.setting(settings["shape"]), f"np.{self.attribute('index_exp')}[{key}]"]
        if op in (ops.stack, ops.concatenate):
            texts = [f"[{', '.join(texts)}]"]
        return texts + self._keywords(settings)

    def _keywords(self, settings: Settings) -> list[str]:
        texts = []
        for key, value in settings.items():
            lone_axis = key == "axis" and isinstance(value, tuple) and len(value) == 1
            texts.append(f"{self.attribute(key)}={self.setting(value[0] if lone_axis else value)}")
        return texts

    def _key(self, key: tuple[Any, ...], arrays: Sequence[Text]) -> str:
        def part(x: Any) -> str:
            if isinstance(x, slice):
                ends = ["" if end is None else self.setting(end) for end in (x.start, x.stop, x.step)]
                return ":".join(ends).removesuffix(":")
            return x.text if isinstance(x, Text) else "..." if x is Ellipsis else self.setting(x)

        return ", ".join(map(part, ops.fill(key, tuple(arrays)))) or "()"
