"""Layers for images, of shape `(N, C, H, W)`: batch, channels, height and width.

A convolution is a linear layer that is applied to every window of the image. So it is two steps:
cut out the windows, then one matrix product.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..datasets import Rng
from ..engine.tensor import as_node
from .layers import starting_weights
from .module import Module
from .windows import Pair, window_max, windows


def _pair(name: str, given: int | Pair, least: int) -> Pair:
    numbers = np.ravel(given).tolist() * (1 if np.ndim(given) else 2)
    if len(numbers) != 2 or not all(type(n) is int and n >= least for n in numbers):
        raise ValueError(f"{name} is a whole number of at least {least}, or a pair of them, not {given!r}")
    return numbers[0], numbers[1]


class Windowed(Module):
    """A layer that works on each window of an image. One image without its batch axis will do too."""

    channels: int | None = None  # if it needs a certain number
    fill = 0.0  # what the padding holds

    def __init__(self, kernel_size: int | Pair, stride: int | Pair, padding: int | Pair) -> None:
        self.kernel_size = _pair("kernel_size", kernel_size, 1)
        self.stride = _pair("stride", stride, 1)
        self.padding = _pair("padding", padding, 0)

    def combine(self, parts: Any) -> Any:
        """From windows `(C, entries, rows, columns, N)` to `(channels, rows, columns, N)`."""
        raise NotImplementedError

    def forward(self, images: ArrayLike) -> Any:
        x: Any = as_node(images)
        smallest = [max(1, k - 2 * p) for k, p in zip(self.kernel_size, self.padding, strict=True)]
        fits = x.ndim in (3, 4) and self.channels in (None, x.shape[-3])
        if not fits or x.shape[-2] < smallest[0] or x.shape[-1] < smallest[1]:
            raise ValueError(
                f"this {type(self).__name__} takes images of shape (N, {self.channels or 'C'}, H, W), "
                f"at least {smallest[0]} × {smallest[1]}, but was given shape {x.shape}"
            )
        if x.ndim == 3:
            return self.forward(x[None])[0]
        parts = windows(x, kernel=self.kernel_size, stride=self.stride, padding=self.padding, fill=self.fill)
        return self.combine(parts).transpose(3, 0, 1, 2)


class Conv2d(Windowed):
    """Slides `out_channels` filters over the image. `padding` may be "valid", or "same" for an odd kernel.

    >>> Conv2d(1, 4, kernel_size=3, padding=1)(np.ones((10, 1, 8, 8))).shape
    (10, 4, 8, 8)
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | Pair,
        stride: int | Pair = 1,
        padding: int | Pair | str = 0,
        *,
        bias: bool = True,
        rng: Rng = None,
        dtype: DTypeLike = float,
    ) -> None:
        super().__init__(kernel_size, stride, 0 if isinstance(padding, str) else padding)
        height, width = self.kernel_size
        if padding == "same" and height % 2 and width % 2 and self.stride == (1, 1):
            self.padding = height // 2, width // 2
        elif isinstance(padding, str) and padding != "valid":
            raise ValueError(
                f'padding={padding!r} must be numbers, "valid", or "same" for an odd kernel and stride 1'
            )
        rng, n_in = np.random.default_rng(rng), in_channels * height * width
        self.channels = in_channels
        self.weight = starting_weights(n_in, (out_channels, in_channels, height, width), rng, dtype)
        self.bias = starting_weights(n_in, (out_channels,), rng, dtype) if bias else None

    def combine(self, parts: Any) -> Any:
        filters = self.weight.reshape(len(self.weight), -1)  # a row for each filter
        columns = parts.reshape(filters.shape[1], -1)  # a column for each window
        out = filters @ columns
        return (out if self.bias is None else out + self.bias.reshape(-1, 1)).reshape(-1, *parts.shape[2:])


class Pool(Windowed):
    """By default the windows lie side by side."""

    def __init__(
        self, kernel_size: int | Pair, stride: int | Pair | None = None, padding: int | Pair = 0
    ) -> None:
        super().__init__(kernel_size, kernel_size if stride is None else stride, padding)
        if any(2 * p > k for k, p in zip(self.kernel_size, self.padding, strict=True)):
            raise ValueError(
                f"padding is at most half of kernel_size, {self.kernel_size}, not {self.padding}"
            )


class MaxPool2d(Pool):
    """The largest entry of each window.

    >>> MaxPool2d(2)([[[1, 5, 2, 0], [3, 4, 0, 1]]]).data
    array([[[5., 2.]]])
    """

    fill = -math.inf

    def combine(self, parts: Any) -> Any:
        return window_max(parts)


class AvgPool2d(Pool):
    """The mean of each window. Padding counts as zeros.

    >>> AvgPool2d(2)([[[1, 5, 2, 0], [3, 3, 0, 2]]]).data
    array([[[3., 1.]]])
    """

    def combine(self, parts: Any) -> Any:
        return parts.mean(axis=1)


class Flatten(Module):
    """Joins the axes from `start_dim` to `end_dim` into one. By default each image becomes a row.

    >>> Flatten()(np.ones((10, 4, 2, 2))).shape
    (10, 16)
    """

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, x: ArrayLike) -> Any:
        x = as_node(x)
        start, end = (dim + x.ndim if dim < 0 else dim for dim in (self.start_dim, self.end_dim))
        if not 0 <= start <= end < x.ndim:
            raise ValueError(
                f"this Flatten joins axes {self.start_dim} to {self.end_dim}, but was given shape {x.shape}"
            )
        return x.reshape((*x.shape[:start], math.prod(x.shape[start : end + 1]), *x.shape[end + 1 :]))
