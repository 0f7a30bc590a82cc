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
        counts, of_results = (
            Counter(given.values()),
            {name for node, name in given.items() if node.op and name},
        )
        numbers: dict[str, Iterator[int]] = {}
        for node, name in given.items():
            if name and counts[name] == 1:
                self[node] = name
                continue
            stem = f"{name}#" if name else "t" if node.op else "p" if node.requires_grad else "c"
            first = 0 if name in of_results and not node.op else 1  # so h#0 is where a loop starts from
            numbered = (f"{stem}{n}" for n in numbers.setdefault(stem, itertools.count(first)))
            self[node] = next(x for x in numbered if x not in counts)
        self.made_up = {node for node, name in given.items() if not name}

    def of_object(self, x: Any) -> str:
        return self._by_id.get(id(x), "")

    def _given(self, node: Node, value: Any, arrays: Mapping[str, Any]) -> str | None:
        if node.label not in (None, ""):
            return str(node.label)
        found, origin = self._by_id.get(id(node)), origin_of(node)
        recorded = origin.variable if origin else None
        if node.op and recorded:
            return recorded
        if found or recorded or node.requires_grad or node.size < 2:
            return found or recorded
        # A plain array was copied on its way in, so its variable is known by its contents.
        fitting = (name for name, x in arrays.items() if node.shape in (x.shape, (*x.shape, 1)))
        numeric = (name for name in fitting if arrays[name].dtype.kind in "biuf")
        return next((x for x in numeric if np.array_equal(arrays[x].ravel(), value.ravel(), True)), None)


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
