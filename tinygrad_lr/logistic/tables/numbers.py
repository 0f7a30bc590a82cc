"""A column as numbers: its unit, its decimal mark, and whether it is on the scale of a fit."""

import re
import statistics
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from ..inputs import Flags, Floats
from .cells import AMBIGUOUS, CURRENCY, NUMBER, OTHER_MARK, SPACES, UNIT, marks_of
from .columns import MOST_LEVELS, Column

PRICE = re.compile(rf"([-+−]?) ?({CURRENCY})?[{SPACES}]?(.*?)[{SPACES}]?({CURRENCY})?", re.IGNORECASE)
MEASURE = re.compile(rf".*\d[{SPACES}]?({UNIT})", re.IGNORECASE)
REACH = 10  # a new number may well be this many times larger or smaller than any in the fit


def currency_of(column: Column) -> str:
    """The sign that the column's amounts have, if they all have the same one."""
    if column.is_plain:
        return ""
    parts = [found for text in column.sample if (found := PRICE.fullmatch(text)) and marks_of(found[3])]
    signs = {found[2] or found[4] for found in parts} - {None}
    return signs.pop() if len(signs) == 1 else ""


def unit_of(column: Column) -> str:
    """Its currency, or else its commonest unit, such as kg. Beside a bare 0.5, even 5% is in doubt."""
    if column.is_plain or any(map(marks_of, column.sample)):
        return currency_of(column)
    units = [found[1] for found in map(MEASURE.fullmatch, column.sample) if found]
    return currency_of(column) or statistics.mode(units or [""])


def numbers(
    column: Column, decimal: str | None = None, unit: str = "", fitted: Sequence[float] = ()
) -> Floats:
    """Each row's number, or nan where it is missing. `fitted` is the column's range in a fit."""
    cells = column.cells
    if unit:
        sign, space = re.escape(unit), f"[{SPACES}]*"
        cells = cells.str.replace(f"^([-+−]?) ?{sign}{space}|{space}{sign}$", "$1")
        cells = cells.replace("-", "0")  # accountants write $0 as $-
    mark = decimal or _decimal_mark(column, cells, fitted)
    values = column.plain
    if mark != "." or not column.is_plain:
        is_number = cells.str.contains(f"^(?:{NUMBER[mark].pattern})$")
        digits = cells.str.replace_all(f"[{SPACES}{OTHER_MARK[mark]}]", "").str.replace_many(
            [mark, "−"], [".", "-"]
        )
        values = digits.cast(pl.Float64, strict=False).set(~is_number.fill_null(True), None)
    if (is_stray := ~values.is_finite().fill_null(False) & cells.is_not_null()).any():
        stray = column.cells.filter(is_stray)[0]
        cause = (
            "too large"
            if mark in marks_of(stray)
            else f"not a number like 12{mark}5{f' in {unit}' * bool(unit)}"
        )
        advice = "mend that cell, or name it with --missing"
        if not fitted:
            advice += ". Or name the column in --drop" + " or --categorical" * (
                cells.n_unique() <= MOST_LEVELS
            )
        raise ValueError(f"{column.cell(stray)}, which is {cause}: {advice}")
    # By value, now that the mark is known: the marker -999 is also the cell -999.000.
    markers = [_value(text, mark) for text in column.missing if mark in marks_of(text)]
    return (values.set(values.is_in(markers), None) if markers else values).to_numpy()


def check_scale(column: Column, values: Floats, fitted: Sequence[float]) -> None:
    """Refuse numbers that are all far outside the column's range in a fit. 0 is on every scale."""
    rows = np.flatnonzero(np.abs(values) > 0)
    if fitted and len(rows) and not _is_within_reach(np.abs(values[rows]), fitted).any():
        raise ValueError(
            f"{column.cell(column.cells[int(rows[0])])}, but in the fit it ran from {fitted[0]:g}"
            f" to {fitted[1]:g}. Use the same units. If the fit took thousands for decimals, "
            "fit again with --decimal"
        )


def _value(text: str, mark: str) -> float:
    return float(re.sub(f"[{SPACES}{OTHER_MARK[mark]}]", "", text).replace(mark, ".").replace("−", "-"))


def _decimal_mark(column: Column, cells: pl.Series, fitted: Sequence[float]) -> str:
    """A cell such as 2,5 shows the mark. One such as 1,234 is doubtful, and needs other evidence."""
    if column.is_plain and "." in _marks_shown(cells.drop_nulls().head(1000)):
        return "."
    marked = cells.filter(cells.str.contains("[.,]"))
    is_doubtful = marked.str.contains(f"^{AMBIGUOUS.pattern}$")
    doubtful, clear = marked.filter(is_doubtful), marked.filter(~is_doubtful).head(1000).to_list()
    shown, table = _marks_shown(clear), column.table
    mark: str | None = max(".,", key=shown.count)
    if len(doubtful) and not shown:
        elsewhere = set(_marks_shown(table.first_cells))
        if fitted and (mark := _by_scale(doubtful, fitted)):
            return mark
        # Decimal commas come with semicolons or tabs.
        if not elsewhere and not fitted and table.separator in (",", " ") and "." in doubtful[0]:
            elsewhere = {"."}
        is_settled = len(elsewhere) == 1 and not _has_whole_numbers_out_of_scale(cells, doubtful)
        mark = elsewhere.pop() if is_settled else None
    if mark:
        # Reading 1,234 as thousands takes a US file, or a cell such as 1,234.5 that allows nothing else.
        other = OTHER_MARK[mark]
        is_usual = (mark, table.separator) == (".", ",") or any(
            other in x and marks_of(x) == [mark] for x in clear
        )
        doubtful = doubtful.filter(doubtful.str.contains(other, literal=True))
        if is_usual or doubtful.is_empty():
            return mark
    raise ValueError(
        f"{column.cell(column.cells.filter(cells == doubtful[0])[0])}, which could have a decimal mark "
        "or a thousands separator: give the file's decimal mark with --decimal . or --decimal ,"
    )


def _is_within_reach(sizes: Floats, fitted: Sequence[float]) -> Flags:
    least = 0 if fitted[0] <= 0 <= fitted[1] else min(map(abs, fitted))
    return (least / REACH <= sizes) & (sizes <= max(map(abs, fitted)) * REACH)


def _by_scale(doubtful: pl.Series, fitted: Sequence[float]) -> str | None:
    """The mark with which the numbers are of about the size that the fit saw, if there is just one."""
    used, sizes = "." if "." in doubtful[0] else ",", doubtful.str.replace_all(r"\D", "").cast(float)
    readings = {used: sizes / 1000, OTHER_MARK[used]: sizes}
    fitting = [x for x in readings if _is_within_reach(readings[x].to_numpy(), fitted).all()]
    return fitting[0] if len(fitting) == 1 else None


def _has_whole_numbers_out_of_scale(cells: pl.Series, doubtful: pl.Series) -> bool:
    """950 beside 1.200 hints at thousands, whatever other columns show. 100 beside 99.354 does not."""
    whole, largest = (
        cells.filter(cells.str.contains("^[0-9]{3}$")),
        doubtful.str.extract("([0-9]+)").cast(float).max(),
    )
    return bool((whole.cast(float) / 2 > largest).any())


def _marks_shown(cells: Iterable[str]) -> list[str]:
    """The decimal mark of each cell that is a number with only one of them."""
    return [marks[0] for marks in map(marks_of, cells) if len(marks) == 1]
