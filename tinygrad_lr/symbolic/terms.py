"""A tape listens to ops as they run and keeps them as terms, tidied as a person would write them.

It works out what is constant, drops multiplications by one, and keeps a repeated expression once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..engine import ops
from ..engine.node import Node, unwrap
from ..engine.observer import Compute, Observer
from ..engine.op import Array, Op, Settings


@dataclass(eq=False, slots=True)
class Term:
    """An op on other terms, or a literal, or else an unknown."""

    value: Any  # what it was when recorded
    op: Op | None = None
    args: Sequence["Term"] = ()
    settings: Settings = field(default_factory=dict)
    literal: bool = False
    going_back: bool = False
    has_effect: bool = False  # a check or a random draw, which matters even if nothing uses it

    @property
    def shape(self) -> tuple[int, ...]:
        return getattr(self.value, "shape", ())

    @property
    def uniform(self) -> Any:
        """The one number that fills this literal, or None."""
        if not self.literal:
            return None
        if not self.shape:
            return self.value
        return self.value.flat[0] if self.value.size and (self.value == self.value.flat[0]).all() else None


class Tape(Observer):
    def __init__(self) -> None:
        self.steps: list[Term] = []
        self.terms: dict[int, Term] = {}  # by the index of a node
        self.known: dict[Any, Term] = {}
        self.going_back = False  # are the ops those of a backward pass?

    def unknown(self, node: Node) -> Term:
        """Declare that a node stands for any value of its shape."""
        return self.terms.setdefault(node.index, Term(node._value))

    def term(self, x: Any) -> Term:
        return (self.terms.get(x.index) if isinstance(x, Node) else None) or self.literal(unwrap(x))

    def literal(self, value: Any) -> Term:
        if isinstance(value, np.ndarray):
            value = value.copy()[()]
        key = (value.dtype, value.shape, value.tobytes()) if hasattr(value, "dtype") else repr(value)
        return self.known.setdefault(key, Term(value, literal=True))

    def apply(self, compute: Compute, op: Op, inputs: tuple[Any, ...], settings: Settings) -> Any:
        result = compute(op, inputs, settings)
        if result.index not in self.terms:  # it is, if the op had to cast its inputs and call itself again
            self.terms[result.index] = self.add(op, [self.term(x) for x in inputs], settings, result._value)
        return result

    def created(self, leaf: Any, data: Any) -> None:
        if isinstance(data, Node):
            self.terms[leaf.index] = self.add(
                ops.astype, [self.term(data)], {"dtype": leaf.dtype}, leaf._value
            )

    def bypassed(self) -> None:
        raise TypeError("a rule that reads its arguments' values cannot be written out: use the engine's ops")

    def add(self, op: Op, args: list[Term], settings: Settings, value: Array) -> Term:
        """The term for this op on these terms."""
        if all(arg.literal for arg in args):
            return self.literal(value)
        term = Term(value, op, args, settings, going_back=self.going_back)
        if simpler := self.simplify(term):
            return simpler
        keywords = [repr(settings)] if settings and op.builtin else [id(x) for x in settings.values()]
        first = self.known.setdefault((op, *term.args, *settings, *keywords), term)
        if first is term:
            self.steps.append(term)
        return first

    def simplify(self, term: Term) -> Term | None:
        """A term with exactly the same value and less to read, if there is one."""
        op, args, value = term.op, list(term.args), term.value

        def same_form(arg: Term) -> bool:
            return not arg.literal and arg.shape == term.shape and arg.value.dtype == value.dtype

        if op in (ops.identity, ops.detach, ops.astype, ops.reshape, ops.broadcast_to):
            return args[0] if same_form(args[0]) else None
        if op is ops.bitwise_and and value.dtype == bool and args[0].uniform and same_form(args[1]):
            return args[1]
        if op is ops.where and args[1].op is op and args[1].args[0] is args[0] and same_form(args[1]):
            return args[1] if args[2].uniform == 0 == args[1].args[2].uniform else None
        if op is ops.neg and args[0].op is ops.neg:
            return args[0].args[0]
        if op is ops.transpose and args[0].op is op and args[0].settings == term.settings == {"axes": (1, 0)}:
            return args[0].args[0]
        if op in (ops.mul, ops.div, ops.pow):
            for x, factor in [args, args[::-1]] if op is ops.mul else [args]:
                if factor.literal and same_form(x):
                    if factor.uniform == 1:
                        return x
                    if factor.uniform == -1 and op is not ops.pow:
                        return self.add(ops.neg, [x], {}, value)
        if (
            op
            and op.elementwise
            and term.shape
            and any(not x.literal and x.shape == term.shape for x in args)
        ):
            # An array filled with one number does no more than that number would.
            term.args = [x if not x.shape or x.uniform is None else self.literal(x.uniform) for x in args]
        return None
