"""A small reverse-mode autodiff engine that shows its work.

>>> import tinygrad_lr as tl
>>> x = tl.Value(3.0)
>>> tl.log(x * x).backward()
>>> round(x.grad, 4)
0.6667
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .engine.anomaly import AnomalyError, detect_anomaly
from .engine.functions import (
    argmax,
    broadcast_to,
    clip,
    concatenate,
    log_softmax,
    logsumexp,
    max,
    mean,
    min,
    reshape,
    softmax,
    stack,
    sum,
    swapaxes,
    transpose,
    var,
)
from .engine.gradcheck import gradcheck
from .engine.mode import no_grad
from .engine.op import Op
from .engine.ops import (
    abs,
    cos,
    exp,
    log,
    log1p,
    logit,
    maximum,
    minimum,
    relu,
    sigmoid,
    sin,
    softplus,
    sqrt,
    tanh,
    where,
)
from .engine.tensor import Tensor
from .engine.transforms import grad, hessian, jacobian, jvp, value_and_grad
from .engine.value import Value

if TYPE_CHECKING:
    from . import datasets, logistic, nn, optim, plots
    from .codegen.compiled import compile
    from .visual.picture import draw
    from .visual.walk import explain

__all__ = [
    "Value", "Tensor", "Op", "no_grad", "detect_anomaly", "AnomalyError",
    "grad", "value_and_grad", "jacobian", "hessian", "jvp", "gradcheck",
    "draw", "explain", "compile",
    "nn", "optim", "logistic", "plots", "datasets",
    "exp", "log", "log1p", "sqrt", "sin", "cos", "tanh", "sigmoid", "softplus", "logit",
    "relu", "abs", "maximum", "minimum", "clip", "where",
    "sum", "mean", "var", "max", "min", "argmax", "logsumexp", "softmax", "log_softmax",
    "reshape", "transpose", "swapaxes", "broadcast_to", "concatenate", "stack",
]  # fmt: skip

_HOMES = {"draw": ".visual.picture", "explain": ".visual.walk", "compile": ".codegen.compiled"}


def __getattr__(name: str) -> object:
    """Everything above the engine is imported on first use."""
    if name in _HOMES:
        return getattr(import_module(_HOMES[name], __name__), name)
    if name == "tables":
        return import_module(".logistic.tables", __name__)
    if name in __all__:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
