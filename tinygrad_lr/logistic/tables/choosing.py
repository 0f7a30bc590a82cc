"""Which columns and rows of a table to fit, with a note of everything that is left out and why."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..inputs import Flags, Floats
from .cells import key, listed
from .columns import MOST_LEVELS, Column, Feature, Indices
from .kinds import is_numeric, unusable
from .numbers import numbers, unit_of
from .reading import Table
from .target import classes_of

MOST_TERMS, MOST_ENTRIES = 1000, 250_000_000
TOTAL = re.compile(r"(grand )?total(s|es| general)?:?")


class Amounts(NamedTuple):
    values: Floats
    unit: str


@dataclass
class Dataset:
    """The complete rows of a table, as numbers."""

    target: str
    classes: list[str]  # the negative label, then the positive one
    labels: list[str]  # all of the target's, of which the negative class may be several
    features: list[Feature]
    X: Floats
    y: Indices
    weights: Floats | None
    columns_left_out: dict[str, str]  # a column's name, and the reason
    rows_left_out: dict[str, int]  # a column's name, and how many rows it was the first to lack a value in
    lacking: dict[str, int]  # a column's name, and how many rows lack a value in it

    def values(self) -> list[Floats]:
        """For each feature, each row's number or the position of its level."""
        parts = np.split(self.X, np.cumsum([len(feature.terms) for feature in self.features])[:-1], axis=1)
        return [
            x @ np.arange(1, len(f.levels)) if f.levels else x[:, 0]
            for f, x in zip(self.features, parts, strict=True)
        ]

    def hold_out(self, share: float) -> Flags:
        """A random share of each class, the same on every run. Each class and level keeps a row to fit."""
        if not 0 < share < 1:
            raise ValueError(f"--holdout is a share of the rows, between 0 and 1, such as 0.25, not {share}")
        order = np.random.default_rng(0).permutation(len(self.y))
        free = np.ones(len(order), bool)
        for feature, level in zip(self.features, self.values(), strict=True):
            if feature.levels:
                free[order[np.unique(level[order], return_index=True)[1]]] = False
        held = np.zeros(len(order), bool)
        for k, label in enumerate(self.classes):
            size = np.sum(self.y == k)
            chosen = order[(free & (self.y == k))[order]][: round(share * size)]
            if not 0 < len(chosen) < size:
                raise ValueError(
                    f"--holdout {share} cannot split the {size} row(s) of {label!r}: use more rows"
                )
            held[chosen] = True
        return held


def choose(
    table: Table,
    target: str,
    *,
    features: Sequence[str] = (),
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    positive: str | None = None,
    missing: Sequence[str] = (),
    labels: Sequence[str] = (),
    decimal: str | None = None,
    weights: str | None = None,
) -> Dataset:
    """Use the named features, or else every column that can be one."""
    goal, weighted = table.find(target), [] if weights is None else [table.find(weights)]
    asked, dropped, labelled = (
        [table.find(name) for name in names] for names in (features, drop, categorical)
    )
    if goal in asked + weighted:
        raise ValueError(f"{target!r} is the target, so it cannot also be in --features or --weights")
    _refuse_totals(table, labels)
    outcome = Column(table, goal, missing, labels).with_doubtful_labels()
    classes, all_labels = classes_of(outcome, positive)
    absent, counts = {outcome.name: outcome.is_absent}, None
    for j in weighted:
        counts = _weights(Column(table, j, missing), decimal)
        absent[table.names[j]] = np.isnan(counts)

    candidates = asked or [j for j in range(len(table.names)) if j not in (goal, *weighted)]
    candidates = [j for j in dict.fromkeys(candidates) if j not in dropped]
    kept = dict[str, Column | Amounts]()
    left_out = {table.names[j]: "is not in --features" for j in labelled if asked and j not in asked}
    for j in candidates:
        column = Column(table, j, missing)
        numeric = j not in labelled and is_numeric(column)
        if not numeric or len(column.sample) == 1:  # a column of 1 and empty is of ticked boxes
            was_asked = not numeric and j in asked + labelled
            column = Column(table, j, missing, labels).with_doubtful_labels(was_asked)
            numeric = numeric and "" not in column.sample
        if not asked and j not in labelled and (reason := unusable(column, numeric, len(candidates) == 1)):
            left_out[column.name or f"column {j + 1}"] = reason
            continue
        table.find(column.name)  # which refuses a name that is used twice
        kept[column.name], absent[column.name] = column, column.is_absent
        if numeric:
            values = numbers(column, decimal, unit := unit_of(column))
            kept[column.name], absent[column.name] = Amounts(values, unit), np.isnan(values)
    if not kept:
        reasons = "".join(f"; {name!r} {why}" for name, why in left_out.items())
        raise ValueError(
            f"no column is left to predict {outcome.name!r} from{reasons}: name some in --features"
        )

    is_complete, lost = _complete_rows(absent)
    rows = np.flatnonzero(is_complete if counts is None else is_complete & (counts > 0))
    y = (outcome.positions(all_labels, rows) == all_labels.index(classes[1])).astype(np.intp)
    if y.all() or not y.any():
        cause = f"values are missing in {listed(list(lost))}" if lost else "the others have the weight 0"
        raise ValueError(f"too few rows are complete to show both classes: {cause}")
    lacking = {name: int(flags.sum()) for name, flags in absent.items() if flags.any()}
    counts = None if counts is None else counts[rows]
    return Dataset(
        outcome.name, classes, all_labels, *_matrix(kept, rows), y, counts, left_out, lost, lacking
    )


