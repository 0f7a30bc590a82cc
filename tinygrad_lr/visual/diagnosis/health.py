"""Nets whose gradients are right, but too small or too large to learn from."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...engine import ops
from ...engine.node import Node
from ...engine.op import Array
from ...nn.activations import is_activation, is_relu
from ...nn.fused import linear
from ..graph import Graph
from ..numbers import listed, norm, plural, show
from .findings import Finding, described

# docs/teaching.md gives the reason for each threshold.
STEEP = 100  # how many times a gradient may shrink or grow on its way back
DEAD_SHARE, LEAST_ROWS, LEAST_UNITS = 0.5, 16, 8
FLAT, FLAT_SHARE = 0.01, 0.5  # a sigmoid or a tanh is saturated where its slope is below FLAT
SMALL_LOSS = 0.25
ADVICE = {
    "vanishing": "Try larger weights, ReLU, batch norm, residual paths, or an LSTM with a forget bias of 3.",
    "exploding": "Try smaller starting weights, or nn.clip_grad_norm_.",
    "dead-units": "Lower the learning rate, start the biases at 0, or use GELU.",
    "saturated": "Standardise the inputs or shrink the weights. At the output, use a cross-entropy.",
}


def trend(graph: Graph, grads: Mapping[Node, Array]) -> Iterator[Finding]:
    """Compare the gradient that reaches the first layer, or time step, with that at the last."""
    layers = graph.layers or [[node] for node in graph.results if node.op in (ops.matmul, linear)]
    if graph.layers and not any(layer is layers[-1] for layer in _hidden_layers(graph)):
        layers = layers[:-1]  # at the output, the loss's own slope may be of any size
    layers = [nodes for layer in layers if (nodes := [node for node in layer if node in grads])]
    sizes = [(norm(np.array([norm(grads[node]) for node in layer])), layer[0]) for layer in layers]
    sizes = [pair for pair in sizes if pair[0]]  # exactly 0 has another cause, such as a dead layer
    if len(sizes) < 3:
        return
    (first, node), (last, last_node) = sizes[0], sizes[-1]
    ratio = max(first / last, last / first)
    if ratio > STEEP:
        kind, verb = ("vanishing", "shrinks") if first < last else ("exploding", "grows")
        message = (
            f"going back through {len(sizes)} layers or time steps, the gradient's norm {verb} from "
            f"{show(last, 2)} at {graph.names[last_node]} to {show(first, 2)} at {described(graph, node)}. "
            f"That is about {show(ratio ** (1 / (len(sizes) - 1)), 2)} times at each. {ADVICE[kind]}"
        )
        yield Finding(kind, node, message, f"the gradient {verb} {show(ratio, 2)} times on its way here")


def _hidden_layers(graph: Graph) -> list[list[Node]]:
    """The layers that a parameter is applied to later. The rest are a net's output, or a part of its loss."""
    weights = {x for x in graph.nodes if not x.op and x.requires_grad}
    for node in graph.results:
        if node.op and node.op.view and node.inputs[0] in weights:  # such as W.T
            weights.add(node)
    leads_on: set[Node] = set()
    for node in reversed(graph.results):
        sources = graph.sources[node]
        if node in leads_on or (node.op not in (ops.add, ops.sub) and not weights.isdisjoint(sources)):
            leads_on.update(sources)
    return [layer for layer in graph.layers if not leads_on.isdisjoint(layer)]


def flatness(graph: Graph, grads: Mapping[Node, Array]) -> Iterator[Finding]:
    """Some weights may start at 0 on purpose. If no matrix has any gradient, the net will never learn."""
    matrices = [x for x in graph.with_gradient[::-1] if not x.op and x.ndim > 1 and x in grads]
    if (
        matrices
        and not graph.root.ndim
        and graph.values[graph.root]
        and not any(grads[x].any() for x in matrices)
    ):
        label = f"the gradient of {listed([graph.names[x] for x in matrices])} is exactly 0"
        message = (
            f"{label}, though {graph.names[graph.root]} is {show(graph.values[graph.root])}. "
            "Look for weights that all start at 0, a ReLU at the output, or a softmax over one entry."
        )
        yield Finding("no-gradient", matrices[0], message, label)


