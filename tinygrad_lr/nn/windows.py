"""Cutting images into overlapping windows. Convolution and pooling both start here.

`windows` copies each window's entries into a column. Its rule puts them back, adding where
windows overlap. Putting back is an op too, and its rule is `windows`.

Images are `(N, C, H, W)`, and windows are `(C, kernel height × width, rows, columns, N)`. With
the batch last, each copy moves long runs of memory even when the images are small.
"""

from typing import Any

import numpy as np

from ..engine.op import Array, Op
from ..engine.ops import builtin

Pair = tuple[int, int]

# A convnet's step makes and frees arrays of several megabytes. On Linux, the C library returns such
# memory to the system at once, and fetching it again takes longer than the arithmetic. Once it has
# seen a larger block freed, it keeps them. This block is never written to, so it costs nothing.
np.empty(30 * 2**20, np.uint8)


def _windows(x: Array, kernel: Pair, stride: Pair, padding: Pair, fill: float) -> Any:
    (n, channels, height, width), (top, left), dtype = x.shape, padding, np.result_type(x, 1.0)
    padded = x.transpose(1, 2, 3, 0)
    if top or left:
        padded = np.full((channels, height + 2 * top, width + 2 * left, n), fill, dtype)
        padded[:, top : top + height, left : left + width] = x.transpose(1, 2, 3, 0)
    rows, columns = ((padded.shape[1 + i] - kernel[i]) // stride[i] + 1 for i in (0, 1))
    parts = np.empty((channels, kernel[0] * kernel[1], rows, columns, n), dtype)
    for at in range(parts.shape[1]):
        i, j = divmod(at, kernel[1])
        parts[:, at] = padded[
            :, i : i + rows * stride[0] : stride[0], j : j + columns * stride[1] : stride[1]
        ]
    return parts


def _add_windows(parts: Array, size: Pair, kernel: Pair, stride: Pair, padding: Pair) -> Any:
    (channels, _, rows, columns, n), (top, left) = parts.shape, padding
    padded = np.zeros((channels, size[0] + 2 * top, size[1] + 2 * left, n), parts.dtype)
    for at in range(parts.shape[1]):
        i, j = divmod(at, kernel[1])
        places = padded[:, i : i + rows * stride[0] : stride[0], j : j + columns * stride[1] : stride[1]]
        if kernel[0] <= stride[0] and kernel[1] <= stride[1]:  # no windows overlap, and copying is quicker
            places[...] = parts[:, at]
        else:
            places += parts[:, at]
    return padded[:, top : top + size[0], left : left + size[1]].transpose(3, 0, 1, 2)


def _first_largest(parts: Array, largest: Array) -> Any:
    winners = parts == largest[:, None]
    taken = winners[:, 0].copy()
    for at in range(1, parts.shape[1]):
        winners[:, at] &= ~taken
        taken |= winners[:, at]
    return winners


windows: Op = builtin(
    "windows", _windows, [lambda g, out, x, fill, **layout: add_windows(g, size=x.shape[2:], **layout)]
)
add_windows: Op = builtin(
    "add_windows", _add_windows, [lambda g, out, parts, size, **layout: windows(g, fill=0.0, **layout)]
)

# As in PyTorch, and unlike `max`, a tie within a window gives all the gradient to the first.
first_largest = builtin("first_largest", _first_largest, [None, None])


def _window_max(parts: Array) -> Any:
    return parts.max(axis=1)


window_max = builtin(
    "window_max", _window_max, [lambda g, out, parts: g[:, None] * first_largest(parts, out)]
)
