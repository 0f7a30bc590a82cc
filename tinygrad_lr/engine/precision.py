"""Number types. What gets a gradient is float64, unless you made it float32. Constants follow its lead."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import ops
from .op import Array

FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")
LONG_SUM = 4096  # float32 has 7 digits, and adding up more entries than this can lose 3 of them


def as_array(data: ArrayLike, dtype: DTypeLike | None = None, gradient: bool = False) -> Array:
    """A private copy of real numbers. Without a gradient, integers and booleans stay as they are."""
    if type(data) is not np.ndarray:
        refuse_masked(data)
    array = np.array(data, dtype, order="C")
    if array.dtype is FLOAT64 or array.dtype == FLOAT32:
        return array
    if array.dtype == object and all(isinstance(x, (int, float)) for x in array.flat):
        return array.astype(FLOAT64)  # a data frame of mixed types, or a huge integer
    if array.dtype.kind not in "biuf":
        raise TypeError(f"expected real numbers, but got {type(data).__name__} holding {array.dtype.name}")
    return array.astype(FLOAT64) if gradient or array.dtype.kind == "f" else array


def refuse_masked(data: Any) -> None:
    """Converting a masked array would bring back the numbers that it hides."""
    if isinstance(data, (list, tuple)) and data and isinstance(data[0], np.ndarray):
        for row in data:
            refuse_masked(row)
    if isinstance(data, np.ndarray) and hasattr(data, "recordmask") and np.ma.is_masked(data):
        raise TypeError(
            "the engine cannot hide the masked entries of an array: fill them in with a.filled(0), "
            "and leave them out of the result with tl.where(a.mask, 0, ...)"
        )


def is_long_sum(x: Array, axis: ops.Axes) -> bool:
    """Would summing `x` over these axes lose digits? Over all of them, NumPy avoids that by itself."""
    return x.dtype == FLOAT32 and axis is not None and ops.count(x, axis) > LONG_SUM


def accurate_sum(x: Array, axes: tuple[int, ...], keepdims: bool) -> Any:
    """`x.sum(axes)`, in float64 if float32 would lose digits."""
    if x.size > LONG_SUM and is_long_sum(x, axes):
        x = x.astype(FLOAT64)
    return x.sum(axes, keepdims=True) if keepdims else x.sum(axes)
