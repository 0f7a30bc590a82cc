"""A fitted model as a JSON file, and its predictions for a new table. docs/formats.md has the format."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...engine import ops
from ...files import PathLike, write_atomically
from ..inputs import Floats
from .cells import EMPTY, key
from .columns import Column
from .numbers import check_scale, numbers
from .reading import Table

FORMAT, VERSION = "tinygrad_lr.logistic", 2
NEW_IN_VERSION_2: dict[str, Any] = {"ranges": {}, "units": {}, "width": None}


@dataclass
class Model:
    """All that predicting needs, and no row of the data."""

    target: str
    negative: str
    positive: str
    threshold: float
    missing: list[str]
    intercept: float
    columns: dict[
        str, Any
    ]  # a number's coefficient, or one for each level. A level that was not fitted has None
    ranges: dict[str, list[float]]  # each numeric column's least and greatest value
    units: dict[str, str]
    width: int | None  # how many columns the file had, if it had no header

    def probabilities(self, table: Table, missing: Sequence[str] = (), decimal: str | None = None) -> Floats:
        """Each row's probability of the positive class, or nan where a value is missing."""
        self._check_positions(table)
        z, categories = np.full(len(table.lines), float(self.intercept)), []
        for name, coef in self.columns.items():
            column = Column(table, table.find(name), [*self.missing, *missing], _labels(coef))
            if isinstance(coef, dict):
                categories.append((column, coef))
                z[column.is_absent] = np.nan
            else:
                fitted = self.ranges.get(name, ())
                values = numbers(column, decimal, self.units.get(name, ""), fitted)
                check_scale(column, values, fitted)
                z += coef * values
        rows = np.flatnonzero(~np.isnan(z))  # in the others, a new level does no harm
        for column, coef in categories:
            z[rows] += np.array(list(coef.values()), float)[column.positions(list(coef), rows)]
        return np.asarray(ops.sigmoid(z))

    def _check_positions(self, table: Table) -> None:
        """Columns that are known by their positions must not have moved."""
        if self.width and len(table.names) not in (self.width, self.width - (self.target == str(self.width))):
            raise ValueError(
                f"the model knows its columns by position, in a file of {self.width}, but this file has "
                f"{len(table.names)}: keep each column in its place, and leave the target's empty"
            )
        if self.width == len(table.names) and self.negative != f"not {self.positive}":
            outcome = Column(table, table.find(self.target), self.missing)
            if outcome.sample and {key(self.negative), key(self.positive)}.isdisjoint(
                map(key, outcome.sample)
            ):
                raise ValueError(
                    f"{outcome.cell(next(iter(outcome.sample)))}, but in the fit that column was the target: "
                    "keep each column in its place, and leave the target's empty"
                )

    def save(self, path: PathLike) -> None:
        content = {"format": FORMAT, "version": VERSION, **asdict(self)}
        write_atomically(path, (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode())

    @staticmethod
    def load(path: PathLike) -> "Model":
        refusal = f"{path} is not a whole model file: make one with `tinygrad-lr fit ... --save model.json`"
        try:
            content = json.loads(Path(path).read_bytes())
        except (ValueError, RecursionError):
            raise ValueError(refusal) from None
        if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
            raise ValueError(refusal)
        if (version := content.pop("version", None)) == 1:
            content = NEW_IN_VERSION_2 | content
        elif version != VERSION:
            raise ValueError(
                f"{path} has format version {version}, but this tinygrad_lr reads up to {VERSION}: "
                "upgrade it, or fit the model again"
            )
        if content.keys() != Model.__annotations__.keys() or not (model := Model(**content))._is_sound():
            raise ValueError(refusal)
        return model

    def _is_sound(self) -> bool:
        try:
            figures = [self.threshold, self.intercept, self.width or 0]
            figures += [x for low, high in self.ranges.values() for x in (low, high)]
            for coef in self.columns.values():
                figures += [x for x in coef.values() if x is not None] if isinstance(coef, dict) else [coef]
            words = [self.target, self.negative, self.positive, *self.missing, *self.units.values()]
        except (AttributeError, TypeError, ValueError):  # a field is not the container that it should be
            return False
        are_numbers = all(type(x) in (int, float) and math.isfinite(x) for x in figures)
        return bool(self.columns) and are_numbers and all(isinstance(word, str) for word in words)


def _labels(coef: Any) -> list[str]:
    """What was a level in the fit, such as NA, is one here too."""
    return ["" if level == EMPTY else level for level in coef] if isinstance(coef, dict) else []
