"""What a node remembers. `Value` and `Tensor` keep the same record, so one backward pass serves both."""

import itertools
from collections.abc import Sequence
from typing import Any

from .op import Array, Op, Operand, Rule, Settings

clock = itertools.count()


class Record(Operand):
    """A value, and how it was made. The comments give each field for `y = x * 3`, where x holds 2.

    A leaf is a node that no op made, such as `x`. It has no op, inputs, args or rules.
    """

    __slots__ = ("_value", "_op", "_inputs", "args", "settings", "rules", "may_broadcast", "index")

    _value: Array  # 6
    _op: Op | None  # mul
    _inputs: tuple[Any, ...]  # (x, 3)
    args: tuple[Any, ...]  # (6, 2, 3): the output and the inputs' values, kept in case x.data changes
    settings: Settings  # {}: the op's keywords, such as an axis
    rules: Sequence[tuple[int, Rule]]  # [(0, the rule g * b)]: only the input at position 0 gets a gradient
    may_broadcast: bool  # False: an op on single numbers has no broadcasting to undo
    index: int  # from the clock, so a result's index is larger than those of its inputs

    @property
    def op(self) -> Op | None:
        """The op that made this node, or None for a leaf."""
        return self._op

    @property
    def inputs(self) -> tuple[Any, ...]:
        """What the op was given: nodes, and plain numbers or arrays."""
        return self._inputs
