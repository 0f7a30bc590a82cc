"""One call of a function, as a list of steps. A step says what was done to what, and holds no result."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..engine import ops
from ..engine.node import Node, run_backward
from ..engine.observer import mode
from ..engine.op import Op, Settings
from ..transforms.linearizing import pull_back

NOTHING = object()


@dataclass(slots=True)
class Form:
    """All that generated code needs to know about a value in advance."""

    kind: type
    shape: tuple[int, ...] = ()
    dtype: Any = None
    requires_grad: bool = False
    op: Op | None = None
    ndim: int = 0
    size: int = 1


def form_of(x: Any, value: Any) -> Form:
    """The form of `x`, a node, an array or a number, which holds `value`."""
    if isinstance(x, Node):
        return Form(type(x), value.shape, value.dtype, x.requires_grad, x._op, value.ndim, value.size)
    return Form(type(x)) if is_number(x) else Form(np.ndarray, value.shape, value.dtype)


def is_number(x: Any) -> bool:
    """Unlike a NumPy number, a Python one takes on the type of the array that it meets."""
    return type(x) is float or type(x) is int


@dataclass(eq=False, slots=True)
class Step:
    """An op, or another function such as a backward pass, applied to the results of earlier steps."""

    function: Callable[..., Any] | None
    sources: tuple["Step", ...] = ()
    settings: Settings = field(default_factory=dict)
    form: Form | None = None  # that of its result, if that is a node
    grad_enabled: bool = field(default_factory=lambda: mode.grad_enabled)
    is_plain: bool = False  # Python does it for real on every call, so it serves only to write `.source`
    new_inputs: tuple["Step", ...] = ()  # the sources that no earlier step uses
    example: Any = None  # an input's or a plain step's value, or a question's answer, in the recorded call
    name: str | None = None  # the user's
    expected: Any = NOTHING  # what later calls are to use in its place: a placeholder, or the same number


@dataclass(eq=False, slots=True)
class Input(Step):
    """Something that the steps use and did not make: a parameter, a batch or a number."""

    node: Node | None = None  # if the function captured it, or was given it with a gradient
    origin: Step | None = None  # the argument or plain step that it is a copy of, if that is known
    varies: bool = False  # has it been seen to differ between calls?
    count: int | None = None  # how many entries it picks, if it is a mask


def output(nodes: list[Node], at: int) -> Node:
    """The step that takes one gradient from the result of `pull_back`."""
    return nodes[at]


def effect() -> None:
    """A step that changes parameters or clears gradients. Its example is the function and its arguments."""


def end() -> None:
    """The last step of every call."""


@dataclass(eq=False)
class Recording:
    script: list[Step]  # all that happened
    name: str
    arguments: list[tuple[str, Any]]  # each parameter's name, with steps nested as its value was
    result: Any  # what the function returned, with steps in place of the values

    def __post_init__(self) -> None:
        self.steps = [step for step in self.script if not step.is_plain]  # what a later call has to repeat
        self.losses: set[Step] = set()  # returned after their backward(), so as plain numbers
        self.may_discard = any(getattr(step.function, "discards", False) for step in self.script)
        # Checking a step costs nearly as much as running its op, so most of the gain is in the backward pass.
        self.gains_time = len(self.steps) > 16 or any(
            x.function in (run_backward, pull_back) for x in self.steps
        )
        self.is_whole = True  # did the function do nothing with nodes besides these steps?
        self.needs_care = False  # has a discarded entry held a nan or an infinity?


def is_slicing(op: Op) -> bool:
    return op is ops.index or op is ops.select


def new_gradients(as_graph: bool, out: Node, seed: Any, variables: list[Node]) -> list[Node]:
    """`pull_back`, with each gradient in a node of its own, so that each can be a step."""
    with mode.using(grad_enabled=True):
        return [ops.identity(g) for g in pull_back(as_graph, out, seed, variables)]


def backward_arguments(inputs: list[Any]) -> tuple[Node, Any]:
    """The root and the seed of a backward pass, whose step lists a seed only if one was given."""
    return inputs[0], inputs[1] if len(inputs) > 1 else None


def pull_back_inputs(as_graph: bool, out: Node, seed: Any, variables: list[Node]) -> tuple[Any, Settings]:
    """The arguments of `pull_back`, as a step's inputs and settings."""
    seeds = [] if seed is None else [seed]
    return (out, *seeds, *variables), {"as_graph": as_graph, "has_seed": seed is not None}


def pull_back_arguments(
    inputs: list[Any], as_graph: bool, has_seed: bool
) -> tuple[bool, Node, Any, list[Node]]:
    """The reverse of `pull_back_inputs`."""
    return as_graph, inputs[0], inputs[1] if has_seed else None, inputs[1 + has_seed :]


def identities(inputs: Iterable[Any], start: int, given: list[Node]) -> list[Any]:
    """What `captures_a_gradient` asks of the graph's leaves, besides their places in the graph."""
    leaves, among = [x for x in inputs if isinstance(x, Node) and x.requires_grad], set(given)
    return [len(set(leaves)), *((x.index > start, x in among) for x in leaves)]


def same_values(a: Any, b: Any) -> bool:
    """Bit for bit, so that nan is nan and -0.0 is not 0.0."""
    if is_number(a):
        return repr(a) == repr(b)
    return bool(a.shape == b.shape and a.tobytes() == b.tobytes())
