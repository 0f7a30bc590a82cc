"""The slides and the key."""

import re

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value


def square():
    x = Value(3.0, r"$\x$")  # matplotlib would refuse this as mathematics
    return tl.explain(x * x + 1)


def test_a_pdf_has_a_page_for_each_step(tmp_path):
    square().slides(tmp_path / "slides.pdf")
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "slides.pdf").read_bytes())) == 5


def test_a_gif_has_a_frame_for_each_step_and_its_graph_stays_still(tmp_path):
    square().slides(tmp_path / "slides.gif")
    frames = [
        np.array(x.convert("RGB"), int) for x in ImageSequence.Iterator(Image.open(tmp_path / "slides.gif"))
    ]
    yellow = [
        np.argwhere((abs(frame - [255, 233, 179]) < 6).all(axis=2)) for frame in frames
    ]  # the parameter
    assert len({frame.tobytes() for frame in frames}) == 5
    assert len({(*places.min(axis=0), *places.max(axis=0)) for places in yellow}) == 1


def test_slides_refuse_another_format(tmp_path):
    with pytest.raises(ValueError, match=r"\.pdf or \.gif"):
        square().slides(tmp_path / "slides.ppt")


def key_of(node, folder):
    tl.explain(node).save(folder / "key.md")
    return (folder / "key.md").read_text("utf-8")


def test_the_key_has_the_steps_formulas_in_latex(tmp_path):
    a, b = Value(2.0, "a"), Value(4.0, "b2")
    y = a / b
    y.label = "y"
    expected = r"$\frac{\partial\, y}{\partial\, b_{2}} = \frac{-y}{b_{2}} = \frac{-0.5}{4} = -0.125$"
    assert expected in key_of(y, tmp_path)


def test_the_key_writes_a_matrix_as_a_matrix(tmp_path):
    W = Tensor([[1, 2], [3, 4e-9]], "W")
    assert r"$W = \begin{bmatrix} 1 & 2 \\ 3 & 4 \times 10^{-9} \end{bmatrix}$" in key_of(W.sum(), tmp_path)


@given(st.text(max_size=12))
@example("$ <b> `x` [a](b) \\input{x} *_# } \n")
def test_a_label_stays_text_in_the_key(tmp_path_factory, label):
    with np.errstate(all="ignore"):
        key = key_of(Value(-1.0, label).log(), tmp_path_factory.getbasetemp())
    for line in key.split("\n"):
        live = re.sub(r"\\[^a-z]", "", line)  # what is not escaped
        assert not re.search(r"<\w|`|\]\(|\\input|\*", live)
        assert live.count("$") % 2 == 0
        assert live.count("{") == live.count("}")
