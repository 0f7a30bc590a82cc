"""What `tinygrad-lr fit` says about a fit: as text, as JSON, and as a plot."""

import json
import math
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..engine import ops
from .inputs import label_order
from .result import Fit, ratio_text
from .scores import Scores
from .tables import Dataset
from .tables.cells import EMPTY, listed

MOST_POINTS = 2000  # in a plot
MANY_LOST = 0.1  # of the rows


def as_text(data: Dataset, fit: Fit, scores: list[Scores], was_asked: bool) -> str:
    """`was_asked` says whether the user named the positive class."""
    summary = "\n".join([fit.summary(), _positive_class(data, was_asked), *_omissions(data)])
    return "\n\n".join(
        [summary, "\n".join(_contents(data)), "\n".join(_effects(data, fit)), *map(str, scores)]
    )


def _positive_class(data: Dataset, was_asked: bool) -> str:
    negative, positive = data.classes
    if len(data.labels) > 2:
        return (
            f"{positive} is fitted against the rest: {listed([x for x in data.labels if x != positive], 10)}."
        )
    if was_asked:
        return f"{positive} is the positive class, as --positive says."
    ranks = [label_order(label)[0] for label in data.classes]
    reason = "it is the larger number" if ranks == [0, 0] else "it sorts last"
    reason = f"{negative!r} is a negative answer" if ranks[0] == 1 or negative == EMPTY else reason
    other = f"For the other, pass --positive {shlex.quote(negative)}."
    return f"{positive} is the positive class, because {reason}. {other}"


def _omissions(data: Dataset) -> Iterator[str]:
    for name, reason in data.columns_left_out.items():
        yield f"Left out: {name} {reason}."
    if lost := sum(data.rows_left_out.values()):
        counts = ", ".join(f"{count:,} in {name}" for name, count in data.rows_left_out.items())
        yield f"Left out: {lost:,} row(s) with a missing value ({counts})."
        if (share := lost / (lost + len(data.y))) >= MANY_LOST:
            worst = max(data.lacking, key=data.lacking.__getitem__)
            can_go = any(feature.name == worst for feature in data.features) and len(data.features) > 1
            yield f"That is {share:.0%} of the rows, so the rest may not stand for them all."
            advice = f" To fit without it, pass --drop {shlex.quote(worst)}." * can_go
            yield f"{worst} cost most: {data.lacking[worst]:,} rows lack it.{advice}"


def contents(data: Dataset) -> dict[str, Any]:
    """Each numeric column's range, and each level's rows and events. A row of weight 2 counts twice."""
    weights, found = np.ones(len(data.y)) if data.weights is None else data.weights, dict[str, Any]()
    for feature, values in zip(data.features, data.values(), strict=True):
        if feature.levels:
            rows, events = (np.bincount(values.astype(int), x).tolist() for x in (weights, weights * data.y))
            found[feature.name] = {
                x: {"rows": n, "events": k} for x, n, k in zip(feature.levels, rows, events, strict=True)
            }
        else:
            found[feature.name] = [float(values.min()), float(values.max())]
    return found


def _contents(data: Dataset) -> Iterator[str]:
    weighted = "" if data.weights is None else f", whose weights add up to {data.weights.sum():,.10g}"
    yield f"In the {len(data.y):,} complete rows{weighted}:"
    for name, found in contents(data).items():
        if isinstance(found, list):
            yield f"  {name} runs from {found[0]:.8g} to {found[1]:.8g}"
            continue
        for level, counts in found.items():
            events = f"{counts['events']:,.10g} with {data.target} = {data.classes[1]}"
            yield f"  {name}={level}: {counts['rows']:,.10g} row(s), {events}"


def _effects(data: Dataset, fit: Fit) -> Iterator[str]:
    yield "With the other columns held fixed:" if len(data.features) > 1 else "In words:"
    terms, odds = (
        {term.name: term for term in fit.terms[1:]},
        f"the odds of {data.target} = {data.classes[1]}",
    )
    for feature, values in zip(data.features, data.values(), strict=True):
        for name in filter(terms.__contains__, feature.terms):
            step = 1 if feature.levels else _round_step(float(np.ptp(values)))
            amount = (
                np.format_float_positional(step, 1, fractional=False, trim="-")
                if step < 1
                else f"{step:,.0f}"
            )
            cause = f"one more unit of {name}" if step == 1 else f"{amount} more of {name}"
            cause = f"{name}, against {feature.levels[0]}," if feature.levels else cause
            with np.errstate(over="ignore"):
                ratio, low, high = np.exp(step * np.array([terms[name].coef, *terms[name].interval()]))
            interval = f"{ratio_text(low, 3)} to {ratio_text(high, 3)}"
            if low < 1 < high:
                yield f"  {cause} has no clear effect on {odds}: the interval runs from {interval}"
            else:
                yield f"  {cause} multiplies {odds} by {ratio_text(ratio, 3)} (from {interval})"


def _round_step(width: float) -> float:
    """One unit, unless that is tiny or huge beside the column's range. Then it is a power of ten."""
    return 1 if 1 <= width <= 300 or not width else 10.0 ** math.floor(math.log10(width / 3))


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
        **fields(fit, "null_deviance chi_squared p r_squared"),
        "columns": contents(data),
        "terms": [fields(t, "name coef se z p odds_ratio") | {"interval": t.interval()} for t in fit.terms],
        "left_out": {"columns": data.columns_left_out, "terms": fit.left_out, "rows": data.rows_left_out},
        **{
            "held_out" if s.held_out else "in_sample": fields(s, measures)
            | {"confusion": s.confusion.astype(int if data.weights is None else float).tolist()}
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
