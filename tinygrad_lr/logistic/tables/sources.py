"""From a file to rows of text. Each row remembers its line, so that messages can name it."""

import csv
import datetime
import gzip
import io
import itertools
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import charset_normalizer
import polars as pl
import python_calamine

from ...files import PathLike
from .cells import AMBIGUOUS, key, listed

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
ONE_COLUMN = "\x1f"  # as a separator, it splits nothing
TOP = 50  # the header is within this many lines

Row = tuple[int, list[str]]  # a line number, and that line's cells


def open_table(path: PathLike, wanted: set[str], encoding: str | None, sheet: str | None) -> "Text | Sheet":
    """A file is known by its first bytes, whatever its name. `wanted` are the names to look for."""
    content = Path(path).read_bytes()
    try:
        content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return Sheet(content, wanted, sheet)
    except (EOFError, OSError, zlib.error, python_calamine.CalamineError) as error:
        raise ValueError(f"{path} is not a whole workbook or .gz file ({error}): save it as CSV") from None
    if sheet:
        raise ValueError(f"{path} is not a workbook, so it has no sheets: leave out --sheet")
    return Text(_decoded(content, path, encoding), wanted)


def _decoded(content: bytes, path: PathLike, encoding: str | None) -> str:
    try:
        if encoding:
            text = content.decode(encoding)
        else:  # of the encodings that can read the bytes, however odd the text looks, the strictest wins
            readings = charset_normalizer.from_bytes(
                content, steps=1, threshold=math.inf, cp_isolation=ENCODINGS, preemptive_behaviour=False
            )
            text = str(min(readings, key=lambda reading: ENCODINGS.index(reading.encoding)))
    except (LookupError, ValueError):
        raise ValueError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}: "
            "name its encoding, as in --encoding cp850, or save it as CSV in UTF-8"
        ) from None
    if text.startswith("ï»¿"):  # that is UTF-8's byte-order mark, misread
        line = content.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
        raise ValueError(
            f"{path} says that it is UTF-8, but line {line} is not: type that line's accents again"
        )
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"{path} is not plain text, as line {line} holds a NUL character: save it as CSV")
    if not text or text.isspace():
        raise ValueError(f"{path} is empty: it needs a line of column names, and rows below that")
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class Text:
    """CSV and the like."""

    def __init__(self, text: str, wanted: set[str]) -> None:
        self.text = text
        self.top = top = [line[:100_000] for line in itertools.islice(self._lines(), TOP)]
        self.quote = (
            "'" if any(re.fullmatch(r"\s*'[^']*'([,;\t| ]+'[^']*')+\W*", line) for line in top) else '"'
        )
        if all(re.fullmatch(r'("([^"]|"")*")?\n?', line) for line in top) and not self._has_one_column(
            wanted
        ):
            # A spreadsheet that opened the file as one column has saved each line in quotes.
            self.text = "".join(f"{''.join(cells)}\n" for _, cells in self._split(ONE_COLUMN))
            self.top = list(itertools.islice(self._lines(), TOP))
        self.separator = self._separator(wanted)

    def _lines(self) -> Iterator[str]:
        return (line[0] for line in re.finditer(r"[^\n]*\n|[^\n]+", self.text))

    def _has_one_column(self, wanted: set[str]) -> bool:
        return any(key(line.replace('"', "")) in wanted and not key(line).isdecimal() for line in self.top)

    def _separator(self, wanted: set[str]) -> str:
        """CleverCSV's choice, among the separators that leave most of the wanted names whole."""

        def names_found(separator: str) -> int:
            rows = (next(csv.reader([line], **self._dialect(separator))) for line in self.top)
            return max((len(wanted.intersection(map(key, cells))) for cells in rows if cells[1:]), default=0)

        # A name that is a number, as where there is no header, could be any cell's.
        found = {x: 0 if all(map(str.isdecimal, wanted)) else names_found(x) for x in ",;\t| "}
        if not any(found.values()) and self._has_one_column(wanted):
            return ONE_COLUMN
        allowed = [separator for separator in found if found[separator] == max(found.values())]
        if len(allowed) == 1:
            return allowed[0]
        import clevercsv  # only now, as that takes a tenth of a second

        sample = "".join(line[:2000].rstrip("\n") + "\n" for line in self.top)
        return getattr(clevercsv.Sniffer().sniff(sample, delimiters=allowed), "delimiter", "") or allowed[0]

    def _dialect(self, separator: str) -> dict[str, Any]:
        return {"delimiter": separator, "quotechar": self.quote, "skipinitialspace": True}

    def _split(self, separator: str) -> Iterator[Row]:
        reader, line = csv.reader(self._lines(), **self._dialect(separator), strict=True), 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise ValueError(f"line {line} cannot be read ({error}): check its quotation marks") from None

    def rows(self) -> Iterator[Row]:
        return self._split(self.separator)

    def begins_in_quotes(self, line: int) -> bool:
        return "".join(self.top[line - 1 : line]).startswith('"')

    def regular_rows(self, first_line: int, width: int) -> pl.DataFrame | None:
        """The rows from this line on, if each is one line of `width` cells. Otherwise, use `rows`.

        polars is twenty times as quick as that, but would fill a short line with missing values.
        """
        start = sum(map(len, itertools.islice(self._lines(), first_line - 1)))
        body, separator, quote = self.text[start:].rstrip("\n").encode(), self.separator, self.quote
        cell = f"(?:[^{quote}{separator}\n]*|{quote}(?:[^{quote}\n]|{quote * 2})*{quote})"
        line = f"{cell}(?:[{separator}]{cell}){{{width - 1}}}"
        schema = {str(j): pl.String for j in range(width)}
        with suppress(pl.exceptions.PolarsError):
            cells = pl.read_csv(body, has_header=False, separator=separator, quote_char=quote, schema=schema)
            is_plain = quote.encode() not in body and not cells[:, -1].has_nulls()
            if separator != " " and (
                is_plain or pl.Series([body]).cast(str).str.contains(f"^{line}(\n{line})*$")[0]
            ):
                return cells
        return None


class Sheet:
    """One sheet of a workbook: the one named, or else the only one that has the wanted names."""

    separator = text = ""

    def __init__(self, content: bytes, wanted: set[str], name: str | None) -> None:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))

        def read(name: str, most: int | None = None) -> list[list[str]]:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            return [[*map(_as_text, row)] for row in sheet.to_python(False, most)]

        names = [x for x in book.sheet_names if not name or key(x) == key(name)]
        if len(names) > 1:
            names = [x for x in names if any(wanted.issubset(map(key, row)) for row in read(x, TOP))]
        if len(names) != 1:
            raise ValueError(f"the workbook has the sheets {listed(book.sheet_names)}: name one with --sheet")
        self.cells = read(names[0])

    def rows(self) -> Iterator[Row]:
        return enumerate(self.cells, 1)

    def begins_in_quotes(self, line: int) -> bool:
        return False

    def regular_rows(self, first_line: int, width: int) -> None:
        return None


def _as_text(cell: Any) -> str:
    if isinstance(cell, float):  # a workbook's 1.234 is not in doubt, so it is written 1.2340
        text = repr(cell).removesuffix(".0")
        return text + "0" * bool(AMBIGUOUS.fullmatch(text))
    return cell.strftime("%H:%M") if isinstance(cell, datetime.time) and not cell.second else str(cell)
