"""An optimizer's step as loops. They come from running its own `update` on nodes."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine.observer import mode
from ...engine.tensor import Tensor
from ...engine.tree import tree_map
from ...optim import SGD, Adam, AdamW, Optimizer
from ...symbolic.terms import Tape, Term
from .opening import OpeningTape
from .source import LoopSource

# The numbers that may change from step to step. A subclass may read anything, so it is left to NumPy.
SETTINGS: dict[type, tuple[str, ...]] = {SGD: ("lr", "weight_decay", "momentum")}
SETTINGS[Adam] = SETTINGS[AdamW] = ("lr", "weight_decay", "eps", "betas")
MOST_KEPT = 16


class Updates:
    def __init__(self) -> None:
        self.functions: dict[Any, Callable[..., Any]] = {}

    def __call__(self, function: Callable[..., Any], *args: Any) -> Any:
        """Do some work that a compiled function has asked for. If that is an optimizer's step, use loops."""
        optimizer = getattr(function, "__self__", None)
        is_ours = type(optimizer) in SETTINGS and vars(optimizer).keys().isdisjoint(("update", "decay"))
        return None if is_ours and self._step(optimizer) else function(*args)

    def _step(self, optimizer: Any) -> bool:
        """False if some parameter is frozen, has no gradient, or has taken fewer steps than another."""
        weights, grads, states = [], [], optimizer.state
        steps_taken, state_size = states[0].get("t"), len(states[0])
        for p, state in zip(optimizer.params, states, strict=True):
            if (
                p._grad is None
                or not p.requires_grad
                or len(state) != state_size
                or state.get("t") != steps_taken
            ):
                return False
            weights.append(p._value)
            grads.append(p._grad)
        # The key holds all that `update` may branch on. The settings' values are arguments of the code.
        settings = [getattr(optimizer, name) for name in SETTINGS[type(optimizer)]]
        key = (optimizer, state_size, *map(bool, settings[1:]), *map(id, optimizer.params))
        if not (function := self.functions.get(key)):
            if not state_size and (isinstance(optimizer, Adam) or optimizer.momentum):
                return False  # the first step makes the state
            if len(self.functions) >= MOST_KEPT:
                self.functions.clear()
            function = self.functions[key] = _Traced(optimizer, settings, weights, grads).function
        new_weights, new_states = function(settings, weights, grads, states)
        for p, value in zip(optimizer.params, new_weights, strict=True):
            p._value, p.role = value, "parameter"
        for state, new in zip(states, new_states, strict=True) if state_size else ():
            state.update(new)
        return True


class _ReadingTape(OpeningTape):
    def bypassed(self) -> None:
        """`if self.momentum:` reads a setting. Whether each is 0 is part of the code's key."""


class _Traced:
    """The settings become constant nodes, which take on float32 where they meet it, as Python's floats do."""

    def __init__(
        self, optimizer: Optimizer, settings: list[Any], weights: list[Any], grads: list[Any]
    ) -> None:
        self.tape: Tape = _ReadingTape()
        self.names, self.gradient_of = dict[Term, str](), dict[Term, Term]()
        given = {"settings": settings, "weights": weights, "grads": grads, "states": optimizer.state}
        nodes = tree_map(lambda x: Tensor.wrap(np.asarray(x)[()]), given)
        for state in nodes["states"]:  # they have all taken as many steps
            state.update({"t": nodes["states"][0]["t"]} if "t" in state else {})
        arguments = list(tree_map(self.tape.unknown, nodes).items())
        twin = copy.copy(optimizer)
        vars(twin).update(zip(SETTINGS[type(twin)], nodes["settings"], strict=True))
        with mode.using(observer=self.tape), np.errstate(all="ignore"):
            new = list(map(twin.update, nodes["weights"], nodes["grads"], nodes["states"]))
        result = tree_map(self.tape.term, (new, nodes["states"]))
        self.function = LoopSource(self, "update", arguments, [], result, copies=False).function()
