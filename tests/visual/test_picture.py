import re
import xml.etree.ElementTree as ET
from functools import partial

import graphviz
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value, nn

from . import nets

SVG = "{http://www.w3.org/2000/svg}"


def parts(picture, kind="node"):
    """The lines of text in each box, edge or frame of the rendered picture."""
    groups = [g for g in ET.fromstring(picture.pipe("svg")).iter(f"{SVG}g") if g.get("class") == kind]
    return [[text.text.replace("\xa0", " ") for text in g.iter(f"{SVG}text")] for g in groups]


def boxes(picture):
    return {lines[0]: " ".join(lines[1:]) for lines in parts(picture)}


def test_boxes_show_name_op_value_and_gradient():
    a, b, c = Value(5.0), Value(2.0, "bee"), Value(0.0, requires_grad=False)
    y = (a - b) * c
    assert boxes(tl.draw(y))["a"] == "value 5 grad not yet"
    y.backward()
    a.data = 100  # the picture is of the pass as it ran
    assert boxes(tl.draw(y)) == {
        "a": "value 5 grad 0",
        "bee": "value 2 grad 0",
        "c": "value 0",
        "t1 = a - bee": "value 3 grad 0",
        "y = t1 * c": "value 0 grad 1",
    }


def test_kinds_differ_in_outline_and_a_square_has_two_edges():
    x = Value(2.0)
    assert len(parts(tl.draw(x * x), "edge")) == 2
    lines = tl.draw(x * Value(1.0, requires_grad=False)).source.splitlines()
    assert len({line.split("COLOR")[0].split("<TABLE")[1] for line in lines if "id=n" in line}) == 3


def test_tensors_show_shapes_and_take_the_names_of_variables_and_modules():
    model, rows, extra = nn.MLP([2, 3, 1]), np.arange(8.0).reshape(4, 2), {"k": [Value(1.0)]}
    picture = tl.draw(model(rows) * extra["k"][0])
    seen = boxes(picture)
    assert seen["rows"] == "(4, 2) value 0 1 2 3 4 5 6 7"
    assert {"model.0.weight", "extra['k'][0]"} <= set(seen)
    assert seen["t1 ="].startswith("rows @ model.0.weight.T + model.0.bias")
    frames = {lines[0] for lines in parts(picture, "cluster")}
    assert frames == {"model.0: Linear", "model.1: ReLU", "model.2: Linear"}


def test_layers_fold_into_one_box_each():
    model = nn.MLP([2, 3, 1])
    y = model(np.ones((4, 2)))
    assert set(boxes(tl.draw(y, fold=True))) == {"model.0: Linear", "model.1: ReLU", "model.2: Linear"}
    for chosen in (model[0], ["model.0"]):
        seen = boxes(tl.draw(y, fold=chosen))
        assert "(4, 3)" in seen["model.0: Linear"] and "model.2.bias" in seen and "model.0.bias" not in seen
    with pytest.raises(ValueError, match="model.0"):
        tl.draw(y, fold="nothing")


@given(st.text(st.characters(categories="LNPS", max_codepoint=0x2FF), min_size=1, max_size=12))
@example("w_{1}")
@example("<w,x>")
@example("p(y|x)")
@example('"')
@example("end\\")
@example("año")
@example(r"\N\n\\ &amp; &#65; ]]> --> '")
def test_labels_are_drawn_as_typed(label):
    x = Value(1.0, label)
    y = x + 1
    y.label = "sum of it"
    first, second = (" ".join(lines) for lines in parts(tl.draw(y, detail="shapes")))
    assert first == label
    assert second.split() in (f"sum of it = {label} + 1".split(), f"sum of it = ({label}) + 1".split())


def test_control_characters_and_repeated_labels_are_told_apart():
    assert set(boxes(tl.draw(Value(1.0, "a\0\n") + Value(2.0, "a\0\n")))) > {r"a\x00\n#1", r"a\x00\n#2"}


