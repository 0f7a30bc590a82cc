"""From a user's rows to the exact fit: maximum likelihood where a maximum exists, Firth's where not."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..engine import ops
from .coordinates import choose_coordinates
from .design import design_for
from .firth import firth, separating_columns
from .inputs import as_labels, as_matrix, as_weights, check_aligned, column_names, rounding_of, two_classes
from .newton import NotConverged, Separated, covariance_root, newton
from .profile import Profile
from .result import Fit, ProfiledTerm, Term

MOST_COLUMNS = 5000
PROFILE_BUDGET = 2_000_000  # rows × terms². Each profiled term costs about ten more fits


class SeparationWarning(UserWarning):
    """No maximum-likelihood fit exists, so the result is Firth's."""


def fit(
    X: Any,
    y: Any,
    l2: float = 0.0,
    *,
    sample_weight: Any = None,
    positive: Any = None,
    names: Sequence[str] | None = None,
    after_step: Callable[[], object] = lambda: None,
) -> Fit:
    """Fit the log of the odds of class 1 as a linear function of the columns of X.

    `l2` adds l2/2 · Σ coef² to the summed loss. A row of weight 2 counts as two rows. `positive`
    is the label of class 1, and `names` are the columns', if X is not a data frame. `after_step`
    is called at each step, to show progress.

    >>> result = fit([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"])
    >>> result.method, result.coef.round(3), result.predict([2.5, 5.5]).tolist()
    ('newton', array([1.214]), ['no', 'yes'])
    """
    if not 0 <= l2 < np.inf:
        raise ValueError(f"l2 must be a finite number, 0 or more, not {l2}")
    check_aligned(X, y, sample_weight)
    rounding = rounding_of(X)
    named = names is not None or column_names(X) is not None
    X, names = as_matrix(X, names)
    if len(names) > MOST_COLUMNS:
        raise ValueError(f"X has {len(names):,} columns, and the limit is {MOST_COLUMNS:,}: choose fewer")
    labels, weights = as_labels(y, len(X)), as_weights(sample_weight, len(X))
    if not weights.all():
        X, labels, weights = X[weights > 0], labels[weights > 0], weights[weights > 0]
    classes = two_classes(labels, positive)

    method, separating = "newton", []
    try:
        with np.errstate(over="raise", invalid="raise", under="ignore"):
            coordinates = choose_coordinates(X, l2 / weights.sum(), rounding)
            design = design_for(X, 1.0 - 2.0 * (labels == classes[1]), weights, l2, coordinates)
            design.after_step = after_step
            try:
                optimum = newton(design)
            except Separated as found:
                method, separating = "firth", separating_columns(design, found.direction)
                optimum = firth(design)
            root = design.coordinates.in_user_units(covariance_root(optimum.hessian))
    except (FloatingPointError, np.linalg.LinAlgError):
        raise NotConverged from None

    coef, se = design.coordinates.in_user_units(optimum.theta), np.hypot.reduce(root, axis=1)
    terms = {
        j: Term(name, float(coef[j]), float(se[j])) for j, name in enumerate(["Intercept", *names]) if se[j]
    }
    profile = None
    if method == "firth":
        is_small = len(X) * len(terms) ** 2 <= PROFILE_BUDGET
        profile = Profile(design, optimum, list(terms) if is_small else [j + 1 for j in separating])
        for j in profile.terms:
            terms[j] = term = ProfiledTerm(*terms[j])
            term.profile, term.position = profile, j
    totals = np.bincount(design.sign < 0, weights)
    result = Fit(
        names=names,
        named=named,
        classes=classes,
        coef=coef[1:],
        terms=list(terms.values()),
        left_out={
            names[j]: "collinear" if np.ptp(X[:, j]) else "constant" for j in np.flatnonzero(se[1:] == 0)
        },
        method=method,
        separating=[names[j] for j in separating],
        l2=l2,
        n=len(X),
        log_likelihood=-float(weights @ ops.softplus(optimum.margins)),
        null_log_likelihood=float(totals @ np.log(totals / totals.sum())),
        profile=profile,
    )
    if method == "firth":
        warnings.warn(result.notes()[0], SeparationWarning, stacklevel=2)
    return result
