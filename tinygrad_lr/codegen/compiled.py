"""`compile`: on each call, choose between recording the function, following a recording, and neither."""

import functools
import operator
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from types import MethodType
from typing import Any

import numpy as np

from ..engine.node import Node
from ..engine.observer import NOBODY, Observer, mode
from ..engine.record import clock
from ..engine.tree import items, tree_map
from ..transforms.linearizing import Function, running, to_array
from .arguments import Watched, real
from .backends import backend_called
from .follower import Follower
from .placeholders import Placeholder
from .pure import CannotTrace, Program, read_argument
from .recorder import Recorder, is_finished
from .steps import Recording
from .whole_call import WholeCall

ARRAYS = (Node, np.ndarray)
MOST_KEPT = 16  # forms of the arguments, and recordings for each form


def compile(f: Function, *, pure: bool = False, backend: str = "numpy") -> "Compiled":
    """f, with its ops and backward passes run as straight-line NumPy, which `.source` shows.

    >>> import tinygrad_lr as tl
    >>> slope = compile(tl.grad(lambda x: tl.sin(x) * x))
    >>> print(slope(0.0), slope.source.splitlines()[-2])
    0.0     d_x = t1 + x * np.cos(x)

    The Python in f runs once on every call. `pure=True` skips it, which is quicker still, and is
    your promise that f depends only on its arguments and on the nodes that it captures.
    `backend="numba"` fuses the ops, and an optimizer's step, into compiled loops.
    """
    if not callable(f):
        raise TypeError(f"compile takes a function, not a {type(f).__name__}: tl.compile(lambda x: ...)")
    return Compiled(f, pure, backend)


class Patience:
    """A call that cannot use generated code costs more than an uncompiled one. After many, take a rest."""

    def __init__(self) -> None:
        self.debt, self.rest, self.next_rest = 0, 0, 16

    def is_resting(self) -> bool:
        self.rest -= 1
        return self.rest >= 0

    def note(self, wasted: bool) -> None:
        self.debt = self.debt + 3 if wasted else max(0, self.debt - 1)
        if self.debt > 3 * MOST_KEPT:
            self.debt, self.rest = 3 * MOST_KEPT, self.next_rest
            self.next_rest = min(4 * self.next_rest, 4096)


