import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tinygrad_lr import sigmoid

from .test_fit import HOURS, run  # noqa: F401 (a fixture)


@pytest.fixture
def predict(run):  # noqa: F811
    run("fit hours.csv --target Pass --save hours.json")
    run("fit shop.csv --target bought --save shop.json")

    def predict(model, text, options="", encoding="utf-8", code=0):
        Path("new.csv").write_bytes(text.encode(encoding))
        out = run(f"predict {model}.json new.csv {options}", code)
        return out if code else [(p and float(p), label) for _, p, label in csv.reader(out.splitlines()[1:])]

    predict.run = run
    return predict


def test_every_row_gets_a_probability_and_a_class_in_order(predict):
    rows = predict("hours", "who,hours\nAna,1\nBo,NA\n,\nCy,0\n")
    assert rows == [(pytest.approx(0.75), "1"), ("", ""), ("", ""), (pytest.approx(0.25), "0")]


def test_in_a_single_column_an_empty_line_keeps_its_place(predict):
    assert [label for _, label in predict("hours", "Hours\n1\n\n0\n\n")] == ["1", "", "0"]


@pytest.mark.parametrize(
    "text", ["Hours\n0,5", "HOURS \r\n0.5\r\n", "Hours;\n0,5;\n", 'Notes\n\n"Hours"\n"0,5"']
)
def test_one_column_of_one_row_is_not_split_at_its_decimal_comma(predict, text):
    assert predict("hours", text)[0][0] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("age,town\n41.5,San José\n", "utf-8"),
        ("TOWN;Age;bought\r\nSAN  JOSÉ ;41,5;\r\n", "cp1252"),
        ("New customers\n\nage\ttown\n41,50\tsan jose\u0301", "utf-16"),
        ('town age\n"San José" 41.5\n', "utf-8-sig"),
    ],
)
def test_a_file_saved_another_way_gets_the_same_prediction(predict, text, encoding):
    model = json.loads(Path("shop.json").read_bytes())
    z = model["intercept"] + 41.5 * model["columns"]["age"] + model["columns"]["town"]["San José"]
    assert predict("shop", text, encoding=encoding)[0][0] == pytest.approx(sigmoid(z), rel=1e-12)


def test_predictions_for_the_fitted_rows_sum_to_the_number_of_positives(predict):
    text = Path("shop.csv").read_text("utf-8")
    assert sum(p for p, _ in predict("shop", text)) == pytest.approx(text.count(",sí"))


def test_the_threshold_and_missing_values_of_the_fit_are_remembered(predict):
    predict.run("fit hours.csv --target Pass --threshold 0.2 --missing -999 --save low.json")
    assert [label for _, label in predict("low", "Hours\n0\n-999.0")] == ["1", ""]
    assert predict("low", "Hours\n0", "--threshold 0.3")[0][1] == "0"


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("age\n30\n", "", "no column is named 'town'"),
        ("age,town\n30,Lima\n30,Cusco\n", "", "line 3: column 'town' holds 'Cusco', which the model has not"),
        ("age,town\nold,Lima\n", "", "line 2: column 'age' holds 'old'"),
        ("age;town\n1.500;Lima\n", "", "--decimal"),
        ("age,town\n41500,Lima\n", "", "but in the fit it ran from"),
        ("age,town\n$41,Lima\n", "", "not a number"),
        ("age,town\n30,Lima\n", "--output new.csv", "would overwrite"),
        ("age,town\n30,Lima\n", "--output shop.json", "would overwrite"),
    ],
)
def test_a_refusal_names_its_cause(predict, text, options, words):
    assert words in predict("shop", text, options, code=2)


@pytest.mark.parametrize(
    ("labels", "written"),
    [(("+a", "=1+1"), ["'+a", "'=1+1"]), (("-1", "1"), ["-1", "1"]), (("@a", "b;=c"), ["'@a", "b;'=c"])],
)
def test_a_label_cannot_become_a_formula(predict, labels, written):
    Path("odd.csv").write_text(HOURS.replace(",0", f",{labels[0]}").replace(",1", f",{labels[1]}"))
    predict.run("fit odd.csv --target Pass --save odd.json")
    assert [label for _, label in predict("odd", "Hours\n0\n1")] == written


