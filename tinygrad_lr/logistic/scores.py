"""From probabilities to decisions: what a threshold finds and misses, and which one costs least."""

import math

import numpy as np

from ..nn.layers import is_positive
from .inputs import Flags, Floats


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


class Scores:
    """What `Fit.evaluate` returns. A share of nothing, such as precision with no alarms, is nan.

    >>> ones, p = np.array([False, False, True, True]), np.array([0.1, 0.4, 0.3, 0.8])
    >>> scores = Scores(ones, p, np.ones(4), threshold=0.5, held_out=True)
    >>> scores.recall, scores.auc, scores.best_threshold(false_positive=1, false_negative=5)
    (0.5, 0.75, 0.2)
    """

    def __init__(self, ones: Flags, p: Floats, weights: Floats, threshold: float, held_out: bool) -> None:
        self.threshold, self.held_out = threshold, held_out
        self.confusion = np.bincount(2 * ones + is_positive(p, threshold), weights, 4).reshape(2, 2)
        (true_zeros, false_alarms), (misses, found) = self.confusion
        self.accuracy = _share(true_zeros + found, weights.sum())
        self.baseline = _share(self.confusion.sum(axis=1).max(), weights.sum())
        self.precision = _share(found, found + false_alarms)
        self.recall = _share(found, found + misses)

        # Lower the threshold past each distinct p in turn, counting the rows of each class above it.
        falling, rank = np.unique(-p, return_inverse=True)
        self._steps = np.concatenate([[1.0], -falling, [0.0]])
        self._alarms = np.append(0.0, np.bincount(rank, weights * ~ones).cumsum())
        self._found = np.append(0.0, np.bincount(rank, weights * ones).cumsum())
        self.roc = self._alarms / (self._alarms[-1] or math.nan), self._found / (self._found[-1] or math.nan)
        self.auc = float(np.trapezoid(self.roc[1], self.roc[0]))

    def best_threshold(self, false_positive: float = 1.0, false_negative: float = 1.0) -> float:
        """The threshold whose errors cost least on these rows, given the cost of one error of each kind."""
        if not (0 < false_positive < math.inf and 0 < false_negative < math.inf):
            raise ValueError(f"costs must be finite and above 0, not {false_positive} and {false_negative}")
        above, below = self._steps[:-1], self._steps[1:]
        costs = false_positive * self._alarms + false_negative * (self._found[-1] - self._found)
        best = np.argmin(np.where(above > 0, costs, math.inf))  # no threshold lies below p = 0
        middle = (above[best] + below[best]) / 2
        return float(middle if middle < above[best] else below[best])

    def __repr__(self) -> str:
        zeros, ones = ("".join(f"{count:20,.10g}" for count in row) for row in self.confusion)
        where = "Held out" if self.held_out else "In-sample (new rows will tend to do worse)"
        return (
            f"{where}, at threshold {self.threshold:g}:\n"
            f"{'':17}{'predicted negative':>20}{'predicted positive':>20}\n"
            f"  really negative{zeros}\n"
            f"  really positive{ones}\n"
            f"  accuracy {self.accuracy:.1%}, against {self.baseline:.1%} for the majority-class baseline\n"
            f"  precision {self.precision:.1%}, recall {self.recall:.1%}, AUC {self.auc:.3f}"
        ).replace("nan%", "undefined")
