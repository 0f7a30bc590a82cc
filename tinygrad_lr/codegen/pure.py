"""`pure=True`: one function for the whole call, which runs in place of the user's Python."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.discarding import all_finite
from ..engine.node import Node, run_backward, store_grads
from ..engine.precision import as_array
from ..nn.on_values import call_unwrapped
from . import steps
from .backends import Backend
from .steps import Recording
from .whole_call import WholeCall


class CannotTrace(Exception):
    """An argument is of a kind, such as a model or a data frame, whose contents the code could not follow."""


def read_argument(x: Any, form: list[Any]) -> Any:
    """An argument as the code takes it. All else that the code depends on is added to `form`."""
    if isinstance(x, Node):
        form.append((type(x), x._value.shape, x._value.dtype, x.requires_grad and id(x)))
        return x._value
    if type(x) is np.ndarray and x.dtype.char in "dflq?" and x.dtype.isnative:
        form.append((x.shape, x.dtype))
        return x
    if isinstance(x, float):
        form.append(float)
        return np.float64(x)
    if isinstance(x, (list, tuple)):
        form.append((type(x), len(x)))
        return [read_argument(item, form) for item in x]
    if type(x) is dict:
        form.append(tuple(x))
        return {key: read_argument(item, form) for key, item in x.items()}
    if isinstance(x, (np.generic, np.ndarray)) and x.dtype.kind in "biuf" and not hasattr(x, "mask"):
        form.append((x.shape, x.dtype))
        return as_array(x)[()]
    if x is None or isinstance(x, (int, str)):
        form.append((type(x), x))
        return x
    raise CannotTrace


class Program:
    def __init__(self, recording: Recording, backend: Backend) -> None:
        self.recording, self.backend = recording, backend
        draws = any(step.function is call_unwrapped and step.example is not None for step in recording.script)
        recording.needs_care |= recording.may_discard and draws  # a second try would draw again
        self._write()

    def _write(self) -> None:
        recording = self.recording
        call = WholeCall(recording, self.backend, recording.needs_care)
        self.is_guarded = recording.may_discard and not call.careful and bool(call.gradients)
        source = call.source(extra=call.gradients if self.is_guarded else [])
        self.function, self.has_gradients = source.function(), source.has_gradients
        self.captured = [node for node in call.captured.values() if node is not None]
        self.kinds = self._kinds()
        # What is left to do once the code has run, in order: store gradients in these nodes, or call.
        self.effects: list[list[Node] | tuple[Callable[..., None], Any]] = [
            step.example if step.function is steps.effect else list(call.stored_gradients(step))
            for step in recording.script
            if step.function in (steps.effect, run_backward)
        ]

    def _kinds(self) -> list[Any]:
        return [(node._value.dtype, node.requires_grad) for node in self.captured]

    def still_holds(self) -> bool:
        return self._kinds() == self.kinds

    def run(self, values: list[Any]) -> Any:
        values += [node._value for node in self.captured]
        if self.recording.may_discard:
            with np.errstate(all="ignore"):
                result = self.function(*values)
                if self.is_guarded and not all_finite(result[1]):
                    self.recording.needs_care = True
                    self._write()
                    result = self.function(*values)
        else:
            result = self.function(*values)
        result, gradients = (result[0], iter(result[1])) if self.has_gradients else (result, iter(()))
        for effect in self.effects:
            if isinstance(effect, list):
                store_grads(zip(effect, gradients, strict=False))
            else:
                self.backend.perform(effect[0], *effect[1])
        return result
