"""Fit a logistic regression to a table, and explain it in odds."""

from __future__ import annotations

import argparse
import dataclasses
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .predict import add_table_arguments, check_outputs, split_names

if TYPE_CHECKING:
    from ..logistic import Fit
    from ..logistic.tables import Dataset, Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--target",
        required=True,
        metavar="COLUMN",
        help="the column to predict, or its number if there is no header",
    )
    for option, meaning in [
        ("--features", "use these columns and no others"),
        ("--drop", "leave these columns out"),
        ("--categorical", "read these columns as labels, even if they hold numbers"),
    ]:
        add(option, nargs="+", action="extend", default=[], metavar="COLUMN", help=meaning)
    add("--positive", metavar="LABEL", help="the label whose odds are modelled (default: 1, true, yes, sí)")
    add("--weights", metavar="COLUMN", help="how many times each row counts")
    add(
        "--label",
        dest="labels",
        action="append",
        default=[],
        metavar="TEXT",
        help="a level, such as NA, that is not a missing value",
    )
    add("--threshold", type=float, default=0.5, metavar="P", help="positive is p above this (default: 0.5)")
    add("--l2", type=float, default=0.0, help="add L2/2 times the squared coefficients to the summed loss")
    add("--holdout", type=float, metavar="SHARE", help="fit without this share of the rows, and score on it")
    add("--save", type=Path, metavar="model.json", help="write the model, for `predict`")
    add("--plot", type=Path, metavar="fit.png", help="draw the fit and its ROC curve")
    add("--json", action="store_true", help="print JSON in place of the report")
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from .. import logistic
    from ..logistic import report

    check_outputs([args.file], [args.save, args.plot])
    if args.weights and args.holdout is not None:
        raise ValueError("--holdout cannot split a row that counts several times: leave out it or --weights")
    data, width = _read(args)
    fitted: Any = slice(None) if args.holdout is None else ~data.hold_out(args.holdout)
    names = [term for feature in data.features for term in feature.terms]

    with warnings.catch_warnings(), tqdm(desc="Fitting", unit=" steps", leave=False, delay=1) as bar:
        warnings.simplefilter("ignore", logistic.SeparationWarning)  # the report says so
        fit = logistic.fit(
            data.X[fitted],
            data.y[fitted],
            args.l2,
            sample_weight=data.weights,
            names=names,
            after_step=bar.update,
        )
    scores = [
        fit.evaluate(
            data.X[rows],
            data.y[rows],
            args.threshold,
            held_out=rows is not fitted,
            sample_weight=data.weights,
        )
        for rows in ([fitted] if args.holdout is None else [fitted, ~fitted])
    ]
    fit = dataclasses.replace(fit, classes=np.array(data.classes))
    text = (
        report.as_json(data, fit, scores)
        if args.json
        else report.as_text(data, fit, scores, args.positive is not None)
    )

    if args.plot:
        report.plot(data, fit, scores[-1], args.plot)
    if args.save:
        _model(data, fit, args, width).save(args.save)
    print(text)


def _read(args: argparse.Namespace) -> tuple[Dataset, int | None]:
    """The rows to fit, and the file's number of columns if it has no header."""
    from ..logistic.tables import choose, read_table

    table = read_table(args.file, [args.target], encoding=args.encoding, sheet=args.sheet)
    lists: dict[str, Any] = {
        option: split_names(getattr(args, option), table) for option in ("features", "drop", "categorical")
    }
    given = {
        option: getattr(args, option) for option in ("positive", "missing", "labels", "decimal", "weights")
    }
    return choose(table, args.target, **given, **lists), None if table.header_line else len(table.names)


def _model(data: Dataset, fit: Fit, args: argparse.Namespace, width: int | None) -> Model:
    from ..logistic.report import contents
    from ..logistic.tables import Model

    coefs, columns = iter(fit.coef.tolist()), dict[str, Any]()
    for name, levels, _, unfitted in data.features:
        if levels:
            columns[name] = {levels[0]: 0.0} | {x: next(coefs) for x in levels[1:]} | dict.fromkeys(unfitted)
        else:
            columns[name] = next(coefs)
    ranges = {name: found for name, found in contents(data).items() if isinstance(found, list)}
    units = {feature.name: feature.unit for feature in data.features if feature.unit}
    negative, positive = data.classes
    return Model(
        data.target,
        negative,
        positive,
        args.threshold,
        args.missing,
        fit.intercept,
        columns,
        ranges,
        units,
        width,
    )
