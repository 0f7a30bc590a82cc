"""Tracing: run a function once on stand-ins for its arguments, and keep what it did as terms.

A backward pass runs on nodes here, so the ops' own rules write the gradient's code. Whatever
would let a traced value steer Python is refused, as the trace would hold for that value alone.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from types import FrameType
from typing import Any, NoReturn

from ..engine import ops
from ..engine.anomaly import users_frames
from ..engine.backward import backpropagate
from ..engine.mode import no_grad
from ..engine.node import Node, clock
from ..engine.op import Data, Op
from ..engine.tensor import Tensor
from ..engine.value import Value
from ..symbolic.terms import Tape, Term

ADVICE = (
    "Compute on the nodes themselves: choose with tl.where, pass in what you index, "
    "update with an optimizer, and read values outside the function"
)


def is_data(x: Any) -> bool:
    """Arrays, floats and nodes are traced. Anything else, such as an integer, is part of the function."""
    return isinstance(x, float) or hasattr(x, "__array__")


class Tracer(Tape):
    def __init__(self) -> None:
        super().__init__()
        self.start = self.start_of_body = next(clock)  # the stand-ins are born in between
        self.captured: dict[Node, Term] = {}  # older nodes that the function reached, such as parameters
        self.nodes: list[Node] = []  # all that were made, to read their labels afterwards
        self.gradients: dict[Term, Term] = {}
        self.checks: set[Term] = set()
        # What is left to do, in order, once the code has run: store gradients, clear a leaf's, or call.
        self.effects: list[dict[Node, Term] | Node | Callable[[], None]] = []
        self.stepped: set[Node] = set()
        self.results: set[Node] = set()  # stand-ins for inner nodes of the caller's graph
        self.plain_arguments: set[Node] = set()  # stand-ins for plain arrays
        self.plain: set[Node] = set()  # those, and what eager code would compute from them in NumPy alone
        self.frames: dict[FrameType, None] = {}  # kept, to name terms after their variables
        self.callers = set(users_frames())

    def stand_in(self, x: Data) -> Data:
        if isinstance(x, Node):
            node = type(x).holding(x._data)
            node.requires_grad, node.label = x.requires_grad, x.label
            self.results |= {node} if x.op else set()
        elif is_data(x):
            node = (Value if isinstance(x, float) else Tensor)(x, requires_grad=False)
            if node.ndim:
                self.plain_arguments.add(node)
                self.plain.add(node)
        else:
            return x
        self.nodes.append(node)
        self.start_of_body = next(clock)
        self.unknown(node, None)
        return node

    def term(self, x: Data) -> Term:
        if isinstance(x, Node):
            if x in self.stepped:
                self.refuse("using a parameter after optimizer.step()", "Make the step last")
            if x.birth < self.start and x not in self.captured:
                self.captured[x] = self.unknown(x, None)
        return super().term(x)

    def all_plain(self, inputs: Sequence[Data]) -> bool:
        """Then NumPy's rules for number types hold, and not the engine's."""
        return all(x in self.plain for x in inputs if isinstance(x, Node))

    def forward(self, op: Op, inputs: Sequence[Data], static: Mapping[str, Any], result: Data) -> None:
        super().forward(op, inputs, static, result)
        if op is ops.add and result.dtype == bool and not result.ndim:
            self.refuse(
                "adding two comparisons", "Python gives 2 where NumPy gives True: multiply one by 1.0"
            )
        if not self.going_back:
            if self.all_plain(inputs):
                self.plain.add(result)
            self.nodes.append(result)
            fresh = takewhile(
                lambda frame: frame not in self.callers and frame not in self.frames, users_frames()
            )
            self.frames.update(dict.fromkeys(fresh))

    def backward(self, node: Data, position: int, g: Data, share: Data, total: Data) -> None:
        self.gradients[self.term(node.origin().inputs[position])] = self.term(total)

    def check(self, test: Callable[..., None], inputs: Sequence[Data]) -> None:
        args = [self.term(x) for x in inputs]
        if not all(arg.literal for arg in args):
            self.steps.append(Term(None, Op(test.__name__, test, []), args))
            self.checks.add(self.steps[-1])

    def differentiate(self, root: Node, seed: Data) -> None:
        """`root.backward(seed)`, with the storing of the gradients put off until the code runs."""
        if not isinstance(seed, Node) or seed.shape != root.shape:
            seed = type(root).holding(root.seed(seed))
        with no_grad():
            grads = list(backpropagate(root, seed.astype(root.dtype)))
        for node, _ in grads:
            if node in self.results or (node.op and node.birth < self.start):
                self.refuse(
                    "backward() through a result that was computed outside", "Compute it inside the function"
                )
        self.effects.append({node: self.term(g) for node, g in grads if node.birth < self.start_of_body})

    def set_grad(self, node: Node, clears: bool) -> None:
        if not clears:
            self.refuse("setting .grad")
        if node.birth < self.start_of_body:
            self.effects.append(node)

    def defer(self, action: Callable[[], None], changes: Iterable[Node]) -> None:
        self.effects.append(action)
        self.stepped.update(changes)

    def refuse(self, how: str, advice: str = ADVICE) -> NoReturn:
        raise TypeError(f"{how} cannot be compiled, as the code would be right for this call alone. {advice}")
