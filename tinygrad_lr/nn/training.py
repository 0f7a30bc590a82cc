"""The training loop: shuffle, take a batch, measure the loss, step downhill."""

import math
import sys
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..anomaly import AnomalyError, detect_anomaly
from ..datasets import Rng
from ..engine.discarding import all_finite
from ..engine.node import Node, clear_grads, unwrap
from ..engine.observer import no_grad
from ..engine.op import Array
from ..engine.precision import as_array
from ..engine.tensor import Tensor
from ..optim import Adam, Optimizer
from .batch_norm import BatchNorm
from .module import Module
from .objective import Loss, objective_for


@dataclass
class History:
    """The mean loss of each epoch, on the batches as they were trained and on the validation rows."""

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)


def train(
    model: Module,
    X: ArrayLike,
    y: ArrayLike,
    loss: Loss | None = None,
    optimizer: Optimizer | None = None,
    *,
    epochs: int = 100,
    batch_size: int | None = 32,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    after_epoch: Callable[[int], object] | None = None,
    compile: bool | str = False,
    progress: bool = True,
    rng: Rng = None,
) -> History:
    """Fit the model to rows `X` and targets `y`. A `batch_size` of None takes all rows at once.

    By default the loss is the cross-entropy of class labels, and the optimizer Adam at rate 0.01.

    >>> from tinygrad_lr import datasets, nn
    >>> history = train(nn.MLP([2, 8, 1], rng=0), *datasets.xor(rng=0), epochs=30, progress=False, rng=0)
    >>> history.loss[-1] < 0.05 < history.loss[0]
    True
    """
    from tqdm import tqdm

    if not isinstance(model, Module):
        is_compiled = hasattr(type(model), "source")
        advice = "pass the model itself, and compile=True" if is_compiled else "subclass nn.Module"
        raise TypeError(f"train takes a Module, not a {type(model).__name__}: {advice}")
    X, y = _examples(X, y, "training")
    held_out = None if validation is None else _examples(*validation, "validation")
    size = len(X) if batch_size is None else batch_size
    if epochs < 0 or size < 1:
        raise ValueError(
            f"epochs must be at least 0 and batch_size at least 1, not {epochs} and {batch_size}"
        )
    optimizer = optimizer or Adam(model.parameters(), lr=0.01)
    if not set(optimizer.params) & set(model.parameters()):
        raise ValueError("the optimizer holds none of this model's parameters: give it model.parameters()")
    objective = objective_for(model, loss, X, y)

    def backward(X: Node, y: Node) -> Any:
        value = objective(X, y)
        value.backward()
        return value

    update: Callable[[], Any] = optimizer.step
    if compile:
        from ..codegen.compiled import compile as compiled

        backward = fast = compiled(backward, backend="numpy" if compile is True else compile)
        update = (
            partial(fast.backend.perform, optimizer._step)
            if type(optimizer).step is Optimizer.step
            else update
        )

    descent, history, rng = (
        _Descent(model, optimizer, backward, update),
        History(),
        np.random.default_rng(rng),
    )
    starts = list(range(size, len(X), size))
    if descent.batch_norms and starts and starts[-1] == len(X) - 1:  # one row alone has no variance
        starts.pop()
    bar: AbstractContextManager[Any] = tqdm(total=epochs, unit="epoch", disable=not (progress and sys.stderr))
    with model.in_mode(training=True), bar as shown:
        for epoch in range(epochs):
            model.train()  # `after_epoch` may have called model.eval()
            order, total = rng.permutation(len(X)), 0.0
            with np.errstate(all="ignore"):  # `_Descent` reports what NumPy would warn of
                for rows in np.split(order, starts):
                    total += descent.step(Tensor.wrap(X[rows]), Tensor.wrap(y[rows])) * len(rows)
            descent.check_weights()
            history.loss.append(total / len(X))
            report = f"loss {history.loss[-1]:.4g}"
            if held_out:
                with model.in_mode(training=False), no_grad():
                    history.validation_loss.append(objective(*held_out).item())
                report += f", validation {history.validation_loss[-1]:.4g}"
            shown.set_postfix_str(report, refresh=False)
            shown.update()
            if after_epoch:
                after_epoch(epoch)
    descent.zero_grad()  # or the caller's next backward() would add to the last batch's gradient
    return history


class _Descent:
    """Takes steps, and goes back to the last weights with a finite loss when it has to stop."""

    def __init__(
        self, model: Module, optimizer: Optimizer, backward: Loss, update: Callable[[], Any]
    ) -> None:
        # The optimizer may hold only some of the model's parameters, and the others' gradients would pile up.
        self.leaves = {*model._leaves().values(), *model.parameters(), *optimizer.params}
        self.optimizer, self.backward, self.update, self.steps = optimizer, backward, update, 0
        self.batch_norms = [x for _, x in model.named_modules() if isinstance(x, BatchNorm)]
        self.first = self.good = self._weights()
        self.good_averages = self._averages()
        self.batches = deque[tuple[Node, Node]](maxlen=2)

    def zero_grad(self) -> None:
        clear_grads(self.leaves)

    def _weights(self) -> list[Array]:
        return [p._value for p in self.optimizer.params]  # no copy: a step makes new arrays

    def _averages(self) -> list[dict[str, Any]]:
        return [vars(layer).copy() for layer in self.batch_norms]

    def _restore(self, weights: list[Array]) -> None:
        for p, array in zip(self.optimizer.params, weights, strict=True):
            p._value = array

    def step(self, X: Node, y: Node) -> float:
        self.steps += 1
        self.batches.append((X, y))
        self.zero_grad()
        value: float = self.backward(X, y).item()
        if not math.isfinite(value):
            self._stop(f"the loss became {value}")
        self.good, self.good_averages = self._weights(), self._averages()
        self.update()
        return value

    def check_weights(self) -> None:
        if not all_finite(self._weights()):
            self._stop("a weight stopped being finite")

    def _stop(self, what: str) -> None:
        """If the latest batches fail with the starting weights too, then the steps are not to blame."""
        cause = f"too high a learning rate ({self.optimizer.lr:g}) or unscaled inputs: try a lower rate"
        self._restore(self.first)
        try:
            with detect_anomaly():
                for batch in self.batches:
                    self.backward(*batch)
        except AnomalyError as anomaly:
            cause = f"an op outside its range: {anomaly}"
        finally:
            self._restore(self.good)
            for layer, averages in zip(self.batch_norms, self.good_averages, strict=True):
                vars(layer).update(averages)
        self.zero_grad()
        for state in self.optimizer.state:  # its momentum has run away too
            state.clear()
        raise AnomalyError(
            f"{what} at step {self.steps}, and the model keeps its last finite weights. "
            f"The likely cause is {cause}"
        )


def _examples(X: ArrayLike, y: ArrayLike, role: str) -> tuple[Array, Array]:
    X, y = as_array(unwrap(X)), as_array(unwrap(y))
    if not X.ndim or X.shape[:1] != y.shape[:1] or not len(X):
        raise ValueError(
            f"{role} X and y need the same rows, at least one, but have shapes {X.shape}, {y.shape}"
        )
    for name, a in (("X", X), ("y", y)):
        if not np.isfinite(a).all():
            row = np.argwhere(~np.isfinite(a))[0, 0]
            raise ValueError(f"row {row} of the {role} {name} holds nan or inf: fill it in or leave it out")
    return X, y
