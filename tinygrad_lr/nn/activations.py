"""Telling which nodes of a graph are activations. Pictures, plots and `diagnose` count layers by them."""

import numpy as np

from ..engine import ops
from ..engine.node import Node
from .fused import normal_cdf


def is_relu(node: Node) -> bool:
    """It may be written by hand, as `maximum(x, 0)` or `where(x > 0, x, 0)`."""
    if node.op is ops.where:
        test, x, otherwise = node.args[1:]
        return type(otherwise) in (int, float) and otherwise == 0 and np.array_equal(test, x > 0)
    if node.op is ops.maximum:
        return any(type(x) in (int, float) and x == 0 for x in node.inputs)
    return node.op is ops.relu


def is_activation(node: Node) -> bool:
    """Is this node the result of a ReLU, a tanh, a sigmoid or a GELU?"""
    if node.op is ops.mul:
        return any(isinstance(x, Node) and x.op is normal_cdf for x in node.inputs)
    return node.op is ops.tanh or node.op is ops.sigmoid or is_relu(node)
