"""What every transform does: run f on fresh variables, then pull gradients back to those.

A result stays in the graph if it depends on a node with a gradient, whether f was given that node
or captured it. To get such a result, the rules run on nodes. Otherwise the result is an array.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..engine import ops
from ..engine.backward import backpropagate, youngest_first
from ..engine.discarding import can_discard, copy_records, for_originals, gradients, ignore_discarded
from ..engine.node import Node
from ..engine.observer import mode
from ..engine.op import Array
from ..engine.record import clock
from ..engine.slices import has_many_slices, with_collectors
from ..engine.tensor import Tensor, as_node
from ..engine.tree import items, tree_map
from ..engine.value import Value

Function = Callable[..., Any]
Argnums = int | Sequence[int]


class Running(threading.local):
    """The transforms that are running their f. An outer one may differentiate an inner one's result."""

    def __init__(self) -> None:
        self.variables: dict[Node, Node | None] = {}  # theirs, each with the user's node that it stands for


running = Running()


def has_gradient(tree: Any) -> bool:
    return any(isinstance(x, Node) and x.requires_grad for x in items(tree))


def variable(x: Any) -> Node:
    """A new node to differentiate with respect to, so that nested derivatives never confuse theirs."""
    if not (isinstance(x, Node) and x.requires_grad):
        kind = Value if isinstance(x, (int, float, Value)) else Tensor
        return kind(x, x.label if isinstance(x, Node) else None)
    node: Node = ops.identity(x)
    node.label = x.label
    if x not in running.variables:
        x.role = "about to step"
    return node


def to_array(node: Node) -> Any:
    """A node's value as NumPy would give it: an array of the caller's own, or a number."""
    value = node._read()
    return value if isinstance(value, np.generic) else np.array(value)[()]


class Linearized:
    """One run of f, from which gradients can be pulled back any number of times."""

    def __init__(
        self,
        f: Function,
        argnums: Argnums,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        has_aux: bool = False,
    ) -> None:
        self.aux: Any = None
        positions = [argnums] if isinstance(argnums, int) else list(argnums)
        if not all(-len(args) <= i < len(args) for i in positions):
            raise TypeError(f"argnums is {argnums}, but the function got {len(args)} positional argument(s)")
        chosen, args = sorted({i % len(args) for i in positions}), list(args)
        given, outer, start = items([args[i] for i in chosen]), running.variables, next(clock)
        users_nodes = [outer.get(x, x) if isinstance(x, Node) and x.requires_grad else None for x in given]
        try:
            with mode.using(grad_enabled=True):
                for i in chosen:
                    args[i] = tree_map(variable, args[i])
                own = items([args[i] for i in chosen])
                running.variables = outer | dict(zip(own, users_nodes, strict=True))
                returned = f(*args, **kwargs)
                if has_aux and not (isinstance(returned, (tuple, list)) and len(returned) == 2):
                    raise TypeError("with has_aux=True, f must return a pair: (loss, anything else)")
                out, self.aux = returned if has_aux else (returned, None)
                self.out = tree_map(as_node, out)
        finally:
            running.variables = outer
        self.variables = args[argnums] if isinstance(argnums, int) else tuple(args[i] for i in positions)
        self.flat = items(self.variables)
        outs = [x for x in items([self.out, self.aux]) if isinstance(x, Node)]
        captures = bool(own) and mode.observer.call(
            captures_a_gradient, start, outs, own, [x for x in users_nodes if x is not None]
        )
        self.in_graph = mode.grad_enabled and (captures or bool(outer) or has_gradient(given))
        self.gives_nodes = self.in_graph or any(isinstance(x, Node) for x in given)

    def pull_back(self, out: Node, seed: Any) -> list[Node]:
        """The gradient of `out` for each variable. It is a graph if `in_graph`, or if the seed has one."""
        as_graph = self.in_graph or has_gradient(seed)
        return mode.observer.call(pull_back, as_graph, out, seed, self.flat) if self.flat else []

    def result(self, x: Node) -> Any:
        """A node, as the transform's caller is to get it."""
        if not self.gives_nodes:
            return mode.observer.call(to_array, x)
        return x if self.in_graph or not x.requires_grad else x.detach()


