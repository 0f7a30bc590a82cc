"""An entry that `where` or a mask discards sends back exactly 0. Skip this file on a first reading.

Take `where(x > 0, sqrt(x), 0)` at x = 0. The `where` sends 0 to the square root, whose slope is
infinite, and 0 × inf is nan. But that entry never reached the result, so its gradient is 0. We
follow which entries did reach the result, and let the rules see only those.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from . import ops
from .backward import R, backpropagate, unbroadcast
from .op import Array, Op, Operand, Rule
from .record import Record
from .slices import FEW_SLICES, has_many_slices, with_collectors

HARMLESS = 0.5  # stands in for a discarded entry, as every op is smooth there
DISCARDING = {op for op in ops.TABLE if op.discards}


def gradients(nodes: Sequence[R], seed: Array) -> dict[R, Array]:
    """`backpropagate`. If that runs into a nan or an inf, and the graph discards, a careful pass follows."""
    if not can_discard(nodes):
        return _first_try(nodes, seed)
    with np.errstate(all="ignore"):
        grads = _first_try(nodes, seed)
    if all_finite(grads.values()):
        return grads
    copies = copy_records(nodes)
    ignore_discarded(copies)
    return for_originals(nodes, copies, backpropagate(copies, seed))


def _first_try(nodes: Sequence[R], seed: Array) -> dict[R, Array]:
    if len(nodes) <= FEW_SLICES or not has_many_slices(nodes):
        return backpropagate(nodes, seed)
    copies = copy_records(nodes)
    return for_originals(nodes, copies, backpropagate(with_collectors(copies), seed))


def all_finite(arrays: Iterable[Array]) -> bool:
    return all(np.isfinite(array).all() for array in arrays)


def can_discard(nodes: Sequence[Record]) -> bool:
    return not DISCARDING.isdisjoint([node._op for node in nodes])


def copy_records(nodes: Sequence[Record]) -> list[Record]:
    """The same graph in new records, which can be changed. It keeps the rules that lead to one of `nodes`."""
    copies = {node: Record() for node in nodes}
    for node, copy in copies.items():
        copy._value, copy._op, copy.args, copy.settings = node._value, node._op, node.args, node.settings
        copy.may_broadcast = True
        copy._inputs = tuple(copies.get(x, x) if isinstance(x, Record) else x for x in node._inputs)
        copy.rules = [(position, rule) for position, rule in node.rules if node._inputs[position] in copies]
    return list(copies.values())


def for_originals(nodes: Sequence[R], copies: Sequence[Record], grads: dict[Record, Any]) -> dict[R, Any]:
    """The gradients of the copies, under the nodes that they were copied from."""
    return {node: grads[copy] for node, copy in zip(nodes, copies, strict=True)}


def ignore_discarded(records: Sequence[Record]) -> dict[Record, Any]:
    """Change the records' rules, so that entries which never reached the first record send back 0.

    Returns a mask for each record, which is true at the entries that did reach it.
    """
    kept: dict[Record, Any] = {records[0]: np.ones(records[0]._value.shape, bool)}
    for record in records:
        if record.rules:
            masks = _kept_inputs(record, kept[record])
            for position, _ in record.rules:
                source, mask = record._inputs[position], masks[position]
                if mask.shape != source._value.shape:  # a broadcast entry is kept if any use of it is
                    mask = unbroadcast(mask * 1.0, source._value, record) > 0
                kept[source] = kept[source] | mask if source in kept else mask
            # An elementwise rule mixes no entries, so it is enough to mask its result.
            of_args = [] if record.op and record.op.elementwise else [kept[record], *masks]
            record.rules = [
                (position, partial(_on_kept_entries, rule, masks[position], of_args))
                for position, rule in record.rules
            ]
    return kept


def _kept_inputs(record: Record, kept: Array) -> list[Any]:
    """For each input that has a rule, a mask of its entries that went into a kept entry of the output."""
    assert record.op
    values = record.args[1:]
    if record.op is ops.where:
        test = values[0] if _dtype_kind(values[0]) == "b" else np.not_equal(values[0], 0)
        return [None, kept & test, kept & ~test]
    if record.op.elementwise:
        return [kept] * len(values)
    rules = record.op.rules(len(values))
    return [
        _reached(record, kept, position, rules) if rule and _dtype_kind(values[position]) == "f" else None
        for position, rule in enumerate(rules)
    ]


def _reached(record: Record, kept: Array, position: int, rules: Sequence[Any]) -> Any:
    """A nan spreads to whatever it touches. So send nan back from the kept entries, and see where it gets."""

    def arrives(g: Array, change: Callable[[Any], Any]) -> Any:
        pairs = zip(record.args, [True, *rules], strict=True)
        args = [change(x) if rule and _dtype_kind(x) == "f" else x for x, rule in pairs]
        with np.errstate(all="ignore"):
            share = rules[position](g, *args, **record.settings)
            return np.isnan(unbroadcast(share, record.args[1 + position], record))

    def harmless(x: Any) -> Any:
        return np.full(x.shape, HARMLESS)[()]

    def finite(x: Any) -> Any:
        return ops.where(np.isfinite(x), x, HARMLESS)

    marked = ops.where(kept, np.nan, 0.0)
    if record.op and record.op.builtin:
        # In the table, the route that a gradient takes never depends on the values. In `sort` it does.
        return arrives(marked, harmless if type(record.op) is Op else finite)
    # So it may in a user's rule, which may also make a nan of its own, even from a gradient of 0.
    makes_its_own = arrives(np.zeros(marked.shape)[()], finite)
    return ops.where(makes_its_own, arrives(marked, harmless), arrives(marked, finite))


def _on_kept_entries(rule: Rule, mask: Array, of_args: list[Any], g: Array, out: Array, *inputs: Any) -> Any:
    """The rule's share where `mask` is true, and 0 elsewhere. It is shown no discarded nan."""
    if of_args:
        out = out if _is_all(of_args[0]) else ops.where(of_args[0] | ~np.isnan(out), out, HARMLESS)
        inputs = tuple(
            x if _is_all(kept) else ops.where(kept | np.isfinite(x), x, HARMLESS)
            for x, kept in zip(inputs, of_args[1:], strict=True)
        )
    with np.errstate(all="ignore"):
        share = rule(g, out, *inputs)
    return share if _is_all(mask) else ops.where(mask, share, 0.0)


def _is_all(kept: Array | None) -> bool:
    """Is it known that no entry is discarded? A mask that is a node may stand for any values."""
    return kept is None or (not isinstance(kept, Operand) and bool(kept.all()))


def _dtype_kind(x: Any) -> str | None:
    return x.dtype.kind if hasattr(x, "dtype") else None
