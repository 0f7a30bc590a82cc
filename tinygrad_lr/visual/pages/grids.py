"""Arrays for a page to draw, and which of their entries went into each entry of a gradient."""

import base64
import math
from typing import Any

import numpy as np

from ...engine import ops
from ...nn.fused import linear
from ..numbers import first_bad_entry, is_finite, is_small, show, subscript, summary
from ..steps.backward import Contribution, local_derivative

Factors = tuple[list[tuple[int | str, str]], str]
OF_LINEAR: list[Factors] = [
    ([("g", "ik"), (1, "kj")], "ij"),
    ([("g", "ik"), (0, "ij")], "kj"),
    ([("g", "ik")], "k"),
]
MOST_SLICES = 32  # of an array that is sent whole
SOME_SLICES = 4  # of a larger one


def grid(value: Any, most_cells: int = 4096) -> dict[str, Any]:
    """A number as text, or an array as matrices of float64. In a large one each cell stands for a block."""
    if not np.ndim(value) or not value.size:
        return {"text": summary(value) if np.ndim(value) else show(value)}
    matrices = np.atleast_2d(value)
    indices = list(np.ndindex(matrices.shape[:-2]))
    found = {"text": summary(value), "shape": value.shape, "small": is_small(value)}
    found["exact"] = found["small"] or (value.size <= most_cells and len(indices) <= MOST_SLICES)
    if not found["exact"] and len(indices) > SOME_SLICES:
        found["text"] += f". {SOME_SLICES} of its {len(indices):,} slices"
        last = indices[-1] if is_finite(value) else first_bad_entry(value)[:-2]
        indices = [*indices[: SOME_SLICES - 1], max(last, indices[SOME_SLICES - 1])]
    shown = np.array([matrices[index] for index in indices], float)
    if not found["exact"] and shown.size > most_cells:
        shown = _shrunk(shown, most_cells // len(indices))
        found["text"] += ". Each cell is the largest of a block"
    labels = [subscript(index) for index in indices]
    numbers = base64.b64encode(shown.astype("<f8").tobytes()).decode()
    return found | {"labels": labels, "rows": shown.shape[1], "columns": shown.shape[2], "numbers": numbers}


def _shrunk(matrices: Any, cells: int) -> Any:
    """Each block gives its entry of greatest size, so that a lone non-zero entry or a NaN stays in sight."""
    _, height, width = matrices.shape
    rows = min(height, max(math.isqrt(cells), cells // width))
    starts = [np.unique(np.arange(n) * length // n) for n, length in [(rows, height), (cells // rows, width)]]
    high, low = (
        f.reduceat(f.reduceat(matrices, starts[0], 1), starts[1], 2) for f in (np.maximum, np.minimum)
    )
    return np.where(high >= -low, high, low)


def factors(c: Contribution) -> Factors | None:
    """A contribution as a sum of products, in einsum's letters: the factors' axes, and the result's.

    A factor is "g", the "local" derivative, or an input by its position. For `a @ b`, a's share is
    `[("g", "ik"), (1, "jk")], "ij"`. As in broadcasting, an axis of length 1 is used again and again.
    """
    node, position = c.sender, c.position
    if node.op is linear:
        return OF_LINEAR[position]
    batch = "".join(map(chr, range(ord("A"), ord("A") + node.ndim)))

    def last(n: int) -> str:
        return batch[len(batch) - n :]

    if node.op is ops.matmul:
        a, b = node.args[1:]
        i, k = "i" * (a.ndim > 1), "k" * (b.ndim > 1)
        batch = batch[: node.ndim - len(i + k)]
        axes = [last(max(0, a.ndim - 2)) + i + "j", last(max(0, b.ndim - 2)) + "j" + k]
        return [("g", batch + i + k), (1 - position, axes[1 - position])], axes[position]
    local = 1 if node.op is ops.broadcast_to else local_derivative(c)
    if local is None or not node.ndim:
        return None
    if node.op is ops.mul and np.ndim(node.args[2 - position]):
        return [("g", batch), (1 - position, last(np.ndim(node.args[2 - position])))], last(c.target.ndim)
    return [("g", batch), *[("local", last(np.ndim(local)))] * (not np.all(local == 1))], last(c.target.ndim)
