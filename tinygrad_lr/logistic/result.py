"""A finished fit: its terms and how sure each is, its predictions, and its account of itself."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine import ops
from ..nn.layers import Neuron, is_positive
from .inputs import Floats, as_labels, as_matrix, as_weights, check_aligned, column_names
from .profile import Profile
from .scores import Scores


def _exp(x: float) -> float:
    return math.exp(x) if x < 709 else math.inf


class Term(NamedTuple):
    """One coefficient, with Wald's test and interval.

    >>> hours = Term("Hours", coef=1.5046, se=0.6287)
    >>> print(f"{hours.odds_ratio:.2f}, p = {hours.p:.4f}")
    4.50, p = 0.0167
    """

    name: str
    coef: float
    se: float

    @property
    def z(self) -> float:
        return self.coef / self.se

    @property
    def p(self) -> float:
        """The chance of a z this far from 0, either way, if the true coefficient were 0."""
        return math.erfc(abs(self.z) / math.sqrt(2))

    @property
    def odds_ratio(self) -> float:
        """What one more unit multiplies the odds of class 1 by."""
        return _exp(self.coef)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The coefficient's confidence interval."""
        if not 0 < level < 1:
            raise ValueError(f"a confidence level lies between 0 and 1, such as 0.95, not {level}")
        z = NormalDist().inv_cdf((1 + level) / 2)
        return self.limit(-z), self.limit(z)

    def limit(self, z: float) -> float:
        return self.coef + z * self.se

    def odds_interval(self, level: float = 0.95) -> tuple[float, float]:
        """The odds ratio's confidence interval."""
        low, high = self.interval(level)
        return _exp(low), _exp(high)


class ProfiledTerm(Term):
    """One of Firth's coefficients, with the test and the interval of the penalised likelihood."""

    profile: Profile
    position: int

    @property
    def z(self) -> float:
        return self.profile.z(self.position)

    def limit(self, z: float) -> float:
        return self.profile.limit(self.position, z)


