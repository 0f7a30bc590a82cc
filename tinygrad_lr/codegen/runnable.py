"""The notation of formulas, made runnable: NumPy's names, exact numbers, and labels that stay names."""

import ast
import inspect
import keyword
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..arrays.defining import NumPyOp, full_name
from ..engine import kernels, ops
from ..engine.op import Op, Settings
from ..engine.precision import LONG_SUM
from ..nn import fused
from ..symbolic.names import Unique
from ..symbolic.notation import ATOM, Notation, Text, number
from ..symbolic.terms import Term

MOST_ENTRIES = 12  # a larger constant array is passed in, not written out


def _kernel(op: Op) -> Callable[..., Any] | None:
    """The function to copy in above the code, if the op is the package's own and NumPy lacks it."""
    if isinstance(op, NumPyOp):
        return None
    function = getattr(kernels, op.name, op.forward)
    return (
        function if op.builtin and inspect.isfunction(function) and function.__name__ != "<lambda>" else None
    )


@cache
def _definition(function: Callable[..., Any], name: str) -> str:
    """A function's own source, less the annotations, which name things of this package."""
    tree = ast.parse(inspect.getsource(function))
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns, node.name = None, name
    return ast.unparse(tree)


class NumPyNotation(Notation):
    def __init__(self, used: Iterable[Op]) -> None:
        builtins = [
            "abs",
            "any",
            "float",
            "int",
            "type",
            "bool",
            "divmod",
            "enumerate",
            "isinstance",
            "len",
            "range",
            "ValueError",
            "__debug__",
        ]
        self.unique = Unique(
            "_", ["np", *keyword.kwlist, *builtins, *(op.name for op in used if _kernel(op))]
        )
        self.definitions: dict[str, str] = {}  # what goes above the function
        self.extras: dict[str, Any] = {}  # objects that source cannot spell, passed as last arguments
        self.users_ops: dict[str, Any] = {}  # called by name
        self.constants: dict[str, Any] = {}  # written out above the function
        self.spelled: dict[int, str] = {}

    def identifier(self, wanted: str) -> str:
        """A new Python name, as near to a label as is safe."""
        letters = [c if f"_{c}".isidentifier() else "_" for c in unicodedata.normalize("NFKC", wanted)[:40]]
        name = unicodedata.normalize("NFKC", re.sub("_+", "_", "".join(letters)).strip("_"))
        return self.unique(name if name.isidentifier() else f"v{name}")

    def _once(self, value: Any, wanted: str, table: dict[str, Any]) -> str:
        if id(value) not in self.spelled:
            self.spelled[id(value)] = self.identifier(wanted)
            table[self.spelled[id(value)]] = value
        return self.spelled[id(value)]

    def extra(self, value: Any, wanted: str) -> str:
        return self._once(value, wanted, self.extras)

    def function(self, op: Op) -> str:
        if isinstance(op, NumPyOp):
            assert op.numpy
            return full_name(op.numpy)
        if kernel := _kernel(op):
            self.definitions[op.name] = _definition(kernel, op.name)
            return op.name
        is_numpys = op.builtin and hasattr(np, op.name)
        return f"np.{op.name}" if is_numpys else self._once(op.forward, op.name, self.users_ops)

    def write(self, op: Op, args: Sequence[Text], settings: Settings) -> Text:
        if op is ops.broadcast_to:
            return Text(f"np.full({settings['shape']}, {args[0].text})")  # a third of np.broadcast_to's time
        if not all(key.isidentifier() and not keyword.iskeyword(key) for key in settings):
            raise TypeError(f"{op.name} was given keywords that are not Python names: {list(settings)}")
        return super().write(op, args, settings)

    def setting(self, value: Any) -> str:
        if type(value) in (type(None), bool, int, str):
            return repr(value)
        if type(value) is float:
            return (
                repr(value)
                if math.isfinite(value)
                else str(value).replace("inf", "np.inf").replace("nan", "np.nan")
            )
        if type(value) is tuple:
            return f"({', '.join(map(self.setting, value))}{',' * (len(value) == 1)})"
        if isinstance(value, np.dtype) and value.kind in "biuf":
            return f"np.{value.name}"
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            return f"np.{value.dtype.name}({self.setting(value.item())})"
        return self.extra(value, "rng" if isinstance(value, np.random.Generator) else "setting")

    def quickly(self, term: Term, args: Sequence[Text]) -> Text | None:
        """A spelling that is harder to read and takes NumPy less time, for the commonest steps of a net."""
        if (
            term.op is ops.pow
            and term.shape
            and term.args[1].literal
            and term.args[1].uniform not in (2, 0.5, -1)
        ):
            return Text(f"{self.function(term.op)}({args[0].text}, {args[1].text})")
        if term.op is ops.matmul and max(len(x.shape) for x in term.args) > 2:
            return Text(f"{self.extra(term.op.forward, 'product')}({args[0].text}, {args[1].text})")
        if not all(len(x.shape) in (1, 2) and x.value.dtype.kind == "f" for x in term.args):
            return None
        if term.op is ops.matmul:
            return Text(f"{args[0].within(ATOM)}.dot({args[1].text})")
        if term.op is fused.linear:
            return Text(f"{self.function(term.op)}({', '.join(arg.text for arg in args)})")
        if term.op is ops.sum and term.settings == {"axis": (0,), "keepdims": False}:
            ones = Term(np.ones(term.args[0].shape[0], term.value.dtype), literal=True)
            return (
                Text(f"{self._array(ones)}.dot({args[0].text})") if 0 < ones.value.size <= LONG_SUM else None
            )
        return None

    def literal(self, term: Term, user: Term | None) -> Text:
        """A constant, as an input of `user`."""
        value = term.value
        if term.shape:
            return Text(self._array(term))
        if isinstance(value, np.generic) and user and user.op and user.op.elementwise:
            # A bare Python number takes on the type of its neighbours, so it serves where that is its own.
            dtypes = [
                x.value.dtype
                for x in user.args[user.op is ops.where :]
                if hasattr(x.value, "dtype") and x is not term
            ]
            if np.result_type(*dtypes, value.item()) == np.result_type(*dtypes, value):
                value = value.item()
        return number(self.setting(value))

    def _array(self, term: Term) -> str:
        value, dtype = term.value, self.setting(term.value.dtype)
        if term.uniform is not None:
            code = f"np.full({value.shape}, {self.setting(term.uniform.item())}, {dtype})"
        elif value.ndim == 1 and np.array_equal(value, np.arange(len(value))):
            code = f"np.arange({len(value)}, dtype={dtype})"
        elif value.size <= MOST_ENTRIES:
            code = f"np.array([{', '.join(map(self.setting, value.ravel().tolist()))}], {dtype})"
            code += f".reshape({value.shape})" * (value.ndim > 1)
        else:
            return self.extra(value, "constant")
        name = self._once(value, "constant", self.constants)
        self.definitions[name] = f"{name} = {code}"
        return name
