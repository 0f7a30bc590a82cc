"""Number types: what gets a gradient is float64 unless it is float32, and constants follow its lead."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import ops
from .op import Data, Operand, Rule

FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")


def as_array(data: Data, dtype: DTypeLike | None = None, gradient: bool = False) -> NDArray[Any]:
    """A private copy of real numbers. Without a gradient, integers and booleans stay as they are."""
    array = np.array(data, dtype, order="C")
    if array.dtype is FLOAT64 or array.dtype == FLOAT32:
        return array
    if array.dtype == object and all(isinstance(x, (int, float)) for x in array.flat):
        return array.astype(FLOAT64)  # a data frame of mixed types, or a huge integer
    if array.dtype.kind not in "biuf":
        raise TypeError(f"expected real numbers, but got {type(data).__name__} holding {array.dtype.name}")
    return array.astype(FLOAT64) if gradient or array.dtype.kind == "f" else array


def in_one_precision(inputs: Sequence[Data], rules: Sequence[Rule | None], leaders: Sequence[Data]) -> Data:
    """An op's inputs, cast where float32 meets another type, or None if none needs it.

    The `leaders`, which have a gradient, decide. Among constants alone, float32 stays float32.
    Indices and masks, which have no rule, are left as they are.
    """
    if not any(getattr(x, "dtype", None) == FLOAT32 for x in inputs):
        return None
    if leaders:
        dtype = FLOAT64 if any(x.dtype == FLOAT64 for x in leaders) else FLOAT32
    else:
        nodes: list[Data] = [x for x in inputs if isinstance(x, Operand)]
        dtype = FLOAT32 if any(x.dtype == FLOAT32 for x in nodes) else FLOAT64
    cast = [
        ops.astype(x, dtype=dtype) if rule and getattr(x, "dtype", dtype) not in (dtype, bool) else x
        for x, rule in zip(inputs, rules, strict=True)
    ]
    return cast if any(new is not old for new, old in zip(cast, inputs, strict=True)) else None