def _refuse_totals(table: Table, labels: Sequence[str]) -> None:
    """A sheet often ends in a row of totals, or in one for each class."""
    first, last = table.cells.to_series(0), range(len(table.lines))[-2:]
    for i in last:
        text = (first[i] or "").strip()
        is_total = TOTAL.fullmatch(key(text)) and key(text) not in map(key, labels)
        if is_total and not (first.head(last[0]) == first[i]).any():
            raise ValueError(
                f"line {table.lines[i]} looks like a row of totals: delete it, "
                f"or pass --label {shlex.quote(text)} if it is data"
            )


def _complete_rows(absent: dict[str, Flags]) -> tuple[Flags, dict[str, int]]:
    """The rows that lack nothing, and how many of the others each column was the first to lack a value in."""
    lacking = np.array(list(absent.values()))
    is_complete: Flags = ~np.asarray(lacking.any(axis=0))
    counts = np.bincount(lacking[:, ~is_complete].argmax(axis=0), minlength=len(absent)).tolist()
    return is_complete, {name: count for name, count in zip(absent, counts, strict=True) if count}


def _weights(column: Column, decimal: str | None) -> Floats:
    counts = numbers(column, decimal)
    if (counts < 0).any():
        raise ValueError(
            f"{column.cell(column.cells[int(np.argmax(counts < 0))])}, but a weight cannot be negative"
        )
    return counts


def _feature(name: str, column: Column | Amounts, rows: Indices) -> Feature:
    if isinstance(column, Amounts):
        return Feature(name, [], column.unit)
    levels = list(column.counts(rows))
    fitted = set(map(key, levels))
    return Feature(name, levels, unfitted=[level for level in column.counts() if key(level) not in fitted])


def _matrix(columns: dict[str, Column | Amounts], rows: Indices) -> tuple[list[Feature], Floats]:
    features = [_feature(name, column, rows) for name, column in columns.items()]
    X, start = np.empty((len(rows), _width(features, len(rows))), order="F"), 0
    for column, feature in zip(columns.values(), features, strict=True):
        if isinstance(column, Amounts):
            X[:, start] = column.values[rows] if len(rows) < len(column.values) else column.values
        else:
            positions = column.positions(feature.levels, rows)
            X[:, start : start + len(feature.terms)] = positions[:, None] == np.arange(1, len(feature.levels))
        start += len(feature.terms)
    return features, X


def _width(features: list[Feature], n_rows: int) -> int:
    for name, levels, *_ in features:
        if len(levels) > MOST_LEVELS:
            raise ValueError(
                f"column {name!r} has {len(levels):,} levels, and the limit is {MOST_LEVELS}: "
                "merge the rare ones, or name it in --drop"
            )
    width = sum(len(feature.terms) for feature in features)
    if width > MOST_TERMS or width * n_rows > MOST_ENTRIES:
        raise ValueError(
            f"the model would have {width:,} terms for {n_rows:,} rows, and the limits are {MOST_TERMS:,} "
            f"terms and {MOST_ENTRIES:,} terms × rows: choose fewer columns with --features or --drop"
        )
    return width