class Compiled:
    def __init__(self, f: Function, pure: bool, backend: str = "numpy") -> None:
        functools.update_wrapper(self, f, updated=())
        self.f, self.pure, self.busy = f, pure, threading.Lock()
        self.backend_name, self.backend = backend, backend_called(backend)
        self.followers: dict[Any, tuple[Follower, Patience]] = {}  # by the form of the arguments
        self.programs: dict[Any, Program | int] = {}  # the same, or how often recording failed
        self.new_forms = Patience()
        self.latest: Recording | None = None

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts afresh."""
        return Compiled, (self.f, self.pure, self.backend_name)

    @property
    def source(self) -> str:
        """The latest call's ops and backward passes, as one function of NumPy, and its loops if any."""
        if not self.latest:
            raise ValueError(
                "there is no source yet: call the compiled function once, with example arguments"
            )
        return WholeCall(self.latest, self.backend).text()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if running.variables:  # the transform around this call needs the graph
            return self.f(*args, **kwargs)
        # A tool may need to see each op, or another call may be using the placeholders.
        if mode.observer is not NOBODY or not self.busy.acquire(blocking=False):
            return _plain(self.f(*args, **kwargs))
        try:
            return (self._call_pure if self.pure else self._call)(args, kwargs)
        finally:
            self.busy.release()

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        arguments = (*args, *kwargs.values()) if kwargs else args
        form = (
            mode.grad_enabled,
            *kwargs,
            *[x.shape if isinstance(x, ARRAYS) else type(x) for x in arguments],
        )
        follower, patience = self.followers.get(form) or (None, self.new_forms)
        if patience.is_resting():
            return _plain(self.f(*args, **kwargs))
        if self.new_forms.debt or not follower:
            self.new_forms.note(wasted=not follower)
        if follower and follower.recordings:
            follower.begin(arguments)
            return self._follow(follower, patience, args, kwargs)
        if follower:
            patience.note(wasted=True)
        else:
            follower = Follower(self.f, self.backend)
            _keep(self.followers, form, (follower, Patience()))
        recorder = Recorder(self.f, next(clock))
        returned = _call_observed(recorder, self.f, *recorder.take(args, kwargs))
        self._learn(follower, recorder, returned)
        return _plain(returned)

    def _follow(self, follower: Follower, patience: Patience, args: Any, kwargs: Any) -> Any:
        try:
            returned = _call_observed(follower, self.f, args, kwargs)
            follower.compute_result(returned)
            if follower.recorder:
                self._learn(follower, follower.recorder, returned)
            else:
                self.latest = follower.keep_first()
            returned = _plain(returned)
            follower.finish()
        except BaseException:
            follower.abandon()
            self.followers = {form: x for form, x in self.followers.items() if x[0] is not follower}
            raise
        if follower.wasted or patience.debt:
            patience.note(follower.wasted)
        return returned

    def _learn(self, follower: Follower, recorder: Recorder, returned: Any) -> None:
        self.latest = recorder.finish(returned)
        if recorder.can_follow and len(self.latest.steps) > 1:
            follower.add(self.latest)
            del follower.recordings[MOST_KEPT:]
            if len(follower.codes) > 4 * MOST_KEPT:
                follower.codes.clear()

    def _call_pure(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        parts: list[Any] = [mode.grad_enabled, *kwargs]
        try:
            values = [read_argument(x, parts) for x in ((*args, *kwargs.values()) if kwargs else args)]
        except CannotTrace:
            return self._call(args, kwargs)
        program = self.programs.get(form := tuple(parts), 0)
        if isinstance(program, Program) and program.still_holds():
            self.latest, self.new_forms.debt = program.recording, 0
            return program.run(values)
        failures = program if isinstance(program, int) else 0
        if failures == 2 or self.new_forms.is_resting():  # the first may be a call that made the parameters
            return self._call(args, kwargs)
        self.new_forms.note(wasted=True)
        result, traced = self._trace(args, kwargs)
        _keep(self.programs, form, traced or failures + 1)
        return result

    def _trace(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Program | None]:
        """Call a pure function. There is no program if it did more than code could repeat."""
        recorder = Recorder(self.f, next(clock), pure=True)
        returned = _call_on_stand_ins(recorder, self.f, *recorder.take(args, kwargs))
        self.latest = recording = recorder.finish(returned)
        can_skip, made = recorder.can_skip, [weakref.ref(node) for node in recorder.nodes_made()]
        returned = _plain(returned)
        del recorder
        if can_skip and all(reference() is None for reference in made):
            with suppress(TypeError, ValueError, AttributeError):  # a user's rule may work on arrays alone
                return returned, Program(recording, self.backend)
        return returned, None


def _call_observed(observer: Observer, f: Function, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    mode.observer = observer
    try:
        return f(*args, **kwargs)
    finally:
        mode.observer = NOBODY


def _call_on_stand_ins(recorder: Recorder, f: Function, args: list[Any], kwargs: dict[str, Any]) -> Any:
    before = items([args, kwargs])
    try:
        returned = _call_observed(recorder, f, args, kwargs)
        after = items([args, kwargs])
        if len(before) != len(after) or any(map(operator.is_not, before, after)):
            raise TypeError("changing an argument cannot be compiled: return the new value")
    except (TypeError, AttributeError) as error:
        error.add_note(
            "With pure=True, plain arguments arrive as constant nodes. Without it, they are your own."
        )
        raise
    return returned


def _keep(cache: dict[Any, Any], key: Any, value: Any) -> None:
    cache[key] = value
    if len(cache) > MOST_KEPT:
        del cache[next(iter(cache))]


def _plain(returned: Any) -> Any:
    """What the function returned, with plain values for the nodes that have nothing left to differentiate."""
    if isinstance(returned, Placeholder) and mode.observer is NOBODY:
        return to_array(returned)
    if isinstance(returned, (list, tuple, dict)):
        has_any = any(isinstance(x, (Node, Watched)) for x in items(returned))
        return tree_map(_plain, returned) if has_any else returned
    if isinstance(returned, Node) and is_finished(returned):
        return mode.observer.call(to_array, returned)
    return real(returned)
