"""A small reverse-mode autodiff engine that shows its work.

>>> import tinygrad_lr as tl
>>> x = tl.Value(3.0)
>>> tl.log(x * x).backward()
>>> round(x.grad, 4)
0.6667
"""

from importlib import import_module
from typing import TYPE_CHECKING

from . import arrays as arrays
from .anomaly import AnomalyError, detect_anomaly
from .engine import ops as _ops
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
from .engine.observer import no_grad
from .engine.op import Op
from .engine.tensor import Tensor
from .engine.value import Value
from .transforms.derivatives import grad, hessian, jacobian, jvp, value_and_grad
from .transforms.gradcheck import gradcheck

__version__ = "0.2.0"

if TYPE_CHECKING:  # an editor runs no code, so it completes only the names that it sees
    from . import datasets, logistic, nn, optim, plots
    from .codegen.compiled import compile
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
    )  # fmt: skip
    from .logistic import tables as tables
    from .recording.recorder import record
    from .visual.diagnosis import diagnose
    from .visual.pictures.picture import draw
    from .visual.walk import explain

__all__ = [
    "Value", "Tensor", "Op", "no_grad", "detect_anomaly", "AnomalyError",
    "grad", "value_and_grad", "jacobian", "hessian", "jvp", "gradcheck",
    "draw", "explain", "record", "diagnose", "compile",
    "nn", "optim", "logistic", "plots", "datasets",
    "exp", "log", "log1p", "sqrt", "sin", "cos", "tanh", "sigmoid", "softplus", "logit",
    "relu", "abs", "maximum", "minimum", "clip", "where",
    "sum", "mean", "var", "max", "min", "argmax", "logsumexp", "softmax", "log_softmax",
    "reshape", "transpose", "swapaxes", "broadcast_to", "concatenate", "stack",
]  # fmt: skip

# Each op with a line of help is public, so a new one needs no entry above.
globals().update(_ops.FUNCTIONS)
__all__ += [name for name in _ops.FUNCTIONS if name not in __all__]

_HOMES = {"draw": ".visual.pictures.picture", "explain": ".visual.walk", "compile": ".codegen.compiled"}
_HOMES |= {"record": ".recording.recorder", "diagnose": ".visual.diagnosis"}
_MODULES = {name: f".{name}" for name in ("nn", "optim", "logistic", "plots", "datasets")}
_MODULES["tables"] = ".logistic.tables"


def __getattr__(name: str) -> object:
    """The tools are imported on first use."""
    if name in _HOMES:
        return getattr(import_module(_HOMES[name], __name__), name)
    if name in _MODULES:
        return import_module(_MODULES[name], __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
