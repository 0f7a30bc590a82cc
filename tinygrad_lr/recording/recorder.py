"""An observer that, at each op, looks at the user's calls that are under way.

It sees the code only when an op runs. So it learns that `h = step(x)` has been assigned, or that a
loop has come round, by comparing a call's variables with what they were at the op before:

    for x in xs:            op      x      h       what it learns
        h = tanh(x + h)     add     xs[0]  h0      the loop has begun
                            tanh    xs[0]  h0      nothing has changed, so this is the same statement
                            add     xs[1]  h1      that has ended, h1 is called h, and this is turn 2
"""

import contextlib
from collections.abc import Iterator
from itertools import islice
from operator import is_not
from types import FrameType
from typing import Any

import numpy as np

from ..callers import Listener, users_frames
from ..engine.node import Node
from ..engine.observer import Compute, observing
from ..engine.op import Op, Settings
from .scopes import Origin, Scope, origin_of, statement_scope
from .statements import Loop, Statement, source_of

# These count as part of the statement that runs them.
NAMELESS = {"<lambda>", "<genexpr>", "<listcomp>", "<dictcomp>", "<setcomp>"}
MOST_ITEMS = 1000  # of a list, that are named


@contextlib.contextmanager
def record() -> Iterator[None]:
    """Within this block, and in this thread, nodes remember their variable, line and enclosing calls.

    `draw` and `explain` then use your names, and fold the graph by your functions, classes and loops.

    >>> from tinygrad_lr import Value, explain
    >>> def neuron(x):
    ...     z = 2 * x
    ...     return z.tanh()
    >>> with record():
    ...     y = neuron(Value(1.0))
    >>> [step.title for step in explain(y).steps[:2]]
    ['z = 2 * x', 'y = tanh(z)']
    """
    recorder = Recorder()
    try:
        with observing(recorder):
            yield
    finally:
        while recorder.calls:
            recorder.calls.popitem()[1].finish()


def _have_changed(names: tuple[str, ...], held: list[Any], variables: dict[str, Any]) -> bool:
    return any(map(is_not, held, map(variables.get, names)))


class Turns:
    """One run of a loop, and the turn that it is on."""

    def __init__(self, loop: Loop, parent: Scope) -> None:
        self.loop, self.count = loop, 0
        self.whole = self.turn = Scope("loop", parent, parent.source, loop.line, loop.line)
        self.values: list[Any] | None = None  # of its variables. None until the body has begun

    def has_moved(self, variables: dict[str, Any]) -> bool:
        return self.values is not None and _have_changed(self.loop.variables, self.values, variables)

    def begin_turn(self) -> None:
        self.count, self.values, line = self.count + 1, None, self.loop.line
        self.turn = Scope("turn", self.whole, self.whole.source, line, line, f"turn {self.count}")

    def enter_body(self, variables: dict[str, Any]) -> None:
        self.values = [variables.get(name) for name in self.loop.variables]
        if self.values and type(self.values[0]) is int and self.loop.variables[0] != "_":
            self.turn.subject = f"{self.loop.variables[0]} = {self.values[0]}"


