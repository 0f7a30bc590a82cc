"""A name for each node of a graph, and for the objects that made it, in the user's own words."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from ..engine.node import Node
from ..engine.tree import branches
from ..nn.module import Module
from ..recording.scopes import Scope, origin_of
from ..symbolic.names import MOST_ITEMS, find_names, is_variable

DEEPEST = 8  # keys on the way to a weight, as in net.layers[0].neurons[1].w[2]


class Names(dict[Node, str]):
    """A label, else the user's variable, else t1, t2, ... for results and c1, c2, ... for constants.

    A name that several nodes had, as in a loop, is numbered: h#1, h#2.
    """

    def __init__(
        self,
        values: Mapping[Node, Any],
        nodes: Sequence[Node],
        variables: Mapping[str, Any],
        modules: Sequence[Module],
        scopes: Iterable[Scope],
    ) -> None:
        variables = {name: x for name, x in variables.items() if is_variable(name)}
        calls = [scope for inner in dict.fromkeys(scopes) for scope in list(inner.outwards())[::-1]]
        owners = [x.subject for x in calls if x.kind == "call" and x.subject is not None]
        self._by_id = find_names([variables], modules) | _in_plain_objects(variables, owners)
        arrays = {name: x for name, x in variables.items() if type(x) is np.ndarray}
        given = {node: self._given(node, values[node], arrays) for node in nodes}
        given[nodes[-1]] = given[nodes[-1]] or "result"
        self.made_up = {node for node, name in given.items() if not name}
        self._number(given)

    def _number(self, given: dict[Node, str | None]) -> None:
        counts, counters = Counter(given.values()), dict[str, Iterator[int]]()
        of_results = {name for node, name in given.items() if node.op}
        for node, name in given.items():
            if name and counts[name] == 1:
                self[node] = name
                continue
            stem, first = "t" if node.op else "p" if node.requires_grad else "c", 1
            if name:
                starts_a_loop = not node.op and name in of_results  # then it is h#0
                stem, first = f"{name}#", 0 if starts_a_loop else 1
            numbers = counters.setdefault(stem, itertools.count(first))
            self[node] = next(f"{stem}{n}" for n in numbers if f"{stem}{n}" not in counts)

    def of_object(self, x: Any) -> str:
        return self._by_id.get(id(x), "")

    def _given(self, node: Node, value: Any, arrays: Mapping[str, Any]) -> str | None:
        if node.label not in (None, ""):
            return str(node.label)
        origin = origin_of(node)
        then, now = origin.variable if origin else None, self._by_id.get(id(node))
        # A result is best known by the variable that it was assigned to, and a weight by its place.
        name = (then or now) if node.op else (now or then)
        if not name and not node.requires_grad and node.size > 1:
            return _by_contents(value, arrays)
        return name


def _by_contents(value: Any, arrays: Mapping[str, Any]) -> str | None:
    """A plain array was copied on its way in. If just one variable holds the same, it was that one."""
    same = {
        id(x): name
        for name, x in reversed(list(arrays.items()))
        if x.dtype.kind in "biuf"
        and value.shape in (x.shape, (*x.shape, 1))
        and np.array_equal(x.ravel(), value.ravel(), equal_nan=True)
    }
    return same.popitem()[1] if len(same) == 1 else None


def _in_plain_objects(variables: Mapping[str, Any], owners: Sequence[Any]) -> dict[int, str]:
    """Paths such as `net.layers[0].b`, by `id`, for a net that is written in plain classes.

    The `owners` that no variable leads to are named after their class.
    """
    names: dict[int, str] = {}
    # The outermost object should name all within it, even what a variable such as `layer` also holds.
    paths = [list(_paths(name, x)) for name, x in variables.items() if name != "self"]
    for found in sorted(paths, key=len, reverse=True):
        for path, x in found:
            if "." in path or _is_layer(x):
                names.setdefault(id(x), path)
    for owner in owners:
        if id(owner) not in names and not isinstance(owner, Module):
            names = {id(x): path for path, x in _paths(type(owner).__name__.lower(), owner)} | names
    return names


def _is_layer(x: Any) -> bool:
    """Is it an object of a class that is written like a layer, but is not a `Module`?"""
    methods = (getattr(type(x), name, None) for name in ("__call__", "forward", "parameters"))
    return any(type(method) is FunctionType for method in methods) and not isinstance(x, Module | type)


def _paths(name: str, start: Any) -> Iterator[tuple[str, Any]]:
    """Each leaf and layer that `start` leads to, by the shortest way."""
    waiting, seen = [(name, start, 0)], {id(start)}
    for path, x, depth in waiting:
        if isinstance(x, Node) and not x.op:
            yield path, x
        elif _is_layer(x):
            yield path, x
            pairs = getattr(x, "__dict__", {}).items() if depth < DEEPEST else ()
            waiting += [(f"{path}.{key}", y, depth + 1) for key, y in pairs if _is_new(y, seen)]
        elif depth < (DEEPEST if "." in path else 2):  # outside a layer, what lies deep in lists is data
            items = itertools.islice(branches(x) or (), MOST_ITEMS)
            waiting += [(f"{path}[{key!r}]", y, depth + 1) for key, y in items if _is_new(y, seen)]


def _is_new(x: Any, seen: set[int]) -> bool:
    if type(x) in (int, float, str) or id(x) in seen:
        return False
    seen.add(id(x))
    return True
