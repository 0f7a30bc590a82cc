"""Terms as a Python function: only what is needed, under the user's names, short expressions inline."""

from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import Any

from ..engine import ops
from ..engine.tree import leaves
from ..symbolic.notation import METHODS, Text
from ..symbolic.terms import ELEMENTWISE, Term, is_random
from .runnable import NumPyNotation
from .tracer import Tracer

LONGEST_INLINE = 48  # characters: a longer expression gets a line and a name of its own
VIEWS = {ops.reshape, ops.transpose, ops.index}  # their results may share memory with their first input
# Where these give one number it is a NumPy scalar, and not an array of no axes.
GIVE_SCALARS = (ELEMENTWISE - {ops.where}) | METHODS | {ops.logistic_loss, ops.log_loss, ops.class_loss}


def _picks_by_mask(term: Term) -> bool:
    """Then its shape depends on the data, and later lines may have that shape written into them."""
    return term.op is ops.index and any(not x.literal and x.value.dtype == bool for x in term.args[1:])


class Source:
    """`text` defines the function `name`, which takes f's arguments, the captured nodes, then the extras.

    It returns f's result, paired with a list of gradients if f called `backward()`.
    """

    def __init__(
        self, tracer: Tracer, name: str, arguments: list[tuple[str, Any]], result: Any, names: dict[Term, str]
    ):
        self.tracer, self.names, self.texts = tracer, names, dict[Term, Text]()
        self.notation = notation = NumPyNotation(term.op.name for term in tracer.checks if term.op)
        self.handed_out: set[Term] = set()
        gradients = [g for effect in tracer.effects if isinstance(effect, dict) for g in effect.values()]
        self.outputs = {x for x in leaves(result) if isinstance(x, Term)} | {*gradients}
        self.uses = Counter(self.outputs)
        steps = list(self._needed())[::-1]

        arguments = [(notation.identifier(parameter), x) for parameter, x in arguments]
        body = [line for parameter, x in arguments for line in self._unpack(parameter, x)]
        parameters = [parameter for parameter, _ in arguments]
        parameters += [self._name(term, names.get(term, "captured")) for term in tracer.captured.values()]
        self.gradient_of: dict[Term, list[Term]] = {}  # an add gives several terms one gradient: inputs first
        for term, gradient in sorted(tracer.gradients.items(), key=lambda pair: pair[0].op is not None):
            self.gradient_of.setdefault(gradient, []).append(term)
        body += self._statements(steps)
        returned = self._nested(result)
        if gradients:
            returned += f", [{', '.join(map(self._output, gradients))}]"
        body.append(f"return {returned}")

        self.name = notation.identifier(name)
        function = f"def {self.name}({', '.join([*parameters, *notation.extras])}):\n    " + "\n    ".join(
            body
        )
        self.text = "\n\n\n".join(["import numpy as np", *notation.definitions.values(), function]) + "\n"

    def _needed(self) -> Iterator[Term]:
        """The steps that matter, last first. A draw or a check matters even if nothing uses it."""
        for term in reversed(self.tracer.steps):
            if self.uses[term] or self._has_effect(term):
                self.uses.update(term.args)
                yield term

    def _has_effect(self, term: Term) -> bool:
        return term in self.tracer.checks or is_random(term) or _picks_by_mask(term)

    def _name(self, term: Term, wanted: str) -> str:
        self.texts[term] = Text(self.notation.identifier(wanted))
        return self.texts[term].text

    def _unpack(self, place: str, argument: Any, key: Any = None) -> Iterator[str]:
        """Lines that take the arrays out of a nested argument."""
        if isinstance(argument, Term) and place.isidentifier():
            self.texts[argument] = Text(place)
        elif isinstance(argument, Term) and self.uses[argument]:
            wanted = key if isinstance(key, str) else self.names.get(argument, place)
            yield f"{self._name(argument, wanted)} = {place}"
        elif isinstance(argument, (list, tuple, dict)):
            for inner, item in argument.items() if isinstance(argument, dict) else enumerate(argument):
                yield from self._unpack(f"{place}[{self.notation.setting(inner)}]", item, inner)

    def _wanted(self, term: Term) -> str | None:
        """The user's name for a term, or d_ and the name of what it is the gradient of."""
        if term in self.names or not term.going_back:
            return self.names.get(term)
        of = [self.texts[x].text for x in self.gradient_of.get(term, []) if x in self.texts]
        return next((f"d_{name}" for name in of if name.isidentifier()), None)

    def _statements(self, steps: list[Term]) -> Iterator[str]:
        going_back, temporaries = None, (f"t{i}" for i in count(1))
        crossing = {arg for term in steps for arg in term.args if arg.going_back != term.going_back}
        for term in steps:
            assert term.op
            args = [self.texts.get(arg) or self.notation.literal(arg, term) for arg in term.args]
            text = self.texts[term] = self.notation.write(term.op, args, term.static)
            wanted = self._wanted(term) or ("out" if term in self.outputs else None)
            alone = self.uses[term] > 1 or term in crossing or self._has_effect(term)
            if not (wanted or alone or len(text.text) > LONGEST_INLINE):
                continue
            if going_back != term.going_back:
                going_back = term.going_back
                yield "# backward" if going_back else "# forward"
            if term in self.tracer.checks:
                yield text.text
                continue
            name = self._name(term, wanted or next(temporaries))
            yield f"{name} = {text.text}" + (f"  # {term.shape}" if term.shape else "")
            if _picks_by_mask(term):
                yield f"if {name}.shape != {term.shape}:"
                yield "    raise BufferError('this code is for a mask that picks another number of entries')"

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
            is_scalar = term.literal or term.op in GIVE_SCALARS
            return text if is_scalar else f"np.array({text})[()]"
        while owner.op in VIEWS:
            owner = owner.args[0]
        is_fresh = owner.op in ops.TABLE and owner not in self.handed_out
        self.handed_out.add(owner)
        return text if is_fresh else f"{text}.copy()"
