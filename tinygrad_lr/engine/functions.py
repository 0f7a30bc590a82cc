"""The ops that take an axis or a shape, with NumPy's names and arguments. No derivative is written here.

Each function puts its axes or shape into one standard form and calls the table. The same
function is `tl.sum(x)`, the method `x.sum()` and, through `FROM_NUMPY`, `np.sum(x)`.
"""

import math
import operator
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import ArrayLike, DTypeLike

from . import ops
from .op import Array, Op, Operand
from .precision import FLOAT32, FLOAT64, LONG_SUM, is_long_sum, refuse_masked

Axis = int | tuple[int, ...] | None
F = TypeVar("F", bound=Callable[..., Any])

# A rule is handed all of its op's inputs, so one op joining n parts would cost n² going back.
MOST_PARTS = 100
SHORT_AXIS = 8


def array_or_node(x: Any) -> Array:
    """A list becomes an array, or a Tensor if it holds nodes. A node can be used just as an array can."""
    if isinstance(x, Operand):
        return cast(Array, x)
    refuse_masked(x)
    try:
        return np.asarray(x)
    except TypeError:  # a node refused to leave the graph
        return cast(Array, stack(x))


def _axes(x: Array, axis: Axis) -> ops.Axes:
    return None if axis is None else normalize_axis_tuple(axis, x.ndim)


def _integers(given: tuple[Any, ...]) -> tuple[int, ...]:
    """Read `f(x, 2, 3)` and `f(x, (2, 3))` alike."""
    if len(given) == 1 and np.iterable(given[0]):
        given = tuple(given[0])
    return tuple(map(operator.index, given))


def names_pytorchs_keywords(function: F) -> F:
    """Answer PyTorch's `dim=` and `keepdim=` with the names that they have here."""

    @wraps(function)
    def checked(*args: Any, **keywords: Any) -> Any:
        if keywords and not keywords.keys().isdisjoint(("dim", "keepdim")):
            raise TypeError(
                f"{function.__name__} takes NumPy's keywords: axis= for dim=, keepdims= for keepdim="
            )
        return function(*args, **keywords)

    return cast(F, checked)


def _reduce(op: Op, x: ArrayLike, axis: Axis, **settings: bool) -> Any:
    x = array_or_node(x)
    axes = _axes(x, axis)
    if x.size > LONG_SUM and op in (ops.max, ops.min):
        if axes and x.ndim - 1 in axes and x.shape[-1] < SHORT_AXIS:
            return _axes_first(op, x, axes, **settings)
    elif x.size > LONG_SUM and is_long_sum(x, axes):
        return op(x.astype(FLOAT64), axis=axes, **settings).astype(FLOAT32)
    return op(x, axis=axes, **settings)


