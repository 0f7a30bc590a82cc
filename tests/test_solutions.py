"""Every lesson's exercise has a solution, and the solution's asserts hold. Run with `pytest -m manual`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
SOLUTIONS = sorted(EXAMPLES.glob("solutions/[0-9]*.py"))

pytestmark = pytest.mark.manual


def test_each_lesson_has_a_solution_of_the_same_name():
    lessons = sorted(path.name for path in EXAMPLES.glob("*.py"))
    assert lessons
    assert [path.name for path in SOLUTIONS] == lessons


@pytest.mark.parametrize("path", SOLUTIONS, ids=lambda path: path.name)
def test_each_solution_runs_from_any_folder(path, tmp_path):
    # An empty PYTHONOPTIMIZE keeps the asserts on, and they are the point.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYTHONOPTIMIZE": ""}
    command = [sys.executable, "-W", "error::RuntimeWarning", path]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=300)
    assert {made.name for made in tmp_path.iterdir()} <= {"lesson_output"}
