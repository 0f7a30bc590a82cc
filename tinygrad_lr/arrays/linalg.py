"""`np.linalg`. The rules for matrices follow from d(A⁻¹) = −A⁻¹ dA A⁻¹ and d(log det A) = tr(A⁻¹ dA)."""

import functools
import operator
from typing import Any

import numpy as np

from ..engine import ops
from ..engine.functions import Axis
from ..engine.op import Array
from .defining import Function, composed, replace, with_rule
from .reductions import root_or_zero

inv, solve = np.linalg.inv, np.linalg.solve


def _is_of_matrices(x: Array, ord: Any, axis: Axis) -> bool:
    return np.size(axis) == 2 if axis is not None else ord is not None and x.ndim == 2


def _refuses_singular_values(arguments: dict[str, Any]) -> str | None:
    x, ord = arguments["x"], arguments.get("ord")
    needs_them = ord in (2, -2, "nuc") and _is_of_matrices(x, ord, arguments.get("axis"))
    return f"ord={ord!r}" if needs_them or ord == 0 else None


@composed(np.linalg.norm, refuses=_refuses_singular_values)
def norm(x: Array, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if ord in (None, 2, "fro"):
        return root_or_zero((x * x).sum(axis, keepdims=keepdims))
    sizes = abs(x)
    if _is_of_matrices(x, ord, axis):  # the largest or smallest sum of a column, or for ±inf of a row
        axis = (0, 1) if axis is None else axis
        sizes = sizes.sum(axis[abs(ord) != 1], keepdims=True)
    elif np.isfinite(ord):
        return root_or_zero((sizes**ord).sum(axis, keepdims=keepdims), 1 / ord)
    return (np.max if ord > 0 else np.min)(sizes, axis, keepdims=keepdims)


def _solve_for_b(g: Array, out: Array, a: Array, b: Array) -> Any:
    return solve(a.mT, g[..., None])[..., 0] if b.ndim == 1 else solve(a.mT, g)


def _solve_for_a(g: Array, out: Array, a: Array, b: Array) -> Any:
    for_b = _solve_for_b(g, out, a, b)
    return -for_b[..., None] * out[..., None, :] if b.ndim == 1 else -for_b @ out.mT


def _pinv_rule(g: Array, out: Array, a: Array) -> Any:
    """The rule for an inverse, and two terms for the parts of each space that a does not reach."""
    left, right = g.mT - a @ (out @ g.mT), g.mT - (g.mT @ out) @ a
    return -out.mT @ g @ out.mT + left @ out @ out.mT + out.mT @ out @ right


with_rule(solve, _solve_for_a, _solve_for_b)
with_rule(inv, lambda g, out, a: -out.mT @ g @ out.mT)
with_rule(np.linalg.pinv, _pinv_rule)


def _cofactors(a: Array) -> Any:
    # det(a) · inv(a).T. For a singular matrix, that has to come from the singular values.
    with np.errstate(all="ignore"):
        det = np.linalg.det(a)[..., None, None]
        if (np.abs(det) > 1e-30).all() and np.isfinite(quick := det * np.linalg.inv(a).mT).all():
            return quick
    is_finite = np.isfinite(a).all((-2, -1), keepdims=True)
    u, s, vh = np.linalg.svd(np.where(is_finite, a, 0))
    others = np.where(np.eye(s.shape[-1], dtype=bool), 1, s[..., None, :]).prod(axis=-1)
    return np.where(
        is_finite, np.linalg.det(u @ vh)[..., None, None] * (u * others[..., None, :]) @ vh, np.nan
    )


def _cofactors_rule(g: Array, out: Array, a: Array) -> Any:
    return (g * out).sum((-2, -1), keepdims=True) * inv(a).mT - out @ g.mT @ inv(a).mT


cofactors = ops.builtin("cofactors", _cofactors, [_cofactors_rule])
with_rule(np.linalg.det, lambda g, out, a: g[..., None, None] * cofactors(a))


def _on_lower_triangle(share: Array) -> Any:
    """`cholesky` and `eigh` read only the lower triangle, where an entry stands for its mirror image too."""
    n = share.shape[-1]
    return (share + share.mT) * (np.tri(n) - np.eye(n) / 2)


def _cholesky_rule(g: Array, out: Array, a: Array) -> Any:
    n = a.shape[-1]
    halved = (out.mT @ g) * (np.tri(n) - np.eye(n) / 2)
    return _on_lower_triangle(solve(out.mT, solve(out.mT, halved).mT))


def _eigh_rule(g: Array, out: Array, a: Array, part: int = 0) -> Any:
    values, vectors = np.linalg.eigh(a)
    if part == 0:
        return _on_lower_triangle((vectors * g[..., None, :]) @ vectors.mT)
    # Each vector turns towards the others, the more so the closer their eigenvalues are.
    diagonal = np.eye(a.shape[-1])
    turns = (vectors.mT @ g) * (1 - diagonal) / (values[..., None, :] - values[..., None] + diagonal)
    return _on_lower_triangle(vectors @ turns @ vectors.mT)


def _in_two_parts(function: Function, rule: Function) -> None:
    """The function returns a named pair, and each of the two is a node."""
    one_part, pair = with_rule(function, rule), type(function(np.eye(1)))
    replace(function, lambda *args, **named: pair(*(one_part(*args, _part=i, **named) for i in (0, 1))))


with_rule(np.linalg.cholesky, _cholesky_rule)
with_rule(np.linalg.eigvalsh, _eigh_rule)
_in_two_parts(np.linalg.eigh, _eigh_rule)
_in_two_parts(np.linalg.slogdet, lambda g, out, a, part: g[..., None, None] * inv(a).mT if part else a * 0)


@composed(np.linalg.matrix_power)
def matrix_power(a: Array, n: int) -> Any:
    if n < 2:
        return matrix_power(inv(a), -n) if n < 0 else a if n else a * 0 + np.eye(a.shape[-1])
    half = matrix_power(a, n // 2)
    return half @ half @ a if n % 2 else half @ half


@composed(np.linalg.multi_dot)
def multi_dot(arrays: list[Array]) -> Any:
    return functools.reduce(operator.matmul, arrays)
