"""A module is a function with parameters, which it finds by looking through its own attributes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from typing import Any, Self

import numpy as np

from ..engine.backward import youngest_first
from ..engine.node import Node, clear_grads
from ..engine.observer import mode
from ..engine.op import Array
from ..engine.precision import as_array
from ..engine.record import clock
from ..engine.tree import items
from ..transforms.linearizing import running
from .members import Holder, all_members, is_saved_array, name_of, put


class Module(Holder):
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
    _parameter_names: frozenset[str] = frozenset()  # as last seen, to notice one that has been lost
    _stored_results: frozenset[str] = frozenset()  # names that are known to hold results on purpose

    def __init_subclass__(cls, **options: Any) -> None:
        """`self.w = Tensor(a) * 0.1` is a result, and would be neither trained nor saved. Say so."""
        super().__init_subclass__(**options)
        if init := vars(cls).get("__init__"):

            @wraps(init)
            def checked(self: Module, *args: Any, **kwargs: Any) -> None:
                init(self, *args, **kwargs)
                for name, member in vars(self).items():
                    for x in items(member):
                        if isinstance(x, Node) and x.op:
                            self._refuse_to_lose(name, x)
                self._leaves()

            cls.__init__ = checked  # type: ignore[assignment, method-assign]

    def __setattr__(self, name: str, new: Any) -> None:
        """A parameter may give way to another leaf, or to None. Anything else would end its training."""
        old, is_leaf = vars(self).get(name), isinstance(new, Node) and not new.op
        replaces_a_parameter = isinstance(old, Node) and old.role and old.requires_grad and new is not None
        # Under no_grad, `self.w = self.w * 0.1` gives a constant, which is not meant to freeze it.
        if replaces_a_parameter and not (is_leaf and (new.requires_grad or mode.grad_enabled)):
            self._refuse_to_lose(name, new)
        if is_leaf and (new.requires_grad or replaces_a_parameter):
            new.role = new.role or "parameter"
        super().__setattr__(name, new)

    def _refuse_to_lose(self, name: str, x: Any) -> None:
        if running.variables:  # a function that is being differentiated may swap its argument in
            return
        what = f"the result of {x.op.name}" if isinstance(x, Node) and x.op else "a constant"
        raise ValueError(
            f"{type(self).__name__}.{name} holds {what}, not a parameter. Do the arithmetic first, as in "
            "Tensor(a * 0.1), or on .data. For state that is not trained, start with requires_grad=False"
        )

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        start = next(clock)
        result = self.forward(*args, **kwargs)
        for node in (result,) if isinstance(result, Node) else items(result):
            if isinstance(node, Node) and node.index > start and node._op:
                # This call made the nodes whose index lies between the two readings. Pictures frame those.
                node.note = (self, start, next(clock), node.note)
        return result

    def walk(self) -> Iterator[tuple[str, "Module | Node"]]:
        """Every module and leaf within, under each dotted name that leads to it."""
        for path, x in all_members(self):
            if isinstance(x, Module) or (isinstance(x, Node) and not x.op):
                yield name_of(path), x

    def _leaves(self) -> dict[str, Node]:
        """Every leaf, by name. A name that held a parameter last time must not have lost it."""
        leaves, results = dict[str, Node](), dict[str, Node]()
        for path, x in all_members(self):
            if isinstance(x, (Node, np.ndarray)):
                name = name_of(path)
                if isinstance(x, Node):
                    (results if x._op else leaves)[name] = x
                if isinstance(x, Node) and not x._op and (x.requires_grad or x.role):
                    x.role = x.role or "parameter"
                elif name in self._parameter_names:
                    self._refuse_to_lose(name, x)
        for name, result in results.items():  # one that no parameter went into was meant to be a parameter
            if name not in self._stored_results:
                if not any(x.role or x._grad is not None for x in youngest_first(result)):
                    self._refuse_to_lose(name, result)
                vars(self)["_stored_results"] = self._stored_results | {name}
        if not running.variables:
            vars(self)["_parameter_names"] = frozenset(name for name, x in leaves.items() if x.requires_grad)
        return leaves

    def named_modules(self) -> list[tuple[str, "Module"]]:
        """This module, named "", and each one within it. A shared one is listed once."""
        return _once([(name, x) for name, x in self.walk() if isinstance(x, Module)])

    def named_parameters(self) -> list[tuple[str, Node]]:
        """Each leaf that has a gradient. A shared one is listed once, under its first name."""
        return _once([(name, leaf) for name, leaf in self._leaves().items() if leaf.requires_grad])

    def parameters(self) -> list[Node]:
        """What to hand an optimizer."""
        return [leaf for _, leaf in self.named_parameters()]

    def zero_grad(self) -> None:
        """Clear the gradients, which `backward()` would otherwise add to. Those of frozen leaves go too."""
        mode.observer.call(clear_grads, [*self._leaves().values(), *self._own_parameters()])

    def _own_parameters(self) -> list[Node]:
        """A subclass may list its parameters itself, as in micrograd."""
        return [] if type(self).parameters is Module.parameters else list(self.parameters())

    def train(self, mode: bool = True) -> Self:
        """Switch dropout and batch norm to training, here and in every module within."""
        for _, module in self.named_modules():
            module.training = mode
        return self

    def eval(self) -> Self:
        """Switch dropout off, and batch norm to its running averages."""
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

    def _arrays(self) -> dict[str, tuple[Any, Any, Array]]:
        """The plain arrays to save, by name, each with its holder and its key there."""
        found = dict(all_members(self))
        return {
            name_of(path): (found[path[:-1]], path[-1], x)
            for path, x in found.items()
            if is_saved_array(path, x)
        }

    def state_dict(self) -> dict[str, Array]:
        """A copy of every leaf, frozen ones too, and of every plain array, under PyTorch's names."""
        state = {name: leaf._read() for name, leaf in self._leaves().items()}
        state |= {name: array for name, (_, _, array) in self._arrays().items()}
        return {name: np.array(array, order="C") for name, array in state.items()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take the values in `state`, which may lack the plain arrays. On any mismatch, nothing changes."""
        leaves, arrays = self._leaves(), self._arrays()
        own: dict[str, Any] = leaves | {name: array for name, (_, _, array) in arrays.items()}
        problems = [f"unexpected key {name!r}" for name in state if name not in own]
        new: dict[str, Array] = {}
        by_leaf: dict[Node, Array] = {}
        for name in filter(state.__contains__, own):
            given, old = as_array(np.asarray(state[name])), own[name]
            with np.errstate(invalid="ignore"):
                value = new[name] = given.astype(old.dtype)
            if value.shape != old.shape:
                problems.append(f"{name!r} has shape {value.shape}, but the model's has {old.shape}")
            elif old.dtype.kind != "f" and not np.array_equal(value, given):
                problems.append(f"{name!r} is {old.dtype} in the model, which cannot hold the values given")
            elif name in leaves and not np.array_equal(by_leaf.setdefault(old, value), value, equal_nan=True):
                problems.append(f"{name!r} is shared in the model, but was given two different values")
        given_leaves = {leaves[name] for name in leaves.keys() & state.keys()}
        problems += [f"missing key {name!r}" for name, leaf in leaves.items() if leaf not in given_leaves]
        if problems:
            raise ValueError(f"these weights do not fit this {type(self).__name__}: {'; '.join(problems)}")
        for leaf, value in by_leaf.items():
            leaf._set_data(value)
        for name in arrays.keys() & new.keys():
            holder, key, old = arrays[name]
            put(holder, key, new[name] if isinstance(old, np.ndarray) else new[name][()])

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {sum(p.size for p in self.parameters())} parameters>"


def _once(named: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    first: dict[int, tuple[str, Any]] = {}
    for name, x in named:
        first.setdefault(id(x), (name, x))
    return list(first.values())
