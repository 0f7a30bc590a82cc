"""Batch norm brings each feature to mean 0 and variance 1 over the batch, then scales and shifts it.

Training uses the batch's own mean and variance, and keeps running averages of them. `eval()` uses
those averages, so that one row's result does not depend on the rows beside it.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..engine.op import Array
from ..engine.ops import builtin
from ..engine.tensor import Tensor, as_node
from .module import Module


def _moving_average(old: Array, new: Array, share: float, correction: float) -> Any:
    return (old + share * (new * correction - old)).astype(old.dtype)


moving_average = builtin("moving_average", _moving_average, [None] * 4)  # it has no gradient


class BatchNorm(Module):
    shapes: str  # in words, with C for the number of features
    ndims: tuple[int, ...]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        *,
        dtype: DTypeLike = float,
    ) -> None:
        """`momentum` is the weight of the latest batch in the averages. With None, all weigh alike."""
        if momentum is not None and not 0 <= momentum <= 1:
            raise ValueError(f"momentum is a weight from 0 to 1, or None, not {momentum}")
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.weight = Tensor(np.ones(num_features), dtype=dtype) if affine else None
        self.bias = Tensor(np.zeros(num_features), dtype=dtype) if affine else None
        self.running_mean = Tensor(np.zeros(num_features), requires_grad=False, dtype=dtype)
        self.running_var = Tensor(np.ones(num_features), requires_grad=False, dtype=dtype)
        self.num_batches_tracked = Tensor(0, requires_grad=False)

    def forward(self, batch: ArrayLike) -> Any:
        x: Any = as_node(batch)
        if x.ndim not in self.ndims or x.shape[1] != self.num_features:
            expected = self.shapes.replace("C", str(self.num_features))
            raise ValueError(f"this {type(self).__name__} takes shape {expected}, but was given {x.shape}")

        def per_feature(values: Any) -> Any:
            return values if x.ndim == 2 else values.reshape(-1, *[1] * (x.ndim - 2))

        if self.training:
            axes, n = (0, *range(2, x.ndim)), x.size // self.num_features
            if n < 2:
                raise ValueError(
                    f"in training, this {type(self).__name__} needs two or more values of each feature, "
                    f"but was given shape {x.shape}: pass a larger batch, or call .eval()"
                )
            mean = x.mean(axes)
            centred = x - per_feature(mean)
            variance = (centred * centred).mean(axes)
            self._remember(mean, variance, n)
        else:
            centred, variance = x - per_feature(self.running_mean), self.running_var
        scale = (variance + self.eps) ** -0.5
        if self.weight is None:
            return centred * per_feature(scale)
        return centred * per_feature(scale * self.weight) + per_feature(self.bias)

    def _remember(self, mean: Any, variance: Any, n: int) -> None:
        self.num_batches_tracked = self.num_batches_tracked + 1
        share = 1 / self.num_batches_tracked if self.momentum is None else self.momentum
        self.running_mean = moving_average(self.running_mean, mean, share, 1)
        self.running_var = moving_average(self.running_var, variance, share, n / (n - 1))  # as in PyTorch


class BatchNorm1d(BatchNorm):
    """For rows `(N, C)`, or sequences `(N, C, L)`.

    >>> BatchNorm1d(1)([[10.0], [30.0]]).data.round(3).ravel()
    array([-1.,  1.])
    """

    shapes, ndims = "(N, C) or (N, C, L)", (2, 3)


class BatchNorm2d(BatchNorm):
    """For images `(N, C, H, W)`. Each channel is one feature.

    >>> BatchNorm2d(1)([[[[10.0, 30.0]]]]).data.round(3).ravel()
    array([-1.,  1.])
    """

    shapes, ndims = "(N, C, H, W)", (4,)
