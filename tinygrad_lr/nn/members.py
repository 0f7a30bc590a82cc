"""Where a module keeps things: in attributes, and in containers and plain objects within those."""

import dataclasses
from collections import deque
from collections.abc import Iterator, Mapping
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ..engine.node import Node
from ..engine.tree import Branches, items, walk
from ..optim import Optimizer

Path = tuple[Any, ...]  # the keys that lead to a member, such as (0, "weight")
NEVER_MEMBERS = {int, float, str, bool, type(None)}
NEVER_HOLDERS = (Node, np.ndarray, np.generic, type, FunctionType, ModuleType, Optimizer)


class Holder:
    """The base of `Module`, as far as finding its members goes."""

    def members(self) -> Mapping[Any, Any]:
        """Where to look for parameters and modules, by name."""
        return vars(self)


def name_of(path: Path) -> str:
    return ".".join(map(str, path))


def all_members(module: Holder) -> Iterator[tuple[Path, Any]]:
    """The module and all that it holds, under each path that leads there."""
    return walk(module, _members)


def _members(x: Any) -> Branches:
    pairs: Branches
    if isinstance(x, NEVER_HOLDERS):
        return None
    if isinstance(x, Holder):
        pairs = x.members().items()
    elif isinstance(x, Mapping):
        pairs = x.items()
    elif isinstance(x, (list, tuple, deque)):
        pairs = enumerate(x)
    elif dataclasses.is_dataclass(x):
        pairs = [(field.name, getattr(x, field.name, None)) for field in dataclasses.fields(x)]
    elif isinstance(x, SimpleNamespace) or hasattr(x, "parameters") or _holds_weights(x):
        pairs = getattr(x, "__dict__", {}).items()
    elif isinstance(x, (set, frozenset)) and any(map(_is_weights, x)):
        raise TypeError("a set has no order, so the layers in it could not be saved: keep them in a list")
    else:
        return None
    return [
        (key, member if isinstance(member, (Node, Holder)) else _unwrapped(member))
        for key, member in pairs
        if type(member) not in NEVER_MEMBERS and key not in ("_parameter_names", "_stored_results")
    ]


def _unwrapped(x: Any) -> Any:
    """A compiled layer counts as the layer itself."""
    inner = vars(x).get("__wrapped__") if callable(x) and hasattr(x, "__dict__") else None
    return inner if isinstance(inner, Holder) else x


def _holds_weights(x: Any) -> bool:
    return any(map(_is_weights, items(list(getattr(x, "__dict__", {}).values()))))


def _is_weights(x: Any) -> bool:
    return isinstance(x, Holder) or (isinstance(x, Node) and x.requires_grad)


def is_saved_array(path: Path, x: Any) -> bool:
    """An array of numbers, or a NumPy number that has a name, unless a name on the way starts with `_`."""
    is_array = isinstance(x, np.ndarray) or (isinstance(x, np.generic) and isinstance(path[-1], str))
    return is_array and x.dtype.kind in "biuf" and not any(str(key).startswith("_") for key in path)


def put(holder: Any, key: Any, array: Any) -> None:
    """Make `array` the member of this name."""
    if isinstance(holder, tuple):
        holder[key][...] = array
    elif isinstance(holder, (dict, list, deque)):
        holder[key] = array
    else:
        object.__setattr__(holder, key, array)  # a dataclass may be frozen
