"""Tables of text in Graphviz's HTML. Each knows about how large it will be, before any layout is run."""

import html
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from ..numbers import printable

# The page's style sheet recolours these by name, so no two may be equal.
COLOURS = {
    "paper": "#ffffff", "ink": "#1c2430", "faint": "#5b6579", "line": "#7a8699", "layer": "#f6f7f9",
    "parameter": "#ffe9b3", "constant": "#eceef1", "result": "#dcebfb", "folded": "#e9e2f7",
    "value": "#0b4f9e", "grad": "#b3390a", "bar": "#e8793f", "warning": "#fde0e0", "alarm": "#b0001e",
}  # fmt: skip
# Kinds differ in outline as well as in colour.
OUTLINES = {
    "parameter": 'BORDER="2"',
    "constant": 'BORDER="1" STYLE="dashed"',
    "result": 'BORDER="1" STYLE="rounded"',
    "folded": 'BORDER="3" STYLE="rounded"',
}
FONT = "Helvetica,Arial,sans-serif"
LONGEST_TEXT = 120


class Label(NamedTuple):
    html: str
    width: float  # in points
    height: float


def text(
    words: str, colour: str = "ink", size: int = 13, style: str = "", wrap: int = LONGEST_TEXT + 3
) -> Label:
    """Users' text as Graphviz will show it unchanged, in lines of up to `wrap` letters. `style` is B or I."""
    words = words if len(words) <= LONGEST_TEXT else words[:LONGEST_TEXT] + "..."
    words = printable(words)
    lines = [words] if len(words) <= wrap else _wrapped(words, wrap)
    escaped = (html.escape(line.replace("\\", "\\\\")).replace("]", "&#93;") or " " for line in lines)
    content = "<BR/>".join(f"<{style}>{line}</{style}>" if style else line for line in escaped)
    width = max(map(len, lines)) * size * (0.54 if style == "B" else 0.52)
    return Label(
        f'<FONT COLOR="{COLOURS[colour]}" POINT-SIZE="{size}">{content}</FONT>',
        width,
        len(lines) * size * 1.1,
    )


def _wrapped(words: str, most: int) -> list[str]:
    """A long `name = formula` breaks first at its equals sign."""
    name, equals, formula = words.partition(" = ")
    pieces = [f"{name} =", formula] if equals and len(name) < most and name[0] != "!" else [words]
    return [
        line
        for x in pieces
        for line in textwrap.wrap(x, most, break_long_words=False, break_on_hyphens=False)
    ] or [""]


def _cell(label: Label, style: str = "") -> Label:
    return Label(f"<TD {style}>{label.html}</TD>", label.width + 4, label.height + 4)


def wide(label: Label, colour: str | None = None) -> Label:
    """A row with one cell. Browsers may set text a little wider than Graphviz measures it."""
    background = f'BGCOLOR="{COLOURS[colour]}"' if colour else ""
    return _cell(
        label._replace(width=label.width + 8), f'COLSPAN="3" WIDTH="{label.width + 12:.0f}" {background}'
    )


def pair(word: str, label: Label) -> Label:
    """A row with a word on its left."""
    width = max(44, label.width + 6)
    left, right = (
        _cell(text(word, "faint", 11), 'ALIGN="LEFT"'),
        _cell(label, f'ALIGN="RIGHT" WIDTH="{width:.0f}"'),
    )
    spare = '<TD WIDTH="4" CELLPADDING="0"></TD>'
    return Label(left.html + right.html + spare, left.width + width + 4, right.height)


def grid(rows: Sequence[Sequence[Label]]) -> Label:
    cells = "".join(
        "<TR>" + "".join(_cell(x, f'ALIGN="RIGHT" WIDTH="{x.width + 9:.0f}"').html for x in row) + "</TR>"
        for row in rows
    )
    width = sum(max(x.width for x in column) + 9 for column in zip(*rows, strict=True))
    style = f'BORDER="1" SIDES="LR" COLOR="{COLOURS["line"]}" CELLBORDER="0" CELLSPACING="0" CELLPADDING="1"'
    return Label(f"<TABLE {style}>{cells}</TABLE>", width, len(rows) * (rows[0][0].height + 3))


def bar(length: float, room: float) -> Label:
    """A row with a bar that fills this share of `room` points."""
    cells = [
        (length * room, f'BGCOLOR="{COLOURS["bar"]}"'),
        (max(1, (1 - length) * room), f'BGCOLOR="{COLOURS["paper"]}"'),
    ]
    row = "".join(f'<TD WIDTH="{width:.0f}" HEIGHT="7" {colour}></TD>' for width, colour in cells)
    # Its size is fixed, or a wider box would stretch the bar.
    style = f'BORDER="0" CELLSPACING="0" CELLPADDING="0" FIXEDSIZE="TRUE" WIDTH="{room + 2:.0f}" HEIGHT="7"'
    return _cell(Label(f"<TABLE {style}><TR>{row}</TR></TABLE>", room, 7), 'COLSPAN="3"')


def table(kind: str, rows: Sequence[Label]) -> Label:
    """A box of one of the kinds in OUTLINES."""
    style = f'{OUTLINES[kind]} COLOR="{COLOURS["line"]}" BGCOLOR="{COLOURS[kind]}"'
    cells = "".join(f"<TR>{row.html}</TR>" for row in rows)
    content = f'<TABLE {style} CELLBORDER="0" CELLSPACING="0" CELLPADDING="2">{cells}</TABLE>'
    return Label(content, max(row.width for row in rows) + 6, sum(row.height for row in rows) + 6)
