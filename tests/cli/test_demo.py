import re
import subprocess
import sys

import pytest

from tinygrad_lr.cli import main


def test_the_demo_trains_checks_and_writes_its_pictures(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "tinygrad_lr", "demo"], cwd=tmp_path, capture_output=True, check=True
    )
    out, folder = done.stdout.decode(), tmp_path / "tinygrad_lr_demo"
    assert float(re.search(r"-> (\S+)", out)[1]) < 0.3 and int(re.search(r"(\d+)%", out)[1]) >= 85
    assert float(re.search(r"at most (\S+)", out)[1]) < 1e-8 and str(folder.resolve()) in out
    assert {path.name for path in folder.iterdir()} == {"graph.svg", "loss.png", "boundary.png", "walk.html"}
    assert b"5000/5000" in done.stderr and b"arning" not in done.stderr


def test_a_hidden_layer_beats_the_neuron_on_moons(tmp_path, capsys):
    assert (
        main(["demo", "--data", "moons", "--hidden", "16,16", "--steps", "300", "--out", str(tmp_path)]) == 0
    )
    neuron, net = map(int, re.findall(r"accuracy +(\d+)%", capsys.readouterr().out))
    assert neuron < 92 and net >= 97


@pytest.mark.parametrize(
    "words", [["--hidden", "16;16"], ["--hidden", "9999"], ["--lr", "nan"], ["--steps", "0"]]
)
def test_bad_options_are_named(words, tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path / "new"), *words]) == 2
    assert words[0] in capsys.readouterr().err and not (tmp_path / "new").exists()
