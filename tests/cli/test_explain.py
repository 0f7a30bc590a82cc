import runpy

import pytest

import tinygrad_lr
from tinygrad_lr.cli import main

NEURON = ["explain", "log(1 + exp(-(w*x + b)))", "w=0.8", "x=4.86", "b=-7"]


@pytest.mark.parametrize(
    ("words", "gradient"),
    [
        (NEURON[1:], "w.grad = -4.653"),
        (["2*x^2 + 1", "x=3"], "x.grad = 12"),
        (["-x^2", "x=3"], "x.grad = -6"),
        (["-ln(p)", "p=0.5"], "p.grad = -2"),
        (["e^x + x^2^3", "x=1"], "x.grad = 10.72"),
        (["e × θ² − 1", "e=3", "θ=−2"], "θ.grad = -12"),
        (["max(x, 0) * ((x > 0) + (x > 1))", "x=2"], "x.grad = 2"),
        (["x²³", "x=2"], "x.grad = 9.647e+07"),
        (["x⁻¹", "x=2"], "x.grad = -0.25"),
        (["y = x^2", "x=3"], "Gradients of y\n  x.grad = 6"),
        (["lambda*w", "lambda=2", "w=3"], "lambda.grad = 3"),
        (["w₁*x₁", "w₁=2", "x1=3"], "w₁.grad = 3"),
        (["sin(x) * 1e1", "x=pi"], "x.grad = -10"),
        (["x + 9^9^9^9 + 1/0", "x=1"], "first inf"),
        (["+".join("x" * 400), "x=1"], "x.grad = 400"),
    ],
)
def test_a_formula_means_what_a_student_means(words, gradient, capsys):
    assert main(["explain", *words]) == 0
    assert gradient in capsys.readouterr().out


@pytest.mark.parametrize(
    ("formula", "message", "pointed_at"),
    [
        ("x^2 + y", "y has no value", "y"),
        ("x × ñ(x)", "not a function", "ñ"),
        ("x^2 + 3 x", "cannot read", "x"),
        ("x(2)", "product", "x"),
        ("exp(x, 2)", "takes 1 argument", "e"),
        ("x + __import__('os').getcwd()", "only a function's name", "_"),
        ("x + [1][0]", "holds only", "["),
        ("x + 'text'", "holds only", "'"),
        ("x % 2", "holds only", "x"),
        ("x # + 1", "cannot read", "#"),
        ("(" * 51 + "x" + ")" * 51, "at most 50", "("),
    ],
)
def test_a_mistake_is_pointed_at(formula, message, pointed_at, capsys):
    assert main(["explain", formula, "x=1"]) == 2
    first, shown, caret = capsys.readouterr().err.splitlines()
    assert message in first and shown[caret.index("^")] == pointed_at


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["x" + "+x" * 600, "x=1"], "at most 1000"),
        (["x", "x=1,5"], "NAME=NUMBER"),
        (["x", "x=1", "x=2"], "two values"),
        (["x", "x=1", "y=2"], "y has a value"),
        (["1 + 2"], "no variable"),
        (["x", "x=1", "--out", "x.doc"], ".html"),
        (["x", "x=1", "--out", "missing/x.html"], "missing/x.html"),
    ],
)
def test_bad_input_gives_one_message_and_no_output(words, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["explain", *words]) == 2
    out, err = capsys.readouterr()
    assert message in err and err.count("\n") == 1 and not out and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("ending", "start"),
    [("html", b"<!doc"), ("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph")],
)
def test_out_writes_each_format(ending, start, tmp_path):
    assert main([*NEURON[:3], "--out", str(tmp_path / f"a.{ending}"), *NEURON[3:]]) == 0
    assert (tmp_path / f"a.{ending}").read_bytes().startswith(start)


def test_out_writes_the_gradient_as_code(tmp_path):
    assert main(["explain", "x^2 * np", "x=1", "np=1", "--out", str(tmp_path / "gradient.py")]) == 0
    assert runpy.run_path(tmp_path / "gradient.py")["value_and_gradient"](3.0, 2.0) == (
        18,
        {"x": 12, "np": 9},
    )


@pytest.mark.parametrize("formula", ["x²^3", "x² ³"])
def test_a_power_of_a_raised_power_needs_brackets(formula, capsys):
    assert main(["explain", formula, "x=2"]) == 2
    assert "needs brackets" in capsys.readouterr().err


def test_the_version_is_shown(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"tinygrad-lr {tinygrad_lr.__version__}\n"


def test_it_writes_the_worksheet_the_slides_and_the_key(tmp_path):
    starts = {
        "--worksheet": ("a.html", b"<!doc"),
        "--slides": ("a.pdf", b"%PDF"),
        "--out": ("a.md", b"# Back"),
    }
    options = [word for option, (name, _) in starts.items() for word in (option, str(tmp_path / name))]
    assert main(["explain", "x^2", "x=3", *options]) == 0
    for name, start in starts.values():
        assert (tmp_path / name).read_bytes().startswith(start)


def test_two_outputs_cannot_share_a_file(tmp_path):
    path = str(tmp_path / "a.html")
    assert main(["explain", "x^2", "x=3", "--out", path, "--worksheet", path]) == 2
