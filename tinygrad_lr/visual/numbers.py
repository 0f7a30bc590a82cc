"""Numbers, arrays and lists as text."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

DIGITS = 4
MOST_ENTRIES, MOST_ROWS, MOST_COLUMNS = 72, 12, 10  # of an array that is written out whole


def show(x: Any, digits: int = DIGITS) -> str:
    """A number to four significant digits, or more where four would mislead.

    >>> show(2 / 3), show(123456.0), show(0.9999939)
    ('0.6667', '123456', '0.99999')
    """
    x = float(x) + 0.0  # adding 0 turns -0.0 into 0.0
    if 10**digits <= abs(x) + 0.5 < 1e6:
        return f"{x if digits >= DIGITS else float(f'{x:.{digits}g}'):.0f}"
    text = f"{x:.{digits}g}"
    if text in ("1", "-1") and DIGITS <= digits < 7 and abs(x) != 1:
        return show(x, digits + 1)
    return text


def as_typed(constant: Any) -> str:
    """In a formula 1.00001 must not read as 1, but a third needs no more than four digits."""
    return f"{constant:.10g}" if float(f"{constant:.10g}") == constant else show(constant)


def rounded(x: Any, digits: int) -> Any:
    return np.float64(show(x, digits)) if np.asarray(x).dtype.kind == "f" and not np.ndim(x) else x


def digits_for(result: Any, redo: Callable[[int], Any]) -> int | None:
    """How many digits the numbers in a line of arithmetic need, for it to give `result` as printed.

    `redo(digits)` works the line out from numbers that are rounded so. In float32 no count may do.

    >>> digits_for(1.00001 - 1, lambda digits: rounded(12.00001, digits) - 12)
    7
    """
    printed = show(result)
    return next((digits for digits in range(DIGITS, 18) if show(redo(digits)) == printed), None)


def plural(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def listed(names: list[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def is_finite(value: Any) -> bool:
    return math.isfinite(value) if isinstance(value, float) else bool(np.isfinite(value).all())


def norm(value: Any) -> float:
    """The root of the sum of squares. Dividing by the largest entry first keeps the squares in range."""
    largest = float(np.max(np.abs(value), initial=0))
    return largest * float(np.linalg.norm(np.ravel(value) / largest)) if 0 < largest < math.inf else largest


def first_bad_entry(value: Any) -> tuple[int, ...]:
    """Where the first NaN is, or else the first infinity."""
    bad = np.isnan(value) if np.isnan(value).any() else np.isinf(value)
    return tuple(map(int, np.argwhere(bad)[0]))


def subscript(entry: tuple[int, ...]) -> str:
    return str(list(entry)) if entry else ""


def is_small(value: Any) -> bool:
    columns = np.shape(value)[-1] if np.ndim(value) else 1
    return 0 < np.size(value) <= min(MOST_ENTRIES, MOST_ROWS * columns) and columns <= MOST_COLUMNS


def extent(value: Any, digits: int = DIGITS) -> str:
    """The range of the entries, apart from any NaN."""
    numbers = value[~np.isnan(value)]
    if not numbers.size:
        return "all nan" if value.size else "empty"
    if numbers.size == value.size and numbers.min() == numbers.max():
        return f"all {show(numbers.min(), digits)}"
    return f"{show(numbers.min(), digits)} to {show(numbers.max(), digits)}"


def oddities(value: Any) -> list[str]:
    """What the range does not tell: zeros, as in a sparse gradient, and the first NaN."""
    found, count = [], np.count_nonzero(value)
    if 0 < count < value.size:
        found.append(f"{count:,} of {value.size:,} non-zero")
    if not is_finite(value):
        entry = first_bad_entry(value)
        found.append(f"{value[entry]} at {subscript(entry)}")
    return found


def summary(value: Any) -> str:
    """An array of any size on one line.

    >>> summary(np.eye(20))
    'shape (20, 20), 0 to 1, 20 of 400 non-zero'
    """
    all_non_zero = [f"all {value.size:,} non-zero"] * bool(value.size and value.all() and np.ptp(value * 1.0))
    return ", ".join([f"shape {value.shape}", extent(value), *all_non_zero, *oddities(value)])


def one_line(value: Any, most: int = 6) -> str:
    """A number, a few entries in their brackets, or else a summary."""
    if not np.ndim(value):
        return show(value)
    return f"[{', '.join(map(one_line, value))}]" if 0 < value.size <= most else summary(value)


def slices(value: Any) -> list[tuple[str, Any]]:
    """An array as matrices, each with a label such as "[1, 0]" for the axes before its last two."""
    value = np.atleast_2d(value)
    return [(subscript(index), value[index]) for index in np.ndindex(value.shape[:-2])]


def written_out(value: Any) -> str:
    """A small array whole, with a line for each row, and a large one as its summary.

    >>> print(written_out(np.array([[1, 1, 1], [5, 5, -5.5]])))
    [[1, 1,    1],
     [5, 5, -5.5]]
    """
    if np.ndim(value) < 2 or not is_small(value):
        return one_line(value, MOST_COLUMNS)
    lines = [f"shape {value.shape}, in slices"] * (value.ndim > 2)
    widths = [max(len(show(x)) for x in column) for column in value.reshape(-1, value.shape[-1]).T]
    for label, matrix in slices(value):
        rows = [f"[{', '.join(map(str.rjust, map(show, row), widths))}]" for row in matrix]
        start = f"{label}: [" if label else "["
        lines.append(start + f",\n{' ' * len(start)}".join(rows) + "]")
    return "\n".join(lines)


def printable(text: str) -> str:
    """A control character in a user's label is shown as its escape."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