def test_the_output_file_holds_what_would_be_printed(predict):
    assert predict.run("predict shop.json shop.csv --output out.csv") == ""
    assert Path("out.csv").read_text("utf-8") == predict.run("predict shop.json shop.csv")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version": 2', '"version": 3', "format version 3"),
        ("null\n}", "", "not a whole model file"),
        ('"intercept"', '"bias"', "not a whole model file"),
        ('"Lima": 0.0', '"Lima": NaN', "not a whole model file"),
        ('"positive": "sí"', '"positive": null', "not a whole model file"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(predict, old, new, words):
    Path("bad.json").write_text(Path("shop.json").read_text("utf-8").replace(old, new), "utf-8")
    assert words in predict("bad", "age,town\n30,Lima\n", code=2)


def test_a_model_of_version_1_still_opens(predict):
    fields = {
        "target": "y",
        "negative": "0",
        "positive": "1",
        "threshold": 0.5,
        "missing": [],
        "intercept": -1.0,
    }
    columns = {"x": 0.5, "rank": {"1": 0.0, "2": -2.0}}
    Path("old.json").write_text(
        json.dumps({"format": "tinygrad_lr.logistic", "version": 1, **fields, "columns": columns})
    )
    assert predict("old", "x,rank\n6,2\n") == [(0.5, "0")]


@pytest.mark.parametrize("text", ["Hours\n8.500", 'Hours\n"8,500"', "Hours;note\n8.500;1.5"])
def test_a_doubtful_number_is_read_on_the_scale_of_the_fit(predict, text):
    Path("t.csv").write_text(HOURS.replace("\n0,", "\n900,").replace("\n1,", "\n9000,"))
    predict.run("fit t.csv --target Pass --save t.json")
    assert predict("t", text) == predict("t", "Hours\n8500")


def test_the_currency_must_be_that_of_the_fit(predict):
    Path("t.csv").write_text(HOURS.replace("\n0,", "\n$0,").replace("\n1,", "\n$1,"))
    predict.run("fit t.csv --target Pass --save t.json")
    assert [label for _, label in predict("t", "Hours\n$1\n0")] == ["1", "0"]
    assert "not a number like 12.5 in $" in predict("t", "Hours\n€1", code=2)


def test_the_training_file_can_be_predicted_whatever_its_levels(predict):
    rows = ["EU,x,0", "EU,,1", "NA,x,1", "NA,,0", "APAC,x,0", "APAC,,1", "NA,,1"] * 2 + ["LATAM,x,"]
    Path("t.csv").write_text("\n".join(["region,ticked,y", *rows]))
    predict.run("fit t.csv --target y --save t.json")
    assert [p == "" for p, _ in predict("t", Path("t.csv").read_text())] == [False] * 14 + [True]


def test_columns_that_are_known_by_position_must_stay_in_place(predict):
    Path("t.csv").write_text("0,1,a\n1,5,a\n0,6,a\n1,2,a\n")
    predict.run("fit t.csv --target 1 --save t.json")
    assert len(predict("t", ",3,a\n,4,a\n")) == 2
    assert "keep each column in its place" in predict("t", "3,7\n4,7\n", code=2)


def test_a_kept_column_is_copied_as_text(predict):
    Path("new.csv").write_text("Id,Hours\n007,1\n=A1,\n")
    rows = list(csv.reader(predict.run("predict hours.json new.csv --keep id").splitlines()))
    assert [[row[1], row[3]] for row in rows] == [["Id", "class"], ["007", "1"], ["'=A1", ""]]


@pytest.mark.parametrize("options", [[], ["--output", "/dev/stdout"]])
def test_redirected_output_is_utf8_and_follows_what_the_file_held(predict, options):
    if options and not os.path.exists(options[1]):
        pytest.skip("there is no /dev/stdout")
    Path("greek.json").write_text(json.dumps(json.loads(Path("hours.json").read_bytes()) | {"positive": "θ"}))
    Path("new.csv").write_text("Hours\n9\n")
    Path("out.csv").write_text("before\n")
    with open("out.csv", "a") as out:
        command = [sys.executable, "-m", "tinygrad_lr", "predict", "greek.json", "new.csv", *options]
        subprocess.run(command, stdout=out, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True)
    lines = Path("out.csv").read_text("utf-8").splitlines()
    assert (lines[0], lines[-1][-1]) == ("before", "θ")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes")
def test_a_named_pipe_is_written_into(predict):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    predict("hours", "Hours\n1\n", "--output pipe")
    assert os.read(reader, 15) == b"row,probability"
    os.close(reader)


@pytest.mark.parametrize("age", ["0.45", "4500"])
def test_a_column_on_another_scale_is_refused_either_way(predict, age):
    assert "Use the same units" in predict("shop", f"age,town\n{age},Lima\n", code=2)
    assert len(predict("shop", f"age,town\n{age},Lima\n45,Lima\n")) == 2


def test_columns_known_by_position_must_not_shift(predict):
    Path("bare.csv").write_text("3,5,0\n4,7,1\n5,5,1\n3,7,0\n4,6,0\n3,6,1\n5,6,0\n")
    predict.run("fit bare.csv --target 3 --save bare.json")
    assert predict("bare", "4,6\n") == predict("bare", "4,6,1\n") == predict("bare", "4,6,\n")
    assert "that column was the target" in predict("bare", "1,4,6\n", code=2)
