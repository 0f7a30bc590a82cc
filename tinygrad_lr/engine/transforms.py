"""Derivatives of functions, as in JAX: `grad(f)` is a function, so `grad(grad(f))` is one too.

All of them are one idea, `_Linearized`: run f on fresh variables, then pull gradients back to
those. Plain numbers in give plain numbers out. Given nodes, or inside another transform, the
rules run on nodes and the result stays in the graph. No `.grad` changes.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np

from . import functions, ops
from .backward import backpropagate
from .mode import mode
from .node import Node, clock, raw
from .op import Data
from .tensor import Tensor, as_node
from .tree import leaves, refill, tree_map
from .value import Value

Function = Callable[..., Any]
Argnums = int | Sequence[int]


def variable(x: Data) -> Node:
    """A new node to differentiate with respect to, so that nested derivatives never confuse theirs."""
    node: Node
    if isinstance(x, Node) and x.requires_grad:
        node = ops.identity(x)
    else:
        node = Value(x) if isinstance(x, int | float | Value) else Tensor(x)
    node.label = x.label if isinstance(x, Node) else None
    return node


def plain(x: Data) -> Data:
    """A node's value as NumPy would give it: an array of the caller's own, or a scalar."""
    return np.array(raw(x))[()]


class _Linearized:
    """One run of f, from which gradients can be pulled back any number of times."""

    def __init__(self, f: Function, argnums: Argnums, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        positions = [argnums] if isinstance(argnums, int) else list(argnums)
        if not all(-len(args) <= i < len(args) for i in positions):
            raise TypeError(f"argnums is {argnums}, but the function got {len(args)} positional argument(s)")
        self.given = leaves([args[i] for i in positions])
        self.in_graph = (
            mode.nested
            or mode.tracer is not None
            or any(isinstance(x, Node) for x in self.given)
            or has_gradient([args, kwargs])
        )
        self.since, args = next(clock), list(args)
        with mode.using(recording=True, nested=True):
            for i in sorted({i % len(args) for i in positions}):
                args[i] = tree_map(variable, args[i])
            self.variables = args[argnums] if isinstance(argnums, int) else tuple(args[i] for i in positions)
            self.out = tree_map(as_node, f(*args, **kwargs))

    def pull_back(self, out: Node, seed: Data) -> Any:
        """The gradient of `out`, nested as the variables are. It is a graph if the seed is a node."""
        if self.in_graph and not isinstance(seed, Node):
            seed = type(out)(seed, requires_grad=False)
        grads = dict(backpropagate(out, seed, self.since)) if out.requires_grad else {}
        if out.requires_grad and not mode.nested and not any(x in grads for x in leaves(self.variables)):
            self._refuse_bypass(out)

        def gradient(x: Node) -> Data:
            g = grads[x] if x in grads else type(x)(np.zeros_like(x), requires_grad=False)
            return as_node(g) if isinstance(seed, Node) else plain(g)

        return tree_map(gradient, self.variables)

    def _refuse_bypass(self, out: Node) -> None:
        """For `grad(lambda params: model(X))(model.parameters())` zero is right, and never meant."""
        given, seen = {id(x._data) for x in self.given if isinstance(x, Node)}, {out}
        waiting = [out] if given else []
        while waiting:
            found = {x for x in waiting.pop().origin().inputs if has_gradient(x)} - seen
            seen |= found
            waiting += found
        if any(id(x._data) in given for x in seen):  # by data, which `compile`'s stand-ins share
            raise ValueError(
                "the function ignores its argument, and reaches the same nodes some other way: "
                "compute with the argument, or for a model's own parameters call backward()"
            )

    def result(self, x: Node) -> Data:
        if not self.in_graph:
            return plain(x)
        return x if mode.recording else x.detach()


def has_gradient(tree: Any) -> bool:
    return any(isinstance(x, Node) and x.requires_grad for x in leaves(tree))


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """A function that returns both `f(...)` and its gradient, from one run of f.

    >>> value, slope = value_and_grad(lambda x: x**3)(2.0)
    >>> print(value, slope)
    8.0 12.0
    """

    @wraps(f)
    def value_and_gradient(*args: Any, **kwargs: Any) -> tuple[Data, Any]:
        run = _Linearized(f, argnums, args, kwargs)
        if not isinstance(run.out, Node) or run.out.size != 1:
            got = f"shape {run.out.shape}" if isinstance(run.out, Node) else f"a {type(run.out).__name__}"
            raise ValueError(f"grad needs f to return one number, not {got}: sum it, or use tl.jacobian")
        return run.result(run.out), run.pull_back(run.out, run.out.seed())

    return value_and_gradient


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The gradient of f with respect to one argument, or a tuple of them, nested as they are.

    >>> print(grad(lambda x: x**3)(2.0), grad(grad(lambda x: x**3))(2.0))
    12.0 12.0
    """
    both = value_and_grad(f, argnums)
    return wraps(f)(lambda *args, **kwargs: both(*args, **kwargs)[1])


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """Every derivative of f, shaped `out.shape + x.shape`, from one backward pass per output entry.

    >>> jacobian(lambda x: x * x[0])(np.array([2.0, 3.0]))
    array([[4., 0.],
           [3., 2.]])
    """

    @wraps(f)
    def derivatives(*args: Any, **kwargs: Any) -> Any:
        run = _Linearized(f, argnums, args, kwargs)

        def block(out: Node) -> Any:
            rows = [leaves(run.pull_back(out, _one_hot(out, entry))) for entry in np.ndindex(out.shape)]
            blocks = [
                functions.stack([row[i] for row in rows]) if rows else np.zeros(0, x.dtype)
                for i, x in enumerate(leaves(run.variables))
            ]
            shapes = [out.shape + x.shape for x in leaves(run.variables)]
            return refill(run.variables, [b.reshape(s)[()] for b, s in zip(blocks, shapes, strict=True)])

        return tree_map(block, run.out)

    return derivatives


def _one_hot(like: Node, entry: tuple[int, ...]) -> Data:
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
    run = _Linearized(f, range(len(primals)), primals, {})
    along = leaves(_in_order_of(primals, tangents))
    in_graph = run.in_graph or has_gradient(along)

    def moved(out: Node) -> Data:
        def transposed(u: Node) -> Data:
            return sum((g * v).sum() for g, v in zip(leaves(run.pull_back(out, u)), along, strict=True))

        with mode.using(nested=in_graph):
            return grad(transposed)(np.ones_like(out))

    return tree_map(run.result, run.out), tree_map(moved, run.out)


def _in_order_of(model: Any, tree: Any) -> Any:
    """`tree` with its dicts' keys in the order of `model`'s."""
    if isinstance(model, dict):
        return [_in_order_of(item, tree[key]) for key, item in model.items()]
    if isinstance(model, list | tuple):
        return [_in_order_of(*pair) for pair in zip(model, tree, strict=True)]
    return tree
