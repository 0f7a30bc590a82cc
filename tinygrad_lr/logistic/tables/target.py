"""The two classes of the column that is to be predicted."""

import shlex

from .cells import key, listed, marks_of
from .columns import Column

MANY_ROWS = 20  # among this many, a third label that comes once is a slip


def classes_of(outcome: Column, positive: str | None) -> tuple[list[str], list[str]]:
    """The negative and the positive class, and all the labels. One label may stand against the rest."""
    counts, table = outcome.counts(), outcome.table
    labels = list(counts)
    if len(labels) < 2:
        raise ValueError(
            f"the target {outcome.name!r} needs two labels, but holds {listed(labels) or 'none'}"
        )
    if table.header_line and key(outcome.name) in map(key, labels) and any(map(marks_of, table.names)):
        raise ValueError(
            f"line {table.header_line} looks like data: give the target's position, as in --target 1"
        )
    chosen = labels[-1] if positive is None else next((x for x in labels if key(x) == key(positive)), None)
    if chosen is None:
        raise ValueError(
            f"--positive is {positive!r}, but the labels of {outcome.name!r} are {listed(labels)}"
        )
    if len(labels) > 2:
        *usual, third = sorted(labels, key=counts.__getitem__, reverse=True)[:3]
        is_slip = len(labels) == 3 and counts[third] == 1 and sum(counts.values()) >= MANY_ROWS
        if positive is None or (is_slip and third != chosen):
            cell = outcome.cells.filter(outcome.positions(labels) == labels.index(third))[0]
            own = shlex.quote(f"{outcome.name}={third}")
            advice = [
                f"To leave out such rows, pass --missing {own}." * (len(labels) <= 5),
                "To fit one label against all the rest, name it with --positive." * (not is_slip),
            ]
            found = f"{outcome.cell(cell)}, a third label beside {listed(sorted(usual, key=labels.index))}."
            raise ValueError(" ".join(filter(None, [found, *advice])))
    rest = [label for label in labels if label != chosen]
    return [rest[0] if len(rest) == 1 else f"not {chosen}", chosen], labels
