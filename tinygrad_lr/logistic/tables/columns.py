"""One column of a table, read as numbers or as labels, and the terms that a feature adds to a model."""

import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..inputs import Floats, label_order
from .cells import AMBIGUOUS, MISSING, NUMBER, OTHER_MARK, key, marks_of, tidy, to_floats
from .reading import Table, listed

Indices: TypeAlias = NDArray[np.intp]


class Column:
    """Each distinct `value` once, in order of appearance, and each row's `code`: its value's index, or -1."""

    def __init__(self, table: Table, position: int, missing: Collection[str] = ()) -> None:
        self.table, self.name, self.missing = table, table.names[position], missing
        cells = list(map(str.strip, table.cells[:, position].tolist()))
        distinct, own = dict.fromkeys(cells, -1), set(map(key, missing))
        self.values = [v for v in distinct if v.lower() not in MISSING and not (own and key(v) in own)]
        distinct.update(zip(self.values, itertools.count()))
        self.codes: Indices = np.fromiter(map(distinct.__getitem__, cells), np.intp, len(cells))

    def cell(self, value: str) -> str:
        """Words that point to the first cell with this value."""
        line = self.table.lines[np.argmax(self.codes == self.values.index(value))]
        return f"line {line}: column {self.name!r} holds {value[:60]!r}"

    def numbers(self, decimal: str | None = None) -> Floats:
        """Each row's number, or nan where it is missing."""
        mark = decimal or self._decimal_mark()
        if stray := next(itertools.filterfalse(NUMBER[mark].fullmatch, self.values), None):
            raise ValueError(
                f"{self.cell(stray)}, which is not a number like 12{mark}5: mend that cell, or name it "
                "with --missing. To fit, the column can also be named in --categorical or --drop"
            )
        numbers = np.append(to_floats(self.values, mark), np.nan)
        if np.isinf(numbers).any():
            raise ValueError(f"{self.cell(self.values[np.isinf(numbers).argmax()])}, which is too large")
        # By value, now that the mark is known: the marker -999 is also the cell -999.000.
        markers = to_floats([text for text in self.missing if mark in marks_of(text)], mark)
        return np.where(np.isin(numbers, markers), np.nan, numbers)[self.codes]

    def _decimal_mark(self) -> str:
        """The mark that this column shows, or else the rest of the file. 1,234 alone shows nothing."""
        marked = (value for value in self.values if "." in value or "," in value)
        shown = _marks_shown(list(itertools.islice(itertools.filterfalse(AMBIGUOUS.fullmatch, marked), 100)))
        doubtful = list(filter(AMBIGUOUS.fullmatch, self.values))
        # 950 beside 1.200 hints at thousands, which outweighs whatever other columns show.
        if doubtful and not shown and not any(len(v) == 3 and v.isdecimal() for v in self.values):
            elsewhere = set(_marks_shown([cell.strip() for cell in self.table.cells[:1000].flat]))
            if not elsewhere and self.table.separator in ", ":  # decimal commas come with ; or tabs
                elsewhere = {"."}
            shown = list(elsewhere) if len(elsewhere) == 1 else []
        mark = max(".,", key=shown.count)
        # Reading 1,234 as thousands takes a cell that can be read no other way, such as 1,234.5.
        other = OTHER_MARK[mark]
        doubtful = [value for value in doubtful if other in value or not shown]
        if doubtful and not any(other in value and marks_of(value) == [mark] for value in self.values):
            raise ValueError(
                f"{self.cell(doubtful[0])}, which could have a decimal mark or a thousands separator: "
                "give the file's decimal mark with --decimal . or --decimal ,"
            )
        return mark

    def levels(self, rows: Indices | slice = slice(None)) -> list[str]:
        """The labels in these rows, each under its first spelling, in order."""
        present = np.unique(self.codes[rows])
        spellings = {key(self.values[code]): tidy(self.values[code]) for code in present[present >= 0][::-1]}
        return [spellings[level] for level in sorted(sorted(spellings), key=label_order)]

    def positions(self, levels: Sequence[str], rows: Indices | slice = slice(None)) -> Indices:
        """Each row's place among the levels, or -1 where it is missing."""
        places, unseen = {key(level): i for i, level in enumerate(levels)}, len(levels)
        codes = self.codes[rows]
        positions = np.array([places.get(key(value), unseen) for value in self.values] + [-1])[codes]
        if (positions == unseen).any():
            raise ValueError(
                f"{self.cell(self.values[codes[positions.argmax()]])}, which the model has not seen. "
                f"It knows {listed(levels)}: mend that cell, or name it with --missing"
            )
        return positions


def _marks_shown(cells: list[str]) -> list[str]:
    """The decimal mark of each cell that is a number with only one of them."""
    return [marks[0] for marks in map(marks_of, cells) if len(marks) == 1]


class Feature(NamedTuple):
    """A column in a model: a number, or an indicator for each level but the first.

    >>> Feature("age", []).terms, Feature("size", ["large", "small"]).terms
    (['age'], ['size=small'])
    """

    name: str
    levels: list[str]  # none for a number

    @property
    def terms(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels[1:]] if self.levels else [self.name]
