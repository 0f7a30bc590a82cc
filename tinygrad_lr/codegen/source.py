"""Terms as a Python function: only what is needed, under the user's names, short expressions inline."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any, Protocol

from ..arrays.defining import NumPyOp
from ..engine import ops
from ..engine.op import Op
from ..engine.tree import items, walk
from ..symbolic.notation import Text
from ..symbolic.terms import Tape, Term
from .runnable import NumPyNotation

LONGEST_INLINE = 48  # characters: a longer expression gets a line and a name of its own
LARGE = 32_000  # bytes
# Where these give one number it is an array with no axes, and not a NumPy number.
GIVE_ARRAYS = (ops.where, ops.broadcast_to, ops.scatter_add)


class Translated(Protocol):
    tape: Tape
    names: dict[Term, str]
    gradient_of: dict[Term, Term]


def _makes_its_own(op: Op) -> bool:
    """A user's op, or one of NumPy's other functions, may hand back its input."""
    return op.builtin and not isinstance(op, NumPyOp)


def _picks_by_mask(term: Term) -> bool:
    """Then its shape depends on the data, and later lines may have that shape written into them."""
    return term.op is ops.select and any(not x.literal for x in term.args[1:])


class Source:
    """`text` defines a function of the arguments, then the captured terms, then the notation's extras.

    It returns `result`, paired with the list of `gradients` if there are any. With `copies`, no two
    arrays that it returns share memory. Unless it is `to_read`, some steps are spelled for speed.
    """

    Tape = Tape  # the kind that is to write its terms

    def __init__(
        self,
        translated: Translated,
        name: str,
        arguments: list[tuple[str, Any]],
        captured: Iterable[Term],
        result: Any,
        gradients: Sequence[Term] = (),
        copies: bool = True,
        to_read: bool = False,
    ) -> None:
        self.names, self.texts, self.copies = translated.names, dict[Term, Text](), copies
        self.to_read = to_read
        self.handed_out: set[Term] = set()
        self.has_gradients = bool(gradients)
        self.outputs = {x for x in items(result) if isinstance(x, Term)} | {*gradients}
        self.uses = Counter(self.outputs)
        self.steps = list(self._needed(translated.tape.steps))[::-1]
        self.notation = notation = NumPyNotation({term.op for term in self.steps if term.op})

        arguments = [(notation.identifier(parameter), x) for parameter, x in arguments]
        body = [line for parameter, x in arguments for line in self._unpack(parameter, x)]
        parameters = [parameter for parameter, _ in arguments]
        parameters += [self._name(term, self.names.get(term, "captured")) for term in captured]
        self.gradient_of: dict[Term, list[Term]] = {}  # an add gives several terms one gradient: inputs first
        for term, gradient in sorted(translated.gradient_of.items(), key=lambda pair: pair[0].op is not None):
            self.gradient_of.setdefault(gradient, []).append(term)
        self.going_back: bool | None = None
        self.temporaries = (f"t{i}" for i in count(1))
        body += self._statements(self.steps)
        returned = self._nested(result)
        if gradients:
            returned += f", [{', '.join(map(self._output, gradients))}]"
        body.append(f"return {returned}")
        body = body if to_read else list(self._freeing(body))

        self.name = notation.identifier(name)
        header = f"def {self.name}({', '.join([*parameters, *notation.extras])}):"
        function = "\n    ".join([header, *body])
        self.text = "\n\n\n".join([self.header(), *notation.definitions.values(), function]) + "\n"

    def header(self) -> str:
        return "import numpy as np"

    def function(self) -> Callable[..., Any]:
        """The function that the text defines, with the extras as its defaults."""
        namespace = dict(self.notation.users_ops)
        exec(compile(self.text, f"<compiled {self.name}>", "exec"), namespace)
        function: Callable[..., Any] = namespace[self.name]
        function.__defaults__ = tuple(self.notation.extras.values())
        return function

    def _needed(self, steps: list[Term]) -> Iterator[Term]:
        """The steps that matter, last first."""
        for term in reversed(steps):
            if self.uses[term] or self._has_effect(term):
                self.uses.update(term.args)
                yield term

    def _has_effect(self, term: Term) -> bool:
        return term.has_effect or _picks_by_mask(term)

    def _name(self, term: Term, wanted: str) -> str:
        self.texts[term] = Text(self.notation.identifier(wanted))
        return self.texts[term].text

    def _unpack(self, parameter: str, argument: Any) -> Iterator[str]:
        """Lines that take the arrays out of a nested argument."""
        for path, x in walk(argument):
            if isinstance(x, Term) and not path:
                self.texts[x] = Text(parameter)
            elif isinstance(x, Term) and self.uses[x]:
                place = parameter + "".join(f"[{self.notation.setting(key)}]" for key in path)
                wanted = path[-1] if isinstance(path[-1], str) else self.names.get(x, place)
                yield f"{self._name(x, wanted)} = {place}"

    def _wanted(self, term: Term) -> str | None:
        """The user's name for a term, or d_ and the name of what it is the gradient of."""
        if term in self.names or not term.going_back:
            return self.names.get(term)
        of = [self.texts[x].text for x in self.gradient_of.get(term, []) if x in self.texts]
        return next((f"d_{name}" for name in of if name.isidentifier()), None)

    def _statements(self, steps: list[Term]) -> Iterator[str]:
        crossing = {arg for term in steps for arg in term.args if arg.going_back != term.going_back}
        for term in steps:
            assert term.op
            args = [self.texts.get(arg) or self.notation.literal(arg, term) for arg in term.args]
            quick = None if self.to_read else self.notation.quickly(term, args)
            text = self.texts[term] = quick or self.notation.write(term.op, args, term.settings)
            if term.op is ops.astype and not term.shape:  # a Python number has no astype
                text = self.texts[term] = Text(f"{self.notation.setting(term.value.dtype)}({args[0].text})")
            wanted = self._wanted(term) or ("out" if term in self.outputs else None)
            alone = self.uses[term] > 1 or term in crossing or self._has_effect(term)
            if not (wanted or alone or len(text.text) > LONGEST_INLINE):
                continue
            if self.going_back != term.going_back:
                self.going_back = term.going_back
                yield "# backward" if term.going_back else "# forward"
            if term.value is None:  # a check
                yield text.text
                continue
            name = self._name(term, wanted or next(self.temporaries))
            yield f"{name} = {text.text}" + (f"  # {term.shape}" if term.shape else "")
            if _picks_by_mask(term):
                yield f"if {name}.shape != {term.shape}:"
                yield "    raise ValueError('this code is for a mask that picks another number of entries')"

    def _freeing(self, lines: list[str]) -> Iterator[str]:
        """Let go of each large array after its last use, so that the next can reuse its memory."""
        large = {
            text.text for x, text in self.texts.items() if x.op and getattr(x.value, "nbytes", 0) >= LARGE
        }
        last_uses = (
            {name: i for i, line in enumerate(lines) for name in re.findall(r"\w+", line) if name in large}
            if large
            else {}
        )
        done: dict[int, list[str]] = {}
        for name, i in last_uses.items():
            done.setdefault(i + lines[i].endswith(":"), []).append(name)
        for i, line in enumerate(lines):
            yield line
            if i in done and i < len(lines) - 1:
                yield f"del {', '.join(done[i])}"

    def _nested(self, result: Any) -> str:
        if isinstance(result, Term):
            return self._output(result)
        if isinstance(result, dict):
            pairs = [f"{self.notation.setting(key)}: {self._nested(item)}" for key, item in result.items()]
            return f"{{{', '.join(pairs)}}}"
        if not isinstance(result, (list, tuple)):
            return self.notation.setting(result)
        items = ", ".join(map(self._nested, result))
        if hasattr(result, "_make"):
            return f"{self.notation.extra(type(result), 'record')}({items})"
        return f"[{items}]" if isinstance(result, list) else f"({items}{',' * (len(result) == 1)})"

    def _output(self, term: Term) -> str:
        """The caller gets a scalar, or an array that shares memory with nothing else."""
        text, owner = (self.texts.get(term) or self.notation.literal(term, None)).text, term
        if not term.shape:
            op = term.op
            is_number = term.literal or (
                _makes_its_own(op) and not op.view and op not in GIVE_ARRAYS if op else not self.copies
            )
            return text if is_number else f"np.array({text})[()]"
        while owner.op and owner.op.view and _makes_its_own(owner.op):
            owner = owner.args[0]
        is_fresh = owner.op and _makes_its_own(owner.op) and owner not in self.handed_out
        self.handed_out.add(owner)
        return text if is_fresh or not self.copies else f"{text}.copy()"
