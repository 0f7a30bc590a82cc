"""A tape listens to ops as they run and keeps them as terms, tidied as a person would write them.

It works out what is constant, drops multiplications by one, and keeps a repeated expression once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..engine import ops
from ..engine.mode import Watcher
from ..engine.node import Node, raw
from ..engine.op import Data, Op

# Ops that treat each entry on its own, and broadcast their inputs.
ELEMENTWISE = {
    *(ops.add, ops.sub, ops.mul, ops.div, ops.neg, ops.pow, ops.abs, ops.sign, ops.isnan, ops.isfinite),
    *(ops.exp, ops.log, ops.log1p, ops.sqrt, ops.sin, ops.cos, ops.tanh),
    *(ops.sigmoid, ops.softplus, ops.logit, ops.relu, ops.maximum, ops.minimum, ops.clip, ops.where),
    *(ops.less, ops.less_equal, ops.greater, ops.greater_equal, ops.equal, ops.not_equal),
    *(ops.bitwise_and, ops.bitwise_or, ops.invert),
}


@dataclass(eq=False, slots=True)
class Term:
    """An op on other terms, or a literal, or else an unknown that has a name."""

    value: Data  # what it was when recorded
    op: Op | None = None
    args: Sequence["Term"] = ()
    static: Mapping[str, Any] = field(default_factory=dict)
    literal: bool = False
    name: str | None = None
    going_back: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return getattr(self.value, "shape", ())

    @property
    def uniform(self) -> Data:
        """The one number that fills this literal, or None."""
        if not self.literal:
            return None
        if not self.shape:
            return self.value
        return self.value.flat[0] if self.value.size and (self.value == self.value.flat[0]).all() else None


class Tape(Watcher):
    def __init__(self) -> None:
        self.steps: list[Term] = []
        self.terms: dict[int, Term] = {}  # by the birth of a node
        self.known: dict[Any, Term] = {}

    def unknown(self, node: Node, name: str | None) -> Term:
        """Declare that a node stands for any value of its shape."""
        return self.terms.setdefault(node.birth, Term(node._data, name=name))

    def term(self, x: Data) -> Term:
        return (self.terms.get(x.birth) if isinstance(x, Node) else None) or self.literal(raw(x))

    def literal(self, value: Data) -> Term:
        if isinstance(value, np.ndarray):
            value = value.copy()[()]
        key = (value.dtype, value.shape, value.tobytes()) if hasattr(value, "dtype") else repr(value)
        return self.known.setdefault(key, Term(value, literal=True))

    def forward(self, op: Op, inputs: Sequence[Data], static: Mapping[str, Any], result: Data) -> None:
        self.terms[result.birth] = self.apply(op, [self.term(x) for x in inputs], static, result._data)

    def apply(self, op: Op, args: list[Term], static: Mapping[str, Any], value: Data) -> Term:
        term = Term(value, op, args, static, going_back=self.going_back)
        if not is_random(term):
            if all(arg.literal for arg in args):
                return self.literal(value)
            if simpler := self.simplify(term):
                return simpler
            keywords = [repr(static)] if static and op in ops.TABLE else [id(x) for x in static.values()]
            first = self.known.setdefault((op, *term.args, *static, *keywords), term)
            if first is not term:
                return first
        self.steps.append(term)
        return term

    def simplify(self, term: Term) -> Term | None:
        """A term with exactly the same value and less to read, if there is one."""
        op, args, value = term.op, list(term.args), term.value

        def same_form(arg: Term) -> bool:
            return not arg.literal and arg.shape == term.shape and arg.value.dtype == value.dtype

        if op in (ops.identity, ops.detach, ops.astype, ops.reshape, ops.broadcast_to):
            return args[0] if same_form(args[0]) else None
        if op is ops.neg and args[0].op is ops.neg:
            return args[0].args[0]
        if op is ops.transpose and args[0].op is op and args[0].static == term.static == {"axes": (1, 0)}:
            return args[0].args[0]
        if op in (ops.mul, ops.div, ops.pow):
            for x, factor in [args, args[::-1]] if op is ops.mul else [args]:
                if factor.literal and same_form(x):
                    if factor.uniform == 1:
                        return x
                    if factor.uniform == -1 and op is not ops.pow:
                        return self.apply(ops.neg, [x], {}, value)
        if op in ELEMENTWISE and term.shape and any(not x.literal and x.shape == term.shape for x in args):
            # An array filled with one number does no more than that number would.
            term.args = [x if not x.shape or x.uniform is None else self.literal(x.uniform) for x in args]
        return None


def is_random(term: Term) -> bool:
    """An op that is given a generator gives another result each time."""
    return "rng" in term.static
