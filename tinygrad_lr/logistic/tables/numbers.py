"""A column as numbers: its currency sign, its decimal mark, and whether it is on the scale of a fit."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from ..inputs import Floats
from .cells import AMBIGUOUS, CURRENCY, NUMBER, OTHER_MARK, SPACES, marks_of
from .columns import MOST_LEVELS, Column

PRICE = re.compile(rf"([-+−]?) ?({CURRENCY})?[{SPACES}]?(.*?)[{SPACES}]?({CURRENCY})?", re.IGNORECASE)
REACH, FAR = (
    10,
    100,
)  # times the largest number in a fit: a new one may well be within the first, and not past the second


def currency_of(column: Column) -> str:
    """The sign that the column's amounts have, if they all have the same one."""
    if column.is_plain:
        return ""
    parts = [found for text in column.sample if (found := PRICE.fullmatch(text)) and marks_of(found[3])]
    signs = {found[2] or found[4] for found in parts} - {None}
    return signs.pop() if len(signs) == 1 else ""


def numbers(
    column: Column, decimal: str | None = None, currency: str = "", fitted: Sequence[float] = ()
) -> Floats:
    """Each row's number, or nan where it is missing. `fitted` is the column's range in a fit."""
    cells = column.cells
    if currency:
        sign, space = re.escape(currency), f"[{SPACES}]?"
        cells = cells.str.replace(f"^([-+−]?) ?{sign}{space}|{space}{sign}$", "$1")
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
        cause = "too large" if mark in marks_of(stray) else f"not a number like {currency}12{mark}5"
        advice = "mend that cell, or name it with --missing"
        if not fitted:
            advice += ". Or name the column in --drop" + " or --categorical" * (
                cells.n_unique() <= MOST_LEVELS
            )
        raise ValueError(f"{column.cell(stray)}, which is {cause}: {advice}")
    # By value, now that the mark is known: the marker -999 is also the cell -999.000.
    markers = [_value(text, mark) for text in column.missing if mark in marks_of(text)]
    result = (values.set(values.is_in(markers), None) if markers else values).to_numpy()
    if fitted and (np.abs(result[~np.isnan(result)]) > FAR * max(map(abs, fitted))).all() and cells.count():
        raise ValueError(
            f"{column.cell(column.cells.drop_nulls()[0])}, but in the fit it ran from {fitted[0]:g}"
            f" to {fitted[1]:g}. Use the same units. If the fit took thousands for decimals, "
            "fit again with --decimal"
        )
    return result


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


def _by_scale(doubtful: pl.Series, fitted: Sequence[float]) -> str | None:
    """The mark with which the numbers are of about the size that the fit saw, if there is just one."""
    used, sizes = "." if "." in doubtful[0] else ",", doubtful.str.replace_all(r"\D", "").cast(float)
    least = 0 if fitted[0] <= 0 <= fitted[1] else min(map(abs, fitted))
    readings = {used: sizes / 1000, OTHER_MARK[used]: sizes}
    fitting = [
        x for x in readings if readings[x].is_between(least / REACH, max(map(abs, fitted)) * REACH).all()
    ]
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