def _axes_first(op: Op, x: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    """NumPy's max is slow along a short last axis, as in pooling. So take it down the columns of a copy."""
    kept = [i for i in range(x.ndim) if i not in axes]
    shape = [1 if i in axes else n for i, n in enumerate(x.shape) if i in kept or keepdims]
    if math.prod(shape) < SHORT_AXIS:
        return op(x, axis=axes, keepdims=keepdims)
    columns = ops.transpose(x, axes=(*axes, *kept)).reshape(-1).reshape(-1, math.prod(shape))
    return op(columns, axis=(0,), keepdims=False).reshape(shape)


@names_pytorchs_keywords
def sum(x: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """The sum over `axis`, or over everything.

    >>> sum([[1, 2], [3, 4]], axis=0)
    array([4, 6])
    """
    return _reduce(ops.sum, x, axis, keepdims=bool(keepdims))


@names_pytorchs_keywords
def mean(x: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """The mean over `axis`, or over everything.

    >>> mean([[1, 2], [3, 4]], axis=1)
    array([1.5, 3.5])
    """
    return _reduce(ops.mean, x, axis, keepdims=bool(keepdims))


@names_pytorchs_keywords
def var(x: ArrayLike, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    """The variance. As in NumPy, and unlike PyTorch, it divides by n unless `ddof` is given.

    >>> print(var([1, 3]), var([1, 3], ddof=1))
    1.0 2.0
    """
    x = array_or_node(x)
    deviation = x - mean(x, axis, keepdims=True)
    n = ops.count(x, _axes(x, axis))
    return sum(deviation**2, axis, keepdims=keepdims) / (n - ddof if n > ddof else 0)


@names_pytorchs_keywords
def max(x: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """The largest entry. Ties share the gradient equally.

    >>> max([[1, 5], [3, 4]], axis=0)
    array([3, 5])
    """
    return _reduce(ops.max, x, axis, keepdims=bool(keepdims))


@names_pytorchs_keywords
def min(x: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """The smallest entry. Ties share the gradient equally.

    >>> min([[1, 5], [3, 4]], axis=0)
    array([1, 4])
    """
    return _reduce(ops.min, x, axis, keepdims=bool(keepdims))


@names_pytorchs_keywords
def logsumexp(x: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """`log(sum(exp(x)))`, without overflow.

    >>> print(logsumexp([1000.0, 1000.0]).round(3))
    1000.693
    """
    return _reduce(ops.logsumexp, x, axis, keepdims=bool(keepdims))


@names_pytorchs_keywords
def softmax(x: ArrayLike, axis: Axis = -1) -> Any:
    """`exp(x)`, scaled to sum to 1 along `axis`.

    >>> softmax([1000.0, 1000.0])
    array([0.5, 0.5])
    """
    return _reduce(ops.softmax, x, axis)


@names_pytorchs_keywords
def log_softmax(x: ArrayLike, axis: Axis = -1) -> Any:
    """`log(softmax(x))`, finite even where the softmax has rounded to 0.

    >>> log_softmax([0.0, -1000.0])
    array([    0., -1000.])
    """
    return _reduce(ops.log_softmax, x, axis)


@names_pytorchs_keywords
def argmax(x: ArrayLike, axis: int | None = None) -> Any:
    """Where the largest entry is. It has no gradient.

    >>> argmax([[1, 5], [4, 3]], axis=1)
    array([1, 0])
    """
    return ops.argmax(array_or_node(x), axis=axis)


def clip(
    x: ArrayLike,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
    *,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
) -> Any:
    """`x`, held between two bounds, either of which may be left out.

    >>> clip([-2.0, 0.5, 2.0], max=1)
    array([-2. ,  0.5,  1. ])
    """
    low = next(bound for bound in (a_min, min, -np.inf) if bound is not None)
    high = next(bound for bound in (a_max, max, np.inf) if bound is not None)
    return ops.clip(x, low, high)


def reshape(x: ArrayLike, shape: int | Iterable[int], *more: int) -> Any:
    """The same entries in another shape.

    >>> reshape([1, 2, 3, 4], (2, -1)).shape
    (2, 2)
    """
    return ops.reshape(array_or_node(x), shape=_integers((shape, *more)))


def transpose(x: ArrayLike, axes: int | Iterable[int] | None = None, *more: int) -> Any:
    """The axes in the order given, or reversed.

    >>> transpose(np.zeros((2, 3, 4)), (1, 0, 2)).shape
    (3, 2, 4)
    """
    x = array_or_node(x)
    if axes is None:
        return ops.transpose(x, axes=tuple(range(x.ndim))[::-1])
    order = _axes(x, _integers((axes, *more)))
    if len(more) == 1 and (order == (0, 1) or x.ndim != 2):
        raise ValueError(
            f"transpose takes the new order of all the axes, as in NumPy. To exchange two, as PyTorch's "
            f"transpose({axes}, {more[0]}) does, write swapaxes({axes}, {more[0]})"
        )
    return ops.transpose(x, axes=order)


def swapaxes(x: ArrayLike, axis1: int, axis2: int) -> Any:
    """Two axes, exchanged.

    >>> swapaxes(np.zeros((2, 3, 4)), -1, -2).shape
    (2, 4, 3)
    """
    x = array_or_node(x)
    axes = list(range(x.ndim))
    i, j = normalize_axis_index(axis1, x.ndim), normalize_axis_index(axis2, x.ndim)
    axes[i], axes[j] = j, i
    return ops.transpose(x, axes=tuple(axes))


def flatten(x: ArrayLike, *start_dim: int) -> Any:
    """All the entries in one row."""
    if start_dim:
        raise TypeError(
            "flatten takes no axis, as in NumPy: for PyTorch's flatten(1), write x.reshape(len(x), -1)"
        )
    return reshape(x, -1)


def astype(x: Any, dtype: DTypeLike) -> Any:
    """The same values as another type. With a gradient, that is float32 or float64."""
    if x.requires_grad and np.dtype(dtype) not in (FLOAT32, FLOAT64):
        raise TypeError(f"{np.dtype(dtype)} cannot carry a gradient: use .detach().astype(...)")
    return ops.astype(x, dtype=np.dtype(dtype))


def broadcast_to(x: ArrayLike, shape: int | Iterable[int]) -> Any:
    """`x`, copied along new axes and axes of length 1.

    >>> broadcast_to([1, 2], (2, 2)).tolist()
    [[1, 2], [1, 2]]
    """
    x, shape = array_or_node(x), _integers((shape,))
    if np.broadcast_shapes(x.shape, shape) != shape:
        raise ValueError(f"cannot broadcast shape {x.shape} to {shape}")
    return ops.broadcast_to(x, shape=shape)


def _join(op: Op, arrays: Iterable[ArrayLike], axis: int, new_axes: int) -> Any:
    parts = [array_or_node(part) for part in arrays]
    if not parts:
        raise ValueError(f"{op.name} needs at least one array")
    axis = normalize_axis_index(axis, parts[0].ndim + new_axes)
    joined = [op(*parts[i : i + MOST_PARTS], axis=axis) for i in range(0, len(parts), MOST_PARTS)]
    return joined[0] if len(joined) == 1 else concatenate(joined, axis)


@names_pytorchs_keywords
def concatenate(arrays: Iterable[ArrayLike], axis: int | None = 0) -> Any:
    """Join along an axis that the parts have.

    >>> concatenate([[1, 2], [3]])
    array([1, 2, 3])
    """
    if axis is None:
        arrays, axis = [reshape(part, -1) for part in arrays], 0
    return _join(ops.concatenate, arrays, axis, new_axes=0)


@names_pytorchs_keywords
def stack(arrays: Iterable[ArrayLike], axis: int = 0) -> Any:
    """Join along a new axis. This is also how `Value`s become a `Tensor`.

    >>> from tinygrad_lr import Value
    >>> stack([Value(1.0), Value(2.0)]).data
    array([1., 2.])
    """
    return _join(ops.stack, arrays, axis, new_axes=1)


def index(x: ArrayLike, key: Any) -> Any:
    """`x[key]`. Slices and integers are the op's settings, and arrays of indices are its inputs."""
    arrays, parts, op = [], [], ops.index
    for part in key if isinstance(key, tuple) else (key,):
        if type(part) is slice:
            if isinstance(part.start, Operand) or isinstance(part.stop, Operand):  # a setting must be plain
                ends = part.start, part.stop, part.step
                part = slice(*[None if end is None else operator.index(end) for end in ends])
        elif isinstance(part, (Operand, list, tuple, range)) or getattr(part, "shape", ()) != ():
            arrays.append(array_or_node(part))
            part, op = ops.ARRAY, ops.select if arrays[-1].dtype == bool else op
        parts.append(part)
    return op(x, *arrays, key=tuple(parts))


def _where(test: ArrayLike, *branches: ArrayLike) -> Any:
    if len(branches) != 2:
        raise TypeError("np.where on a node takes (test, a, b): to pick entries, index with the mask")
    return ops.where(test, *branches)


# What each of NumPy's functions means when it is given a node.
FROM_NUMPY: dict[Callable[..., Any], Callable[..., Any]] = {
    **{op.numpy: op for op in ops.TABLE if op.numpy},
    **{getattr(np, f.__name__): f for f in (sum, mean, var, max, min, argmax, clip)},
    **{getattr(np, f.__name__): f for f in (reshape, transpose, swapaxes, broadcast_to, concatenate, stack)},
    np.where: _where,
    np.amax: max,
    np.amin: min,
    np.square: lambda x: x**2,
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
    np.size: lambda x: x.size,
    np.zeros_like: lambda x, dtype=None: np.zeros(x.shape, dtype or x.dtype),
    np.ones_like: lambda x, dtype=None: np.ones(x.shape, dtype or x.dtype),
}