def captures_a_gradient(start: int, outs: list[Node], variables: list[Node], given: list[Node]) -> bool:
    """Do f's results depend on a node with a gradient that is older than `start`, other than by a variable?

    It must not be one of the nodes `given` to f. The derivative would lack the part that goes that way.
    """
    outs = [out for out in outs if out.requires_grad]
    reached = {x for out in outs for x in youngest_first(out, min(x.index for x in variables))}
    inside = {x for x in reached.difference(variables) if x.index > start}
    used = {node._inputs[position] for node in inside for position, _ in node.rules}.union(outs)
    captured = {x for x in used if x.index < start}
    if reached.isdisjoint(variables) and not running.variables:  # f may just return a loss made earlier
        captured = {x for node in captured for x in youngest_first(node)}
    if not captured.isdisjoint(given):
        raise ValueError(
            "the function ignores its argument, wholly or in part, and reaches the same node some other way, "
            "as through a model. Compute with the argument alone, or for a model's parameters call backward()"
        )
    return bool(captured)


def pull_back(as_graph: bool, out: Node, seed: Any, variables: list[Node]) -> list[Node]:
    """`seed`, sent back from `out` to each of the variables. No `.grad` changes."""
    nodes = between(variables, out)
    if not nodes:
        grads = {}
    elif as_graph:
        with mode.using(grad_enabled=True):
            grads = mode.observer.call(gradient_nodes, nodes, seed_node(out, seed))
    else:
        arrays = mode.observer.call(gradient_arrays, nodes, out.first_gradient(seed))
        grads = {x: type(x).wrap(arrays[x]) for x in variables if x in arrays}
    return [grads[x] if x in grads else zeros_like(x) for x in variables]


def zeros_like(x: Node) -> Node:
    return type(x).wrap(np.zeros(x.shape, x.dtype)[()])


def seed_node(out: Node, seed: Any) -> Node:
    return seed if isinstance(seed, Node) else type(out).wrap(out.first_gradient(seed))


def between(variables: list[Node], out: Node) -> list[Node]:
    """The nodes on the paths from the variables to `out`, youngest first."""
    nodes = youngest_first(out, min(x.index for x in variables)) if out.requires_grad else []
    on_a_path = set(variables)
    for node in reversed(nodes):
        for position, _ in node.rules:
            if node._inputs[position] in on_a_path:
                on_a_path.add(node)
    return [node for node in nodes if node in on_a_path]


def gradient_arrays(nodes: list[Node], seed: Array) -> dict[Node, Array]:
    """The gradients of these nodes alone."""
    among = set(nodes)
    if all(node._inputs[position] in among for node in nodes for position, _ in node.rules):
        return gradients(nodes, seed)
    copies = copy_records(nodes)
    return for_originals(nodes, copies, gradients(copies, seed))


def gradient_nodes(nodes: list[Node], seed: Node, careful: bool = True) -> dict[Node, Node]:
    """The same, with the rules run on nodes. Unless `careful`, a discarded entry may send back nan."""
    copies = copy_records(nodes)
    for node, copy in zip(nodes, copies, strict=True):
        if copy.rules:
            copy.args = tuple(map(_as_it_was, (node, *node.inputs), node.args))
    ordered = copies
    if careful and can_discard(nodes):
        ignore_discarded(copies)
    elif has_many_slices(nodes):
        ordered = with_collectors(copies)
    grads = backpropagate(ordered, seed)  # type: ignore[arg-type]
    return {node: as_node(g) for node, g in for_originals(nodes, copies, grads).items()}


def _as_it_was(x: Any, value: Array) -> Any:
    """An op's input, holding the value that the op saw, even if its `.data` has changed since."""
    if not isinstance(x, Node) or x._value is value or np.array_equal(x._value, value, equal_nan=True):
        return x
    return ops.builtin("identity", lambda now: value, ops.identity.vjps)(x)
