"""A formula as a student types it, read into a function of `Value`s. It is parsed, and never run."""

import ast
import itertools
import keyword
import math
import operator
import re
import unicodedata
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np

from .arrays.entrywise import ENTRYWISE
from .engine import ops
from .engine.op import Op

LONGEST, DEEPEST = 1000, 50  # characters, and brackets within brackets

FUNCTIONS: dict[str, Op] = {name: op for name, op in ops.FUNCTIONS.items() if op.elementwise}
FUNCTIONS |= {name: op for name, op in ENTRYWISE.items() if name not in FUNCTIONS and any(op.vjps)}  # type: ignore[arg-type]
FUNCTIONS |= {"clip": ops.clip, "ln": ops.log, "max": ops.maximum, "min": ops.minimum}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: ops.add, ast.Sub: ops.sub, ast.Mult: ops.mul, ast.Div: ops.div, ast.Pow: ops.pow,
    ast.USub: ops.neg, ast.UAdd: lambda x: x,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip
CONSTANTS = {"e": math.e, "pi": math.pi, "π": math.pi}  # unless given another value
# In Python ^ is exclusive or, and binds too loosely to be reinterpreted after parsing.
RESPELLED = {"^": "**", "−": "-", "×": "*", "·": "*", "÷": "/", "#": "?"}
RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"
PIECE = re.compile(rf"[{RAISED}]+|[^\W\d{RAISED}][^\W{RAISED}]*|.")  # an exponent, a name or one character
ESCAPE = "ǃ"  # a letter, put before a name such as lambda that Python keeps for itself


def _in_python(piece: str) -> str:
    if piece[0] in RAISED:
        return f"**({as_name(piece).replace('−', '-')})"
    if piece[0].isalpha():
        return ESCAPE * keyword.iskeyword(as_name(piece)) + as_name(piece)
    return RESPELLED.get(piece, piece)


def as_name(text: str) -> str:
    """A name as Python's parser will spell it: w₁ is w1."""
    return unicodedata.normalize("NFKC", text.strip())


class Formula:
    """Reads the text at once. Unknown names and functions are refused when it is evaluated.

    It may begin with a name for its result, as in `y = x^2`.

    >>> print(Formula("2*x^2 + ln(e)").evaluate({"x": np.float64(3)}))
    19.0
    """

    def __init__(self, text: str) -> None:
        if len(text) > LONGEST:
            raise ValueError(
                f"a formula is at most {LONGEST} characters, not {len(text)}: use tl.explain in Python"
            )
        self.text = " ".join(text.split())
        named = re.match(r"(\w+) ?=(?!=) ?", self.text)
        self.result_name = named[1] if named and as_name(named[1]).isidentifier() else None
        self.text = self.text[named.end() :] if named and self.result_name else self.text
        pieces = [(found.start(), _in_python(found[0])) for found in PIECE.finditer(self.text)]
        self.source = "".join(piece for _, piece in pieces)
        self.origin = [at for at, piece in pieces for _ in piece] + [len(self.text)]  # a column in `text`
        if stacked := re.search(rf"[{RAISED}](?: [{RAISED}]| ?\^| ?\*\*)", self.text):
            message = "a power of a power needs brackets, as in (x²)^3"
            self._refuse(message, self.origin.index(max(at for at, _ in pieces if at <= stacked.start())))
        for i, depth in enumerate(itertools.accumulate((c in "([{") - (c in ")]}") for c in self.source)):
            if depth > DEEPEST:
                self._refuse(f"brackets nest at most {DEEPEST} deep: use tl.explain in Python", i)
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(self.source, mode="eval").body
        except SyntaxError as error:
            message = f"cannot read the formula ({error.msg}). Write each product with *, as in 2*x"
            self._refuse(message, (error.offset or len(self.source) + 1) - 1)
        except (RecursionError, MemoryError):
            self._refuse("operators nest too deeply: use tl.explain in Python", 0)
        names = [node for node in ast.walk(self.tree) if isinstance(node, ast.Name)]
        for name in names:
            name.id = name.id.removeprefix(ESCAPE)
        self.names = {name.id for name in names}

    def evaluate(self, variables: Mapping[str, Any]) -> Any:
        """Inputs before results, and left before right, as Python would."""
        order, waiting = [], [self.tree]
        while waiting:
            function, inputs = self._read(waiting.pop(), variables)
            order.append((function, len(inputs)))
            waiting += inputs
        results: list[Any] = []
        for function, n in reversed(order):
            first = len(results) - n
            results[first:] = [function(*results[first:])]
        return results[0]

    def _read(self, node: ast.expr, variables: Mapping[str, Any]) -> tuple[Callable[..., Any], list[Any]]:
        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                return lambda: np.float64(str(value)), []
            case ast.Name(id=name) if name in variables or name in CONSTANTS:
                return lambda: variables[name] if name in variables else np.float64(CONSTANTS[name]), []
            case ast.Name(id=name):
                self._refuse(f"{name} has no value: add {name}=1.5, say, after the formula", node)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in OPERATORS:
                return _on_numbers(OPERATORS[type(op)]), [left, right]
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return _on_numbers(OPERATORS[type(op)]), [operand]
            case ast.Call(ast.Name(id=name), args, []) if name in FUNCTIONS:
                if len(args) != (n := len(FUNCTIONS[name].vjps)):  # type: ignore[arg-type]
                    self._refuse(f"{name} takes {n} argument{'s' * (n > 1)}, not {len(args)}", node)
                return _on_numbers(FUNCTIONS[name]), args
            case ast.Call(ast.Name(id=name), _, []) if name not in variables:
                self._refuse(f"{name} is not a function: choose from {', '.join(FUNCTIONS)}", node)
            case ast.Call(_, _, []):
                self._refuse(
                    "only a function's name may stand before a bracket: write a product with *", node
                )
        self._refuse("a formula holds only numbers, names, + - * / ^, comparisons and functions", node)

    def _refuse(self, message: str, at: int | ast.expr) -> NoReturn:
        if isinstance(at, ast.expr):
            at = len(self.source.encode()[: at.col_offset].decode())  # the parser counts bytes
        column = self.origin[min(at, len(self.source))]
        start = max(0, column - 50)
        raise ValueError(f"{message}\n  {self.text[start : start + 100]}\n  {' ' * (column - start)}^")


def _on_numbers(function: Callable[..., Any]) -> Callable[..., Any]:
    """A comparison counts as 1 or 0. Left as booleans, True + True would be True."""
    return lambda *inputs: function(*(x.astype(float) if x.dtype.kind == "b" else x for x in inputs))
