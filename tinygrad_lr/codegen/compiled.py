"""`compile`: trace a function once for each form of its arguments, and from then on run the written code."""

import functools
import warnings
from types import MethodType
from typing import Any

import numpy as np

from ..engine.mode import mode
from ..engine.node import Node
from ..engine.precision import as_array
from ..engine.tensor import as_node
from ..engine.transforms import Function, plain
from ..engine.tree import tree_map
from .program import Program
from .tracer import is_data

MOST_TRACES = 16


def compile(f: Function) -> "Compiled":
    """f as straight-line NumPy. It returns arrays and scalars, nested as f does, and `.source` is its code.

    If f calls `backward()`, so in effect does the result: gradients arrive in `.grad` as usual.

    >>> import tinygrad_lr as tl
    >>> slope = compile(tl.grad(lambda x: tl.sin(x) * x))
    >>> print(slope(0.0), slope.source.splitlines()[-2])
    0.0     d_x = t1 + x * np.cos(x)
    """
    if not callable(f):
        raise TypeError(f"compile takes a function, not a {type(f).__name__}: tl.compile(lambda x: ...)")
    return Compiled(f)


def _read(x: Any, form: list[Any], nodes: list[Node]) -> Any:
    """An argument as the code takes it. All that the code depends on is added to `form`."""
    if isinstance(x, Node):
        if x.requires_grad:
            nodes.append(x)
        form.append((type(x), x._data.shape, x._data.dtype, x.requires_grad, x.op is None))
        return x._data
    if type(x) is np.ndarray and x.dtype.char in "dflq?":
        form.append((x.shape, x.dtype))
        return x
    if isinstance(x, float):
        form.append(float)
        return np.float64(x)
    if isinstance(x, (list, tuple, dict)):
        form.append((type(x), len(x), *(x if isinstance(x, dict) else ())))
        if isinstance(x, dict):
            return {key: _read(item, form, nodes) for key, item in x.items()}
        return [_read(item, form, nodes) for item in x]
    if hasattr(x, "__array__"):
        x = as_array(x)
        form.append((x.shape, x.dtype))
        return x
    if type(x).__hash__ is None:
        raise TypeError(
            f"a compiled function cannot follow changes to a {type(x).__name__}: pass a list or array"
        )
    form.append((type(x), x))
    return x


class Compiled:
    """Keeps the latest `MOST_TRACES` traces, most recently used first."""

    def __init__(self, f: Function) -> None:
        functools.update_wrapper(self, f, updated=())
        self.f, self.misses = f, 0
        self.traces: tuple[Program, ...] = ()

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        return self if instance is None else MethodType(self, instance)

    @property
    def source(self) -> str:
        """The code of the trace last used."""
        if not self.traces:
            raise ValueError(
                "there is no source yet: call the compiled function once, with example arguments"
            )
        return self.traces[0].source

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if mode.nested or mode.tracer:  # an outer transform needs the graph
            return self.f(*args, **kwargs)
        if mode.watcher:  # `detect_anomaly` needs to see each op
            return self._eagerly(args, kwargs)
        form: list[Any] = [mode.recording, *kwargs]
        nodes: list[Node] = []
        values = [_read(x, form, nodes) for x in ((*args, *kwargs.values()) if kwargs else args)]
        for program in (*self.traces, None):
            if program is None:
                program = self._trace(args, kwargs, form)
            elif program.form == form and program.still_holds():
                self.misses = 0
            else:
                continue
            if not self.traces or program is not self.traces[0]:
                self.traces = (program, *(x for x in self.traces if x is not program))[:MOST_TRACES]
            try:
                return self.f(*args, **kwargs) if program.keeps_graph else program.run(values, nodes)
            except BufferError:  # the code's own signal that a mask has picked another number of entries
                continue
        return self._eagerly(args, kwargs)  # even a new trace may not fit, if the mask is random

    def _trace(self, args: Any, kwargs: Any, form: list[Any]) -> Program:
        self.misses += 1
        if self.misses == 3 * MOST_TRACES:
            warnings.warn(
                "this compiled function is traced again on every call, which is slower than not compiling: "
                "a shape, an integer argument, or a variable or attribute that it can see keeps changing",
                stacklevel=3,
            )
        return Program(self.f, args, kwargs, form)

    def _eagerly(self, args: Any, kwargs: Any) -> Any:
        args, kwargs = tree_map(lambda x: as_node(x) if is_data(x) else x, (args, kwargs))
        return tree_map(lambda x: plain(x) if is_data(x) else x, self.f(*args, **kwargs))
