"""When each box learns its numbers. Steps are counted from 1, and 0 is before the first."""

from typing import NamedTuple

from ...engine.node import Node
from ..numbers import show
from ..pictures.folding import Box
from ..steps.telling import Steps


class Times(NamedTuple):
    starts: int  # its first step
    value: int  # the step after which its value is known
    grad: int  # and its gradient
    sums: list[tuple[int, str]]  # what its gradient shows before then, from each step on


class Timeline:
    def __init__(self, steps: Steps) -> None:
        self.computed = {step.node: i for i, step in enumerate(steps.all, 1) if step.phase == "forward"}
        self.passed_back = {step.node: i for i, step in enumerate(steps.all, 1) if step.contributions}
        self.start, self.received = len(self.computed) + 1, steps.backward.received

    def completed(self, node: Node) -> int:
        """The step after which the node's gradient is complete."""
        return self.passed_back[self.received[node][-1].sender] if node in self.received else self.start

    def times(self, box: Box) -> Times:
        first, *others = box.outputs
        starts = 0 if box.is_input else min(self.computed[x] for x in box.nodes if x.op)
        so_far = [] if others or first.ndim else self.received.get(first, [])[:-1]
        return Times(
            starts,
            max(self.computed.get(x, 0) for x in box.outputs),
            max(map(self.completed, box.outputs)),
            [(self.passed_back[c.sender], show(c.total)) for c in so_far],
        )
