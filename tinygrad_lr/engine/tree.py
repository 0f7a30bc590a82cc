"""Nested lists, tuples and dicts, which JAX calls trees. Anything else in them is an item."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

Branches = Iterable[tuple[Any, Any]] | None  # a container's keys and contents, or None for an item


def branches(x: Any) -> Branches:
    return x.items() if isinstance(x, dict) else enumerate(x) if isinstance(x, (list, tuple)) else None


def walk(
    tree: Any, branches_of: Callable[[Any], Branches] = branches, depth: float = math.inf
) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each container and item, with the keys that lead to it. A container within itself is passed over.

    >>> list(walk({"w": [5]}))
    [((), {'w': [5]}), (('w',), [5]), (('w', 0), 5)]
    """
    waiting: list[tuple[tuple[Any, ...], Any, tuple[int, ...]]] = [((), tree, ())]
    while waiting:
        path, x, around = waiting.pop()
        yield path, x
        if len(path) < depth and (pairs := branches_of(x)):
            around = (*around, id(x))
            inside = [((*path, key), inner, around) for key, inner in pairs if id(inner) not in around]
            waiting += reversed(inside)


def tree_map(f: Callable[[Any], Any], tree: Any) -> Any:
    """The same nesting, with `f` applied to each item.

    >>> tree_map(abs, {"w": [-1, 2], "b": -3})
    {'w': [1, 2], 'b': 3}
    """
    if isinstance(tree, dict):
        mapped = tree.copy()  # so that an OrderedDict stays one
        for key, x in tree.items():
            mapped[key] = tree_map(f, x)
        return mapped
    if isinstance(tree, (list, tuple)):
        return getattr(tree, "_make", type(tree))([tree_map(f, x) for x in tree])  # `_make`: a named tuple
    return f(tree)


def items(tree: Any) -> list[Any]:
    """The items, in order."""
    found: list[Any] = []
    tree_map(found.append, tree)
    return found


def refill(tree: Any, new_items: Iterable[Any]) -> Any:
    """The same nesting around other items."""
    remaining = iter(new_items)
    return tree_map(lambda _: next(remaining), tree)