def chi_squared_tail(x: float, degrees: int) -> float:
    """The chance of a chi-squared above x. For whole degrees of freedom it is a finite sum.

    >>> round(chi_squared_tail(3.841, 1), 4), round(chi_squared_tail(11.07, 5), 4)
    (0.05, 0.05)
    """
    if x <= 0:
        return 1.0
    powers = (degrees / 2 - k for k in range(1, degrees // 2 + 1))
    terms = (math.exp(a * math.log(x / 2) - x / 2 - math.lgamma(a + 1)) for a in powers)
    return min(1.0, sum(terms) + math.erfc(math.sqrt(x / 2)) * (degrees % 2))


def ratio_text(ratio: float, digits: int = 5) -> str:
    """An odds ratio, with enough digits that 1.000004 does not read as no effect."""
    needed = 2 - math.floor(math.log10(abs(ratio - 1))) if 0 < abs(ratio - 1) < 1 else 0
    text = f"{ratio:.{min(12, max(digits, needed))}g}"
    return f"{float(text):.0f}" if "e" in text and 1 < ratio < 1e6 else text


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """What `logistic.fit` returns. Everything is in the user's units."""

    names: list[str]  # of the columns of X
    named: bool  # are those names the user's?
    classes: NDArray[Any]  # the labels of class 0 and class 1
    coef: Floats  # one for each column of X, and 0 for one left out
    terms: list[Term]  # the intercept, then each column that was kept
    left_out: dict[str, str]  # a column's name, and "constant" or "collinear"
    method: str  # "newton" or "firth"
    separating: list[str]
    l2: float
    n: int
    log_likelihood: float  # without any penalty
    null_log_likelihood: float  # that of an intercept alone
    profile: Profile | None = None  # under Firth's penalty

    @property
    def intercept(self) -> float:
        return self.terms[0].coef

    @property
    def deviance(self) -> float:
        return -2 * self.log_likelihood

    @property
    def aic(self) -> float:
        return self.deviance + 2 * len(self.terms)

    @property
    def null_deviance(self) -> float:
        return -2 * self.null_log_likelihood

    @property
    def chi_squared(self) -> float:
        """The likelihood-ratio test that only the intercept matters."""
        return self.profile.chi_squared() if self.profile else max(0.0, self.null_deviance - self.deviance)

    @property
    def p(self) -> float:
        return chi_squared_tail(self.chi_squared, len(self.terms) - 1)

    @property
    def r_squared(self) -> float:
        """McFadden's: the share of the null deviance that the columns remove."""
        return 1 - self.log_likelihood / self.null_log_likelihood

    def logit(self, X: Any) -> Floats:
        """The log of the odds of class 1. A data frame's columns are matched by name."""
        given = column_names(X)
        if self.named and given and given != self.names and X.ndim == 2:
            if unclear := [name for name in self.names if given.count(name) != 1]:
                raise ValueError(f"X must have exactly one column named {unclear[0]!r}, but has {given}")
            X = X[[X.columns[given.index(name)] for name in self.names]]
        return as_matrix(X, self.names)[0] @ self.coef + self.intercept

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of class 1."""
        return np.asarray(ops.sigmoid(self.logit(X)))

    def predict(self, X: Any, threshold: float = 0.5) -> NDArray[Any]:
        """Each row's label: that of class 1 where p is above the threshold."""
        return self.classes.take(is_positive(self.predict_proba(X), threshold))

    def evaluate(
        self, X: Any, y: Any, threshold: float = 0.5, *, held_out: bool, sample_weight: Any = None
    ) -> Scores:
        """How well these rows are classified. `held_out` says whether the fit was made without them."""
        check_aligned(X, y, sample_weight)
        p = self.predict_proba(X)
        labels = as_labels(y, len(p))
        zeros, ones = labels == self.classes[0], labels == self.classes[1]
        if len(strangers := labels[~zeros & ~ones]):
            raise ValueError(f"y holds {strangers[0]}, but the fit's classes are {self.classes.tolist()}")
        return Scores(ones, p, as_weights(sample_weight, len(p)), threshold, held_out)

    def neuron(self) -> Neuron:
        """The same model as a neuron, to draw, explain or train further."""
        neuron = Neuron(len(self.coef))
        neuron.load_state_dict({"weight": self.coef, "bias": self.intercept})
        return neuron

    def notes(self) -> list[str]:
        """What must be known before the numbers are trusted."""
        notes = []
        if self.method == "firth":
            cause = ", ".join(self.separating) or "a combination of many columns"
            notes.append(
                f"Separation: the classes are separated, wholly or in part, by {cause}. "
                "No maximum-likelihood fit exists, so this is Firth's penalised fit."
            )
            names = [term.name for term in self.terms if isinstance(term, ProfiledTerm)]
            notes.append(
                "Tests and intervals are those of the penalised likelihood."
                if len(names) == len(self.terms)
                else f"The tests and intervals of {', '.join(names) or 'no term'} are those of the penalised "
                "likelihood. The rest are Wald's, as the table is large, and are only a guide."
            )
        if self.l2:
            notes.append(f"The penalty l2 = {self.l2:g} shrinks the coefficients: tests are only a guide.")
        for why, words in (("constant", "constant"), ("collinear", "collinear with earlier columns")):
            if names := [name for name, reason in self.left_out.items() if reason == why]:
                notes.append(f"Left out as {words}: {', '.join(names)}.")
        return notes

    def summary(self) -> str:
        """The table of terms, the measures of fit, and the notes."""
        width = max(len(term.name) for term in self.terms)
        lines = [
            f"Logistic regression on {self.n:,} rows (method: {self.method}). "
            f"Positive class: {self.classes[1]}, against {self.classes[0]}.\n",
            f"{'':{width}} {'coef':>12} {'std err':>11} {'z':>7} {'p':>9} {'odds ratio':>11}  95% interval",
        ]
        for term in self.terms:
            low, high = term.odds_interval()
            lines.append(
                f"{term.name:{width}} {term.coef:12.6g} {term.se:11.5g} {term.z:7.2f} {term.p:9.3g} "
                f"{ratio_text(term.odds_ratio):>11}  {ratio_text(low)} to {ratio_text(high)}"
            )
        quality = (
            f"Log-likelihood {self.log_likelihood:.6f}, deviance {self.deviance:.2f}, AIC {self.aic:.2f}"
        )
        test = (
            f"Null deviance {self.null_deviance:.2f}, likelihood-ratio chi-squared {self.chi_squared:.2f} on "
            f"{len(self.terms) - 1} df (p = {self.p:.3g}), McFadden's R² {self.r_squared:.3f}"
        )
        return "\n".join([*lines, "", quality, test, *self.notes()])

    def __repr__(self) -> str:
        return self.summary()
