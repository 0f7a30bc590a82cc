"""The usual slips in a gradient that is worked out by hand. For each, this is the answer that it leads to."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...engine import ops
from ...engine.backward import unbroadcast
from ...engine.node import Node
from ...nn import fused
from ..numbers import listed
from ..writing import Writer
from .backward import Backward, Contribution

MEANS = {ops.mean, fused.class_loss, fused.log_loss, fused.logistic_loss}
MOST_CONTRIBUTIONS = 8  # of one node, that are tried one by one


class Slip(NamedTuple):
    answer: Any
    hint: str


def slips(backward: Backward, node: Node) -> Iterator[Slip]:
    """The likeliest come first."""
    writer, right = Writer(backward.graph), backward.grads[node]
    name, arrivals = writer.name(node).text, backward.received.get(node, [])
    yield Slip(-right, "The size is right, but the sign is not.")
    if node.ndim > 1:
        yield Slip(
            right.mT, f"It is transposed. Each entry of the gradient goes with the same entry of {name}."
        )
    if len(arrivals) > 1:
        uses = f"{name} is used {len(arrivals)} times, and each use sends back a share."
        some = [(c.value, writer.heading(c.sender)) for c in arrivals[:MOST_CONTRIBUTIONS]]
        yield from (Slip(right - share, f"{uses} One is missing, from {sender}.") for share, sender in some)
        yield from (Slip(share, f"{uses} You have only one, from {sender}.") for share, sender in some)
    counts = _counts(backward, node)
    for n in counts:
        yield Slip(right * n, f"It is {n} times too large. A mean over {n} entries sends back 1/{n} to each.")
    for c in arrivals[:MOST_CONTRIBUTIONS]:
        yield from _in_one_contribution(backward, c, right - c.value)
    for n in counts:
        yield Slip(right / n, f"It is {n} times too small. Divide by {n} once, where a mean is taken.")


def _in_one_contribution(backward: Backward, c: Contribution, others: Any) -> Iterator[Slip]:
    writer, sender, spread = Writer(backward.graph), c.sender, backward.spread(c)
    name, upstream, through = writer.name(c.target).text, writer.grad(sender).text, writer.heading(sender)
    local = unbroadcast(c.rule(np.ones_like(sender.args[0])[()], *sender.args), c.value, sender)
    yield Slip(
        others + local,
        f"That is the local derivative of {through}. The chain rule multiplies it by {upstream}.",
    )
    if c.count > 1:
        yield Slip(others - c.value, f"The share that comes back from {through} has the wrong sign.")
    if np.size(spread) > np.size(c.value):
        copied = (
            f"In {through}, broadcasting copied {name} from shape {c.target.shape} to {np.shape(spread)}."
        )
        yield Slip(spread, f"{copied} Sum the gradients of the copies.")
        yield Slip(
            others + c.value * np.size(c.value) / np.size(spread),
            f"{copied} Sum over the copies: do not average.",
        )
    elif sender.shape == c.target.shape:
        yield Slip(
            others + backward.grads[sender],
            f"That is {upstream}. Multiply it by the local derivative of {through}.",
        )


def _counts(backward: Backward, node: Node) -> list[int]:
    """What a mean on the way to the result may have been taken over, even if it was written by hand."""
    sizes: list[Any] = []
    for later in backward.sent:
        if later.index > node.index and later.op in MEANS:
            sizes += [later.args[1].size, *later.args[1].shape]
        elif later.index > node.index and later.op in (ops.div, ops.mul):
            numbers = [x for x in later.inputs if type(x) in (int, float) and x]
            sizes += numbers if later.op is ops.div else [1 / x for x in numbers]
    return list(dict.fromkeys(round(n) for n in sizes if 1 < n < 1e9 and abs(n - round(n)) < 1e-9))


def first_hint(backward: Backward, node: Node) -> str:
    """Where to look, for an answer that shows no slip that we know."""
    writer, arrivals = Writer(backward.graph), backward.received.get(node, [])
    if not arrivals:
        return f"How fast does {writer.name(node).text} change with itself?"
    senders = list(dict.fromkeys(c.sender for c in arrivals))
    through, upstream = (
        listed([*map(writer.heading, senders)]),
        listed([writer.grad(x).text for x in senders]),
    )
    hint = f"Go back through {through}: take {upstream}, and apply the chain rule."
    return hint + f" Then add up the {len(arrivals)} shares." * (len(arrivals) > 1)
