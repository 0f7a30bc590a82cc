"""Making one of NumPy's functions an op. NumPy computes its value, and it is one node in the graph.

Its gradient comes in one of three ways:

    with_rule   from a rule, as in the engine's table
    composed    from the same function, written with ops that have rules already
    moves       from NumPy's function itself, if all that it does is move entries about
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from ..engine import ops
from ..engine.functions import FROM_NUMPY, array_or_node
from ..engine.node import Node
from ..engine.observer import mode
from ..engine.op import Array, Op
from ..engine.tensor import Tensor, as_node
from ..engine.tree import tree_map
from ..transforms.linearizing import between, gradient_arrays, gradient_nodes, has_gradient

Function = Callable[..., Any]

# NumPy names its parameters consistently enough that the name says what an argument is.
ARRAYS = {"a", "A", "b", "m", "p", "v", "x", "y", "arr", "array", "values", "weights", "dx", "val"}
ARRAYS |= {"x1", "x2", "constant_values"}
LISTS_OF_ARRAYS = {"tup", "arrays", "arys", "xi", "operands"}

DEFINED: dict[Function, Function] = {}  # what each of NumPy's functions does when it is given a node


@dataclass(frozen=True)
class Slot:
    """The place of one of the op's inputs among the function's arguments."""

    position: int


def fill(call: Any, inputs: tuple[Any, ...]) -> Any:
    """The arguments and the keywords of a call, with the inputs in their slots."""
    return tree_map(lambda x: inputs[x.position] if isinstance(x, Slot) else x, call)


def full_name(function: Function) -> str:
    is_linalg = getattr(np.linalg, function.__name__, None) is function
    return f"np.{'linalg.' * is_linalg}{function.__name__}"


class NumPyOp(Op):
    """Its setting `call` holds the function's arguments. If that returns several arrays, `part` picks one."""

    def __init__(self, function: Function, rule: Function | None, n_indices: int, view: bool) -> None:
        def forward(*inputs: Any, call: Any, part: int | None = None) -> Any:
            args, keywords = fill(call, inputs)
            result = function(*args, **keywords)
            return np.asarray(result if part is None else result[part])

        def vjps(position: int) -> Any:
            return partial(rule, self, position) if rule and position >= n_indices else None

        super().__init__(function.__name__, forward, vjps, numpy=function, view=view, builtin=True)


def register(function: Function, on_nodes: Function) -> None:
    DEFINED[function] = FROM_NUMPY.setdefault(function, on_nodes)  # the engine's own table comes first


def replace(function: Function, on_nodes: Function) -> None:
    DEFINED[function] = FROM_NUMPY[function] = on_nodes


def define(
    function: Function,
    rule: Function | None,
    takes: Collection[str],
    refuses: Callable[[dict[str, Any]], str | None] = lambda arguments: None,
    view: bool = False,
) -> Function:
    """The function for nodes. It `takes` the parameters named, except for the values that it `refuses`.

    `rule(op, position, g, out, *inputs, **settings)` is the rule for each input.
    """
    op_for = cache(lambda n_indices: NumPyOp(function, rule, n_indices, view))

    def on_nodes(*args: Any, _part: int | None = None, **keywords: Any) -> Any:
        arguments = _by_name(function, list(takes), args, keywords)
        unknown = next((f"{name}=" for name in arguments if name not in takes), None) or refuses(arguments)
        if unknown and rule and has_gradient([args, keywords]):
            raise TypeError(f"{full_name(function)} cannot take {unknown} on a node with a gradient")
        if unknown:
            args, keywords = tree_map(lambda x: x.to_numpy() if isinstance(x, Node) else x, (args, keywords))
            result = function(*args, **keywords)
            return result if _part is None else result[_part]
        call, inputs, n_indices = _as_call(arguments)
        if rule and has_gradient(inputs):  # or inserting 0.5 among integers would round it
            inputs[n_indices:] = [x if x.dtype.kind == "f" else x.astype(float) for x in inputs[n_indices:]]
        return op_for(n_indices)(*inputs, call=call, **({} if _part is None else {"part": _part}))

    register(function, on_nodes)
    return on_nodes


def _by_name(function: Function, takes: list[str], args: Any, keywords: Any) -> dict[str, Any]:
    """The arguments in NumPy's order, less those that only repeat a default such as None or False."""
    parameters = _parameters(function)
    names = (
        [p.name for p in parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD] if parameters else takes
    )
    arguments = dict(zip(names, args, strict=False))
    if len(args) > len(names):
        starred = [p.name for p in parameters.values() if p.kind is p.VAR_POSITIONAL]
        arguments[starred[0] if starred else "a further argument"] = args[len(names) :]
    arguments |= {name: keywords[name] for name in names if name in keywords} | keywords

    def is_default(name: str, x: Any) -> bool:
        default = parameters[name].default if name in parameters else None
        return isinstance(x, (str, bool, type(None))) and isinstance(x, type(default)) and x == default

    return {name: x for name, x in arguments.items() if not is_default(name, x)}


