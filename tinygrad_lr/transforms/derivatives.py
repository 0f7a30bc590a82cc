"""Derivatives of functions: `grad(f)` is a function, so `grad(grad(f))` is one too. No `.grad` changes."""

import itertools
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np

from ..engine import functions
from ..engine.backward import youngest_first
from ..engine.node import Node
from ..engine.observer import mode
from ..engine.tensor import Tensor, as_node
from ..engine.tree import branches, items, refill, tree_map, walk
from .linearizing import Argnums, Function, Linearized, has_gradient, pull_back


def value_and_grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """A function that returns both `f(...)` and its gradient, from one run of f.

    >>> value, slope = value_and_grad(lambda x: x**3)(2.0)
    >>> print(value, slope)
    8.0 12.0

    With `has_aux`, f returns `(loss, anything else)`, and only the loss is differentiated.
    """

    @wraps(f)
    def value_and_gradient(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        run = Linearized(f, argnums, args, kwargs, has_aux)
        if not isinstance(run.out, Node) or run.out.size != 1:
            got = f"shape {run.out.shape}" if isinstance(run.out, Node) else f"a {type(run.out).__name__}"
            advice = "pass has_aux=True" if isinstance(run.out, tuple) else "sum it"
            raise ValueError(f"grad needs f to return one number, not {got}: {advice}, or use tl.jacobian")
        slopes = run.pull_back(run.out, None)
        value = run.result(run.out)
        if has_aux:
            value = value, tree_map(lambda x: run.result(x) if isinstance(x, Node) else x, run.aux)
        return value, refill(run.variables, map(run.result, slopes))

    return value_and_gradient


def grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The gradient of f with respect to one argument, or a tuple of them, nested as they are.

    >>> print(grad(lambda x: x**3)(2.0), grad(grad(lambda x: x**3))(2.0))
    12.0 12.0
    >>> print(*grad(lambda x: (x**3, "more"), has_aux=True)(2.0))
    12.0 more
    """
    both = value_and_grad(f, argnums, has_aux)

    @wraps(f)
    def gradient(*args: Any, **kwargs: Any) -> Any:
        value, slopes = both(*args, **kwargs)
        return (slopes, value[1]) if has_aux else slopes

    return gradient


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """Every derivative of f, shaped `out.shape + x.shape`.

    It takes one backward pass for each entry of the output, or of the input if that is much smaller.

    >>> jacobian(lambda x: x * x[0])(np.array([2.0, 3.0]))
    array([[4., 0.],
           [3., 2.]])
    """

    @wraps(f)
    def derivatives(*args: Any, **kwargs: Any) -> Any:
        run = Linearized(f, argnums, args, kwargs)

        def block(out: Node) -> Any:
            if _is_tall(out, run.flat):
                return refill(run.variables, map(run.result, _by_columns(run, out)))
            rows = [run.pull_back(out, _one_hot(out, entry)) for entry in np.ndindex(out.shape)]
            blocks = []
            for i, x in enumerate(run.flat):
                stacked = functions.stack([row[i] for row in rows]) if rows else as_node(np.zeros(0, x.dtype))
                blocks.append(run.result(stacked.reshape(out.shape + x.shape)))
            return refill(run.variables, blocks)

        return tree_map(block, run.out)

    return derivatives


def _is_tall(out: Node, variables: list[Node]) -> bool:
    """Columns need the rules to run on nodes, which those of a user's op may not do."""
    has_few_inputs = all(x.size for x in variables) and out.size > 8 * sum(x.size for x in variables) + 32
    return has_few_inputs and all(node.op.builtin for node in youngest_first(out) if node.op)


def _by_columns(run: Linearized, out: Node) -> list[Node]:
    change, blocks = _push_forward(run, out), []
    for i, x in enumerate(run.flat):
        columns = [change({i: _one_hot(x, entry)}) for entry in np.ndindex(x.shape)]
        block = functions.stack(columns, -1).reshape(out.shape + x.shape)
        blocks.append(block if block.dtype == x.dtype else block.astype(x.dtype))
    return blocks


def _one_hot(like: Node, entry: tuple[int, ...]) -> Any:
    seed = np.zeros(like.shape, like.dtype)
    seed[entry] = 1
    return seed[()]


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The second derivatives of a function that returns one number.

    >>> hessian(lambda x: x[0] ** 2 * x[1])(np.array([1.0, 3.0]))
    array([[6., 2.],
           [2., 0.]])
    """
    return jacobian(grad(f, argnums), argnums)


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    """`f(*primals)`, and how fast it changes as its arguments move along `tangents`.

    The backward pass is linear in its seed, u ↦ Jᵀu. So the gradient of (Jᵀu)·v with respect to
    u is Jv, and forward mode needs no rules of its own.

    >>> print(*jvp(lambda x, y: x * y, (2.0, 3.0), (1.0, 0.0)))
    6.0 3.0
    """
    if not isinstance(primals, list | tuple) or not isinstance(tangents, list | tuple):
        raise TypeError("jvp takes a tuple of arguments and a tuple of tangents: jvp(f, (x,), (v,))")
    expected, given = tree_map(np.shape, list(primals)), tree_map(np.shape, list(tangents))
    if expected != given:
        raise ValueError(f"the tangents have shapes {given}, but the arguments have shapes {expected}")
    run = Linearized(f, range(len(primals)), primals, {})
    by_path = dict(walk(tangents))  # two dicts may list their keys in different orders
    along = [by_path[path] for path, x in walk(primals) if branches(x) is None]
    if mode.grad_enabled and has_gradient(along):
        run.in_graph = run.gives_nodes = True

    # Several outputs are joined into one, so that a single pass serves them all.
    outs = items(run.out)
    with mode.using(grad_enabled=True):
        joined = outs[0] if len(outs) == 1 else as_node(functions.concatenate(outs or [[]], None))
    change = _push_forward(run, joined)(dict(enumerate(along)))
    if len(outs) == 1:
        changes = [change]
    else:
        ends = itertools.accumulate(out.size for out in outs)
        changes = [_like(out, change[end - out.size : end]) for out, end in zip(outs, ends, strict=True)]
    return tree_map(run.result, run.out), refill(run.out, map(run.result, changes))


def _like(out: Node, entries: Any) -> Any:
    entries = entries.reshape(out.shape)
    return entries.astype(out.dtype) if out.dtype.kind == "f" and entries.dtype != out.dtype else entries


def _push_forward(run: Linearized, out: Node) -> Callable[[dict[int, Any]], Any]:
    """The function from tangents, keyed by their variables' positions, to the change in `out`."""
    u = Tensor(np.ones(out.shape, out.dtype))
    slopes = run.pull_back(out, u)

    def change(tangents: dict[int, Any]) -> Node:
        with mode.using(grad_enabled=True):
            total = as_node(sum((slopes[i] * v).sum() for i, v in tangents.items()))
        return mode.observer.call(pull_back, run.in_graph, total, None, [u])[0]

    return change
