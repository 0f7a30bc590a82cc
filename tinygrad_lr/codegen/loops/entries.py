"""What an op does to one entry, as Python that numba can compile. Any other op is left to NumPy."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...engine import ops
from ...engine.precision import LONG_SUM
from ...symbolic.notation import COMPARISON, INFIX
from ...symbolic.terms import Term

# NumPy works these out for many entries at once, and a loop does not. On more entries it is the quicker.
SLOW = {"exp", "log", "log1p", "expm1", "sin", "cos", "tanh", "pow"}
MOST_SLOW_ENTRIES = 512
# OpenBLAS uses threads for a larger product. NumPy does those, or numba's copy would compete for the cores.
MOST_MULTIPLICATIONS, MOST_FOR_A_VECTOR = 200_000, 8000

LARGE, LONGEST_ROW = 4096, 64  # entries

DTYPES = {np.dtype(name) for name in ("float32", "float64", "int64", "bool")}
FORMS = {op.name: f"{{0}} {symbol} {{1}}" for op, (symbol, _) in INFIX.items() if op.elementwise}
FORMS |= {name: f"np.{name}({{0}})" for name in (SLOW - {"pow"}) | {"sqrt", "abs", "isnan", "isfinite"}}
FORMS |= {
    "neg": "-{0}",
    "invert": "not {0}",
    "pow": "np.power({0}, {1})",
    "copysign": "np.copysign({0}, {1})",
    "astype": "{0}",
    "where": "{1} if {0} else {2}",
    # numba's own versions of these three give another sign to 0 than NumPy's do.
    "maximum": "{0} if {0} > {1} or {0} != {0} else {1}",
    "minimum": "{0} if {0} < {1} or {0} != {0} else {1}",
    "sign": "{dtype}({0} > 0) - {dtype}({0} < 0) if {0} == {0} else {0}",
}
COMPARISONS = {op for op, (_, level) in INFIX.items() if level == COMPARISON}
POWERS = {
    2: "{0} * {0}",
    3: "{0} * {0} * {0}",
    4: "{0} * {0} * ({0} * {0})",
    0.5: "np.sqrt({0})",
    -1: "{dtype}(1) / {0}",
}
REDUCTIONS = {
    ops.sum: ("add({0}, {1})", 0.0),
    ops.max: (FORMS["maximum"], -math.inf),
    ops.min: (FORMS["minimum"], math.inf),
}


class Index(NamedTuple):
    """One index of an entry: `start + step * variable`."""

    variable: str = ""
    step: int = 1
    start: int = 0

    def __str__(self) -> str:
        if not self.variable:
            return str(self.start)
        text = self.variable if self.step == 1 else f"{self.step} * {self.variable}"
        return f"{self.start} + {text}" if self.start else text


Entry = tuple[Index, ...]


def dtype_of(term: Term) -> np.dtype[Any]:
    return np.result_type(term.value)


def form(term: Term) -> str | None:
    """The expression for an entry of an elementwise term, with {0}, {1}, ... for those of its inputs."""
    assert term.op
    name, kind = term.op.name, dtype_of(term).kind
    if not (term.op.elementwise or term.op is ops.astype) or name not in FORMS:
        return None
    is_logic = name in ("invert", "bitwise_and", "bitwise_or", "where", "isnan", "isfinite")
    if kind != "f" and not (kind == "b" and (is_logic or term.op in COMPARISONS)):
        return None  # integers overflow, and booleans add, in NumPy's own ways
    if name == "pow" and term.args[1].uniform in POWERS and term.shape:
        return POWERS[term.args[1].uniform]
    return None if name in SLOW and term.value.size > MOST_SLOW_ENTRIES else FORMS[name]


def kind_of(term: Term) -> str | None:
    """A term that a loop can do is an "entry", a "gather", a "view", a "reduction" or a "product"."""
    op, arrays = term.op, [term, *term.args]
    if not op or not op.builtin or term.has_effect or not all(_suits_a_loop(x) for x in arrays):
        return None
    source = term.args[0]
    if op is ops.reshape:  # one that only adds or drops axes of length 1
        return "view" if [n for n in term.shape if n != 1] == [n for n in source.shape if n != 1] else None
    if op is ops.index and term.args[1:]:
        on_leading_axes = term.settings["key"] == (ops.ARRAY,) * (len(term.args) - 1)
        is_quick = on_leading_axes and term.value.size <= LARGE  # NumPy copies whole rows
        return "gather" if is_quick and all(dtype_of(x).kind == "i" for x in term.args[1:]) else None
    if op in (ops.transpose, ops.broadcast_to, ops.index):
        return "view" if all(type(part) is not bool for part in term.settings.get("key", ())) else None
    if op in REDUCTIONS:
        # NumPy's long sums are more exact, and it finds the largest of a long row sooner.
        longest = LONG_SUM if op is ops.sum or source.value.size <= LARGE else LONGEST_ROW
        is_short = ops.count(source.value, term.settings["axis"]) <= longest
        return (
            "reduction"
            if source.shape and is_short and (op is ops.sum or dtype_of(term).kind == "f")
            else None
        )
    if op is ops.matmul:
        a, b = term.args
        most = (
            MOST_MULTIPLICATIONS
            if len(a.shape) == len(b.shape) == 2 and min(term.shape) > 1
            else MOST_FOR_A_VECTOR
        )
        is_plain = (
            len(a.shape) <= 2 and len(b.shape) <= 2 and dtype_of(a) == dtype_of(b) and dtype_of(a).kind == "f"
        )
        return "product" if is_plain and term.value.size * a.shape[-1] <= most else None
    return "entry" if form(term) else None


def _suits_a_loop(term: Term) -> bool:
    value = term.value
    if type(value) is int:
        return abs(value) < 2**53
    return type(value) is float or (getattr(value, "dtype", None) in DTYPES and value.size > 0)


def broadcast(entry: Entry, shape: tuple[int, ...]) -> Entry:
    """The entry of an array of this shape that broadcasting puts at `entry`."""
    return tuple(
        i if n > 1 else Index() for i, n in zip(entry[len(entry) - len(shape) :], shape, strict=True)
    )


def behind(view: Term, entry: Entry) -> Entry:
    """The entry of a view's input that shows at `entry`."""
    shape = view.args[0].shape
    if view.op is ops.transpose:
        return tuple(entry[view.settings["axes"].index(axis)] for axis in range(len(shape)))
    if view.op is ops.broadcast_to:
        return broadcast(entry, shape)
    if view.op is ops.reshape:
        moving = (i for i, n in zip(entry, view.shape, strict=True) if n != 1)
        return tuple(next(moving) if n != 1 else Index() for n in shape)
    key: list[Any] = [*view.settings["key"], *[...] * (... not in view.settings["key"])]
    at = key.index(...)
    key[at : at + 1] = [slice(None)] * (len(shape) - sum(part is not None for part in key) + 1)
    indices, lengths, found = iter(entry), iter(shape), []
    for part in key:
        if part is None:
            next(indices)
        elif isinstance(part, slice):
            i, (start, _, step) = next(indices), part.indices(next(lengths))
            found.append(Index(i.variable, step * i.step, start + step * i.start))
        else:
            found.append(Index(start=int(part) % next(lengths)))
    return tuple(found)


def axis_order(term: Term) -> tuple[int, ...]:
    """The axes as they lay in memory when recorded, outermost first. Loops follow that order."""
    axes = range(len(term.shape))
    if len(axes) < 2 or term.value.flags.c_contiguous:
        return tuple(axes)
    return tuple(sorted(axes, key=lambda axis: -abs(term.value.strides[axis])))