@cache
def _parameters(function: Function) -> Mapping[str, inspect.Parameter]:
    """A function written in C may not tell."""
    try:
        return inspect.signature(function).parameters
    except ValueError:
        return {}


def _as_call(arguments: dict[str, Any]) -> tuple[Any, list[Any], int]:
    """The call with slots in it, the inputs for those with the indices first, and the number of indices."""
    inputs: list[Any] = []

    def slot(x: Any) -> Any:
        if isinstance(x, str):  # einsum's subscripts
            return x
        inputs.append(array_or_node(x))
        return Slot(len(inputs) - 1)

    def slots(name: str, x: Any) -> Any:
        if name in ARRAYS or name == "indices":
            return slot(x)
        return [slots(name, y) if name == "arrays" and type(y) is list else slot(y) for y in x]

    places = {name: slots(name, x) for name, x in arguments.items() if name == "indices"}
    n_indices = len(inputs)
    places |= {name: slots(name, x) for name, x in arguments.items() if name in ARRAYS | LISTS_OF_ARRAYS}
    args, keywords = list[Any](), dict[str, Any]()
    for name, x in arguments.items():
        if name in ("operands", "xi", "arys"):  # these have a star
            args += places[name]
        elif name in places and not keywords and name not in ("weights", "dx", "constant_values"):
            args.append(places[name])
        else:
            keywords[name] = places[name] if name in places else _frozen(x)
    return (args, keywords), inputs, n_indices


def _frozen(setting: Any) -> Any:
    """A setting must not change after the call, so a list or an array becomes a tuple."""
    if hasattr(setting, "__array__"):
        setting = np.asarray(setting).tolist()
    return tuple(map(_frozen, setting)) if isinstance(setting, (list, tuple)) else setting


def with_rule(function: Function, *rules: Function, **options: Any) -> Function:
    """Each rule reads `(g, out, *inputs, **keywords)`, and names the parameters that are supported."""

    def rule(op: Op, position: int, g: Array, out: Array, *inputs: Any, call: Any, **part: int) -> Any:
        args, keywords = fill(call, inputs)
        return rules[position](g, out, *args, **keywords, **part)

    return define(function, rule, list(inspect.signature(rules[0]).parameters)[2:], **options)


def composed(function: Function, **options: Any) -> Callable[[Function], Function]:
    """Decorates the function as written with other ops. The rule builds that graph and differentiates it."""

    def decorate(composition: Function) -> Function:
        def rule(op: Op, position: int, g: Any, out: Array, *inputs: Any, call: Any) -> Any:
            x, on_nodes = inputs[position], any(isinstance(y, Node) for y in (g, *inputs))
            with mode.using(grad_enabled=True):
                variable = ops.identity(x) if has_gradient(x) else Tensor(x)
                args, keywords = fill(call, (*inputs[:position], variable, *inputs[position + 1 :]))
                result = as_node(composition(*args, **keywords))
            if not (nodes := between([variable], result)):
                return np.zeros(x.shape, x.dtype)
            seed = g.astype(result.dtype) if g.dtype != result.dtype else g
            grads = gradient_nodes(nodes, as_node(seed)) if on_nodes else gradient_arrays(nodes, seed)
            return grads[variable]

        define(function, rule, list(inspect.signature(composition).parameters), **options)
        return composition

    return decorate


def moves(function: Function, takes: str, **options: Any) -> Function:
    """For a function such as `flip` or `tile`, whose parameters are named in `takes`.

    To learn where an input's entries go, we number them from 1 and run the function on those
    numbers. Whatever else is in the result, such as padding or another input, gets the number 0.
    """

    def rule(op: Op, position: int, g: Array, out: Array, *inputs: Any, **settings: Any) -> Any:
        x, rules = inputs[position], op.rules(len(inputs))
        numbered = [np.zeros(y.shape, int) if rule else y for y, rule in zip(inputs, rules, strict=True)]
        numbered[position] = np.arange(1, x.size + 1).reshape(x.shape)
        sums = ops.scatter_add(g, op(*numbered, **settings), key=(ops.ARRAY,), shape=(x.size + 1,))
        return sums[1:].reshape(x.shape)

    return define(function, rule, takes.split(), **options)
