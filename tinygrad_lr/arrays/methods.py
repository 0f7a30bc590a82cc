"""The methods and operators that an array has, and that the engine's own nodes leave out."""

from typing import Any

import numpy as np

from ..engine.functions import names_pytorchs_keywords
from ..engine.node import Node
from .defining import Function
from .entrywise import ENTRYWISE
from .products import dot

AS_METHODS = (
    "std prod cumsum cumprod ravel squeeze copy repeat take diagonal trace round any all argmin argsort"
)


def _method(function: Function) -> Function:
    def method(x: Node, *args: Any, **keywords: Any) -> Any:
        return function(x, *args, **keywords)

    method.__name__, method.__doc__ = function.__name__, f"`np.{function.__name__}` of this node."
    return names_pytorchs_keywords(method)


def tolist(x: Node) -> Any:
    """The value as nested lists of Python numbers, outside the graph."""
    return x.to_numpy().tolist()


def as_index(x: Node) -> int:
    """So that `names[z.argmax()]` works."""
    if x.dtype.kind not in "iu" or x.ndim:
        raise TypeError(f"only a single integer can be an index, not {x.dtype} of shape {x.shape}")
    return int(x)


METHODS: dict[str, Function] = {
    **{name: _method(getattr(np, name)) for name in [*AS_METHODS.split(), *ENTRYWISE]},
    "dot": dot,
    "tolist": tolist,
    "__index__": as_index,
    "__mod__": lambda a, b: np.remainder(a, b),
    "__rmod__": lambda b, a: np.remainder(a, b),
    "__floordiv__": lambda a, b: np.floor_divide(a, b),
    "__rfloordiv__": lambda b, a: np.floor_divide(a, b),
}
for _name, _function in METHODS.items():
    if not hasattr(Node, _name):
        setattr(Node, _name, _function)
