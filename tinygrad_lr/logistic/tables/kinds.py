"""What kind of column this is: numbers, labels, or something that says nothing about a new row."""

import re

import numpy as np

from .cells import AMOUNT, DATE, key, marks_of
from .columns import Column

# These are searched for in a column's name, once that is in lower case and split into words.
IDENTIFIER = re.compile(r"\b(id|uuid|dni|identifier|identificador|rownames|unnamed)\b")
CODE = re.compile(
    r"^(c[oó]digo|c[eé]dula|nro|folio|(index|n[oº°]?\.?|#)$)"
    r"|(code|number|phone|tel[eé]fono|(user|customer|patient|passenger)id)$"
)
DAY = re.compile(r"\b(date|fecha|timestamp)\b")
DAY_NUMBER = re.compile(r"[2-5]\d{4}(\.\d+)?|\d{8,}(\.0)?")  # a spreadsheet's 45292, 20240101, or Unix time


def _sample(column: Column) -> list[str]:
    return column.values[:: len(column.values) // 1000 + 1]


def is_numeric(column: Column) -> bool:
    """Is it meant to be numbers? Then a word among them is a mistake to report, and no category."""
    numeric = np.array(
        [bool(marks_of(v) or (AMOUNT.fullmatch(v) and not DATE.match(v))) for v in _sample(column)]
    )
    if 2 * numeric.sum() >= len(numeric):
        return True
    return len(numeric) == len(column.values) and bool(numeric[column.codes[column.codes >= 0]].mean() >= 0.5)


def unusable(column: Column, numeric: bool, alone: bool) -> str | None:
    """Why a column that nobody asked for should be left out, if so. `alone` means there is no other."""
    filled, distinct, sample = np.sum(column.codes >= 0), len(column.values), _sample(column)
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", column.name).lower()
    serial = distinct == filled >= 10 and all(value.removesuffix(".0").isdecimal() for value in sample)
    if not filled or (2 * filled < len(column.codes) and not alone):
        return "is mostly empty" if filled else "is empty"
    if not column.name:
        return "has no name"
    if serial and not alone and _counts_rows(column.values):
        return "is a row counter"
    few_labels = not numeric and distinct <= min(10, filled / 2)  # such as "ID type"
    if (distinct > 2 and not few_labels and IDENTIFIER.search(words)) or (serial and CODE.search(words)):
        return "is an identifier"
    if numeric:
        dated = bool(DAY.search(words)) and all(map(DAY_NUMBER.fullmatch, sample))
    else:
        dated = 2 * sum(bool(DATE.fullmatch(v)) for v in sample) > len(sample)
    if dated:
        return "holds dates or times"
    if not numeric and (distinct == filled or distinct > max(10, filled / 2)):
        return "is free text or an identifier"
    return "is constant" if len(set(map(key, sample))) == 1 else None


def _counts_rows(values: list[str]) -> bool:
    """Are these distinct values 1, 2, 3 and so on, in any order? A long run may start anywhere."""
    numbers = [float(value) for value in values if value.removesuffix(".0").isdecimal()]
    return max(numbers) - min(numbers) == len(numbers) - 1 and (min(numbers) <= 1 or len(numbers) > 100)
