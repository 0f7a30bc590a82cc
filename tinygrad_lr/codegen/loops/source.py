"""A function that calls kernels where it can, and NumPy in between."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...engine import ops
from ...symbolic.notation import ATOM, Text
from ...symbolic.terms import Term
from ..source import Source
from . import machine
from .entries import axis_order, dtype_of
from .kernel import Kernel, type_name
from .opening import OpeningTape
from .plan import Plan


class LoopSource(Source):
    """What is compiled holds none of the user's names, so that programs with the same loops share them."""

    Tape = OpeningTape

    def _statements(self, steps: list[Term]) -> Iterator[str]:
        plan = Plan(steps, self.outputs)
        self.kernels: dict[tuple[str, machine.Signature], str] = {}  # the name of each distinct one
        self.notation.unique.counts |= {"njit": 1, "add": 1}
        self.from_loops = {term for term in steps if plan.is_stored(term)}
        self.uses.update(arg for term in plan.kinds for arg in term.args)  # so that each gets a variable
        for python, kernels in plan.stages:
            yield from super()._statements(python)
            for nests in kernels:
                yield from self._call(
                    Kernel(plan, nests, lambda _: None), lambda n=nests: Kernel(plan, n, self._known_as)
                )

    def _known_as(self, term: Term) -> str | None:
        return self._wanted(term) or (self.texts[term].text if not term.op and term in self.texts else None)

    def _call(self, kernel: Kernel, named: Callable[..., Kernel]) -> Iterator[str]:
        types = [(dtype_of(x), len(x.shape)) for x in kernel.inputs] + [(np.dtype(int), 0)] * len(
            kernel.lengths
        )
        key = kernel.text("kernel"), tuple(types)
        if key not in self.kernels:
            name = self.kernels[key] = self.notation.identifier(f"loops{len(self.kernels) + 1}")
            if self.to_read:
                self.notation.definitions[name] = f"{machine.DECORATOR}\n{named().text(name)}"
        given = [*map(self._argument, kernel.inputs), *map(str, kernel.lengths)]
        call = f"{self.kernels[key]}({', '.join(given)})"
        names = [self._name(term, self._wanted(term) or next(self.temporaries)) for term in kernel.outputs]
        yield f"{', '.join(names)} = {call}"
        for name, term in zip(names, kernel.outputs, strict=True):
            if not term.shape:  # numba returns a Python number
                yield f"{name} = {type_name(dtype_of(term))}({name})"
            elif (order := axis_order(term)) != tuple(sorted(order)):
                yield f"{name} = {name}.transpose({tuple(map(int, np.argsort(order)))})"

    def _argument(self, term: Term) -> str:
        text, order, dtype = (
            self.texts.get(term) or self.notation.literal(term, None),
            axis_order(term),
            dtype_of(term),
        )
        if order != tuple(sorted(order)):
            text = Text(f"{text.within(ATOM)}.transpose({order})")
        if term in self.from_loops or (term.op is ops.astype and not term.shape):
            return text.text
        if not term.shape:
            return f"{type_name(dtype)}({text.text})"
        return text.text if self.to_read else f"np.ascontiguousarray({text.text})"

    def header(self) -> str:
        return machine.HEADER if self.to_read and self.kernels else super().header()

    def function(self) -> Callable[..., Any]:
        compiled = machine.compile_all(list(self.kernels))
        self.notation.users_ops |= zip(self.kernels.values(), compiled, strict=True)
        return super().function()
