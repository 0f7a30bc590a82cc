"""`diagnose`: one call that looks for the classic bugs. `draw` and `explain` mark the same findings."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...engine.discarding import gradients
from ...engine.node import Node
from ...engine.observer import NOBODY, observing
from ...engine.op import Array
from ...engine.tree import items
from ..graph import Graph
from .broadcasts import broadcasts
from .faults import cut_off, stale_gradients, wrong_rules
from .findings import Finding, Findings
from .health import dead_units, flatness, saturation, trend
from .nans import nans

__all__ = ["diagnose", "find", "Finding", "Findings"]


def diagnose(loss: Node, model: Any = None) -> Findings:
    """What is wrong with the graph of `loss`, worst first. It changes nothing.

    `model` is a module, anything else with `parameters()`, or a list of the parameters that should learn.
    By default it is the modules that the graph went through.

    >>> from tinygrad_lr import Value
    >>> w = Value(2.0)
    >>> for step in range(2):
    ...     loss = w * w
    ...     loss.backward()
    >>> print(diagnose(loss)[0].message)  # doctest: +ELLIPSIS
    w.grad is 8, while this graph gives 4. ...
    """
    return find(Graph(loss, model), parameters=None if model is None else _parameters(model))


def _parameters(model: Any) -> list[Node]:
    found = items(list(model.parameters()) if hasattr(model, "parameters") else model)
    if wrong := [x for x in found if not isinstance(x, Node)]:
        raise TypeError(
            f"the model is a module or a list of parameters, but a {type(wrong[0]).__name__} was given. "
            "Pass the Values or Tensors that should learn, as in diagnose(loss, [W, b])"
        )
    return found


def find(graph: Graph, seed: Array | None = None, parameters: Iterable[Node] | None = None) -> Findings:
    """The findings, from a backward pass of their own. A result of several entries counts as their sum."""
    root = graph.root
    if seed is None:
        seed = root._grad if root.op and root._grad is not None else np.ones(root.shape, root.dtype)[()]
    names = {
        x: str(x.label or graph.names.of_object(x) or f"a parameter of shape {x.shape}")
        for x in (graph.owned if parameters is None else parameters)
    }
    with np.errstate(all="ignore"), observing(NOBODY):
        grads = gradients(graph.with_gradient, seed) if root.requires_grad else {}
        found = list(nans(graph, grads))
        sizes_mean_something = not found
        found += [
            *wrong_rules(graph),
            *broadcasts(graph),
            *stale_gradients(graph, grads),
            *cut_off(graph, names),
        ]
        if sizes_mean_something:
            weak = [*trend(graph, grads), *dead_units(graph), *saturation(graph, grads)]
            found += weak or flatness(graph, grads)
    return Findings(found)
