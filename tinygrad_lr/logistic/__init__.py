"""Logistic regression: the neuron, fitted exactly and explained in odds.

`fitting` tells the whole story. It checks the `inputs`, chooses `coordinates` for the `design`, runs
`newton`, turns to `firth` and its `profile` if no maximum exists, and returns a `result`,
which `scores` can judge. The `fit` command reads its file with `tables`, and prints a `report`.
"""

from .fitting import SeparationWarning, fit
from .result import Fit, Term
from .scores import Scores

__all__ = ["fit", "Fit", "Term", "Scores", "SeparationWarning"]


def __getattr__(name: str) -> object:
    """`LogisticRegression` alone needs scikit-learn, so it is imported on first use."""
    if name != "LogisticRegression":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .estimator import LogisticRegression

    return LogisticRegression
