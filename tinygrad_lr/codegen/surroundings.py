"""What a function can see besides its arguments: globals, closures, and the attributes of its models.

A trace bakes in whatever it read from there, such as a penalty's weight or a module's
`training` flag. So compiled code runs only while all of it is as it was.
"""

import dis
import operator
import pickle
import random
import sys
import sysconfig
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ..engine import ops
from ..engine.node import Node
from ..engine.op import Op
from ..nn.module import Module
from ..optim import Optimizer
from .tracer import is_data

Reader = Callable[[], Any]
LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


@cache
def _is_users(module: str | None) -> bool:
    """Libraries' internals are not followed: they are vast, and not what a user changes between calls."""
    top = (module or "").partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    return top == "__main__" or not (
        top in ("tinygrad_lr", *sys.stdlib_module_names) or file.startswith(LIBRARIES)
    )


def _names(code: CodeType) -> tuple[set[str], set[str]]:
    """The globals that the code reads, and all names in it. `optimizer.step()` reads no global `step`."""
    read = {x.argval for x in dis.get_instructions(code) if x.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    inner = [_names(x) for x in code.co_consts if isinstance(x, CodeType)]
    return read.union(*(x for x, _ in inner)), set(code.co_names).union(*(x for _, x in inner))


class Surroundings:
    def __init__(self, roots: Iterable[Any]) -> None:
        self.same: list[tuple[Reader, Any]] = []  # each must give the very same object
        self.equal: list[tuple[Reader, Any]] = []  # each must give an equal length, or equal bytes
        self.found = {id(x): x for x in roots}
        self.names: set[str] = set()  # that the user's code mentions
        waiting = list(self.found.values())
        while waiting:
            for x in self._visit(waiting.pop()):
                if id(x) not in self.found:
                    self.found[id(x)] = x
                    waiting.append(x)
        if "lr" in self.names:  # otherwise a schedule would make every step trace again
            self._watch(partial(getattr, x, "lr") for x in self.found.values() if isinstance(x, Optimizer))

    def _visit(self, x: Any) -> Iterator[Any]:
        """Note what can change in x, and give what it leads to."""
        if isinstance(x, np.ndarray):
            self.equal.append((x.tobytes, x.tobytes()))
        elif isinstance(x, (list, dict)):
            self.equal.append((x.__len__, len(x)))
            yield from self._items(x, list(x) if isinstance(x, dict) else range(len(x)))
        elif isinstance(x, (set, deque)):
            self.equal.append((lambda: [*map(id, x)], [*map(id, x)]))
            yield from x
        elif isinstance(x, Op) and x not in ops.TABLE:
            yield from (x.forward, x.vjps)
        elif isinstance(x, tuple):
            yield from x
        elif isinstance(x, MethodType):
            yield from (x.__self__, x.__func__)
        elif isinstance(x, partial):
            yield from (x.func, x.args, x.keywords)
        elif isinstance(x, FunctionType):
            yield from self._function(x)
        elif isinstance(x, type):
            if _is_users(x.__module__):
                yield from self._items(
                    vars(x), [name for name in vars(x) if name not in ("__dict__", "__doc__")]
                )
                yield from x.__bases__
        elif isinstance(x, (Module, Namespace, SimpleNamespace)) or _is_users(type(x).__module__):
            yield from (type(x), getattr(x, "__dict__", None))
            yield from self._watch(partial(getattr, x, name, None) for name in getattr(x, "__slots__", ()))
        elif hasattr(x, "to_numpy"):  # a data frame
            self.equal.append((partial(pickle.dumps, x), pickle.dumps(x)))
        else:
            yield getattr(x, "__dict__", {}).get("__wrapped__") if callable(x) else None

    def _function(self, f: FunctionType) -> Iterator[Any]:
        yield from (f.__defaults__, f.__kwdefaults__)
        yield from self._watch(partial(_contents, cell) for cell in f.__closure__ or ())
        if _is_users(f.__globals__.get("__name__")):
            read, names = _names(f.__code__)
            self.names |= names
            seen = self._items(f.__globals__, read & f.__globals__.keys())
            modules = set()
            for x in seen:  # grows by what is in the user's own modules, as in `config.rate`
                if isinstance(x, ModuleType) and _is_users(x.__name__) and x not in modules:
                    modules.add(x)
                    seen += self._items(vars(x), names & vars(x).keys())
            yield from seen

    def _items(self, holder: Any, keys: Iterable[Any]) -> list[Any]:
        return self._watch(partial(operator.getitem, holder, key) for key in keys)

    def _watch(self, readers: Iterable[Reader]) -> list[Any]:
        pairs = [(read, read()) for read in readers]
        self.same += pairs
        return [value for _, value in pairs]

    def random_state(self) -> bytes:
        """The state of every generator in sight, to tell whether any was drawn from."""
        kinds = (np.random.Generator, np.random.RandomState, random.Random)
        generators = [x for x in self.found.values() if isinstance(x, kinds)]
        return pickle.dumps([generators, np.random.get_state(), random.getstate()])  # noqa: NPY002

    def nodes_made_since(self, birth: int) -> list[Node]:
        return [x for x in self.found.values() if isinstance(x, Node) and x.birth > birth]

    def advances_an_iterator(self) -> bool:
        return "next" in self.names and any(isinstance(x, Iterator) for x in self.found.values())

    def numbers_changed(self) -> bool:
        """Has a float or an array been edited, or replaced, or put in the place of a number?"""
        replaced = [(old, read) for read, old in self.same if not _holds(read, old, operator.is_)]
        return any(
            _is_number(old) or (type(old) is int and _holds(read, old, lambda new, _: _is_number(new)))
            for old, read in replaced
        ) or any(isinstance(old, bytes) and read() != old for read, old in self.equal)

    def test(self) -> Callable[[], bool]:
        """A quick test that nothing has changed. What f itself changed, such as a log, is let be."""
        same = [(read, old) for read, old in self.same if _holds(read, old, operator.is_)]
        equal = [(read, old) for read, old in self.equal if _holds(read, old, operator.eq)]
        readers, objects = [read for read, _ in same], [old for _, old in same]
        measures, sizes = [read for read, _ in equal], [old for _, old in equal]
        call = operator.call

        def unchanged() -> bool:
            try:
                return [*map(call, measures)] == sizes and all(map(operator.is_, map(call, readers), objects))
            except LookupError:
                return False

        return unchanged


def _is_number(x: Any) -> bool:
    return is_data(x) and not isinstance(x, Node)


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # a variable that is not assigned yet
        return None


def _holds(read: Reader, old: Any, same: Callable[[Any, Any], bool]) -> bool:
    try:
        return same(read(), old)
    except LookupError:
        return False
