"""What each fused op equals in plainer ops. The ops themselves take a quicker or more exact road."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine import ops
from ...engine.op import Op
from ...engine.ops import exp, log
from ...nn import fused, recurrent, windows
from ...nn.recurrent import KEEP, NEWS, TAKE

FORMULAS: dict[Op, Callable[..., Any]] = {
    ops.sigmoid: lambda x: 1 / (1 + exp(-x)),
    ops.tanh: lambda x: (exp(2 * x) - 1) / (exp(2 * x) + 1),
    ops.softplus: lambda x: log(1 + exp(x)),
    ops.logit: lambda p: log(p / (1 - p)),
    ops.log1p: lambda x: log(1 + x),
    ops.softmax: lambda x, axis: exp(x) / exp(x).sum(axis, keepdims=True),
    ops.log_softmax: lambda x, axis: x - log(exp(x).sum(axis, keepdims=True)),
    ops.logsumexp: lambda x, axis, keepdims: log(exp(x).sum(axis, keepdims=keepdims)),
    fused.logistic_loss: lambda z, y: (log(1 + exp(z)) - y * z).mean(),
    fused.log_loss: lambda p, y: -(y * log(p) + (1 - y) * log(1 - p)).mean(),
    fused.class_loss: lambda log_p, classes: -log_p[np.arange(len(classes)), classes].mean(),
    recurrent.remember: lambda gates, c: gates[KEEP] * c + gates[TAKE] * gates[NEWS],
}
IN_WORDS: dict[Op, str] = {
    fused.normal_cdf: "the area under exp(-u**2 / 2) / sqrt(2 * pi), for u up to each entry",
    recurrent.squash: "each row cut in four: tanh of part 2, and 1 / (1 + exp(-x)) of the others",
    windows.windows: "a copy of each window, with axes (channel, place in window, row, column, image)",
    windows.window_max: "the largest along axis 1, which holds the entries of a window",
}
