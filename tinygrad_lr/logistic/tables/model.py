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
from .columns import Column
from .reading import Table, progress

FORMAT, VERSION = "tinygrad_lr.logistic", 1


@dataclass
class Model:
    """All that predicting needs, and no row of the data."""

    target: str
    negative: str
    positive: str
    threshold: float
    missing: list[str]
    intercept: float
    columns: dict[str, float | dict[str, float]]  # a number's coefficient, or one for each level

    def probabilities(self, table: Table, missing: Sequence[str] = (), decimal: str | None = None) -> Floats:
        """Each row's probability of the positive class, or nan where a value is missing."""
        z, places = np.full(len(table.lines), float(self.intercept)), list(map(table.find, self.columns))
        for j, coef in progress(list(zip(places, self.columns.values(), strict=True)), "Parsing", "columns"):
            column = Column(table, j, [*self.missing, *missing])
            if isinstance(coef, dict):
                z += np.array([*coef.values(), np.nan])[column.positions(list(coef))]
            else:
                z += coef * column.numbers(decimal)
        return np.asarray(ops.sigmoid(z))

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
        if (version := content.pop("version", None)) != VERSION:
            raise ValueError(
                f"{path} has format version {version}, but this tinygrad_lr reads version {VERSION}: "
                "upgrade it, or fit the model again"
            )
        if content.keys() != Model.__annotations__.keys() or not (model := Model(**content))._is_sound():
            raise ValueError(refusal)
        return model

    def _is_sound(self) -> bool:
        if not (isinstance(self.columns, dict) and self.columns and isinstance(self.missing, list)):
            return False
        numbers: list[Any] = [self.threshold, self.intercept]
        for coef in self.columns.values():
            numbers += coef.values() if isinstance(coef, dict) else [coef]
        words = [self.target, self.negative, self.positive, *self.missing]
        return all(isinstance(word, str) for word in words) and all(
            type(number) in (int, float) and math.isfinite(number) for number in numbers
        )
