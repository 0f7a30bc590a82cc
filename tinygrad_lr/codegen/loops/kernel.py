"""Writing loop nests as one Python function, for numba to compile."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...engine import ops
from ...symbolic.terms import Term
from ..runnable import NumPyNotation
from .entries import REDUCTIONS, Entry, Index, axis_order, behind, broadcast, dtype_of, form
from .plan import Nest, Plan

SHORTEST_UNKNOWN = 8  # a shorter length is written into the code


def type_name(dtype: np.dtype[Any]) -> str:
    return "np.bool_" if dtype.kind == "b" else f"np.{dtype.name}"


class Kernel:
    """Its function takes `inputs`, then `lengths`, and returns `outputs`.

    Each array has its axes in the order of `axis_order`.
    """

    def __init__(self, plan: Plan, nests: Sequence[Nest], wanted: Callable[[Term], str | None]) -> None:
        self.plan, self.wanted, self.notation = plan, wanted, NumPyNotation(())
        self.notation.unique.counts |= dict.fromkeys(["add", "IndexError", "kernel", *"ijklmn"], 1)
        self.names: dict[Term, str] = {}
        self.inputs: list[Term] = []
        self.lengths: dict[int, str] = {}
        self.lines: list[str] = []
        self.bracketed: set[str] = set()
        self.depth, self.temporaries = 1, (f"t{i}" for i in itertools.count(1))
        made = {term for nest in nests for term in nest}
        self.outputs = [term for nest in nests for term in nest if self._is_read_outside(term, made)]
        for nest in nests:
            self.known: dict[tuple[Term, Entry], str] = {}  # the entries that this nest has in a variable
            kind = plan.kinds[nest[0]]
            {"product": self._product, "reduction": self._reduction}.get(kind, self._entries)(nest)
        # The loops themselves check no bounds.
        shapes = [f"{self.names[x]}.shape != {self._stored_shape(x)}" for x in self.inputs if x.shape]
        if shapes:
            self.lines[:0] = [
                f"    if {' or '.join(shapes)}:",
                '        raise ValueError("an input has changed its shape")',
            ]
        self._say(f"return {', '.join(self.names[term] for term in self.outputs)}")

    def text(self, name: str) -> str:
        parameters = [*(self.names[term] for term in self.inputs), *self.lengths.values()]
        return "\n".join([f"def {name}({', '.join(parameters)}):", *self.lines])

    def _is_read_outside(self, term: Term, made: set[Term]) -> bool:
        waiting = [term]
        for x in waiting:
            waiting += [user for user in self.plan.users.get(x, ()) if user in self.plan.inlined]
        readers = (
            user for x in waiting for user in self.plan.users.get(x, ()) if user not in self.plan.inlined
        )
        return term in self.plan.in_python or not made.issuperset(readers)

    def _say(self, line: str) -> None:
        self.lines.append("    " * self.depth + line)

    def _new_name(self, term: Term, ending: str = "") -> str:
        wanted = self.wanted(term)
        return self.notation.identifier(wanted + ending if wanted else next(self.temporaries))

    def _length(self, n: int) -> str:
        """LLVM unrolls a loop of a known length, and then no longer does several entries at a time."""
        if n >= SHORTEST_UNKNOWN and n not in self.lengths:
            self.lengths[n] = self.notation.identifier(f"n{len(self.lengths) + 1}")
        return self.lengths.get(n, str(n))

    def _stored_shape(self, term: Term) -> str:
        lengths = [self._length(term.shape[axis]) for axis in axis_order(term)]
        return f"({', '.join(lengths)}{',' * (len(lengths) == 1)})"

    def _array(self, term: Term) -> str:
        if term not in self.names:
            self.names[term] = self._new_name(term)
            self.inputs.append(term)
        return self.names[term]

    def _place(self, term: Term, entry: Entry) -> str:
        indices = ", ".join(str(entry[axis]) for axis in axis_order(term))
        return self._array(term) + f"[{indices}]" * bool(entry)

    def _allocate(self, term: Term) -> None:
        self.names[term] = name = self._new_name(term)
        if term.shape:
            self._say(f"{name} = np.empty({self._stored_shape(term)}, {type_name(dtype_of(term))})")

    @contextmanager
    def _loops(self, shape: tuple[int, ...], axes: Sequence[int]) -> Iterator[None]:
        before = self.depth
        for axis in axes:
            if shape[axis] > 1:
                self._say(f"for {_entry_of(shape)[axis]} in range({self._length(shape[axis])}):")
                self.depth += 1
        yield
        self.depth = before

    def _entries(self, nest: Nest) -> None:
        stored = [term for term in nest if self._is_read_outside(term, set(nest))]
        for term in stored:
            self._allocate(term)
        entry = _entry_of(nest[0].shape)
        with self._loops(nest[0].shape, axis_order(nest[0])):
            for term in nest:
                text = self._compute(term, entry)
                if term not in stored or any(x is term for later in nest for x, _ in self.plan.reads(later)):
                    text = self.known[term, entry] = self._variable(term, text)
                if term in stored:
                    self._say(f"{self._place(term, entry)} = {text}")

    def _reduction(self, nest: Nest) -> None:
        (term,), (source,) = nest, nest[0].args
        assert term.op
        shape, dtype, (combine, start) = source.shape, dtype_of(term), REDUCTIONS[term.op]
        axes = range(len(shape)) if term.settings["axis"] is None else term.settings["axis"]
        entry, order = _entry_of(shape), axis_order(source)
        kept = tuple(
            Index() if a in axes else i
            for a, i in enumerate(entry)
            if term.settings["keepdims"] or a not in axes
        )
        # If the axes to reduce are the innermost, a variable holds the total. Otherwise the result does.
        inner = list(itertools.takewhile(lambda axis: axis in axes or shape[axis] == 1, order[::-1]))[::-1]
        inner = inner if set(inner).issuperset(axes) else []
        self._allocate(term)
        if not inner:
            with self._loops(term.shape, axis_order(term)):
                self._say(f"{self._place(term, _entry_of(term.shape))} = {self._literal(start, dtype)}")
        with self._loops(shape, order[: len(order) - len(inner)]):
            place = total = self._place(term, kept)
            if inner:
                total = self._variable(term, self._literal(start, dtype))
            with self._loops(shape, inner):
                text = self._as(source, entry, dtype)
                text = self._bare(text) if term.op is ops.sum else self._variable(source, text)
                self._say(f"{total} = {combine.format(total, text)}")
            if inner:
                self._say(f"{place} = {total}")

    def _product(self, nest: Nest) -> None:
        (term,), factors = nest, []
        for x in term.args:
            is_transposed = self.plan.kinds.get(x) == "view" and x.settings["axes"] == (1, 0)
            x = x.args[0] if self.plan.kinds.get(x) == "view" else x
            factors.append(self._array(x) + ".T" * (is_transposed != (axis_order(x) == (1, 0))))
        self._allocate(term)  # numba compiles a product in half the time if it is given the result's array
        name, given = self.names[term], ", ".join(factors)
        self._say(f"np.dot({given}, {name})" if term.shape else f"{name} = np.dot({given})")

    def _variable(self, term: Term, text: str) -> str:
        """A name for the text, so that it can be used twice or within any formula."""
        if not text.isidentifier():
            name = self._new_name(term, "_at" * bool(term.shape))
            self._say(f"{name} = {self._bare(text)}")
            return name
        return text

    def _bracketed(self, text: str) -> str:
        """The text as an operand. A lookup or a call needs no brackets."""
        if re.fullmatch(r"[\w.]+(\[[^\[\]]*\]|\([^()]*\))?", text):
            return text
        self.bracketed.add(f"({text})")
        return f"({text})"

    def _bare(self, text: str) -> str:
        return text[1:-1] if text in self.bracketed else text

    def _literal(self, number: Any, dtype: np.dtype[Any]) -> str:
        with np.errstate(over="ignore"):
            text = self.notation.setting(dtype.type(number).item())
        return (
            f"np.float32({text})"
            if dtype == np.float32
            else self._bracketed(text)
            if text[0] == "-"
            else text
        )

    def _as(self, term: Term, entry: Entry, dtype: np.dtype[Any]) -> str:
        """An entry in this type. numba would widen float32 wherever it met another."""
        if term.uniform is not None:
            return self._literal(term.uniform, dtype)
        text = self._read(term, entry)
        return text if dtype_of(term) == dtype else f"{type_name(dtype)}({self._bare(text)})"

    def _read(self, term: Term, entry: Entry) -> str:
        while self.plan.kinds.get(term) == "view":
            term, entry = term.args[0], behind(term, entry)
        if (term, entry) not in self.known:
            if term not in self.plan.inlined:
                return self._place(term, entry)
            text = self._compute(term, entry)
            is_long = len(text) > 48 or self.wanted(term)
            self.known[term, entry] = self._variable(term, text) if is_long else self._bracketed(text)
        return self.known[term, entry]

    def _compute(self, term: Term, entry: Entry) -> str:
        assert term.op
        if self.plan.kinds[term] == "gather":
            return self._gather(term, entry)
        pattern, dtypes = form(term) or "", [dtype_of(term)] * len(term.args)
        if term.op is ops.where:
            dtypes[0] = np.dtype(bool)
        elif dtype_of(term).kind == "b":  # a comparison is made in the type of its inputs
            dtypes = [np.result_type(*(x.value for x in term.args))] * len(dtypes)
        args = [
            self._as(x, broadcast(entry, x.shape), dtype) for x, dtype in zip(term.args, dtypes, strict=True)
        ]
        for i, x in enumerate(term.args):
            if pattern.count(f"{{{i}}}") > 1 and not x.literal:
                args[i] = self._variable(x, args[i])
        args = (
            [*map(self._bare, args)] if re.fullmatch(r"np\.\w+\([{}\d, ]*\)", pattern) else args
        )  # a plain call
        return pattern.format(*args, dtype=type_name(dtype_of(term)))

    def _gather(self, term: Term, entry: Entry) -> str:
        """`table[rows]`, or `table[rows, columns]`."""
        table, *arrays = term.args
        cut = len(entry) - (len(table.shape) - len(arrays))
        indices = []
        for x, length in zip(arrays, map(self._length, table.shape[: len(arrays)]), strict=True):
            name = self._new_name(x, "_index")
            self._say(f"{name} = {self._as(x, broadcast(entry[:cut], x.shape), dtype_of(x))}")
            self._say(f"if not -{length} <= {name} < {length}:")
            self._say('    raise IndexError("an index is out of bounds")')
            self._say(f"{name} += {length} * ({name} < 0)")
            indices.append(Index(name))
        return self._read(table, (*indices, *entry[cut:]))


def _entry_of(shape: tuple[int, ...]) -> Entry:
    """The loops' variables. An axis of length 1 needs no loop."""
    return tuple(
        Index("ijklmn"[axis] if axis < 6 else f"i{axis}_") if n > 1 else Index()
        for axis, n in enumerate(shape)
    )
