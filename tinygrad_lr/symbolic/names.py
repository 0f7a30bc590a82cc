"""Naming nodes after the user's own variables, so that nobody has to label each one."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from ..engine.node import Node
from ..engine.tree import Branches, branches, walk
from ..nn.module import Module

MOST_ITEMS = 1000  # of one list or dict: a longer one holds data, not parameters


def is_variable(name: str) -> bool:
    """Notebooks and test runners keep values of their own under names such as _3 and @py_assert1."""
    return name.isidentifier() and not name.startswith("_")


def find_names(namespaces: Iterable[Mapping[str, Any]], modules: Iterable[Module] = ()) -> dict[int, str]:
    """Names for nodes and modules, by `id`.

    Best is a parameter's place in its module (`model.0.weight`), then a variable, then a place
    in a list or dict (`w[0]`). The `modules` that no variable holds are named after their class.
    """
    variables = [(name, x) for space in namespaces for name, x in list(space.items()) if is_variable(name)]
    names: dict[int, str] = {}
    modules = list(modules)
    owners = [pair for name, x in variables for pair in _modules_in(name, x, modules)]
    owners += [(name, x) for name, x in variables if isinstance(x, Module) and name != "self"]
    owners += [(type(x).__name__.lower(), x) for x in modules]
    for owner, module in sorted(owners, key=lambda pair: -len(pair[1].named_modules())):  # outermost first
        if id(module) not in names:
            for path, item in module.walk():
                names.setdefault(id(item), f"{owner}.{path}" if path else owner)
    places = [(path, x) for name, tree in variables for path, x in _near(name, tree)]
    for (name, *keys), x in sorted(places, key=lambda place: len(place[0])):  # w, then w[0], then w[0][1]
        if isinstance(x, Node):
            names.setdefault(id(x), name + "".join(f"[{key!r}]" for key in keys))
    return names


def _modules_in(name: str, container: Any, called: list[Module]) -> list[tuple[str, Module]]:
    """A list of blocks names them `blocks[0]`, `blocks[1]`, if the graph went through several."""
    wanted, pairs = set(map(id, called)), islice(branches(container) or (), MOST_ITEMS)
    found = [(f"{name}[{key!r}]", x) for key, x in pairs if id(x) in wanted]
    return found if len(found) > 1 else []


def _near(name: str, tree: Any) -> list[tuple[tuple[Any, ...], Any]]:
    return [((name, *path), x) for path, x in walk(tree, _branches, depth=2)]


def _branches(x: Any) -> Branches:
    pairs = islice(branches(x) or (), MOST_ITEMS)
    return [(key, item) for key, item in pairs if isinstance(item, (Node, list, tuple, dict))]


class Unique:
    """Hands out each name once, numbering the repeats."""

    def __init__(self, joint: str, taken: Iterable[str] = ()) -> None:
        self.joint, self.counts = joint, dict.fromkeys(taken, 1)

    def __call__(self, wanted: str) -> str:
        name = wanted
        while name in self.counts:
            self.counts[wanted] += 1
            name = f"{wanted}{self.joint}{self.counts[wanted]}"
        self.counts[name] = 1
        return name
