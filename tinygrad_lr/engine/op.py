"""An op is a function, together with one derivative rule for each of its inputs.

A rule is given `g`, the gradient of the op's output, and returns that input's share of it. For
`out = a * b`, the rule for `a` is `g * b`. The field calls such a rule a vector-Jacobian product,
or vjp.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]  # or a NumPy number, which acts as an array with no axes
Rule: TypeAlias = Callable[..., Array]
Settings: TypeAlias = Mapping[str, Any]
NO_SETTINGS: Settings = {}


class Operand:
    """The base class of Value and Tensor. An op that is given one calls its `_apply`, which makes a node."""

    __slots__ = ()

    @staticmethod
    def _apply(op: "Op", inputs: tuple[Any, ...], settings: Settings) -> Any:
        raise NotImplementedError


class Op:
    """A differentiable function: `forward(*inputs)`, and `vjps[i](g, out, *inputs)` for input i.

    >>> import tinygrad_lr as tl
    >>> cube = tl.Op("cube", forward=lambda x: x**3, vjps=[lambda g, out, x: g * 3 * x**2])
    >>> print(cube(2.0), tl.grad(cube)(2.0), tl.grad(tl.grad(cube))(2.0))
    8.0 12.0 12.0

    An input whose rule is `None` gets no gradient. Nor does a keyword, such as an axis: it is a
    setting, which the forward function and every rule receive. An op that takes any number of
    inputs gives `vjps` as a function from an input's position to its rule.
    """

    def __init__(
        self,
        name: str,
        forward: Callable[..., Any],
        vjps: Sequence[Rule | None] | Callable[[int], Rule | None],
        help: str = "",
        *,  # the rest describe the ops of the table, and a first reading can skip them
        numpy: Callable[..., Any] | None = None,  # NumPy's function for it, if that is not `forward`
        elementwise: bool = False,  # each entry of the output comes from the same entry of each input
        view: bool = False,  # the output is a part of the first input, or all of it rearranged
        discards: bool = False,  # a mask chooses which entries reach the output
        builtin: bool = False,  # it is the package's own, and known not to write into its arguments
    ) -> None:
        self.name, self.vjps, self.help = name, vjps, help
        self.forward = forward if builtin else _on_copies(forward)
        self.numpy = numpy or (forward if isinstance(forward, np.ufunc) else None)
        self.elementwise, self.view, self.discards, self.builtin = elementwise, view, discards, builtin
        if help:  # what `help(tl.exp)` shows.
            self.__doc__ = f"{name}({', '.join(self.input_names)}): {help}"

    def __call__(self, *inputs: Any, **settings: Any) -> Any:
        """On nodes, the result is a node. On plain numbers and arrays, it is plain too."""
        for x in inputs:
            if isinstance(x, Operand):
                return x._apply(self, inputs, settings)
        return self.forward(*inputs, **settings)

    def rules(self, n_inputs: int) -> Sequence[Rule | None]:
        """One rule, or None, for each of `n_inputs` inputs."""
        rules = list(map(self.vjps, range(n_inputs))) if callable(self.vjps) else self.vjps
        if len(rules) != n_inputs:
            raise TypeError(
                f"{self.name} was given {n_inputs} input(s) but has {len(rules)} rule(s): "
                "it needs one rule per input, and other settings passed as keywords"
            )
        if self.builtin:
            return rules
        return [None if rule is None else _on_copies(rule) for rule in rules]

    @property
    def input_names(self) -> list[str]:
        """As a rule names them, after `g` and `out`."""
        rules = [self.vjps(0)] if callable(self.vjps) else self.vjps
        rule = next(filter(None, rules), lambda g, out, x: g)
        return list(inspect.signature(rule).parameters)[2:]

    def __repr__(self) -> str:
        return f"Op({self.name!r})"


def _on_copies(function: Callable[..., Any]) -> Callable[..., Any]:
    """Nodes share arrays, so a user's function gets copies. Then `g[x < 0] = 0` in a rule does no harm."""

    def copy(x: Any) -> Any:
        return x.copy() if isinstance(x, np.ndarray) else x

    return lambda *args, **settings: copy(function(*map(copy, args), **settings))
