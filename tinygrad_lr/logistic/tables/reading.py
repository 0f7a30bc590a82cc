"""Finding the table in a file's rows: its header, if it has one, and the rows below that."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from tqdm import tqdm

from ...files import PathLike
from .cells import MISSING, key, listed, marks_of, tidy
from .sources import TOP, Row, open_table

MOST_COLUMNS = 2000


@dataclass
class Table:
    """A file's cells, as text. An empty one may be null."""

    names: list[str]  # "" for a column with no name
    cells: pl.DataFrame
    lines: NDArray[np.int64]
    header_line: int | None
    separator: str
    is_from_r: bool

    @cached_property
    def keys(self) -> list[str]:
        return list(map(key, self.names))

    @cached_property
    def first_cells(self) -> set[str]:
        """Enough of the table to show its habits, such as its decimal mark."""
        return {cell.strip() for row in self.cells.head(1000).rows() for cell in row if cell}

    @cached_property
    def plain(self) -> pl.DataFrame:
        """The cells that are plain numbers, such as -2.5, and null for the others."""
        return self.cells.select(pl.all().cast(pl.Float64, strict=False))

    def find(self, name: str) -> int:
        """The position of a column, whatever the case and spacing of its name."""
        if (count := self.keys.count(key(name))) > 1:
            raise ValueError(f"{count} columns are named {name!r}: rename all but one")
        if not count:
            found = f"line {self.header_line} has {listed(self.names)}"
            if not self.header_line:
                found = (
                    f"line {self.lines[0]} looks like data, so the columns are named 1 to {len(self.names)}"
                )
            raise ValueError(f"no column is named {name!r}: {found}")
        return self.keys.index(key(name))


def read_table(
    path: PathLike, expected: Sequence[str], *, encoding: str | None = None, sheet: str | None = None
) -> Table:
    """Read a file. Its header is the line near the top that holds most of the expected names."""
    wanted = set(map(key, expected))
    source = open_table(path, wanted, encoding, sheet)
    top = [row for row in itertools.islice(source.rows(), TOP) if "".join(row[1]).strip()]
    if not top:
        raise ValueError(
            f"{path} has nothing in its first {TOP} lines: it needs a header, and rows below that"
        )
    header_line, first_line, names = _header(top, wanted, source.begins_in_quotes)
    if len(names) > MOST_COLUMNS:
        raise ValueError(
            f"the file has {len(names):,} columns, and the limit is {MOST_COLUMNS:,}: delete some"
        )
    cells = source.regular_rows(first_line, len(names))
    if cells is None:
        rows = itertools.dropwhile(lambda row: row[0] < first_line, source.rows())
        lines, cells = _body(tqdm(rows, "Reading", leave=False, unit=" lines", delay=1), len(names))
    else:
        lines = np.arange(len(cells)) + first_line
    length = len(cells)
    while length and not "".join(filter(None, cells.row(length - 1))).strip():
        length -= 1  # the empty rows that end a sheet
    if not length:
        raise ValueError(f"there are no rows below the header on line {header_line}")
    # R puts all text in quotes, and so leaves them off only where NA means a missing value.
    is_from_r = bool(header_line and source.begins_in_quotes(header_line)) and '"NA"' not in source.text
    return Table(names, cells.head(length), lines[:length], header_line, source.separator, is_from_r)


def _header(
    top: list[Row], wanted: set[str], is_quoted: Callable[[int], bool]
) -> tuple[int | None, int, list[str]]:
    """The header's line, the line on which the rows begin, and the columns' names."""
    width = len(top[len(top) // 2][1])
    first, *below = [
        row for row in top if len(row[1]) == width and (width < 2 or len([*filter(None, row[1])]) > 1)
    ] or top
    positions = [str(j + 1) for j in range(width)]
    # A title may look like data. A name below it is still a name, unless it repeats as a label does.
    named = [line for line, cells in top if wanted.difference(positions).intersection(map(key, cells))]
    is_named = len(named) == 1 or any(line <= first[0] for line in named)
    if not is_named and _is_data(first[1], [cells for _, cells in below]):
        return None, first[0], positions
    line, cells = max(top, key=lambda row: _likeness(row[1], wanted.difference(positions)))
    names, below = list(map(tidy, cells)), [row for row in top if row[0] > line]
    while not names[-1]:
        names.pop()
    if is_quoted(line) and below and all(len(row) == len(names) + 1 and is_quoted(at) for at, row in below):
        names.insert(0, "")  # R gives its row names no heading
    return line, line + 1 + "".join(cells).count("\n"), names


def _is_data(first: list[str], below: list[list[str]]) -> bool:
    """Data is like the rows below. A header has a word above numbers, or else numbers the columns."""
    start = "".join(cell.strip() + "," for cell in first[:4]).removeprefix(",")
    if start.startswith(("0,1,2,", "1,2,3,")) and len(set(first)) == len(first) > 3:
        return False
    columns = [[row[j].strip() for row in below if j < len(row)] for j in range(len(first))]
    pairs = [
        (cell.strip(), column)
        for cell, column in zip(first, columns, strict=True)
        if key(cell) not in MISSING
    ]
    if any(not marks_of(cell) and column and all(map(marks_of, column[:3])) for cell, column in pairs):
        return False
    return any(marks_of(cell) or cell in column for cell, column in pairs)


def _likeness(cells: list[str], wanted: set[str]) -> tuple[int, int, bool]:
    """How like a header a row is. A title may repeat a name, but fills one cell or leaves gaps."""
    found, filled = (
        len(wanted.intersection(map(key, cells))),
        [i for i, cell in enumerate(cells) if cell.strip()],
    )
    return found, min(2, len(filled)), found > 0 and filled[-1] - filled[0] < len(filled)


def _body(rows: Iterable[Row], width: int) -> tuple[NDArray[np.int64], pl.DataFrame]:
    """The rows' line numbers, and their cells."""
    lines, flat = list[int](), list[str]()
    for line, cells in rows:
        if len(cells) != width:
            if not "".join(cells).strip():
                if width > 1 and len(cells) < width:  # in a single column, an empty line is a missing value
                    continue
                cells = [""] * width
            elif len(cells) < width or "".join(cells[width:]).strip():
                raise ValueError(
                    f"line {line} has {len(cells)} cell(s), but the table has {width}: mend or delete it"
                )
        lines.append(line)
        flat += cells[:width]
    return np.array(lines, int), pl.DataFrame(
        [pl.Series(str(j), flat[j::width], pl.String) for j in range(width)]
    )