def test_it_renders_silently_with_no_dot_program(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("PATH", "")
    picture = tl.draw(Tensor([1.0]) * 2)
    assert isinstance(picture, graphviz.Digraph) and "<svg" in picture._repr_mimebundle_()["image/svg+xml"]
    picture.render(tmp_path / "a.png")
    picture.render("a", tmp_path, format="pdf")
    picture.render(outfile=tmp_path / "a.svg")
    starts = {path.name: path.read_bytes()[:4] for path in tmp_path.iterdir()}
    assert (
        starts == {"a.png": b"\x89PNG", "a.pdf": b"%PDF", "a.svg": b"<?xm"} and capfd.readouterr().err == ""
    )


def test_a_large_graph_is_folded_says_so_and_keeps_its_first_nan_in_sight():
    rng, nodes = np.random.default_rng(0), [Value(0.5) for _ in range(300)]
    with np.errstate(all="ignore"):
        for i in range(5000):
            a, b = (nodes[j] for j in rng.integers(len(nodes), size=2))
            nodes.append((a - 9).log() if i == 2000 else (a * b + nodes[-1]).tanh())
    picture = tl.draw(sum(nodes))
    assert len(parts(picture)) < 60 and "nodes are folded" in picture.source
    assert any("log(" in text and "first nan" in text for text in boxes(picture).values())


def test_a_deep_net_is_folded_by_its_layers():
    model = nn.Sequential(*(nn.MLP([2] * 6, nn.Tanh, rng=0) for _ in range(9)))
    assert set(boxes(tl.draw(model(np.ones((3, 2)))))) == {f"model.{i}: MLP" for i in range(9)}


def scale_on_a_slide(picture):
    width, height = map(
        float, re.search(r'width="(\d+)pt" height="(\d+)pt"', picture.pipe(encoding="utf-8")).groups()
    )
    return min(1280 / width, 720 / height)


@pytest.mark.parametrize("net", nets.NETS)
@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize("detail", ["values", "shapes"])
def test_a_real_net_is_legible_on_a_slide(net, recorded, detail):
    picture = net(partial(tl.draw, detail=detail), recorded)
    assert scale_on_a_slide(picture) * 12 >= (11.5 if detail == "shapes" else 9.5)  # pixels
    assert len(parts(picture)) >= 4


def test_a_recorded_net_folds_by_the_users_classes():
    picture = nets.values(tl.draw)
    assert [lines[0] for lines in parts(picture)].count("neurons[2]: Neuron") == 2
    assert {lines[0] for lines in parts(picture, "cluster")} >= {
        "net.layers[0]: Layer",
        "net.layers[1]: Layer",
    }


def test_with_no_recording_a_neuron_ends_at_its_activation():
    seen = boxes(nets.values(tl.draw, recorded=False))
    assert len([title for title in seen if title.startswith("net.layers[") and "neurons" in title]) == 9


def test_an_rnn_has_a_box_for_each_turn_and_its_gradient_is_seen_to_shrink():
    picture = nets.rnn(tl.draw)
    norms = [float(boxes(picture)[f"t = {t}"].split("norm ")[1]) for t in range(20)]
    lines = [next(x for x in picture.source.splitlines() if f">t = {t}<" in x) for t in (0, 10, 19)]
    bars = [int(re.search(r'WIDTH="(\d+)" HEIGHT="7" BG', line)[1]) for line in lines]
    assert norms == sorted(norms)
    assert bars[0] + 20 < bars[1] < bars[2] - 20


def test_a_long_chain_wraps_and_each_cut_arrow_is_named():
    y = Value(0.5)
    for _ in range(30):
        y = y.sin()
    picture = tl.draw(y)
    tags = [lines[0] for lines in parts(picture, "node tag")]
    arriving = sorted(int(tag[1:]) for tag in tags if not tag.startswith("to"))
    assert scale_on_a_slide(picture) > 1
    assert [n + 1 for n in arriving] == sorted(int(tag[4:]) for tag in tags if tag.startswith("to")) != []


def test_rows_run_from_the_top_down():
    heights = {}
    for g in ET.fromstring(nets.rnn(tl.draw).pipe("svg")).iter(f"{SVG}text"):
        heights[g.text] = float(g.get("y"))
    assert heights["t = 0"] < heights["t = 10"] < heights["t = 19"]


def test_shapes_leaves_the_numbers_out():
    W = Tensor(np.ones((2, 3)))
    assert boxes(tl.draw(W.sum(), detail="shapes")) == {"W": "(2, 3)", "result = W.sum()": ""}
    with pytest.raises(ValueError, match='"values" or "shapes"'):
        tl.draw(W, detail="all")


def test_a_sparse_gradient_does_not_look_dead():
    table, unused = Tensor(np.ones((50, 4))), Tensor(np.ones((50, 4)))
    y = table[49].sum() + 0 * unused.sum()
    y.backward()
    seen = boxes(tl.draw(y))
    assert seen["table"].endswith("4 of 200 non-zero")
    assert seen["unused"].endswith("grad all 0")


def test_a_function_can_be_folded_by_name():
    def double(x):
        return x + x * 1

    with tl.record():
        y = double(Value(1.0)).exp()
    assert "double()" in boxes(tl.draw(y, fold="double"))


def test_a_box_shows_the_finding_that_diagnose_gives():
    x = Value(0.0)
    root = x.sqrt()
    y = root + 1
    (finding,) = tl.diagnose(y)
    assert boxes(tl.draw(y))["root = sqrt(x)"].endswith(f"! {finding.label}")


def test_a_notebook_gets_a_png_beside_the_svg():
    assert tl.draw(Value(1.0))._repr_mimebundle_()["image/png"].startswith(b"\x89PNG")


def test_what_is_not_a_node_is_refused():
    with pytest.raises(TypeError, match="such as the loss"):
        tl.draw(nn.Neuron(2))


def test_modules_in_a_list_are_named_by_their_places():
    blocks, x = [nn.Linear(2, 2) for _ in range(3)], np.ones((1, 2))
    for block in blocks:
        x = block(x)
    assert {f"blocks[{i}]: Linear" for i in range(3)} <= set(boxes(tl.draw(x, fold=True)))


def test_a_small_convnet_is_drawn_as_its_layers_unless_more_is_asked_for():
    net = nn.Sequential(
        *(x for _ in range(3) for x in (nn.Conv2d(2, 2, 3, padding=1, rng=0), nn.MaxPool2d(2), nn.Tanh()))
    )
    y = net(np.ones((4, 2, 8, 8)))
    assert "net.0: Conv2d" in boxes(tl.draw(y))
    assert "net.0.weight" in boxes(tl.draw(y, max_nodes=500))
