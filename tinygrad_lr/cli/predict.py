"""Write, as CSV, a saved model's probability and class for every row of a table."""

from __future__ import annotations

import argparse
import csv
import io
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..files import write_atomically

if TYPE_CHECKING:
    from ..logistic.tables import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a file written by `fit --save`")
    add_table_arguments(parser)
    parser.add_argument(
        "--keep",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help="copy these columns, such as an id",
    )
    parser.add_argument("--threshold", type=float, metavar="P", help="use this in place of the model's")
    parser.add_argument("--output", "-o", type=Path, metavar="FILE", help="write here, not to the screen")


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    """The file and how to read it, which `fit` takes too."""
    parser.add_argument("file", type=Path, help="a table: CSV or the like, a workbook, or either as .gz")
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    parser.add_argument(
        "--encoding", metavar="NAME", help="if not UTF-8, UTF-16 or Windows-1252, such as cp850"
    )
    parser.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    parser.add_argument(
        "--missing",
        action="append",
        default=[],
        metavar="TEXT",
        help="one more missing value, or COLUMN=TEXT for one column",
    )


def check_outputs(inputs: Sequence[Path], outputs: Sequence[Path | None]) -> None:
    """Refuse, before any work, to write over an input or another output, under whatever name."""
    taken = list(inputs)
    for path in filter(None, outputs):
        for other in taken:
            if path.resolve() == other.resolve() or (
                path.exists() and other.exists() and path.samefile(other)
            ):
                raise ValueError(f"writing {path} would overwrite {other}: choose another name")
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise ValueError(f"cannot write {path}: give a file's name, in a folder that exists")
        taken.append(path)


def split_names(given: list[str], table: Table) -> list[str]:
    """Names may be joined by commas, but a name may also hold one."""
    from ..logistic.tables.cells import key

    return [name for text in given for name in ([text] if key(text) in table.keys else text.split(","))]


def run(args: argparse.Namespace) -> None:
    from ..logistic.tables import Model, read_table
    from ..logistic.tables.cells import inert
    from ..nn.layers import is_positive

    check_outputs([args.model, args.file], [args.output])
    model = Model.load(args.model)
    table = read_table(args.file, list(model.columns), encoding=args.encoding, sheet=args.sheet)
    kept = [table.find(name) for name in split_names(args.keep, table)]
    p = model.probabilities(table, args.missing, args.decimal)
    ones = is_positive(p, model.threshold if args.threshold is None else args.threshold)

    labels, text = [inert(model.negative), inert(model.positive)], io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["row", *(inert(table.names[j]) for j in kept), "probability", "class"])
    copies = [[inert((cell or "").strip()) for cell in table.cells.to_series(j)] for j in kept]
    for row, (chance, one, *cells) in enumerate(zip(p.tolist(), ones.tolist(), *copies, strict=True), 1):
        writer.writerow([row, *cells, *(["", ""] if math.isnan(chance) else [chance, labels[one]])])
    if args.output:
        write_atomically(args.output, text.getvalue().encode())
    else:
        sys.stdout.write(text.getvalue())
    if blank := sum(map(math.isnan, p)):
        print(
            f"{blank:,} of {len(p):,} rows lack a value or a fitted level, so have no prediction.",
            file=sys.stderr,
        )
