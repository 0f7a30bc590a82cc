"""Doing for real the steps that a follower has only checked, as uncompiled code would have done them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..engine.backward import youngest_first
from ..engine.discarding import gradients
from ..engine.node import Node, run_backward, store_grads
from ..engine.observer import NOBODY, mode
from ..nn.on_values import call_unwrapped
from ..transforms.linearizing import captures_a_gradient, pull_back
from . import steps
from .steps import Input, Step

Given = Mapping[Step, tuple[Any, Any]]  # for each Input: the object, and its value when it was used


def do_for_real(
    done: Sequence[Step], given: Given, computed_to: int, keep: Callable[[Step, Any], Any]
) -> dict[Step, Any]:
    """Each step's result, as `keep` returns it. The steps before `computed_to` have had their effects."""
    now = {x: (x._value, x.requires_grad) for x, _ in given.values() if isinstance(x, Node)}
    made: dict[Step, Any] = {}
    try:
        with mode.using(observer=NOBODY):
            for at, step in enumerate(done):
                mode.grad_enabled = step.grad_enabled
                inputs = [_as_it_was(x, given) if isinstance(x, Input) else made[x] for x in step.sources]
                made[step] = keep(step, _repeat(step, inputs, is_new=at >= computed_to))
    finally:
        for node, (value, requires_grad) in now.items():
            node._value, node.requires_grad = value, requires_grad
    return made


def _as_it_was(source: Input, given: Given) -> Any:
    """A parameter may have been updated or frozen since its use, so it goes back for the moment."""
    x, value = given.get(source, (None, source.example))
    if isinstance(x, Node) and source.form:
        x._value, x.requires_grad = value, source.form.requires_grad
        return x
    return value


def _repeat(step: Step, inputs: list[Any], is_new: bool) -> Any:
    if step.function is run_backward:
        root, seed = steps.backward_arguments(inputs)
        grads = gradients(youngest_first(root), root.first_gradient(seed))
        return store_grads([(node, g) for node, g in grads.items() if node.op or is_new])
    if step.function is pull_back:
        return steps.new_gradients(*steps.pull_back_arguments(inputs, **step.settings))
    if step.function is call_unwrapped:
        return call_unwrapped(step.settings["function"], *inputs) if is_new else None
    if step.function is captures_a_gradient:
        return None
    assert step.function
    return step.function(*inputs, **step.settings)
