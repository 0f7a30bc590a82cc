"""What generated code runs on: NumPy, or loops under numba."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from .source import Source


class Backend(NamedTuple):
    source: type[Source]
    perform: Callable[..., Any]  # does a function's other work on nodes, such as an optimizer's step


def backend_called(name: str) -> Backend:
    if name == "numpy":
        return Backend(Source, operator.call)
    if name == "numba":
        from .loops.source import LoopSource
        from .loops.updates import Updates

        return Backend(LoopSource, Updates())
    raise ValueError(f'the backend is "numpy" or "numba", not {name!r}')
