"""Work that needs values and makes no node: checking a loss's targets, or drawing dropout's noise.

Going through here lets `compile` repeat that work on every call. It copies the function into the
code that it writes, so the function must use NumPy alone.
"""

from collections.abc import Callable
from typing import Any

from ..engine.node import unwrap
from ..engine.observer import mode


def on_values(function: Callable[..., Any], *inputs: Any) -> Any:
    return mode.observer.call(call_unwrapped, function, *inputs)


def call_unwrapped(function: Callable[..., Any], *inputs: Any) -> Any:
    return function(*map(unwrap, inputs))
