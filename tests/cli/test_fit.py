import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm

from tinygrad_lr import cli

# 1 of 4 pass after no hours and 3 of 4 after one, so an hour multiplies the odds by 9.
HOURS = "Hours,Pass\n" + ("0,0\n" * 3 + "0,1\n1,0\n" + "1,1\n" * 3) * 5


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds two tables. Give its output, or its message if it should fail."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    age, town = rng.uniform(20, 70, 80).round(1), rng.choice(["Lima", "Quito", "San José"], 80)
    bought = np.where(age / 10 + rng.logistic(size=80) > 4.5, "sí", "no")
    rows = [f"{i},{a},{t},{b}\n" for i, (a, t, b) in enumerate(zip(age, town, bought, strict=True))]
    Path("shop.csv").write_text("n,age,town,bought\n" + "".join(rows), "utf-8")
    Path("hours.csv").write_text(HOURS)

    def run(command, code=0):
        assert cli.main(command.split()) == code
        out, err = capsys.readouterr()
        assert not code or (out == "" and err.count("\n") == 1)
        return err if code else out

    return run


def test_the_report_explains_each_effect_in_odds(run):
    report = run("fit hours.csv --target pass")
    assert "one more unit of Hours multiplies the odds of Pass = 1 by 9 (from 2.15 to 37.7)" in report
    assert "Positive class: 1" in report and "In-sample" in report and "against 50.0%" in report
    assert "odds of Pass = 0 by 0.11" in run("fit hours.csv --target Pass --positive 0")
    assert "Hours=1, against 0, multiplies" in run("fit hours.csv --target Pass --categorical Hours")


@pytest.mark.parametrize(
    ("hour", "words"),
    [("3600", "1,000 more of Hours multiplies the odds of Pass = 1 by 1.84 "), ("0.00004", "0.00001 more")],
)
def test_an_effect_is_given_for_a_round_step(run, hour, words):
    Path("scaled.csv").write_text(HOURS.replace("\n1,", f"\n{hour},"))
    assert words in run("fit scaled.csv --target Pass")


def test_a_small_odds_ratio_does_not_read_as_1_in_the_table(run):
    Path("scaled.csv").write_text(HOURS.replace("\n1,", "\n3600000,"))
    assert "1.00000061" in run("fit scaled.csv --target Pass")


def test_a_level_with_one_row_gets_its_counts_and_no_claim(run):
    Path("t.csv").write_text("group,y\n" + "a,0\n" * 38 + "a,1\n" * 2 + "b,0\n")
    report = run("fit t.csv --target y")
    assert "group=b: 1 row(s), 0 with y = 1" in report
    assert "group=b, against a, has no clear effect" in report
    assert "multiplies" not in report


def test_the_report_gives_ranges_and_says_how_the_positive_class_was_chosen(run):
    assert "Hours runs from 0 to 1" in run("fit hours.csv --target Pass")
    assert "because 'no' is a negative answer. For the other, pass --positive no." in run(
        "fit shop.csv --target bought"
    )


def test_the_report_says_when_many_rows_were_lost_and_its_remedy_works(run):
    Path("t.csv").write_text("a,b,y\n" + "1,5,0\n2,3,1\n2,5,0\n1,4,1\n2,2,0\n1,,1\n,,0\n" * 3)
    assert "29% of the rows, so the rest may not stand for them all.\nb cost most: 6 rows lack it" in run(
        "fit t.csv --target y"
    )
    assert "on 18 rows" in run("fit t.csv --target y --drop b")


def test_weights_count_as_repeated_rows(run):
    Path("t.csv").write_text("Hours,Pass,n\n0,0,15\n0,1,5\n1,0,5\n1,1,15\n9,1,0\n")
    weighted, repeated = (
        json.loads(run(f"fit {x} --target Pass --json")) for x in ("t.csv --weights n", "hours.csv")
    )
    for name in ("log_likelihood", "null_deviance"):
        assert weighted[name] == pytest.approx(repeated[name])
    assert (weighted["columns"], weighted["in_sample"]) == (repeated["columns"], repeated["in_sample"])