def dead_units(graph: Graph) -> Iterator[Finding]:
    """A ReLU is off for about half of its inputs, as it should be. It is dead if it is off for every row."""
    found = []
    alone = [layer for layer in graph.layers if len(layer) == 1 == layer[0].size == len(graph.layers)]
    for layer in _hidden_layers(graph) or alone:
        if all(map(is_relu, layer)) and (units := _units(graph, layer)):
            dead = sum(not outputs.any() for outputs in units)
            is_evident = len(units) >= LEAST_UNITS and min(map(np.size, units)) >= LEAST_ROWS
            if dead == len(units) or (is_evident and dead > DEAD_SHARE * len(units)):
                found.append((dead / len(units), layer[0], dead, units))
    if found:
        _, node, dead, units = max(found, key=lambda x: x[0])
        which = f" in {dead} of {len(units)} units" * (len(units) > 1)
        message = (
            f"{described(graph, node)} is 0{which}, on {'each of ' * (units[0].size > 1)}"
            f"{plural(units[0].size, 'input')}, so no gradient gets through to the weights before it."
            f"{_others(found)} {ADVICE['dead-units']}"
        )
        yield Finding("dead-units", node, message, f"dead ReLU{which}: no gradient gets through")


def _units(graph: Graph, layer: Sequence[Node]) -> list[Any]:
    """The outputs of each unit: a column, a channel of an image, or the Values that share their weights."""
    units: dict[Hashable, list[Any]] = {}
    for node in layer:
        value = graph.values[node]
        if node.ndim > 1 and node.size:
            axis = 1 if node.ndim == 4 else -1
            for i, outputs in enumerate(np.moveaxis(value, axis, 0)):
                units.setdefault((node, i), []).append(outputs)
        elif node.size:
            units.setdefault(_weights(graph, node), []).append(value)
    return [np.concatenate([np.ravel(x) for x in outputs]) for outputs in units.values()]


def _weights(graph: Graph, activation: Node) -> frozenset[Node]:
    """The leaves between a neuron's activation and the layer before."""
    waiting = [activation]
    for node in waiting:
        waiting += [
            x for x in graph.sources[node] if not x.op or (len(graph.users[x]) == 1 and not is_activation(x))
        ]
    return frozenset(x for x in waiting if not x.op and x.requires_grad)


def saturation(graph: Graph, grads: Mapping[Node, Array]) -> Iterator[Finding]:
    """A net that has learned its task is sure of itself, so this matters only while the loss is large."""
    loss = float(np.sum(np.abs(graph.values[graph.root] * grads.get(graph.root, 1))))
    hidden, found = _hidden_layers(graph), []
    for layer in graph.layers:
        nodes = [node for node in layer if node.op in (ops.sigmoid, ops.tanh) and node in grads and node.size]
        if not nodes:
            continue
        slopes = [np.ravel(node.rules[0][1](1.0, *node.args)) for node in nodes]
        share = float(np.mean(np.concatenate(slopes) < FLAT))
        through = sum(np.abs(grads[node.inputs[0]]).sum() for node in nodes)
        # A log after a sigmoid undoes its flatness, and then the gradient gets through after all.
        matters = loss > SMALL_LOSS if any(layer is x for x in hidden) else through < FLAT * loss
        if share >= FLAT_SHARE and matters:
            flattest = min(zip(nodes, slopes, strict=True), key=lambda pair: pair[1].mean())[0]
            found.append((share, flattest, sum(map(np.size, slopes))))
    if found:
        share, node, size = max(found, key=lambda x: x[0])
        where = f" at {share:.0%} of its layer's entries" * (size > 1)
        message = (
            f"{described(graph, node)} has a slope below {FLAT}{where}, as its input reaches "
            f"{show(np.max(np.abs(node.args[1])))} in size. So little gradient gets through.{_others(found)} "
            + ADVICE["saturated"]
        )
        label = f"saturated{f' at {share:.0%}' * (size > 1)}: little gradient gets through"
        yield Finding("saturated", node, message, label)


def _others(found: list[Any]) -> str:
    return f" So it is in {plural(len(found) - 1, 'other layer')}." * (len(found) > 1)
