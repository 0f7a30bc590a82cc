"""One column of a table: which of its cells are missing, and its labels."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..inputs import Flags, label_order
from .cells import EMPTY, ERROR, MISSING, key, listed, tidy
from .reading import Table

Indices: TypeAlias = NDArray[np.intp]
MOST_LEVELS = 100
SAMPLE = 2000  # cells, from which a column's kind is judged
TICKS = {"x", "✓", "✔", "1", "y", "yes", "si", "true", "on", "checked"}
REGIONS = {"EU", "APAC", "EMEA", "LATAM", "MENA", "ASIA", "ANZ", "EUR", "AF", "AS", "SA", "OC"}


class Column:
    """`cells` has null where a value is missing. `labels` are texts that are known not to mean that."""

    def __init__(
        self, table: Table, position: int, missing: Collection[str] = (), labels: Collection[str] = ()
    ) -> None:
        self.table, self.position, self.name = table, position, table.names[position]
        self.missing = missing = self._own(missing)
        self.labels = labels
        self.cells = table.cells.to_series(position)
        self.plain = table.plain.to_series(position)  # most columns hold nothing else
        self.words: list[str] = []  # the other cells that are short enough to mean a missing value
        if missing or not self.plain.is_finite().all(ignore_nulls=False):
            self.cells = self.cells.fill_null("").str.strip_chars()
            others = self.cells if missing else self.cells.filter(~self.plain.is_finite().fill_null(False))
            self.words = (
                others.filter(others.str.len_chars() <= max([12, *map(len, missing)]) + 9).unique().to_list()
            )
            self._clear(list(filter(self._is_missing, self.words)))

    def _own(self, missing: Collection[str]) -> list[str]:
        """`age=0` makes 0 a missing value in the column age alone."""
        parts = [(text, *text.partition("=")) for text in missing]
        return [value if sign and key(name) == key(self.name) else text for text, name, sign, value in parts]

    def _clear(self, texts: list[str]) -> None:
        self.cells = self.cells.set(self.cells.is_in(texts), None)
        self.plain = self.cells.cast(pl.Float64, strict=False)

    def _is_missing(self, text: str) -> bool:
        if self.missing and key(text) in map(key, self.missing):
            return True
        is_usual = text.lower() in MISSING or bool(ERROR.fullmatch(text.lower()))
        return is_usual and key(text) not in map(key, self.labels)

    @cached_property
    def sample(self) -> Counter[str]:
        filled = self.cells.drop_nulls()
        return Counter(filled.gather(np.linspace(0, len(filled) - 1, min(SAMPLE, len(filled))).astype(int)))

    @property
    def is_plain(self) -> bool:
        return self.plain.null_count() == self.cells.null_count()

    @property
    def is_absent(self) -> Flags:
        return self.cells.is_null().to_numpy()

    def cell(self, value: str) -> str:
        """Words that point to the first cell with this value."""
        return (
            f"line {self.table.lines[self.cells.index_of(value)]}: column {self.name!r} holds {value[:60]!r}"
        )

    def with_doubtful_labels(self, was_asked: bool = False) -> "Column":
        """Among labels, `-`, `NA` and an empty cell may be labels too. The other labels say which."""
        others, own = set(map(key, self.sample)), set(map(key, self.missing))
        has_ticks = len(others) == 1 and (was_asked or others <= TICKS)
        found = [text for text in ("", "-") if has_ticks] + ["-"] * ("+" in others)
        if "NA" in self.words and "na" not in own | set(map(key, self.labels)) and self._is_na_a_label():
            found.append("NA")
        if not set(found) & set(self.words):
            return self
        return Column(self.table, self.position, self.missing, [*self.labels, *found])

    def _is_na_a_label(self) -> bool:
        is_code = [text.isalpha() and text.isupper() and 2 <= len(text) <= 5 for text in self.sample]
        if self.table.is_from_r or not all(is_code) or {"no", "false"} & set(map(key, self.sample)):
            return False
        has_numbers_with_na = any(
            (cells == "NA").any() and plain.count()
            for cells, plain in zip(self.table.cells, self.table.plain, strict=True)
        )
        if REGIONS.isdisjoint(self.sample) or has_numbers_with_na:
            line = self.table.lines[
                self.table.cells.to_series(self.position).str.strip_chars().index_of("NA")
            ]
            raise ValueError(
                f"line {line}: column {self.name!r} holds 'NA', which could be a missing value, "
                f"or a code like {listed(sorted(self.sample), 3)}: pass --missing NA, or --label NA"
            )
        return True

    def counts(self, rows: Indices | slice = slice(None)) -> dict[str, int]:
        """The labels in these rows, each under its first spelling, in order, and how often each comes."""
        found = self.cells[rows].drop_nulls().to_frame("text").group_by("text", maintain_order=True).len()
        spellings, counts = dict[str, str](), Counter[str]()
        for text, count in found.rows():
            counts[spellings.setdefault(key(text or EMPTY), tidy(text or EMPTY))] += count
        ordered = sorted(sorted(spellings), key=lambda label: (label != EMPTY, label_order(label)))
        return {spellings[label]: counts[spellings[label]] for label in ordered}

    def positions(self, levels: Sequence[str], rows: Indices | slice = slice(None)) -> Indices:
        """Each row's place among the levels, or -1 where it is missing."""
        places, cells = {key(level): i for i, level in enumerate(levels)}, self.cells[rows]
        found = {
            text: places.get(key(text or EMPTY)) for text in cells.drop_nulls().unique(maintain_order=True)
        }
        if unseen := [text for text, place in found.items() if place is None]:
            raise ValueError(
                f"{self.cell(unseen[0])}, which the model has not seen. "
                f"It knows {listed(levels)}: mend that cell, or name it with --missing"
            )
        return cells.replace_strict(found, default=-1, return_dtype=pl.Int64).to_numpy()


class Feature(NamedTuple):
    """A column in a model: a number, or an indicator for each level but the first.

    >>> Feature("age", []).terms, Feature("size", ["large", "small"]).terms
    (['age'], ['size=small'])
    """

    name: str
    levels: list[str]  # none for a number
    unit: str = ""  # such as $ or kg
    unfitted: Sequence[str] = ()  # levels that only the rows left out have

    @property
    def terms(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels[1:]] if self.levels else [self.name]
