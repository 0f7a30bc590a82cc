"""NumPy's statistics and running totals."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..engine import ops
from ..engine.functions import Axis
from ..engine.node import Node
from ..engine.op import Array
from ..engine.tree import tree_map
from .defining import Function, composed, define, register, with_rule


def root_or_zero(x: Array, power: float = 0.5) -> Any:
    """A root of x, with the slope 0 at 0. A length or a spread has a kink there, as `abs` does."""
    return (x + (x == 0)) ** power * (x != 0)


def _reduced(reduce_first_axis: Function, a: Array, axis: Axis, keepdims: bool) -> Any:
    """A reduction over any axes, from one over the first axis."""
    axes = normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)
    others = [i for i in range(a.ndim) if i not in axes]
    rows = a.transpose((*axes, *others)).reshape((ops.count(a, axes), *(a.shape[i] for i in others)))
    result = reduce_first_axis(rows)
    return result.reshape([1 if i in axes else n for i, n in enumerate(a.shape)]) if keepdims else result


@composed(np.std)
def std(a: Array, axis: Axis = None, ddof: int = 0, keepdims: bool = False) -> Any:
    # Shifting changes no spread, and makes that of equal entries exactly 0, where their mean is rounded.
    shifted = a - ops.detach(a).max(axis, keepdims=True)
    return root_or_zero(shifted.var(axis, ddof=ddof, keepdims=keepdims))


@composed(np.prod)
def prod(a: Array, axis: Axis = None, keepdims: bool = False) -> Any:
    def in_pairs(x: Array) -> Any:
        """The usual rule, out / x, fails at a zero. Multiplying half by half needs no division."""
        while len(x) > 1:
            half = len(x) // 2
            x = np.concatenate([x[:half] * x[half : 2 * half], x[2 * half :]])
        return x.sum(axis=0)

    return _reduced(in_pairs, a, axis, keepdims)


@composed(np.cumprod)
def cumprod(a: Array, axis: int | None = None) -> Any:
    x, reach = a.reshape(-1) if axis is None else a.swapaxes(0, axis), 1
    while reach < len(x):  # each entry is the product of the last `reach` entries up to it
        x, reach = np.concatenate([x[:reach], x[reach:] * x[:-reach]]), 2 * reach
    return x.swapaxes(0, axis or 0)


def _cumsum_rule(g: Array, out: Array, a: Array, axis: int | None = None) -> Any:
    """Each entry went into its own total and into all the later ones."""
    backwards = (slice(None),) * range(g.ndim)[axis or 0] + (slice(None, None, -1),)
    return np.cumsum(g[backwards], axis)[backwards].reshape(a.shape)


with_rule(np.cumsum, _cumsum_rule)


@composed(np.average)
def average(a: Array, axis: Axis = None, weights: Array | None = None, keepdims: bool = False) -> Any:
    if weights is None:
        return a.mean(axis, keepdims=keepdims)
    if weights.shape != a.shape:  # then they lie along the axes given
        axes = normalize_axis_tuple(axis, a.ndim)  # type: ignore[arg-type]
        shape = [n if i in axes else 1 for i, n in enumerate(a.shape)]
        weights = weights.transpose(np.argsort(axes).tolist()).reshape(shape)
    return (a * weights).sum(axis, keepdims=keepdims) / weights.sum(axis, keepdims=keepdims)


@composed(np.median)
def median(a: Array, axis: Axis = None, keepdims: bool = False) -> Any:
    def middle(x: Array) -> Any:
        return np.sort(x, axis=0)[(len(x) - 1) // 2 : len(x) // 2 + 1].mean(axis=0)

    return _reduced(middle, a, axis, keepdims)


@composed(np.ptp)
def ptp(a: Array, axis: Axis = None, keepdims: bool = False) -> Any:
    return a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims)


@composed(np.trace)
def trace(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return np.diagonal(a, offset, axis1, axis2).sum(axis=-1)


@composed(np.diff)
def diff(a: Array, n: int = 1, axis: int = -1) -> Any:
    x = a.swapaxes(0, axis)
    for _ in range(n):
        x = x[1:] - x[:-1]
    return x.swapaxes(0, axis)


@composed(np.trapezoid)
def trapezoid(y: Array, x: Array | None = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = y.swapaxes(axis, -1)
    if x is not None:
        dx = np.diff(x if x.ndim == 1 else x.swapaxes(axis, -1))
    return (dx * (y[..., 1:] + y[..., :-1]) / 2).swapaxes(axis, -1).sum(axis)


def _skipping_nan(function: Function, composition: Function) -> None:
    """A nan is dropped by a `where` of its own, so that whatever made it gets exactly 0 back."""
    register(function, lambda a, axis=None, *, keepdims=False: composition(a, np.isnan(a), axis, keepdims))


_skipping_nan(np.nansum, lambda a, nan, axis, keepdims: np.where(nan, 0, a).sum(axis, keepdims=keepdims))
_skipping_nan(
    np.nanmean,
    lambda a, nan, axis, keepdims: (
        np.nansum(a, axis, keepdims=keepdims) / (~nan).sum(axis, keepdims=keepdims)
    ),
)


@composed(np.cov)
def cov(
    m: Array, y: Array | None = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None
) -> Any:
    parts = [np.atleast_2d(x) if rowvar or x.ndim < 2 else x.T for x in (m, y) if x is not None]
    rows = np.concatenate(parts)
    centred = rows - rows.mean(axis=1, keepdims=True)
    return (centred @ centred.T).squeeze() / (rows.shape[1] - ((not bias) if ddof is None else ddof))


@composed(np.corrcoef)
def corrcoef(x: Array, y: Array | None = None, rowvar: bool = True) -> Any:
    covariance = np.atleast_2d(cov(x, y, rowvar))
    spread = np.sqrt(np.diag(covariance))
    return (covariance / spread[:, None] / spread).squeeze()


# Without a gradient

define(np.argmin, None, ["a", "axis", "keepdims"])
for _function in (np.any, np.all, np.count_nonzero):
    define(_function, None, ["a", "axis", "keepdims"])


def _on_values(function: Function) -> Function:
    """These give a Python bool, so they read the values."""

    def on_nodes(*args: Any, **keywords: Any) -> Any:
        return function(*tree_map(lambda x: x.to_numpy() if isinstance(x, Node) else x, args), **keywords)

    return on_nodes


for _comparison in (np.allclose, np.array_equal):
    register(_comparison, _on_values(_comparison))
