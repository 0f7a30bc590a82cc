"""What `tinygrad-lr fit` says about a fit: as text, as JSON, and as a plot."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..engine import ops
from .result import Fit
from .scores import Scores
from .tables import Dataset

MOST_POINTS = 2000  # in a plot


def as_text(data: Dataset, fit: Fit, scores: list[Scores]) -> str:
    summary, effects = "\n".join([fit.summary(), *_omissions(data)]), "\n".join(_effects(data, fit))
    return "\n\n".join([summary, effects, *map(str, scores)])


def _omissions(data: Dataset) -> Iterator[str]:
    for name, reason in data.columns_left_out.items():
        yield f"Left out: {name} {reason}."
    if data.rows_left_out:
        counts = ", ".join(f"{count:,} in {name}" for name, count in data.rows_left_out.items())
        yield f"Left out: {sum(data.rows_left_out.values()):,} row(s) with a missing value ({counts})."


def _effects(data: Dataset, fit: Fit) -> Iterator[str]:
    yield "With the other columns held fixed:" if len(data.features) > 1 else "In words:"
    terms = {term.name: term for term in fit.terms[1:]}
    for feature in data.features:
        for name in filter(terms.__contains__, feature.terms):
            cause = f"{name}, against {feature.levels[0]}," if feature.levels else f"one more unit of {name}"
            ratio = terms[name].odds_ratio
            # Enough decimals that 1.0004 does not read as no effect, nor 0.0004 as none left.
            decimals = max(2, 1 - math.floor(math.log10(min(ratio, abs(ratio - 1)) or 1)))
            factor = f"{ratio:.{min(decimals, 12)}f}" if 1e-4 < ratio < 1e6 else f"{ratio:.3g}"
            yield f"  {cause} multiplies the odds of {data.target} = {data.classes[1]} by {factor}"


def as_json(data: Dataset, fit: Fit, scores: list[Scores]) -> str:
    return json.dumps(_record(data, fit, scores), indent=2)


def _record(data: Dataset, fit: Fit, scores: list[Scores]) -> dict[str, Any]:
    def fields(source: object, names: str) -> dict[str, Any]:
        """JSON has no nan or infinity, so those are null."""
        values = {name: getattr(source, name) for name in names.split()}
        return {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in values.items()}

    measures = "threshold accuracy baseline precision recall auc"
    return {
        "target": data.target,
        "positive": data.classes[1],
        "negative": data.classes[0],
        **fields(fit, "n method l2 log_likelihood deviance aic separating"),
        "terms": [fields(t, "name coef se z p odds_ratio") | {"interval": t.interval()} for t in fit.terms],
        "left_out": {"columns": data.columns_left_out, "terms": fit.left_out, "rows": data.rows_left_out},
        **{
            "held_out" if s.held_out else "in_sample": fields(s, measures)
            | {"confusion": s.confusion.astype(int).tolist()}
            for s in scores
        },
    }


def plot(data: Dataset, fit: Fit, scores: Scores, path: Path) -> None:
    """Draw the fit beside its ROC curve."""
    import matplotlib.pyplot as plt

    from .. import plots

    plt.switch_backend("agg")  # a file needs no screen
    left, right = plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")[1]
    shown = np.random.default_rng(0).permutation(len(data.y))[:MOST_POINTS]
    X, y, classes = data.X[shown], data.y[shown], [f"{data.target} = {label}" for label in data.classes]
    if len(fit.names) == 1:
        plots.logistic_curve(fit, X, y, left, feature=fit.names[0], outcome=classes[1])
    elif len(fit.names) == 2:
        plots.decision_boundary(
            fit, X, y, left, threshold=scores.threshold, features=fit.names, classes=classes
        )
    else:
        plots.logistic_curve(
            ops.sigmoid, fit.logit(X), y, left, feature="z, the log of the odds", outcome=classes[1]
        )
    if len(y) < len(data.y):
        left.set_title(f"{len(y):,} of {len(data.y):,} rows, at random", fontsize="medium")
    plots.roc_curve(
        *scores.roc, right, f"{'held out' if scores.held_out else 'in-sample'}, AUC {scores.auc:.3f}"
    )
    plots.save(left, path)