def test_the_json_matches_statsmodels(run):
    result = json.loads(run("fit shop.csv --target bought --json"))
    _, age, town, bought = np.loadtxt("shop.csv", str, delimiter=",", skiprows=1, encoding="utf-8").T
    X = np.c_[np.ones(80), age.astype(float), town == "Quito", town == "San José"]
    expected = sm.Logit(bought == "sí", X).fit(disp=False)
    assert (result["n"], result["positive"], result["method"]) == (80, "sí", "newton")
    assert [term["name"] for term in result["terms"]] == ["Intercept", "age", "town=Quito", "town=San José"]
    assert [term["coef"] for term in result["terms"]] == pytest.approx(expected.params, rel=1e-8)
    assert [term["se"] for term in result["terms"]] == pytest.approx(expected.bse, rel=1e-8)
    measures = [result[name] for name in ("log_likelihood", "null_deviance", "chi_squared", "p", "r_squared")]
    assert measures == pytest.approx(
        [expected.llf, -2 * expected.llnull, expected.llr, expected.llr_pvalue, expected.prsquared]
    )
    assert result["left_out"]["columns"] == {"n": "is a row counter"}


def test_options_choose_the_columns_penalty_and_threshold(run):
    def fit(options):
        return json.loads(run(f"fit shop.csv --target bought --json {options}"))

    assert fit("--features age,town") == fit("--features AGE town") == fit("--drop n")
    assert abs(fit("--l2 1e4")["terms"][1]["coef"]) < abs(fit("")["terms"][1]["coef"]) / 2
    assert fit("--threshold 1")["in_sample"]["precision"] is None


def test_held_out_rows_are_scored_and_not_fitted(run):
    result = json.loads(run("fit shop.csv --target bought --holdout 0.25 --json"))
    assert result["n"] == np.sum(result["in_sample"]["confusion"]) == 60
    assert np.sum(result["held_out"]["confusion"]) == 20
    assert "Held out" in run("fit shop.csv --target bought --holdout 0.25")


def test_the_report_names_separation_and_all_that_was_left_out(run, recwarn):
    Path("t.csv").write_text("id,x,twice,y\n5,1,2,0\n7,2,4,0\n8,3,6,1\n9,4,8,1\n11,,8,1\n")
    report = run("fit t.csv --target y")
    for words in ["firth", "by x.", "earlier columns: twice", "id is an identifier", "(1 in x)"]:
        assert words in report
    assert not recwarn


@pytest.mark.parametrize(
    ("features", "label"), [("age", "age"), ("age,n", "bought = no"), ("age,town", "log of the odds")]
)
def test_the_plot_suits_the_number_of_terms(run, features, label):
    run(f"fit shop.csv --target bought --features {features} --plot fit.svg")
    assert f"{label} -->" in (picture := Path("fit.svg").read_text("utf-8")) and "in-sample, AUC" in picture


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--save hours.csv", "would overwrite"),
        ("--plot ./link.png", "would overwrite"),
        ("--save out.png --plot out.png", "would overwrite"),
        ("--save nowhere/model.json", "folder that exists"),
        ("--save model.json --plot fit.docx", "docx"),
        ("--save model.json --threshold 2", "from 0 to 1"),
        ("--holdout 25", "between 0 and 1"),
        ("--holdout 0.01", "cannot split"),
        ("--features Pass", "is the target"),
        ("--weights Pass", "is the target"),
        ("--sheet first", "not a workbook"),
        ("--drop Minutes", "no column is named 'Minutes'"),
        ("--positive yes", "labels of 'Pass' are '0', '1'"),
    ],
)
def test_a_refusal_is_one_message_and_changes_no_file(run, options, words):
    Path("link.png").hardlink_to("hours.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert words in run(f"fit hours.csv --target Pass {options}", code=2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_without_the_extra_the_message_gives_the_install_command():
    code = "import sys; sys.modules['polars'] = None; from tinygrad_lr.cli import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", code, "fit", "a.csv", "--target", "y"], capture_output=True)
    assert done.returncode == 2 and b'pip install ".[data]"' in done.stderr


def test_the_remedy_for_a_third_label_leaves_other_columns_alone(run):
    Path("t.csv").write_text("x,y\n1,0\n2,0\n2,1\n2,1\n3,0\n4,1\n5,0\n6,1\n7,2\n")
    assert "--missing y=2" in run("fit t.csv --target y", 2)
    assert json.loads(run("fit t.csv --target y --missing y=2 --json"))["n"] == 8


def test_counted_rows_cannot_be_held_out(run):
    assert "counts several times" in run("fit shop.csv --target bought --weights n --holdout 0.3", 2)
