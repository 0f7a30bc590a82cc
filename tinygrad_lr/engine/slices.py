"""Many slices of one array send back their gradients together. Skip this file on a first reading.

The rule for `X[t]` gives an array as large as X, with zeros in all the other rows. For n rows in a
loop, that is n² work. So each slice sends back only its own entries, and they are put in place once.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from . import ops
from .functions import concatenate
from .op import Array
from .record import Record

FEW_SLICES, FEW_ENTRIES = 8, 4096  # up to these, the plain rule is the quicker


class Pieces(list[tuple[Array, Array]]):
    """Gradients of slices, each with the positions that it came from. Adding to it just collects more."""

    def __add__(self, other: Any) -> Self:  # type: ignore[override]
        self.extend(other)
        return self


def has_many_slices(nodes: Sequence[Record]) -> bool:
    sliced = [node._inputs[0] for node in nodes if node._op is ops.index and node.args[1].size > FEW_ENTRIES]
    return len(sliced) > FEW_SLICES and max(Counter(map(id, sliced)).values()) > FEW_SLICES


def with_collectors(records: Sequence[Record]) -> list[Record]:
    """Put a new record between each array and its many slices. This changes the slices' records."""
    slices_of: dict[Record, list[Record]] = {}
    for record in records:
        if record._op is ops.index and record.rules:
            slices_of.setdefault(record._inputs[0], []).append(record)
    ordered = []
    for record in records:
        slices, size = slices_of.get(record, ()), record._value.size
        are_small = sum(part._value.size for part in slices) * FEW_SLICES < len(slices) * size  # on average
        if len(slices) > FEW_SLICES and size > FEW_ENTRIES and are_small:
            ordered.append(_collector(record, slices))
        ordered.append(record)
    return ordered


def _collector(whole: Record, slices: Sequence[Record]) -> Record:
    positions = np.arange(whole._value.size).reshape(whole._value.shape)

    def piece(g: Array, out: Array, x: Array, *arrays: Array, key: Any) -> Any:
        return Pieces([(g.reshape(-1), ops.index(positions, *arrays, key=key).reshape(-1))])

    def put_in_place(pieces: Any) -> Any:
        entries, places = (concatenate(parts) for parts in zip(*pieces, strict=True))
        return ops.scatter_add(entries, places, key=(ops.ARRAY,), shape=(positions.size,)).reshape(
            positions.shape
        )

    collector = Record()
    collector._inputs, collector.args, collector.rules = (whole,), (), [(0, put_in_place)]
    collector.may_broadcast = False
    for record in slices:
        record._inputs, record.rules = (collector,), [(0, partial(piece, **record.settings))]
        record.may_broadcast = False
    return collector
