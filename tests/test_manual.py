"""The lessons, the notebook and the docs' code blocks all run. The slower ones need `pytest -m manual`."""

import os
import re
import runpy
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import tinygrad_lr as tl
from tinygrad_lr import nn

ROOT = Path(__file__).parent.parent
LESSONS = sorted(ROOT.glob("examples/*.py"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
by_name = {"ids": lambda path: path.name}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))


@pytest.fixture
def lesson(monkeypatch):
    def run(number, *arguments):
        monkeypatch.setattr(sys, "argv", ["lesson", *arguments])
        return runpy.run_path(str(LESSONS[number]), run_name="__main__")

    return run


def test_the_neuron_from_four_ops_agrees_with_the_librarys(lesson):
    made = lesson(2)
    neuron = made["neuron"]
    loss = nn.binary_cross_entropy_with_logits(neuron.logit(made["X"]), made["y"])
    loss.backward()
    expected = pytest.approx([loss.item(), *neuron.weight.grad, neuron.bias.grad.item()], rel=1e-12)
    assert [made["on_values"].data, made["w1"].grad, made["w2"].grad, made["b"].grad] == expected
    assert [made["on_tensors"].item(), *made["w"].grad, made["bias"].grad.item()] == expected
    assert {step.node.op.name for step in tl.explain(made["on_values"]).steps} == {"add", "mul", "exp", "log"}


@pytest.mark.manual
def test_gradient_descent_on_a_file_is_that_of_plain_numpy(lesson):
    X, y = tl.datasets.study(rng=3)
    np.savetxt("rows.csv", np.column_stack([X, y]), "%.17g", ",", header="study,sleep,pass", comments="")
    rows, w = np.column_stack([X, np.ones(100)]), np.zeros(3)
    for _ in range(1000):
        w -= 0.2 * (1 / (1 + np.exp(-rows @ w)) - y) @ rows / 100
    made = lesson(5, "rows.csv")
    assert [made["w1"], made["w2"], made["b"]] == pytest.approx(w, rel=1e-6)


@pytest.mark.manual
@pytest.mark.parametrize("path", LESSONS, **by_name)
def test_each_lesson_runs_draws_its_picture_and_ends_in_an_exercise(path, lesson, capsys):
    number = int(path.name[:2])
    made = lesson(number, *["400"] * (number == 16))
    assert list(Path("lesson_output").glob(f"{number:02}_*.png"))
    assert path.read_text("utf-8").split("\n\n")[-1].startswith("# Exercise")
    if number == 14:
        assert made["accuracy"] >= 0.98
    if number == 16:
        ours, bigram = re.search(r"transformer (\S+), bigram (\S+)", capsys.readouterr().out).groups()
        assert float(ours) < float(bigram)


@pytest.mark.manual
def test_the_notebook_shows_pictures_and_pages():
    import nbclient
    import nbformat

    notebook = nbclient.execute(nbformat.read(ROOT / "examples/tour.ipynb", as_version=4))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [kind for output in outputs for kind in output.get("data", {})]
    assert shown.count("image/svg+xml") == shown.count("text/html") == 3
    assert not [output for output in outputs if output.get("name") == "stderr"]


@pytest.mark.manual
@pytest.mark.parametrize("page", PAGES, **by_name)
def test_each_code_block_runs(page):
    namespace = {"__name__": "__main__"}
    for language, code in re.findall(
        r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    ):
        assert language in ("python", "py", "sh", "text", "json")
        if language == "python":
            exec(code, namespace)
        elif language == "sh" and "venv" not in code:  # .ci/run runs the README's two installs
            subprocess.run(["bash", "-ec", code], check=True)


def test_each_excerpt_is_in_the_source():
    excerpts = re.findall(
        r"^```py\n# (\S+)\n(.*?)^```", (ROOT / "docs/engine.md").read_text("utf-8"), re.S | re.M
    )
    assert len(excerpts) == 3
    for name, excerpt in excerpts:
        source = (ROOT / "tinygrad_lr" / name).read_text("utf-8")
        for part in excerpt.split("...\n"):
            assert any(textwrap.indent(part, " " * depth) in source for depth in range(0, 24, 4)), part


def test_the_numpy_page_names_every_function():
    words = set(re.findall(r"\w+", (ROOT / "docs/numpy.md").read_text("utf-8")))
    assert {function.__name__ for function in tl.arrays.DEFINED} <= words


def test_links_lead_somewhere_and_the_reference_names_everything():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
    words = set(re.findall(r"\w+", (ROOT / "docs/reference.md").read_text("utf-8")))
    assert {*tl.__all__, *nn.__all__} - words <= {"History"}
