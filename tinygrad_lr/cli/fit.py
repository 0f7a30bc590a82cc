"""Fit a logistic regression to a table, and explain it in odds."""

from __future__ import annotations

import argparse
import json
import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..engine import ops
from .predict import add_table_arguments, check_outputs

if TYPE_CHECKING:
    from ..logistic import Fit, Scores
    from ..tables import Dataset, Model

MOST_POINTS = 2000  # in a plot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", required=True, metavar="COLUMN", help="the column to predict, which holds two labels")
    for option, meaning in [
        ("--features", "use these columns and no others"),
        ("--drop", "leave these columns out"),
        ("--categorical", "read these columns as labels, even if they hold numbers"),
    ]:
        add(option, nargs="+", action="extend", default=[], metavar="COLUMN", help=meaning)
    add("--positive", metavar="LABEL", help="the label whose odds are modelled (default: 1, true, yes, sí)")
    add("--threshold", type=float, default=0.5, metavar="P", help="positive is p above this (default: 0.5)")
    add("--l2", type=float, default=0.0, help="add L2/2 times the squared coefficients to the summed loss")
    add("--holdout", type=float, metavar="SHARE", help="fit without this share of the rows, and score on it")
    add("--save", type=Path, metavar="model.json", help="write the model, for `predict`")
    add("--plot", type=Path, metavar="fit.png", help="draw the fit and its ROC curve")
    add("--json", action="store_true", help="print JSON in place of the report")
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from .. import logistic
    from ..tables.reading import progress

    check_outputs([args.file], [args.save, args.plot])
    data = _read(args)
    fitted: Any = slice(None) if args.holdout is None else ~data.hold_out(args.holdout)
    names = [term for feature in data.features for term in feature.terms]
    labels = np.array(data.classes)[data.y]
    with warnings.catch_warnings(), progress(None, "Fitting", "steps") as bar:
        warnings.simplefilter("ignore", logistic.SeparationWarning)  # the report says so
        fit = logistic.fit(
            data.X[fitted],
            labels[fitted],
            args.l2,
            positive=data.classes[1],
            names=names,
            after_step=bar.update,
        )
    parts = [fitted] if args.holdout is None else [fitted, ~fitted]
    scores = [fit.evaluate(data.X[at], labels[at], args.threshold, held_out=at is not fitted) for at in parts]

    if args.plot:
        _plot(data, fit, scores[-1], args.plot)
    if args.save:
        _model(data, fit, args).save(args.save)
    if args.json:
        print(json.dumps(_record(data, fit, scores), indent=2))
    else:
        sections = ["\n".join([fit.summary(), *_omissions(data)]), "\n".join(_effects(data, fit)), *scores]
        print(*sections, sep="\n\n")


def _read(args: argparse.Namespace) -> Dataset:
    from ..tables import choose, read_table
    from ..tables.cells import key

    table = read_table(args.file, [args.target])

    def split(given: list[str]) -> list[str]:
        """Names may be joined by commas, but a name may also hold one."""
        return [name for text in given for name in ([text] if key(text) in table.keys else text.split(","))]

    lists = {option: split(getattr(args, option)) for option in ("features", "drop", "categorical")}
    return choose(
        table, args.target, positive=args.positive, missing=args.missing, decimal=args.decimal, **lists
    )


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


def _model(data: Dataset, fit: Fit, args: argparse.Namespace) -> Model:
    from ..tables import Model

    coefs, columns = iter(fit.coef.tolist()), dict[str, Any]()
    for name, levels in data.features:
        columns[name] = (
            {levels[0]: 0.0} | dict(zip(levels[1:], coefs, strict=False)) if levels else next(coefs)
        )
    negative, positive = data.classes
    return Model(data.target, negative, positive, args.threshold, args.missing, fit.intercept, columns)


def _plot(data: Dataset, fit: Fit, scores: Scores, path: Path) -> None:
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
