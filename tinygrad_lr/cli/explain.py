"""Step through backpropagation on a formula."""

import argparse
import math
from contextlib import suppress
from pathlib import Path

import numpy as np

import tinygrad_lr as tl

from ..files import write_atomically
from ..formula import Formula, as_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("formula", help='in quotes, such as "log(1 + exp(-(w*x + b)))"')
    parser.add_argument("values", nargs="*", metavar="NAME=NUMBER", help="a value for each variable")
    parser.add_argument(
        "--out", metavar="FILE", help="also write a .html, .svg, .png, .pdf, .dot, .txt, .md or .py file"
    )
    parser.add_argument("--worksheet", metavar="FILE", help="write a .html sheet with the gradients blank")
    parser.add_argument("--slides", metavar="FILE", help="write a .pdf or .gif with a frame for each step")


def run(args: argparse.Namespace) -> None:
    paths = [path for path in (args.out, args.worksheet, args.slides) if path]
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise ValueError("--out, --worksheet and --slides each need a file of their own")
    formula, values = Formula(args.formula), _values(args.values)
    typed = {as_name(name): name.strip() for name, *_ in (text.split("=") for text in args.values)}
    with np.errstate(all="ignore"):  # the walk-through points out each NaN itself
        result = formula.evaluate({name: tl.Value(x, label=typed[name]) for name, x in values.items()})
    if unused := [name for name in values if name not in formula.names]:
        raise ValueError(f"{', '.join(unused)} has a value but is not in the formula")
    if not getattr(result, "requires_grad", False):
        raise ValueError('the formula has no variable to differentiate by: try "x^2" x=3')
    result.label = result.label or formula.result_name
    walk = tl.explain(result)
    if args.out and Path(args.out).suffix.lower() == ".py":
        write_atomically(args.out, _gradient_code(formula, values).encode())
    elif args.out:
        walk.save(args.out)
    if args.worksheet:
        walk.worksheet(args.worksheet)
    if args.slides:
        walk.slides(args.slides)
    print(walk)
    if paths:
        print(f"\nWrote {', '.join(paths)}")


def _values(assignments: list[str]) -> dict[str, float]:
    values: dict[str, float] = {}
    for assignment in assignments:
        name, _, text = assignment.partition("=")
        value = _number(text)
        if not (name := as_name(name)).isidentifier() or math.isnan(value):
            raise ValueError(
                f"expected NAME=NUMBER, as in x=4.86, but got {assignment!r}. Is the formula in quotes?"
            )
        if values.setdefault(name, value) != value:
            raise ValueError(f"{name} is given two values")
    return values


def _number(text: str) -> float:
    """A number, or a formula of numbers such as pi/2. Anything else gives nan."""
    with suppress(ValueError):
        return float(text.replace("−", "-"))
    with suppress(ValueError), np.errstate(all="ignore"):
        return math.nan if "=" in text else float(Formula(text).evaluate({}))
    return math.nan


def _gradient_code(formula: Formula, values: dict[str, float]) -> str:
    def value_and_gradient(**variables: tl.Value) -> object:
        return tl.value_and_grad(formula.evaluate)(variables)

    compiled = tl.compile(value_and_gradient)
    with np.errstate(all="ignore"):
        compiled(**values)
    return compiled.source
