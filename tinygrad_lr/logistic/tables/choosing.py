"""Which columns and rows of a table to fit, with a note of everything that is left out and why."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..inputs import Flags, Floats
from .cells import key, marks_of
from .columns import Column, Feature, Indices
from .kinds import is_numeric, unusable
from .reading import Table, listed, progress

MOST_LEVELS, MOST_TERMS, MOST_ENTRIES = 100, 1000, 250_000_000


@dataclass
class Dataset:
    """The complete rows of a table, as numbers."""

    target: str
    classes: list[str]  # the negative label, then the positive one
    features: list[Feature]
    X: Floats
    y: Indices
    columns_left_out: dict[str, str]  # a column's name, and the reason
    rows_left_out: dict[str, int]  # a column's name, and how many rows it cost

    def hold_out(self, share: float) -> Flags:
        """A random share of each class, the same on every run. Each class and level keeps a row to fit."""
        if not 0 < share < 1:
            raise ValueError(f"--holdout is a share of the rows, between 0 and 1, such as 0.25, not {share}")
        order = np.random.default_rng(0).permutation(len(self.y))
        free, start = np.ones(len(order), bool), 0
        for feature in self.features:
            indicators, start = self.X[:, start : start + len(feature.terms)], start + len(feature.terms)
            if feature.levels:
                level = indicators @ np.arange(1, len(feature.levels))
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
    decimal: str | None = None,
) -> Dataset:
    """Use the named features, or else every column that can be one."""
    goal = table.find(target)
    asked, dropped, labelled = (
        [table.find(name) for name in names] for names in (features, drop, categorical)
    )
    if goal in asked:
        raise ValueError(f"{target!r} is the target, so it cannot also be in --features")
    outcome = Column(table, goal, missing)
    classes = _classes(outcome, positive)
    candidates = [j for j in dict.fromkeys(asked or range(len(table.names))) if j not in (goal, *dropped)]

    kept, left_out, absent = dict[str, Column | Floats](), {}, {outcome.name: outcome.codes < 0}
    for j in progress(candidates, "Parsing", "columns"):
        column = Column(table, j, missing)
        numeric = j not in labelled and is_numeric(column)
        if not asked and j not in labelled and (reason := unusable(column, numeric, len(candidates) == 1)):
            left_out[column.name or f"column {j + 1}"] = reason
        else:
            table.find(column.name)  # which refuses a name that is used twice
            kept[column.name] = read = column.numbers(decimal) if numeric else column
            absent[column.name] = column.codes < 0 if isinstance(read, Column) else np.isnan(read)
    if not kept:
        reasons = "".join(f"; {name!r} {why}" for name, why in left_out.items())
        raise ValueError(
            f"no column is left to predict {outcome.name!r} from{reasons}: name some in --features"
        )

    rows, lost = _complete_rows(absent)
    if len(outcome.levels(rows)) < 2:
        raise ValueError(
            f"too few rows are complete to show both classes: values are missing in {listed(list(lost))}"
        )
    return Dataset(
        outcome.name, classes, *_matrix(kept, rows), outcome.positions(classes, rows), left_out, lost
    )


def _classes(outcome: Column, positive: str | None) -> list[str]:
    classes = outcome.levels()
    if len(classes) < 2:
        raise ValueError(
            f"the target {outcome.name!r} needs two labels, but holds {listed(classes) or 'none'}"
        )
    if key(outcome.name) in map(key, classes) and any(map(marks_of, outcome.table.names)):
        raise ValueError(f"line {outcome.table.header_line} looks like data: the file needs a header")
    if len(classes) > 2:
        positions = outcome.positions(classes)
        usual = np.argsort(-np.bincount(positions[positions >= 0]), kind="stable")[:2]
        third = outcome.values[outcome.codes[np.isin(positions, [-1, *usual]).argmin()]]
        raise ValueError(
            f"{outcome.cell(third)}, a third label beside {listed([classes[i] for i in sorted(usual)])}. "
            "A target needs exactly two: mend that cell, or leave such rows out by naming it with --missing"
        )
    if positive is not None and key(positive) not in map(key, classes):
        raise ValueError(
            f"--positive is {positive!r}, but the labels of {outcome.name!r} are {listed(classes)}"
        )
    return classes[::-1] if positive is not None and key(positive) == key(classes[0]) else classes


def _complete_rows(absent: dict[str, Flags]) -> tuple[Indices, dict[str, int]]:
    """The rows that lack nothing, and how many of the others each column was the first to lack a value in."""
    lacking = np.array(list(absent.values()))
    complete = ~lacking.any(axis=0)
    counts = np.bincount(lacking[:, ~complete].argmax(axis=0), minlength=len(absent)).tolist()
    return np.flatnonzero(complete), {
        name: count for name, count in zip(absent, counts, strict=True) if count
    }


def _matrix(columns: dict[str, Column | Floats], rows: Indices) -> tuple[list[Feature], Floats]:
    features = [Feature(name, c.levels(rows) if isinstance(c, Column) else []) for name, c in columns.items()]
    _check_limits(features, len(rows))
    parts = [
        c.positions(levels, rows)[:, None] == np.arange(1, len(levels))
        if isinstance(c, Column)
        else c[rows, None]
        for c, (_, levels) in zip(columns.values(), features, strict=True)
    ]
    return features, np.concatenate(parts, axis=1, dtype=float)


def _check_limits(features: list[Feature], n_rows: int) -> None:
    for name, levels in features:
        if len(levels) > MOST_LEVELS:
            raise ValueError(
                f"column {name!r} has {len(levels):,} levels, and the limit is {MOST_LEVELS}: "
                "merge the rare ones, or --drop it"
            )
    width = sum(len(feature.terms) for feature in features)
    if width > MOST_TERMS or width * n_rows > MOST_ENTRIES:
        raise ValueError(
            f"the model would have {width:,} terms for {n_rows:,} rows, and the limits are {MOST_TERMS:,} "
            f"terms and {MOST_ENTRIES:,} terms × rows: choose fewer columns with --features or --drop"
        )
