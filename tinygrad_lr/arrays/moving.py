"""NumPy's functions that only move entries. One rule, in `moves`, serves nearly all of them."""

from functools import partial
from typing import Any

import numpy as np

from ..engine.functions import array_or_node
from ..engine.op import Array
from .defining import Function, define, moves, register, replace, with_rule

MOST_PARTS = 16  # the rule for each part of a join passes over the whole result, so long joins go in stages


def _refuses_layout(arguments: dict[str, Any]) -> str | None:
    order = arguments.get("order", "C")
    return None if order in ("C", "F") else f"order={order!r}"


def _refuses_computed_padding(arguments: dict[str, Any]) -> str | None:
    mode = arguments.get("mode", "constant")
    return None if mode in ("constant", "edge", "reflect", "symmetric", "wrap") else f"mode={mode!r}"


# These only give the same entries another shape, so the gradient just takes the old one.
with_rule(np.squeeze, lambda g, out, a, axis=None: g.reshape(a.shape), view=True)
with_rule(np.expand_dims, lambda g, out, a, axis: g.reshape(a.shape), view=True)
with_rule(np.copy, lambda g, out, a, order=None: g)

for _function, _takes in {
    np.moveaxis: "a source destination",
    np.rollaxis: "a axis start",
    np.matrix_transpose: "x",
    np.flip: "m axis",
    np.flipud: "m",
    np.fliplr: "m",
    np.rot90: "m k axes",
    np.diagonal: "a offset axis1 axis2",
}.items():
    moves(_function, _takes, view=True)  # type: ignore[arg-type]

for _function, _takes in {
    np.append: "arr values axis",
    np.insert: "arr obj values axis",
    np.delete: "arr obj axis",
    np.repeat: "a repeats axis",
    np.tile: "A reps",
    np.roll: "a shift axis",
    np.take: "a indices axis mode",
    np.take_along_axis: "arr indices axis",
    np.diag: "v k",
    np.diagflat: "v k",
    np.tril: "m k",
    np.triu: "m k",
    np.block: "arrays",
}.items():
    moves(_function, _takes)  # type: ignore[arg-type]

moves(np.ravel, "a order", refuses=_refuses_layout, view=True)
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


for _join in (np.vstack, np.hstack, np.dstack, np.column_stack):
    replace(_join, partial(_in_stages, moves(_join, "tup")))
for _promote in (np.atleast_1d, np.atleast_2d, np.atleast_3d):
    replace(_promote, partial(_each, moves(_promote, "arys", view=True)))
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
