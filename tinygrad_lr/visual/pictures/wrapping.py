"""Breaking a long chain into rows, as a paragraph is broken into lines, so that it fits a slide.

The sizes here are estimates. They only choose the rows, and Graphviz then lays out each one.
"""

import itertools
from collections.abc import Mapping
from graphlib import TopologicalSorter
from typing import NamedTuple

from .folding import Box, Folded
from .labels import Label

SLIDE = (1280, 720)
GAP, DENSE_GAP, STACK_GAP, FRAME, TAG, LEGEND = 26, 90, 12, 38, 75, 50  # in points
CUT = 90  # how many points of unevenness it is worth, not to cut an arrow or a frame
ONE_ROW = 0.95  # a picture that fits at this scale is not wrapped


class Rows(NamedTuple):
    row_of: dict[Box, int]
    scale: float  # at which the picture fits its frame
    travel: int  # how many columns all the arrows cross. Layout spends its time on those


def is_dense(folded: Folded) -> bool:
    """As between two layers of neurons, where each leads to all."""
    return len(folded.arrows) > 1.5 * len(folded.boxes) and not any(
        box.is_input and box.title for box in folded.boxes
    )


def _columns(folded: Folded) -> dict[Box, int]:
    """Each box stands just before its first user."""
    users: dict[Box, list[Box]] = {box: [] for box in folded.boxes}
    for source, _, target in folded.arrows:
        users[source].append(target)
    columns: dict[Box, int] = {}
    for box in TopologicalSorter(users).static_order():
        columns[box] = min((columns[user] for user in users[box]), default=1) - 1
    return columns


def wrap(folded: Folded, labels: Mapping[Box, Label], frame: tuple[int, int] = SLIDE) -> Rows:
    """The rows that let the picture be drawn largest in a frame of this size."""
    column_of = _columns(folded)
    first = min(column_of.values())
    columns: list[list[Box]] = [[] for _ in range(first, 1)]
    for box, column in column_of.items():
        columns[column - first].append(box)
    passing = [0] * len(columns)  # arrows, which need room too
    for source, _, target in folded.arrows:
        for column in range(column_of[source] + 1, column_of[target]):
            passing[column - first] += 1
    gap = DENSE_GAP if is_dense(folded) else GAP
    widths = [max(labels[box].width for box in boxes) + gap for boxes in columns]
    frames = [{group for box in boxes for group in box.frames} for boxes in columns]
    heights = [
        sum(labels[box].height + STACK_GAP for box in boxes) + FRAME * len(around) + STACK_GAP * arrows
        for boxes, around, arrows in zip(columns, frames, passing, strict=True)
    ]

    ends = list(itertools.accumulate(widths))

    def cut_near(ideal: float) -> int:
        """The column that starts a row. It is worth going some way to cut fewer arrows and frames."""

        def cost(i: int) -> float:
            cut = passing[i - 1] + passing[i] + len(frames[i - 1] & frames[i])
            return abs(ends[i - 1] - ideal) + CUT * cut

        return min(range(2, len(columns)), key=cost)  # the first row has more than the first inputs

    def in_rows(count: int) -> Rows:
        cuts = sorted({0, *(cut_near(ends[-1] * k / count) for k in range(1, count)), len(columns)})
        spans = list(itertools.starmap(range, itertools.pairwise(cuts)))
        rows = [row for row, span in enumerate(spans) for _ in span]
        width = max(sum(widths[i] for i in span) for span in spans) + 2 * TAG * (count > 1)
        height = sum(max(heights[max(0, span[0] - 1) : span[-1] + 1]) + STACK_GAP for span in spans) + LEGEND
        # An input stays in the row of its first user.
        row_of = {
            box: rows[column - first + (box.is_input and column < 0)] for box, column in column_of.items()
        }
        return Rows(row_of, min(frame[0] / width, frame[1] / height), sum(passing) + len(folded.arrows))

    choices = [in_rows(count) for count in range(1, max(2, min(12, len(columns) // 2)))]
    good_enough = (rows for rows in choices if rows.scale >= ONE_ROW + 0.1 * (rows is not choices[0]))
    return next(good_enough, None) or max(
        choices, key=lambda rows: rows.scale * (1 + 0.1 * (rows is choices[0]))
    )
