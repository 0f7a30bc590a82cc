"""From bytes to a header and rows of text, each row remembering its line so that messages can name it."""

import csv
import io
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ...files import PathLike
from ..extras import needs_extra
from .cells import key, marks_of, tidy

try:
    import charset_normalizer
    import clevercsv
except ModuleNotFoundError as error:
    raise ValueError(needs_extra("reading a table", "clevercsv charset-normalizer")) from error

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MOST_COLUMNS = 2000
ONE_COLUMN = "\x1f"  # as a separator, it splits nothing
TOP = 50  # the header is within this many lines

Row = tuple[int, list[str]]  # a line number, and that line's cells


@dataclass
class Table:
    """A file's cells, as text."""

    names: list[str]  # "" for a column with no name
    cells: NDArray[Any]  # of shape (rows, columns)
    lines: NDArray[np.int64]
    header_line: int
    separator: str

    @cached_property
    def keys(self) -> NDArray[Any]:
        return np.array(list(map(key, self.names)), object)

    def find(self, name: str) -> int:
        """The position of a column, whatever the case and spacing of its name."""
        found: list[int] = np.flatnonzero(self.keys == key(name)).tolist()
        if len(found) > 1:
            raise ValueError(f"{len(found)} columns are named {name!r}: rename all but one")
        if not found:
            raise ValueError(f"no column is named {name!r}: line {self.header_line} has {listed(self.names)}")
        return found[0]


def listed(names: Sequence[str], most: int = 40) -> str:
    return ", ".join(map(repr, names[:most])) + ", ..." * (len(names) > most)


def progress(items: Iterable[Any] | None, doing: str, unit: str, total: int | None = None) -> Any:
    """The items, with a bar on standard error if they take more than a second."""
    return tqdm(items, doing, total, leave=False, unit=f" {unit}", delay=1)


def read_table(path: PathLike, expected: Sequence[str]) -> Table:
    """Read a file. Its header is the line near the top that holds most of the expected names."""
    text = _text(path)
    wanted, stream = set(map(key, expected)), io.StringIO(text, newline=None)
    top = list(itertools.islice(stream, TOP))
    separator = _separator(top, wanted)
    rows = _rows(itertools.chain(top, progress(stream, "Reading", "lines", text.count("\n"))), separator)
    first = list(itertools.islice(rows, TOP))
    header = max(first, key=lambda row: _likeness(row[1], wanted))
    names = _names(header, wanted)
    lines, cells = _body(itertools.chain(first[first.index(header) + 1 :], rows), len(names), header[0])
    if not lines:
        raise ValueError(f"there are no rows below the header on line {header[0]}")
    return Table(
        names, np.array(cells, object).reshape(-1, len(names)), np.array(lines), header[0], separator
    )


def _text(path: PathLike) -> str:
    # Every encoding that can read the bytes is kept, however odd the text looks, and the strictest wins.
    readings = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=math.inf)
    if not readings:
        raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252: save it as CSV")
    text = str(min(readings, key=lambda reading: ENCODINGS.index(reading.encoding)))
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"{path} is not plain text, as line {line} holds a NUL character: save it as CSV")
    if not text.strip():
        raise ValueError(f"{path} is empty: it needs a line of column names, and rows below that")
    return text


def _separator(top: list[str], wanted: set[str]) -> str:
    """CleverCSV's choice, among the separators that leave most of the expected names whole."""

    def names_found(separator: str) -> int:
        splits = (
            next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)) for line in top
        )
        return max(
            (len(wanted.intersection(map(key, cells))) for cells in splits if len(cells) > 1), default=0
        )

    found = {separator: names_found(separator) for separator in ",;\t| "}
    if not any(found.values()) and any(key(line.replace('"', "")) in wanted for line in top):
        return ONE_COLUMN
    allowed = [separator for separator in found if found[separator] == max(found.values())]
    sample = "".join(line[:2000].rstrip("\n") + "\n" for line in top)
    return getattr(clevercsv.Sniffer().sniff(sample, delimiters=allowed), "delimiter", "") or allowed[0]


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} cannot be read ({error}): check its quotation marks") from None


def _likeness(cells: list[str], wanted: set[str]) -> tuple[int, int, bool]:
    """How like a header a row is. A title may repeat a name, but fills one cell or leaves gaps."""
    found, filled = (
        len(wanted.intersection(map(key, cells))),
        [i for i, cell in enumerate(cells) if cell.strip()],
    )
    return found, min(2, len(filled)), found > 0 and filled[-1] - filled[0] < len(filled)


def _names(header: Row, wanted: set[str]) -> list[str]:
    line, names = header[0], list(map(tidy, header[1]))
    while names and not names[-1]:
        names.pop()
    if len(names) > MOST_COLUMNS:
        raise ValueError(
            f"the file has {len(names):,} columns, and the limit is {MOST_COLUMNS:,}: delete some"
        )
    if not names or (any(map(marks_of, names)) and wanted.isdisjoint(map(key, names))):
        lacking = f", and no line names the column {min(wanted)!r}" if wanted else ""
        raise ValueError(
            f"line {line} looks like data{lacking}: the file needs a header, a first line of column names"
        )
    return names


def _body(rows: Iterable[Row], width: int, header_line: int) -> tuple[list[int], list[str]]:
    """The rows' line numbers, and all their cells in one list."""
    lines, flat = list[int](), list[str]()
    for line, cells in rows:
        if len(cells) != width:
            if not "".join(cells).strip():
                if width > 1 and len(cells) < width:  # in a single column, an empty line is a missing value
                    continue
                cells = [""] * width
            elif len(cells) < width or "".join(cells[width:]).strip():
                raise ValueError(
                    f"line {line} has {len(cells)} cell(s), but the header on line {header_line} has "
                    f"{width}: mend or delete that line"
                )
        lines.append(line)
        flat += cells[:width]
    while lines and not "".join(flat[-width:]).strip():
        del lines[-1], flat[-width:]
    return lines, flat