class Call:
    """One of the user's calls, while it is under way."""

    def __init__(self, frame: FrameType, parent: Scope | None, depth: int) -> None:
        code = frame.f_code
        self.frame, self.depth, self.source = frame, depth, source_of(code, code.co_filename)
        owner = frame.f_locals.get("self") if code.co_argcount else None
        self.whole = Scope("call", parent, self.source, code.co_firstlineno, code.co_firstlineno, owner)
        self.scope, self.statement = self.whole, Statement(0, 0)  # what it was running when last seen
        self.assigned: list[Any] = []  # what that statement's variables held then
        self.loops: list[Turns] = []

    def look(self) -> Scope:
        """The run of a statement that it is in now."""
        variables, statement = self.frame.f_locals, self.source.running(self.frame)
        before = self.statement
        has_ended = statement is not before or _have_changed(before.assigns, self.assigned, variables)
        if not has_ended and not any(turns.has_moved(variables) for turns in self.loops):
            return self.scope
        for name in before.assigns:
            self._name(name, variables.get(name))
        if statement.loops or self.loops:
            self._follow_loops(statement, variables)
        self.statement, self.assigned = statement, [variables.get(name) for name in statement.assigns]
        self.scope = statement_scope(self.loops[-1].turn if self.loops else self.whole, statement)
        return self.scope

    def _follow_loops(self, statement: Statement, variables: dict[str, Any]) -> None:
        """A loop has come round if its variable has moved on, or if we are no further down than before."""
        loops = self.loops = [turns for turns in self.loops if turns.loop in statement.loops]
        moved = next((turns for turns in loops if turns.has_moved(variables)), None)
        if loops and (moved or statement.first <= self.statement.first):
            turns = moved or loops[-1]
            del loops[loops.index(turns) + 1 :]
            turns.begin_turn()
        for loop in statement.loops[len(loops) :]:
            loops.append(Turns(loop, loops[-1].turn if loops else self.whole))
            loops[-1].begin_turn()
        for turns in loops:
            # In `for row in X`, the op that cuts out a row runs before the variable moves on.
            if turns.values is None and (statement.first > turns.loop.line or statement.assigns):
                turns.enter_body(variables)
                for name in turns.loop.variables:
                    self._name(name, variables.get(name))

    def finish(self) -> None:
        """Name what the call's variables, and its object's attributes, hold at its end."""
        variables, code = self.frame.f_locals, self.source.code
        for name in self.statement.assigns:
            self._name(name, variables.get(name))
        arguments = code.co_varnames[: code.co_argcount]
        for name, x in list(variables.items()):
            if not (
                name in arguments and isinstance(x, Node) and x.op
            ):  # that result is the caller's to name
                self._name(name, x)
        for name, x in getattr(self.whole.subject, "__dict__", {}).items():
            if isinstance(x, Node) and x.op:
                self._name(name, x)

    def _name(self, name: str, x: Any) -> None:
        if isinstance(x, Node):
            if x.note is None:
                x.note = Origin()
            origin = origin_of(x)
            if origin and self.depth < origin.depth and name[0] not in "_@":
                origin.variable, origin.depth = name, self.depth
        elif type(x) in (list, tuple) and x and isinstance(x[0], Node):
            for i, item in enumerate(islice(x, MOST_ITEMS)):
                self._name(f"{name}[{i}]", item)
        elif type(x) is dict and isinstance(next(iter(x.values()), None), Node):
            for key, item in islice(x.items(), MOST_ITEMS):
                self._name(f"{name}[{key!r}]", item)

    def variable_of(self, array: Any) -> str | None:
        variables = self.frame.f_locals
        return next((name for name in self.statement.reads if variables.get(name) is array), None)


class Recorder(Listener):
    def __init__(self) -> None:
        super().__init__()
        frame = next(x for x in users_frames() if x.f_code.co_filename != contextlib.__file__)
        self.outermost = Call(frame, None, 0)
        self.calls = {frame: self.outermost}  # outermost first

    def apply(self, compute: Compute, op: Op, inputs: tuple[Any, ...], settings: Settings) -> Any:
        result = self.outer.apply(compute, op, inputs, settings)
        if result._op:
            call = self._innermost()
            origin = result.note = Origin(call.look())
            for position, x in enumerate(inputs):
                if type(x) is np.ndarray and (name := call.variable_of(x)):
                    origin.arrays = {**(origin.arrays or {}), position: name}
        return result

    def created(self, leaf: Any, data: Any) -> None:
        call = self._innermost()
        leaf.note = Origin(call.look(), call.variable_of(data) if type(data) is np.ndarray else None)

    def _innermost(self) -> Call:
        """Bring `calls` up to date: some may have returned since the last op, and others begun."""
        calls, begun = self.calls, []
        for frame in users_frames():
            if call := calls.get(frame):
                break
            if frame.f_code.co_name not in NAMELESS:
                begun.append(frame)
        else:  # the block was entered by a function that has since returned, such as a test's fixture
            call = self.outermost
        while len(calls) > call.depth + 1:
            calls.popitem()[1].finish()
        for frame in reversed(begun):
            call = calls[frame] = Call(frame, call.look(), len(calls))
        return call
