"""NumPy's products. Most are a matrix product or a broadcast, after some rearranging."""

import math
import string
from typing import Any

import numpy as np

from ..engine.functions import array_or_node
from ..engine.op import Array, Op
from .defining import DEFINED, composed, define, fill, replace, with_rule


@composed(np.outer)
def outer(a: Array, b: Array) -> Any:
    return a.reshape(-1, 1) * b.reshape(1, -1)


@composed(np.vdot)
def vdot(a: Array, b: Array) -> Any:
    return a.reshape(-1) @ b.reshape(-1)


@composed(np.tensordot)
def tensordot(a: Array, b: Array, axes: Any = 2) -> Any:
    pair = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    in_a, in_b = (
        [i % x.ndim for i in np.ravel(summed).tolist()] for x, summed in zip((a, b), pair, strict=True)
    )
    rest_a, rest_b = ([i for i in range(x.ndim) if i not in summed] for x, summed in [(a, in_a), (b, in_b)])
    n = math.prod(a.shape[i] for i in in_a)
    product = a.transpose(rest_a + in_a).reshape(-1, n) @ b.transpose(in_b + rest_b).reshape(n, -1)
    return product.reshape([a.shape[i] for i in rest_a] + [b.shape[i] for i in rest_b])


@composed(np.inner)
def inner(a: Array, b: Array) -> Any:
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


@composed(np.dot)
def dot_of_stacks(a: Array, b: Array) -> Any:
    return tensordot(a, b, (-1, -2 if b.ndim > 1 else 0)) if a.ndim and b.ndim else a * b


def dot(a: Any, b: Any) -> Any:
    """`np.dot`, which up to two axes is `@`."""
    a, b = array_or_node(a), array_or_node(b)
    if a.ndim > 2 or b.ndim > 2:
        return _dot_as_one_op(a, b)
    return a @ b if a.ndim and b.ndim else a * b


_dot_as_one_op = DEFINED[np.dot]
replace(np.dot, dot)


@composed(np.vecdot)
def vecdot(x1: Array, x2: Array) -> Any:
    return (x1 * x2).sum(axis=-1)


@composed(np.kron)
def kron(a: Array, b: Array) -> Any:
    n = max(a.ndim, b.ndim)
    of_a, of_b = ((1,) * (n - x.ndim) + x.shape for x in (a, b))
    blocks = a.reshape([k for i in of_a for k in (i, 1)]) * b.reshape([k for j in of_b for k in (1, j)])
    return blocks.reshape([i * j for i, j in zip(of_a, of_b, strict=True)])


def _refuses_planes(arguments: dict[str, Any]) -> str | None:
    axis = arguments.get("axis")
    lengths = {np.shape(arguments[name])[-1 if axis is None else axis] for name in "ab"}
    return None if lengths == {3} else "vectors of other than 3 entries"


@composed(np.cross, refuses=_refuses_planes)
def cross(a: Array, b: Array, axis: int | None = None) -> Any:
    axis = -1 if axis is None else axis
    a, b, following, last = np.moveaxis(a, axis, -1), np.moveaxis(b, axis, -1), [1, 2, 0], [2, 0, 1]
    return np.moveaxis(a[..., following] * b[..., last] - a[..., last] * b[..., following], -1, axis)


@composed(np.polyval)
def polyval(p: Array, x: Array) -> Any:
    result = x * 0
    for coefficient in p:
        result = result * x + coefficient
    return result


def _convolve_rule(g: Array, out: Array, a: Array, v: Array, mode: str = "full") -> Any:
    """Every mode gives a middle part of the full convolution, whose gradient is g slid along v."""
    missing = a.size + v.size - 1 - g.size
    return np.convolve(
        np.pad(g, (missing // 2, missing - missing // 2)), v.reshape(-1)[::-1], "valid"
    ).reshape(a.shape)


with_rule(np.convolve, _convolve_rule, lambda g, out, a, v, mode="full": _convolve_rule(g, out, v, a, mode))


def _subscripts(given: str, ndims: list[int]) -> tuple[list[str], str]:
    """Each operand's letters and the result's, with letters in place of `...` and the result spelled out."""
    left, arrow, result = given.replace(" ", "").partition("->")
    terms, spare = left.split(","), "".join(c for c in string.ascii_letters if c not in given)
    if not arrow:
        result = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    counts = [n - len(term) + 3 if "..." in term else 0 for term, n in zip(terms, ndims, strict=True)]
    terms = [term.replace("...", spare[:count][::-1]) for term, count in zip(terms, counts, strict=True)]
    return terms, result.replace("...", spare[: max(counts)][::-1])


def _einsum_rule(op: Op, position: int, g: Array, out: Array, *inputs: Any, call: Any) -> Any:
    """The same sum with g in the operand's place. An identity matrix ties a repeated letter, as in ii."""
    terms, result = _subscripts(fill(call, inputs)[0][0], [x.ndim for x in inputs])
    own, x = terms[position], inputs[position]
    factors = [
        (result, g),
        *(pair for i, pair in enumerate(zip(terms, inputs, strict=True)) if i != position),
    ]
    spare, letters = (c for c in string.ascii_letters if c not in "".join(terms)), ""
    for letter, n in zip(own, x.shape, strict=True):
        if letter in letters:
            letters += next(spare)
            factors.append((letter + letters[-1], np.eye(n, dtype=x.dtype)))
        else:
            letters += letter
            factors += [] if letter in result else [(letter, np.ones(n, x.dtype))]
    subscripts = f"{','.join(term for term, _ in factors)}->{letters}"
    quickly = {"optimize": True} if max(y.size for _, y in factors) > 1000 else {}
    return np.einsum(subscripts, *(y for _, y in factors), **quickly)  # type: ignore[call-overload]


define(
    np.einsum,
    _einsum_rule,
    ["operands", "optimize"],
    lambda arguments: None if isinstance(arguments["operands"][0], str) else "subscripts as lists",
)
