"""Fit a logistic regression to a table, and explain it in odds."""

from __future__ import annotations

import argparse
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .predict import add_table_arguments, check_outputs

if TYPE_CHECKING:
    from ..logistic import Fit
    from ..logistic.tables import Dataset, Model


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
    from ..logistic import report
    from ..logistic.tables.reading import progress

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
        report.plot(data, fit, scores[-1], args.plot)
    if args.save:
        _model(data, fit, args).save(args.save)
    print((report.as_json if args.json else report.as_text)(data, fit, scores))


def _read(args: argparse.Namespace) -> Dataset:
    from ..logistic.tables import choose, read_table
    from ..logistic.tables.cells import key

    table = read_table(args.file, [args.target])

    def split(given: list[str]) -> list[str]:
        """Names may be joined by commas, but a name may also hold one."""
        return [name for text in given for name in ([text] if key(text) in table.keys else text.split(","))]

    lists = {option: split(getattr(args, option)) for option in ("features", "drop", "categorical")}
    return choose(
        table, args.target, positive=args.positive, missing=args.missing, decimal=args.decimal, **lists
    )


def _model(data: Dataset, fit: Fit, args: argparse.Namespace) -> Model:
    from ..logistic.tables import Model

    coefs, columns = iter(fit.coef.tolist()), dict[str, Any]()
    for name, levels in data.features:
        columns[name] = (
            {levels[0]: 0.0} | dict(zip(levels[1:], coefs, strict=False)) if levels else next(coefs)
        )
    negative, positive = data.classes
    return Model(data.target, negative, positive, args.threshold, args.missing, fit.intercept, columns)
