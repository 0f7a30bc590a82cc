"""Arguments and results may be nested lists, tuples and dicts. Whatever else they hold is a leaf."""

from collections.abc import Callable, Iterable
from typing import Any


def tree_map(f: Callable[[Any], Any], tree: Any) -> Any:
    """The same nesting, with `f` applied to each leaf.

    >>> tree_map(abs, {"w": [-1, 2], "b": -3})
    {'w': [1, 2], 'b': 3}
    """
    if isinstance(tree, dict):
        return {key: tree_map(f, item) for key, item in tree.items()}
    if isinstance(tree, list | tuple):
        items = [tree_map(f, item) for item in tree]
        return getattr(tree, "_make", type(tree))(items)  # `_make` builds a named tuple
    return f(tree)


def leaves(tree: Any) -> list[Any]:
    """The leaves, in order."""
    found: list[Any] = []
    tree_map(found.append, tree)
    return found


def refill(tree: Any, new_leaves: Iterable[Any]) -> Any:
    """The same nesting around other leaves."""
    remaining = iter(new_leaves)
    return tree_map(lambda _: next(remaining), tree)
