"""Where a NaN or an infinity that spoils the result, or a gradient, came from."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...anomaly import first_bad_share
from ...engine import ops
from ...engine.discarding import copy_records, for_originals, ignore_discarded
from ...engine.node import Node
from ...engine.op import Array, Op
from ..graph import Graph
from ..numbers import first_bad_entry, is_finite, show, subscript
from .findings import Finding, described

Entry = tuple[int, ...]
ADVICE: dict[Op | None, str] = {
    ops.log: "log needs x > 0. For a probability, pass its logit to a loss such as nn.cross_entropy.",
    ops.sqrt: "sqrt needs x > 0 for a finite slope. Add a small number, as in sqrt(x + 1e-12).",
    ops.exp: "exp overflows above 709, or 88 in float32. Subtract the largest entry, as tl.softmax does.",
    ops.div: "Keep the divisor away from 0, as in a / (b + 1e-12).",
    ops.pow: "A fractional power needs a base above 0, and a negative power a base other than 0.",
}
OTHER_ADVICE = "Look at its inputs. If they have grown huge, lower the learning rate."


def nans(graph: Graph, grads: Mapping[Node, Array]) -> Iterator[Finding]:
    """The first that reaches the result. If there is none, the first that a rule sends back."""
    if is_finite(graph.values[graph.root]) and all(map(is_finite, grads.values())):
        return
    if found := _first_bad_value(graph):
        node, entry = found
        value = graph.values[node][entry]
        label = f"first {value} of the forward pass" + (f", at {subscript(entry)}" if entry else "")
        message = f"{graph.names[node]}{subscript(entry)} is {value}. "
        if node.op:
            message = f"{described(graph, node)} makes the {label}. {_cause(graph, node, entry)}"
        elif node.requires_grad:
            message += "An earlier update has ruined it: diagnose that step, or lower the learning rate."
        else:
            message += "Fill in that entry of the data, or leave its row out."
        yield Finding("nan", node, message, label, "forward")
    elif bad := first_bad_share(graph.with_gradient, grads):
        (node, position, _, total), _ = bad
        entry = first_bad_entry(total)
        label = f"sends back the first {total[entry]} of the backward pass"
        target = f"{graph.names[node.inputs[position]]}.grad{subscript(entry)}"
        cause = _cause(graph, node, entry if total.shape == node.shape else None)
        yield Finding("nan", node, f"{described(graph, node)} {label}, to {target}. {cause}", label)


def _first_bad_value(graph: Graph) -> tuple[Node, Entry] | None:
    """An entry that a `where` or a mask discards does no harm."""
    nodes, values = graph.with_gradient, graph.values
    suspects = [node for node in reversed(nodes) if not is_finite(values[node])]
    if not suspects:
        return None
    records = copy_records(nodes)
    kept = for_originals(nodes, records, ignore_discarded(records))
    mask = None
    for node in suspects:
        reaching = np.where(kept[node], values[node], 0.0)
        if is_finite(reaching):
            continue
        is_bad = np.isnan if np.isnan(reaching).any() else np.isinf
        carriers = [x for x in graph.sources[node] if is_bad(values[x]).any()]
        constants = [(x, first_bad_entry(values[x])) for x in carriers if not x.requires_grad]
        given = [*node.args[1:], *(x for x in node.settings.values() if isinstance(x, float))]
        if is_bad is np.isnan or not any(np.isinf(x).any() for x in given):
            return constants[0] if constants else (node, first_bad_entry(reaching))
        # A constant -inf is how masks and padding are made, so it is the last to be blamed.
        mask = mask or (constants[0] if constants else (node, first_bad_entry(reaching)))
    return None if is_finite(values[graph.root]) else mask


def _cause(graph: Graph, node: Node, entry: Entry | None) -> str:
    advice = ADVICE.get(node.op, OTHER_ADVICE)
    if entry is None or not (node.op and node.op.elementwise):
        return advice
    inputs = {
        graph.names[x]: np.broadcast_to(graph.values[x], node.shape)[entry] for x in graph.sources[node]
    }
    return f"There {' and '.join(f'{name} is {show(x)}' for name, x in inputs.items())}. {advice}"
