import xml.etree.ElementTree as ET

import graphviz
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value, nn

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
    assert seen["rows"] == "shape (4, 2) value [0, 1, 2, ...]"
    assert {"model.0.weight", "extra['k'][0]", "t1 = rows @ model.0.weight.T + model.0.bias"} <= set(seen)
    frames = {lines[0] for lines in parts(picture, "cluster")}
    assert frames == {"model: MLP", "model.0: Linear", "model.1: ReLU", "model.2: Linear"}


def test_layers_fold_into_one_box_each():
    model = nn.MLP([2, 3, 1])
    y = model(np.ones((4, 2)))
    assert set(boxes(tl.draw(y, fold=True))) == {"c1", "model.0: Linear", "model.1: ReLU", "model.2: Linear"}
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
    assert list(boxes(tl.draw(y))) == [label, f"sum of it = {label} + 1"]


def test_control_characters_and_repeated_labels_are_told_apart():
    assert set(boxes(tl.draw(Value(1.0, "a\0\n") + Value(2.0, "a\0\n")))) > {r"a\x00\n", r"a\x00\n #2"}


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
    seen = boxes(picture)
    assert len(parts(picture)) < 30 and "nodes are left out" in picture.source
    assert any("log(" in heading and "first nan" in text for heading, text in seen.items())


def test_a_deep_net_is_folded_by_its_largest_parts():
    model = nn.Sequential(*(nn.MLP([2] * 6) for _ in range(4)))
    assert set(boxes(tl.draw(model(np.ones((3, 2)))))) == {"c1", *(f"model.{i}: MLP" for i in range(4))}


def test_faults_and_weak_gradients_are_pointed_out():
    x = Value(0.0)
    root, flat, dead, alive = x.sqrt(), (x + 9).sigmoid(), (x - 1).relu(), (x + 1).relu().sigmoid()
    units = (x + np.array([[1, -1, 1], [-1, -1, 1]])).relu()
    y = root + flat + dead + alive + units.sum()
    with np.errstate(all="ignore"):
        y.backward()
    notes = {
        heading.split()[0]: text.split("! ")[1] for heading, text in boxes(tl.draw(y)).items() if "!" in text
    }
    assert notes == {
        "root": "sends back the first inf of the backward pass",
        "flat": "saturated: little gradient gets through",
        "dead": "dead ReLU: no gradient gets through",
        "units": "dead ReLU in 1 of 3 units: no gradient gets through",
    }


def test_what_is_not_a_node_is_refused():
    with pytest.raises(TypeError, match="such as the loss"):
        tl.draw(nn.Neuron(2))
