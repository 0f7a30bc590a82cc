"""What the text in a cell means: a missing value, a number, a date or a label."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

MISSING = frozenset(["", "?", "na", "n/a", "#n/a", "n/d", "#n/d", "nan", "<na>", "null", ".", "-"])
ERROR = re.compile(r"#[¡¿]?[a-z/0]+[!?]")  # a spreadsheet's #DIV/0! or #¡VALOR!
EMPTY = "(empty)"  # the level of a box that is not ticked
SPACES = " \xa0\u202f"
OTHER_MARK = {".": ",", ",": "."}  # whichever is not the decimal mark may separate thousands, as may a space


def _number(mark: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d?\d?(?:[{OTHER_MARK[mark]}{SPACES}]\d\d\d)+)"
    return re.compile(rf"[-+−]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?")


NUMBER = {mark: _number(mark) for mark in ".,"}
AMBIGUOUS = re.compile(r"[-+−]?[1-9]\d?\d?[.,]\d\d\d")  # 1,234 is a number with either mark
CURRENCY = r"[a-z]{0,2}[$€£¥]|s/\.?|usd|eur|gbp|mxn|cop|ars|clp"
UNIT = r"%|[kmc]?[gml]|lbs?|h|min|°[cf]?"
AMOUNT = re.compile(  # $5, 12%, (3), 60 kg, 1.5 hours
    rf"[-+( ]*({CURRENCY})?[-( ]*\d[\d., ]*({CURRENCY}|{UNIT})?[-) ]*|[-+]?\d+[.,]\d+ ?[^\d\s]+",
    re.IGNORECASE,
)
MONTH = r"(jan|ene|feb|mar|a[pb]r|may|ju[nl]|aug|ago|se[pt]|oct|nov|d[ei]c)[a-z]*\.?"
DAY = rf"\d{{1,4}}([-/. ])(\d\d?|{MONTH})\2\d{{1,4}}|{MONTH} \d\d?,? \d{{4}}|\d\d? de {MONTH} del? \d{{4}}"
DATE = re.compile(rf"({DAY}|\d\d?:\d\d)([ T:].*)?", re.IGNORECASE)
SAME = {"sí": "si", "verdadero": "true", "falso": "false"}


def tidy(text: str) -> str:
    """The text with single spaces, no control characters, and one way to write each accent."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", unicodedata.normalize("NFC", text)).strip()


def listed(names: Sequence[str], most: int = 40) -> str:
    return ", ".join(map(repr, names[:most])) + ", ..." * (len(names) > most)


def key(text: str) -> str:
    """What two spellings of a name or a label have in common.

    >>> key(" SÍ") == key("si"), key("Un  Año"), key("2,50"), key("1.0")
    (True, 'un año', '2.5', '1')
    """
    word = unicodedata.normalize("NFKC", tidy(text)).casefold()
    if re.fullmatch(r"[-+]?\d{1,20}([.,]\d{1,8})?", word) and not AMBIGUOUS.fullmatch(word):
        return f"{Decimal(word.replace(',', '.')).normalize():f}"
    return SAME.get(word, word)


def marks_of(cell: str) -> list[str]:
    """The decimal marks with which this cell is a number.

    >>> marks_of("2,5"), marks_of("1,234"), marks_of("tall")
    ([','], ['.', ','], [])
    """
    return [mark for mark, pattern in NUMBER.items() if pattern.fullmatch(cell)]


def inert(text: str) -> str:
    """Text that no spreadsheet will run as a formula, even one that splits it at a separator.

    >>> inert("=1+1"), inert("-1"), inert("a;@b")
    ("'=1+1", '-1', "a;'@b")
    """
    return text if marks_of(text) else re.sub(r"(^|[;,\t\r\n])(?=[\s\"]*[-+=@])", r"\1'", text)
