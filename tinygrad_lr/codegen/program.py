"""One trace of a function, made runnable: its code, what must hold for that to be right, and its effects."""

import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..engine.mode import mode
from ..engine.node import Node, receive
from ..engine.tensor import as_node
from ..engine.transforms import Function, has_gradient
from ..engine.tree import leaves, tree_map
from ..nn.module import Module
from ..symbolic.names import find_names
from ..symbolic.terms import Term
from .source import Source
from .surroundings import Surroundings
from .tracer import Tracer, is_data


class Program:
    def __init__(self, f: Function, args: Sequence[Any], kwargs: dict[str, Any], form: list[Any]) -> None:
        given, n = [*args, *kwargs.values()], len(args)
        roots = [f, *(x for x in leaves(given) if not is_data(x))]
        for _ in range(2):  # once more if the first run made parameters that are here to stay
            around, tracer = Surroundings(roots), Tracer()
            stand_ins, random_state = tree_map(tracer.stand_in, given), around.random_state()
            with mode.using(watcher=tracer, tracer=tracer), np.errstate(all="ignore"):
                returned = f(*stand_ins[:n], **dict(zip(kwargs, stand_ins[n:], strict=True)))
            stored = Surroundings(roots).nodes_made_since(tracer.start)
            _refuse_hidden_state(tracer, around, random_state, stored)
            if not any(node.requires_grad for node in stored):
                break
        # Arrays would cut the graph of a caller who passed nodes in and has yet to differentiate.
        self.keeps_graph = not tracer.gradients and has_gradient(stand_ins) and has_gradient(returned)
        result = tree_map(lambda x: _returned(tracer, x), returned)
        terms = tree_map(lambda x: tracer.terms[x.birth] if isinstance(x, Node) else x, stand_ins)
        arguments = list(zip([*_parameter_names(f, n), *kwargs], terms, strict=True))
        name = getattr(f, "__name__", "f").replace("<lambda>", "f")
        source = Source(tracer, name, arguments, result, _names(tracer, around.found.values()))

        namespace = dict(source.notation.users_ops)
        exec(compile(source.text, f"<compiled {source.name}>", "exec"), namespace)
        self.form, self.source, self.code = form, source.text, namespace[source.name]
        self.captured, self.extras = list(tracer.captured), list(source.notation.extras.values())
        self.kinds, self.unchanged = self._kinds(), around.test()
        self.effects = [list(effect) if isinstance(effect, dict) else effect for effect in tracer.effects]
        self.has_gradients = any(effect for effect in self.effects if isinstance(effect, list))
        pairs = zip(leaves(given), leaves(stand_ins), strict=True)
        self.stand_ins = [stand_in for x, stand_in in pairs if isinstance(x, Node) and x.requires_grad]

    def _kinds(self) -> list[Any]:
        return [(node._data.dtype, node.requires_grad) for node in self.captured]

    def still_holds(self) -> bool:
        return self._kinds() == self.kinds and self.unchanged()

    def run(self, values: list[Any], passed: list[Node]) -> Any:
        """`passed` are the arguments that have a gradient. They take the place of their stand-ins."""
        result = self.code(*values, *[node._data for node in self.captured], *self.extras)
        if not self.effects:
            return result
        result, gradients = (result[0], iter(result[1])) if self.has_gradients else (result, iter(()))
        real = dict(zip(self.stand_ins, passed, strict=True)) if passed else {}
        for effect in self.effects:
            if isinstance(effect, list):
                receive(zip(map(real.get, effect, effect), gradients, strict=False))
            elif isinstance(effect, Node):
                real.get(effect, effect)._grad = None
            else:
                effect()
        return result


def _refuse_hidden_state(
    tracer: Tracer, around: Surroundings, random_state: bytes, stored: list[Node]
) -> None:
    """Python runs only while tracing, so state that it carries from call to call would stand still."""
    if around.random_state() != random_state or around.advances_an_iterator():
        tracer.refuse(
            "drawing random numbers or batches", "Draw them outside and pass them in, or use nn.Dropout"
        )
    if around.numbers_changed() or any(node.birth in tracer.terms for node in stored):
        tracer.refuse(
            "storing a value outside the function", "Take the old one as an argument, and return the new"
        )


def _returned(tracer: Tracer, x: Any) -> Any:
    if is_data(x):
        return tracer.term(as_node(x))
    if x is None or isinstance(x, (int, str)):
        return x
    raise TypeError(
        f"a compiled function returns arrays and numbers in lists, tuples and dicts, not {type(x)}"
    )


def _parameter_names(f: Function, n: int) -> list[str]:
    try:
        parameters = list(inspect.signature(f.forward if isinstance(f, Module) else f).parameters.values())
    except ValueError:  # a built-in function may have no signature
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return (names + ["x"] * n)[:n]


def _names(tracer: Tracer, in_sight: Iterable[Any]) -> dict[Term, str]:
    """Labels first, then the names that the function's own variables gave."""
    spaces = [dict(frame.f_locals) for frame in tracer.frames]
    spaces += {id(frame.f_globals): frame.f_globals for frame in tracer.frames}.values()
    found = find_names(spaces, [x for x in in_sight if isinstance(x, Module)])
    names: dict[Term, str] = {}
    for node in [*tracer.captured, *tracer.nodes]:
        if name := node.label or found.get(id(node)):
            names.setdefault(tracer.terms[node.birth], str(name))
    return names
