"""NumPy's spellings of the ops that take more than their inputs. No derivative is written here.

Each function puts its axes or shape into one standard form and calls the table. The same
function is `tl.sum(x)`, the method `x.sum()` and, through `FROM_NUMPY`, `np.sum(x)`.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from . import ops
from .op import Data, Op, Operand

Axis = int | tuple[int, ...] | None

# A rule is handed all of its op's inputs, so one op joining n parts would cost n² going back.
MOST_PARTS = 100


def array_or_node(x: Data) -> Data:
    """A list becomes an array, or a Tensor if it holds nodes."""
    if isinstance(x, Operand):
        return x
    try:
        return np.asarray(x)
    except TypeError:  # a node refused to leave the graph
        return stack(x)


def _axes(x: Data, axis: Axis) -> ops.Axes:
    return None if axis is None else normalize_axis_tuple(axis, x.ndim)


def _integers(given: tuple[Any, ...]) -> tuple[int, ...]:
    """Read `f(x, 2, 3)` and `f(x, (2, 3))` alike."""
    if len(given) == 1 and np.iterable(given[0]):
        given = tuple(given[0])
    return tuple(map(operator.index, given))


def _reduce(op: Op, x: Data, axis: Axis, keepdims: bool) -> Data:
    x = array_or_node(x)
    return op(x, axis=_axes(x, axis), keepdims=bool(keepdims))


def sum(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Data:
    """The sum over `axis`, or over everything.

    >>> sum([[1, 2], [3, 4]], axis=0)
    array([4, 6])
    """
    return _reduce(ops.sum, x, axis, keepdims)


def mean(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Data:
    """The mean over `axis`, or over everything.

    >>> mean([[1, 2], [3, 4]], axis=1)
    array([1.5, 3.5])
    """
    return _reduce(ops.mean, x, axis, keepdims)


def var(x: Data, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Data:
    """The variance. As in NumPy, and unlike PyTorch, it divides by n unless `ddof` is given.

    >>> print(var([1, 3]), var([1, 3], ddof=1))
    1.0 2.0
    """
    x = array_or_node(x)
    deviation = x - mean(x, axis, keepdims=True)
    n = ops.count(x, _axes(x, axis))
    return sum(deviation**2, axis, keepdims=keepdims) / (n - ddof if n > ddof else 0)


def max(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Data:
    """The largest entry. Ties share the gradient equally.

    >>> max([[1, 5], [3, 4]], axis=0)
    array([3, 5])
    """
    return _reduce(ops.max, x, axis, keepdims)


def min(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Data:
    """The smallest entry. Ties share the gradient equally.

    >>> min([[1, 5], [3, 4]], axis=0)
    array([1, 4])
    """
    return _reduce(ops.min, x, axis, keepdims)


def logsumexp(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Data:
    """`log(sum(exp(x)))`, without overflow.

    >>> print(logsumexp([1000.0, 1000.0]).round(3))
    1000.693
    """
    return _reduce(ops.logsumexp, x, axis, keepdims)


def softmax(x: Data, axis: Axis = -1) -> Data:
    """`exp(x)`, scaled to sum to 1 along `axis`.

    >>> softmax([1000.0, 1000.0])
    array([0.5, 0.5])
    """
    x = array_or_node(x)
    return ops.softmax(x, axis=_axes(x, axis))


def log_softmax(x: Data, axis: Axis = -1) -> Data:
    """`log(softmax(x))`, finite even where the softmax has rounded to 0.

    >>> log_softmax([0.0, -1000.0])
    array([    0., -1000.])
    """
    x = array_or_node(x)
    return ops.log_softmax(x, axis=_axes(x, axis))


def argmax(x: Data, axis: int | None = None) -> Data:
    """Where the largest entry is. It has no gradient.

    >>> argmax([[1, 5], [4, 3]], axis=1)
    array([1, 0])
    """
    return ops.argmax(array_or_node(x), axis=axis)


def clip(x: Data, a_min: Data = None, a_max: Data = None, *, min: Data = None, max: Data = None) -> Data:
    """`x`, held between two bounds, either of which may be left out.

    >>> clip([-2.0, 0.5, 2.0], max=1)
    array([-2. ,  0.5,  1. ])
    """
    low = next(bound for bound in (a_min, min, -np.inf) if bound is not None)
    high = next(bound for bound in (a_max, max, np.inf) if bound is not None)
    return ops.clip(x, low, high)


def reshape(x: Data, shape: int | Iterable[int], *more: int) -> Data:
    """The same entries in another shape.

    >>> reshape([1, 2, 3, 4], (2, -1)).shape
    (2, 2)
    """
    return ops.reshape(array_or_node(x), shape=_integers((shape, *more)))


def transpose(x: Data, axes: int | Iterable[int] | None = None, *more: int) -> Data:
    """The axes in the order given, or reversed.

    >>> transpose(np.zeros((2, 3, 4)), (1, 0, 2)).shape
    (3, 2, 4)
    """
    x = array_or_node(x)
    if axes is None:
        return ops.transpose(x, axes=tuple(range(x.ndim))[::-1])
    return ops.transpose(x, axes=_axes(x, _integers((axes, *more))))


def swapaxes(x: Data, axis1: int, axis2: int) -> Data:
    """Two axes, exchanged.

    >>> swapaxes(np.zeros((2, 3, 4)), -1, -2).shape
    (2, 4, 3)
    """
    x = array_or_node(x)
    axes = list(range(x.ndim))
    i, j = normalize_axis_index(axis1, x.ndim), normalize_axis_index(axis2, x.ndim)
    axes[i], axes[j] = j, i
    return ops.transpose(x, axes=tuple(axes))


def broadcast_to(x: Data, shape: int | Iterable[int]) -> Data:
    """`x`, copied along new axes and axes of length 1.

    >>> broadcast_to([1, 2], (2, 2)).tolist()
    [[1, 2], [1, 2]]
    """
    x, shape = array_or_node(x), _integers((shape,))
    if np.broadcast_shapes(x.shape, shape) != shape:
        raise ValueError(f"cannot broadcast shape {x.shape} to {shape}")
    return ops.broadcast_to(x, shape=shape)


def _join(op: Op, arrays: Iterable[Data], axis: int, new_axes: int) -> Data:
    parts = [array_or_node(part) for part in arrays]
    if not parts:
        raise ValueError(f"{op.name} needs at least one array")
    axis = normalize_axis_index(axis, parts[0].ndim + new_axes)
    joined = [op(*parts[i : i + MOST_PARTS], axis=axis) for i in range(0, len(parts), MOST_PARTS)]
    return joined[0] if len(joined) == 1 else concatenate(joined, axis)


def concatenate(arrays: Iterable[Data], axis: int | None = 0) -> Data:
    """Join along an axis that the parts have.

    >>> concatenate([[1, 2], [3]])
    array([1, 2, 3])
    """
    if axis is None:
        arrays, axis = [reshape(part, -1) for part in arrays], 0
    return _join(ops.concatenate, arrays, axis, new_axes=0)


def stack(arrays: Iterable[Data], axis: int = 0) -> Data:
    """Join along a new axis. This is also how `Value`s become a `Tensor`.

    >>> from tinygrad_lr import Value
    >>> stack([Value(1.0), Value(2.0)]).data
    array([1., 2.])
    """
    return _join(ops.stack, arrays, axis, new_axes=1)


def index(x: Data, key: Any) -> Data:
    """`x[key]`: slices and integers are static, and index arrays are inputs."""
    parts = key if isinstance(key, tuple) else (key,)
    is_array = [isinstance(part, (Operand, list, tuple, range)) or getattr(part, "ndim", 0) for part in parts]
    arrays = [part for part, array in zip(parts, is_array, strict=True) if array]
    static = tuple(ops.ARRAY if array else part for part, array in zip(parts, is_array, strict=True))
    return ops.index(x, *arrays, key=static)


def dot(a: Data, b: Data) -> Data:
    """`np.dot`, which up to two axes is `@`."""
    a, b = array_or_node(a), array_or_node(b)
    if a.ndim > 2 or b.ndim > 2:
        raise ValueError(f"np.dot takes at most two axes here, not shapes {a.shape} and {b.shape}: use @")
    return a @ b if a.ndim and b.ndim else a * b


def _where(test: Data, *branches: Data) -> Data:
    if len(branches) != 2:
        raise TypeError("np.where on a node takes (test, a, b): to pick entries, index with the mask")
    return ops.where(test, *branches)


# What `np.f(node)` means, by the name of f.
FROM_NUMPY: dict[str, Callable[..., Data]] = {
    **{op.name: op for op in ops.TABLE if isinstance(getattr(np, op.name, None), np.ufunc)},
    **{f.__name__: f for f in (sum, mean, var, max, min, argmax, clip)},
    **{f.__name__: f for f in (reshape, transpose, swapaxes, broadcast_to, concatenate, stack)},
    "subtract": ops.sub,
    "multiply": ops.mul,
    "divide": ops.div,
    "negative": ops.neg,
    "power": ops.pow,
    "absolute": ops.abs,
    "where": _where,
    "amax": max,
    "amin": min,
    "dot": dot,
    "square": lambda x: x**2,
    "shape": lambda x: x.shape,
    "ndim": lambda x: x.ndim,
    "size": lambda x: x.size,
    "zeros_like": lambda x, dtype=None: np.zeros(x.shape, dtype or x.dtype),
    "ones_like": lambda x, dtype=None: np.ones(x.shape, dtype or x.dtype),
}
