import os
import subprocess
import sys

import graphviz
import pytest
from PIL import Image

import tinygrad_lr as tl

DRAW = "import tinygrad_lr as tl; tl.draw(tl.Value(1.0) * 2).render('g.png')"


@pytest.fixture
def picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tl.draw(tl.Value(1.0) * 2)


def test_an_existing_file_is_kept_when_asked(picture, tmp_path):
    (tmp_path / "g.png").write_bytes(b"old")
    with pytest.raises(graphviz.FileExistsError):
        picture.render("g.png", raise_if_result_exists=True)
    assert (tmp_path / "g.png").read_bytes() == b"old"


def test_the_users_dpi_holds(picture):
    usual = Image.open(picture.render("usual.png")).width
    picture.attr(dpi="288")
    assert Image.open(picture.render("sharp.png")).width == pytest.approx(2 * usual, rel=0.02)


def test_a_format_that_cannot_be_drawn_is_refused(picture):
    with pytest.raises(ValueError, match="'jpg'"):
        picture.render("g.jpg")


@pytest.mark.parametrize("method", ["render", "pipe"])
def test_a_misspelt_keyword_is_refused(picture, method):
    with pytest.raises(TypeError, match="fromat"):
        getattr(picture, method)(fromat="png")


def test_rendering_works_with_the_error_stream_closed(tmp_path):
    script = f"import os, sys; os.close(2); sys.stderr = None; {DRAW}"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert Image.open(tmp_path / "g.png").width > 100


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a font")
def test_a_missing_font_is_reported(tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig></fontconfig>")
    env = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    done = subprocess.run([sys.executable, "-c", DRAW], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "no font is installed" in done.stderr
