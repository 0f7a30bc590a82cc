"""What kind of column this is: numbers, labels, or something that says nothing about a new row."""

import re

import numpy as np

from .cells import AMOUNT, DATE, key, marks_of
from .columns import Column
from .numbers import currency_of

# These are searched for in a column's name, once that is in lower case and split into words.
IDENTIFIER = re.compile(r"\b(id|uuid|dni|identifier|identificador|row ?names|unnamed)\b")
CODE = re.compile(
    r"^(c[oó]digo|c[eé]dula|nro|folio|(index|n[oº°]? ?|#)$)"
    r"|(code|number|phone|tel[eé]fono|(user|customer|patient|passenger)id)$"
)
DAY = re.compile(r"\b(date|fecha|timestamp)\b")
DAY_NUMBER = re.compile(r"[2-5]\d{4}(\.\d+)?|\d{8,}(\.0)?")  # a spreadsheet's 45292, 20240101, or Unix time
TIME = re.compile(r"\d\d?:\d\d(:00)?( ?[ap]m)?", re.IGNORECASE)
FEW = 10  # levels


def _has_few_levels(column: Column) -> bool:
    return len(column.sample) <= min(FEW, column.sample.total() / 4)


def _holds_codes(column: Column) -> bool:
    """Such as tickets, of which most are numbers and many are not: 349909, PC 17599."""
    codes = [
        text for text in column.sample if re.fullmatch(r"[^\W\d].*\d", text) and not AMOUNT.fullmatch(text)
    ]
    return len(codes) >= max(5, len(column.sample) / 20) and any(map(marks_of, column.sample))


def is_numeric(column: Column) -> bool:
    """Is it meant to be numbers? Then a word among them is a mistake to report, and no category."""
    sample = column.sample
    others = {text: count for text, count in sample.items() if not marks_of(text)}
    if not others or (currency_of(column) and all(map(AMOUNT.fullmatch, others))):
        return True
    # 0, 1, 2 and 3+ are levels, and so are 5 mg, 10 mg and placebo. But 0, 1, 2 and "unknown" are not.
    has_stray_word = len(others) < len(sample) and not all(re.search(r"\d", text) for text in others)
    if (_has_few_levels(column) and min(others.values()) > 1 and not has_stray_word) or _holds_codes(column):
        return False
    words = {text: count for text, count in others.items() if not AMOUNT.fullmatch(text) or DATE.match(text)}
    return 2 * len(words) <= len(sample) or 2 * sum(words.values()) <= sample.total()


def unusable(column: Column, numeric: bool, alone: bool) -> str | None:
    """Why a column that nobody asked for should be left out, if so. `alone` means there is no other."""
    filled, sample = column.cells.count(), column.sample
    words = re.sub(r"[_.]|(?<=[a-z])(?=[A-Z])", " ", column.name).lower()
    if not numeric and len(sample) == 1 and 1 < filled < len(column.cells):
        return "holds one label and empty cells, which --categorical would fit as two levels"
    if not filled or (2 * filled < len(column.cells) and not alone):
        return "is mostly empty" if filled else "is empty"
    if not column.name:
        return "has no name"
    is_serial = len(sample) == sample.total() >= 10 and all(
        text.removesuffix(".0").isdecimal() for text in sample
    )
    is_serial = is_serial and column.cells.drop_nulls().is_unique().all()
    if is_serial and not alone and _counts_rows(column):
        return "is a row counter"
    few_labels = not numeric and len(sample) <= min(FEW, filled / 2)  # such as "ID type"
    if (len(sample) > 2 and not few_labels and IDENTIFIER.search(words)) or (
        is_serial and CODE.search(words)
    ):
        return "is an identifier"
    if numeric:
        is_dated = bool(DAY.search(words)) and all(map(DAY_NUMBER.fullmatch, sample))
    else:
        is_shift = _has_few_levels(column) and all(map(TIME.fullmatch, sample))
        is_dated = not is_shift and 2 * sum(bool(DATE.fullmatch(text)) for text in sample) > len(sample)
    if is_dated:
        return "holds dates or times"
    if not numeric and len(sample) > FEW and _holds_codes(column):
        return "holds codes, of which only some are numbers"
    if not numeric and (
        (distinct := column.cells.drop_nulls().n_unique()) == filled or distinct > max(FEW, filled / 2)
    ):
        return "is free text or an identifier"
    is_constant = len(set(map(key, list(sample)[:50]))) == 1 == len(column.counts())
    return "is constant" if is_constant else None


def _counts_rows(column: Column) -> bool:
    """Does it count from about 1, up or down the file, even with gaps? A long run may start anywhere.

    The same numbers in no order are a rank, which may well predict something.
    """
    numbers = column.plain.drop_nulls().to_numpy()
    steps = np.diff(numbers)
    is_in_order = np.mean(np.abs(steps) == 1) >= 0.75 or (
        (steps > 0).all() and np.ptp(numbers) < 2 * len(numbers)
    )
    return bool(is_in_order and (numbers.min() <= 3 or len(numbers) > 100))
