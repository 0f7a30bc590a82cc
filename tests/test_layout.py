"""Imports point one way."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import tinygrad_lr

PACKAGE = Path(tinygrad_lr.__file__).parent
LEVELS = [
    {"engine", "files", "__version__"},
    {"transforms", "optim", "datasets", "callers"},
    {"anomaly", "arrays", "recording"},
    {"formula"},
    {"nn"},
    {"symbolic"},
    {"visual", "codegen", "plots"},
    {"logistic"},
    {"cli"},
    {"__main__"},
]
LEVEL = {part: i for i, parts in enumerate(LEVELS) for part in parts}


def imports():
    """Pairs of a part of the package and a module that it imports."""
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        part, package = (
            path.relative_to(PACKAGE).parts[0].removesuffix(".py"),
            path.relative_to(PACKAGE.parent).parts[:-1],
        )
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((part, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), ".".join(package))
                yield from ((part, f"{module}.{alias.name}") for alias in node.names)


def test_each_part_imports_only_from_below():
    upward = set()
    for part, module in imports():
        top, other, *_ = f"{module}.".split(".")
        if top == "tinygrad_lr" and other != part and LEVEL.get(other, LEVEL["logistic"]) >= LEVEL[part]:
            upward.add((part, other))
    assert upward == {("nn", "codegen")}  # nn.train(compile=True), on first use


def test_the_engine_imports_numpy_alone():
    used = {module.partition(".")[0] for part, module in imports() if part == "engine"}
    assert used - sys.stdlib_module_names == {"numpy", "tinygrad_lr"}


def test_importing_training_and_fitting_load_no_other_package():
    script = """
import sys, numpy.random
before = set(sys.modules)
import tinygrad_lr as tl, tinygrad_lr.cli
tl.nn.Neuron(2), tl.optim.SGD, tl.logistic.fit([[0], [1], [2], [3]], [0, 1, 0, 1]), tl.compile(tl.exp)(1.0)
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {name for name in loaded if not name.startswith("_")} <= {"tinygrad_lr", "numpy"}
