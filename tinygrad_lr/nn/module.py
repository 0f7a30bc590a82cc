"""A module is a function with parameters, which it finds by looking through its own attributes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..engine.node import Node, clock
from ..engine.op import Data
from ..engine.precision import as_array
from ..engine.tree import leaves


class Module:
    """Subclass it, keep parameters and other modules in attributes, lists or dicts, and define `forward`.

    >>> from tinygrad_lr import Value
    >>> class Line(Module):
    ...     def __init__(self):
    ...         self.slope, self.offset = Value(2.0), Value(1.0)
    ...     def forward(self, x):
    ...         return self.slope * x + self.offset
    >>> Line()(3.0).data, [name for name, _ in Line().named_parameters()]
    (7.0, ['slope', 'offset'])
    """

    training = True

    def __init_subclass__(cls, **options: Any) -> None:
        """`self.w = Tensor(a) * 0.1` is a result, and would be neither trained nor saved. Say so."""
        super().__init_subclass__(**options)
        if init := vars(cls).get("__init__"):

            @wraps(init)
            def checked(self: Module, *args: Any, **kwargs: Any) -> None:
                init(self, *args, **kwargs)
                for name, x in vars(self).items():
                    for node in leaves(x):
                        if isinstance(node, Node) and node.op:
                            raise ValueError(
                                f"{cls.__name__}.{name} holds the result of {node.op.name}, not a parameter: "
                                "do the arithmetic first, as in Tensor(a * 0.1), or do it in forward"
                            )

            cls.__init__ = checked  # type: ignore[assignment, method-assign]

    def forward(self, *args: Any, **kwargs: Any) -> Data:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def __call__(self, *args: Any, **kwargs: Any) -> Data:
        start = next(clock)
        result = self.forward(*args, **kwargs)
        # The nodes born between two ticks of the clock are this call's, which lets pictures group them.
        for node in (result,) if isinstance(result, Node) else leaves(result):
            if isinstance(node, Node) and node.op and node.birth > start:
                node.layer = (self, start, next(clock), node.layer)
        return result

    def members(self) -> Mapping[Any, Any]:
        """Where to look for parameters and modules, by name."""
        return vars(self)

    def walk(self) -> Iterator[tuple[str, Any]]:
        """Every module and leaf within, under each dotted name that leads to it."""
        stack: list[tuple[str, Any, tuple[int, ...]]] = [("", self, ())]
        while stack:
            name, item, parents = stack.pop()
            if id(item) in parents:
                continue
            if isinstance(item, Module) or (isinstance(item, Node) and not item.op):
                yield name, item
            within = (*parents, id(item))
            for key, x in reversed(_members(item)):
                stack.append((f"{name}.{key}" if name else str(key), x, within))

    def _once(self, kind: type) -> list[tuple[str, Any]]:
        first: dict[int, tuple[str, Any]] = {}
        for name, item in self.walk():
            if isinstance(item, kind):
                first.setdefault(id(item), (name, item))
        return list(first.values())

    def named_modules(self) -> list[tuple[str, "Module"]]:
        """This module, named "", and each one within it."""
        return self._once(Module)

    def named_parameters(self) -> list[tuple[str, Node]]:
        """Each leaf that has a gradient. A shared one is listed once, under its first name."""
        return [(name, leaf) for name, leaf in self._once(Node) if leaf.requires_grad]

    def parameters(self) -> list[Node]:
        """What to hand an optimizer."""
        return [leaf for _, leaf in self.named_parameters()]

    def zero_grad(self) -> None:
        """Clear the gradients, which `backward()` would otherwise add to."""
        for leaf in self.parameters():
            leaf._set_grad(None)

    def train(self, mode: bool = True) -> Self:
        """Switch dropout on, here and in every module within."""
        for _, module in self.named_modules():
            module.training = mode
        return self

    def eval(self) -> Self:
        """Switch dropout off."""
        return self.train(False)

    @contextmanager
    def in_mode(self, training: bool) -> Iterator[None]:
        """`train(training)` for the length of a block."""
        before = [(module, module.training) for _, module in self.named_modules()]
        try:
            self.train(training)
            yield
        finally:
            for module, was in before:
                module.training = was

    def _leaves(self) -> dict[str, Any]:
        return {name: item for name, item in self.walk() if isinstance(item, Node)}

    def state_dict(self) -> dict[str, NDArray[Any]]:
        """A copy of every leaf, frozen ones too, under PyTorch's names."""
        return {name: np.array(leaf._read("state_dict"), order="C") for name, leaf in self._leaves().items()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take the values in `state`, keeping each leaf's type. On any mismatch, nothing changes."""
        own, new = self._leaves(), dict[Any, NDArray[Any]]()
        problems = [f"unexpected key {name!r}" for name in state if name not in own]
        for name, leaf in own.items():
            if name in state:
                value = as_array(np.asarray(state[name])).astype(leaf.dtype)
                if value.shape != leaf.shape:
                    problems.append(f"{name!r} has shape {value.shape}, but the model's has {leaf.shape}")
                elif not np.array_equal(new.get(leaf, value), value, equal_nan=True):
                    problems.append(f"{name!r} is shared in the model, but was given two different values")
                new[leaf] = value
        problems += [f"missing key {name!r}" for name, leaf in own.items() if leaf not in new]
        if problems:
            raise ValueError(f"these weights do not fit this {type(self).__name__}: {'; '.join(problems)}")
        for leaf, value in new.items():
            leaf.data = value

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {sum(p.size for p in self.parameters())} parameters>"


def _members(item: Any) -> list[tuple[Any, Any]]:
    """What a module, a container, or a plain object with `parameters()` as in micrograd, holds."""
    if isinstance(item, Module):
        item = item.members()
    elif hasattr(item, "parameters") and not isinstance(item, type):
        item = getattr(item, "__dict__", ())
    pairs = (
        item.items()
        if isinstance(item, Mapping)
        else enumerate(item if isinstance(item, (list, tuple)) else ())
    )
    return [(key, x) for key, x in pairs if type(x) not in (int, float, str, bool)]
