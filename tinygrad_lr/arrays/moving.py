"""NumPy's functions that only move entries. One rule, in `moves`, serves the less usual ones."""

import math
from functools import partial
from typing import Any

import numpy as np

from ..engine.functions import array_or_node
from ..engine.op import Array, Op
from .defining import Function, define, moves, register, replace, with_rule

MOST_PARTS = 16  # the rule for each part of a join is handed all the others, so long joins go in stages


def _refuses_layout(arguments: dict[str, Any]) -> str | None:
    order = arguments.get("order", "C")
    return None if order in ("C", "F") else f"order={order!r}"


def _refuses_computed_padding(arguments: dict[str, Any]) -> str | None:
    mode = arguments.get("mode", "constant")
    return None if mode in ("constant", "edge", "reflect", "symmetric", "wrap") else f"mode={mode!r}"


def _unravel(g: Array, out: Array, a: Array, order: str = "C") -> Any:
    return g.reshape(a.shape) if order == "C" else g.reshape(a.shape[::-1]).T


# These only give the same entries another shape, so the gradient just takes the old one.
with_rule(np.squeeze, lambda g, out, a, axis=None: g.reshape(a.shape), view=True)
with_rule(np.expand_dims, lambda g, out, a, axis: g.reshape(a.shape), view=True)
with_rule(np.ravel, _unravel, refuses=_refuses_layout, view=True)
with_rule(np.copy, lambda g, out, a, order=None: g)

# These are undone by themselves, which is many times quicker than the general rule.
with_rule(np.flip, lambda g, out, m, axis=None: np.flip(g, axis), view=True)
with_rule(np.flipud, lambda g, out, m: np.flipud(g), view=True)
with_rule(np.fliplr, lambda g, out, m: np.fliplr(g), view=True)
with_rule(np.matrix_transpose, lambda g, out, x: g.mT, view=True)
with_rule(np.rot90, lambda g, out, m, k=1, axes=(0, 1): np.rot90(g, -k, axes), view=True)
with_rule(np.moveaxis, lambda g, out, a, source, destination: np.moveaxis(g, destination, source), view=True)
with_rule(np.roll, lambda g, out, a, shift, axis=None: np.roll(g, (-np.array(shift, int)).tolist(), axis))
with_rule(np.tril, lambda g, out, m, k=0: np.tril(g, k))
with_rule(np.triu, lambda g, out, m, k=0: np.triu(g, k))

moves(np.rollaxis, "a axis start", view=True)
moves(np.diagonal, "a offset axis1 axis2", view=True)
for _function, _takes in {
    np.append: "arr values axis",
    np.insert: "arr obj values axis",
    np.delete: "arr obj axis",
    np.repeat: "a repeats axis",
    np.tile: "A reps",
    np.take: "a indices axis mode",
    np.take_along_axis: "arr indices axis",
    np.diag: "v k",
    np.diagflat: "v k",
    np.block: "arrays",
}.items():
    moves(_function, _takes)  # type: ignore[arg-type]

moves(np.pad, "array pad_width mode constant_values", refuses=_refuses_computed_padding)


def _in_stages(join: Function, tup: Any, **keywords: Any) -> Any:
    parts = list(tup)
    while len(parts) > MOST_PARTS:
        parts = [join(parts[i : i + MOST_PARTS], **keywords) for i in range(0, len(parts), MOST_PARTS)]
    return join(parts, **keywords)


def _each(function: Function, *arrays: Any) -> Any:
    return function(*arrays) if len(arrays) == 1 else tuple(map(function, arrays))


def _grids(grid: Function, *xi: Any, **keywords: Any) -> tuple[Any, ...]:
    return tuple(grid(*xi, _part=part, **keywords) for part in range(len(xi)))


def _own_part(axis: int, op: Op, position: int, g: Array, out: Array, *parts: Array, call: Any) -> Any:
    """Each part of a join is a slice of the result along `axis`, perhaps with axes of length 1 added."""
    axis = min(axis, g.ndim - 1)
    across = math.prod(g.shape[:axis] + g.shape[axis + 1 :]) or 1
    start = sum(part.size for part in parts[:position]) // across
    own = g[(slice(None),) * axis + (slice(start, start + parts[position].size // across),)]
    return own.reshape(parts[position].shape)


for _join, _axis in [(np.vstack, 0), (np.hstack, 1), (np.column_stack, 1), (np.dstack, 2)]:
    replace(_join, partial(_in_stages, define(_join, partial(_own_part, _axis), ["tup"])))  # type: ignore[arg-type]
for _promote in (np.atleast_1d, np.atleast_2d, np.atleast_3d):
    replace(
        _promote, partial(_each, with_rule(_promote, lambda g, out, arys: g.reshape(arys.shape), view=True))
    )
replace(np.meshgrid, partial(_grids, moves(np.meshgrid, "xi copy sparse indexing")))


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    """As nested `where`s, so that an entry that is not chosen sends back exactly 0."""
    result = default
    for test, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        result = np.where(test, choice, result)
    return result


def _split(function: Function, ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """Each part is a slice. NumPy's own function, run on the positions along the axis, says which."""
    x, axis = array_or_node(ary), range(ary.ndim)[axis]
    parts = function(np.arange(x.shape[axis]), np.asarray(indices_or_sections)[()])
    ends = [(int(part[0]), int(part[-1]) + 1) if part.size else (0, 0) for part in parts]
    return [x[(slice(None),) * axis + (slice(*pair),)] for pair in ends]


register(np.select, _select)
register(np.split, partial(_split, np.split))
register(np.array_split, partial(_split, np.array_split))
register(np.vsplit, lambda ary, indices_or_sections: _split(np.split, ary, indices_or_sections, 0))
register(np.dsplit, lambda ary, indices_or_sections: _split(np.split, ary, indices_or_sections, 2))
register(
    np.hsplit, lambda ary, indices_or_sections: _split(np.split, ary, indices_or_sections, int(ary.ndim > 1))
)


def _unsort(g: Array, out: Array, a: Array, axis: int | None) -> Any:
    """The k-th smallest entry of the input became the k-th smallest of the output."""
    x, axis = (a.reshape(-1), 0) if axis is None else (a, axis)
    by_rank = np.take_along_axis(g, np.argsort(out, axis, kind="stable"), axis)
    return np.take_along_axis(by_rank, np.argsort(np.argsort(x, axis, kind="stable"), axis), axis).reshape(
        a.shape
    )


with_rule(np.sort, lambda g, out, a, axis=-1, kind=None, stable=None: _unsort(g, out, a, axis))
with_rule(np.partition, lambda g, out, a, kth, axis=-1: _unsort(g, out, a, axis))
define(np.argsort, None, ["a", "axis", "kind", "stable"])
