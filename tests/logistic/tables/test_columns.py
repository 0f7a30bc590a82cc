import numpy as np
import pytest

from tinygrad_lr.logistic.tables import choose, read_table


@pytest.fixture
def read(tmp_path):
    """The given column, beside a plain one and a target."""

    def with_column(name, cells, top="", **options):
        rows = [f"{cell};{i % 5}.5;{i % 2}" for i, cell in enumerate(cells)]
        (tmp_path / "a.csv").write_text("\n".join([f"{top}{name};other;y", *rows]), "utf-8")
        return choose(read_table(tmp_path / "a.csv", ["y"]), "y", **options)

    return with_column


def test_a_missing_marker_is_matched_by_value(read):
    data = read("dose", ["1.250", "-999.000", "0.500", "2.125"], missing=["-999"])
    assert data.X[:, 0].tolist() == [1.25, 0.5, 2.125] and data.rows_left_out == {"dose": 1}


def test_other_columns_do_not_turn_thousands_into_decimals(read):
    with pytest.raises(ValueError, match="line 2.*--decimal"):
        read("income", ["1.200", "950"])


@pytest.mark.parametrize("form", ["{} kg", "{}cm", "{}%", "{} %"])
def test_measurements_with_one_unit_are_numbers(read, form):
    assert read("size", [form.format(60 + i) for i in range(12)]).X[:, 0].tolist() == [*range(60, 72)]


@pytest.mark.parametrize(("last", "line"), [("12 lb", 13), ("1.5 hours", 13), ("heavy", 13), ("0.5", 2)])
def test_measurements_with_several_units_never_become_numbers_or_categories(read, last, line):
    with pytest.raises(ValueError, match=f"line {line}.*not a number"):
        read("size", [*(f"{60 + i} kg" for i in range(11)), last])


def test_an_accountants_dash_is_zero(read):
    assert read("balance", ["$5", "$-", "$ -", "$7", "$8", "-"]).X[:, 0].tolist() == [5, 0, 0, 7, 8]


def test_a_missing_value_may_belong_to_one_column(read):
    data = read("dose", [0, 1, 2, 3, 0, 5], missing=["Dose=0"])
    assert data.X[:, 0].tolist() == [1, 2, 3, 5] and data.rows_left_out == {"dose": 2}


def test_a_box_that_holds_its_own_text_is_fitted_when_asked(read):
    cells = ["I agree", "", "", "I agree", "I agree", ""]
    assert "--categorical" in read("box", cells).columns_left_out["box"]
    assert read("box", cells, categorical=["box"]).X[:, 0].tolist() == [1, 0, 0, 1, 1, 0]
    assert read("box", cells, features=["other"], categorical=["box"]).columns_left_out == {
        "box": "is not in --features"
    }


def test_a_row_of_totals_is_refused_unless_it_is_a_level(read):
    with pytest.raises(ValueError, match="line 8 looks like a row of totals.*--label Total"):
        read("g", [*"aaabbb", "Total"])
    assert len(read("g", [*"aaabbb", "Total"], labels=["Total"]).y) == 7
    assert len(read("g", ["Total", "Partial"] * 3).y) == 6


def test_a_title_with_a_number_does_not_hide_the_header(read):
    assert read("x", [4, 2, 7, 1], top="Report\nYear:;2024;\n\n").X[:, 0].tolist() == [4, 2, 7, 1]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("Spend to date", [f"{500 + 7 * i}.34" for i in range(12)], None),
        ("ID type", ["card", "passport", "licence"] * 4, None),
        ("band", ["1 hasta 5", "6 hasta 10"] * 6, None),
        ("term", ["36 months", "60 months"] * 6, None),
        ("Nº", [7 * i % 13 for i in range(1, 13)], "identifier"),
        ("rank", [7 * i % 13 for i in range(1, 13)], None),
        ("Cédula", [40_000_000 + 977 * i for i in range(12)], "identifier"),
        ("day", ["Jan 2, 2024", "Feb 3, 2024"] * 6, "dates"),
        ("día", ["10 de enero de 2024", "2 de marzo de 2024"] * 6, "dates"),
        ("date", [45292 + i // 2 for i in range(12)], "dates"),
    ],
)
def test_a_column_is_left_out_only_for_what_it_is(read, name, cells, reason):
    left_out = read(name, cells).columns_left_out
    assert reason in left_out[name] if reason else not left_out


def test_a_row_of_group_titles_is_not_the_header_and_a_name_may_be_a_number(read, tmp_path):
    np.testing.assert_equal(read("a", [3, 1, 4], top="Inputs;;y\n").X[:, 0], [3, 1, 4])
    (tmp_path / "b.csv").write_text("2024,k\n3,a\n")
    assert read_table(tmp_path / "b.csv", ["2024"]).names == ["2024", "k"]


@pytest.mark.parametrize("form", ["USD {}", "RD${}", "S/ {}", "{} €"])
def test_one_currency_throughout_is_read_as_numbers(read, form):
    assert read("price", [form.format(60 + i % 2) for i in range(12)]).X[:, 0].tolist() == [60, 61] * 6


@pytest.mark.parametrize(
    "levels",
    [
        ["0", "1", "3+"],
        ["10 mg", "5 mg", "placebo"],
        ["08:00", "14:00", "20:00"],
        ["-", "+"],
        ["APAC", "EU", "NA"],
    ],
    ids=str,
)
def test_a_few_levels_are_a_category_whatever_they_look_like(read, levels):
    data = read("kind", levels * 6)
    assert (data.features[0].levels, data.rows_left_out) == (levels, {})


@pytest.mark.parametrize("stray", [["unknown"] * 3, ["1O"]])
def test_a_stray_word_among_a_few_numbers_is_still_refused(read, stray):
    with pytest.raises(ValueError, match=f"line 26.*{stray[0]}.*not a number"):
        read("rooms", [1, 2, 3] * 8 + stray)


@pytest.mark.parametrize("tick", ["x", "1", "Yes"])
def test_a_box_that_is_ticked_or_empty_has_two_levels(read, tick):
    data = read("smoker", [tick, "", "", ""] * 3)
    assert data.features[0].terms == [f"smoker={tick}"]
    assert data.X[:, 0].tolist() == [1, 0, 0, 0] * 3


@pytest.mark.parametrize(
    "cells", [["yes", "no", "-"], ["M", "F", "NA"], ["YES", "NO", "NA"], ["red", "blue", "NA"]], ids=str
)
def test_a_dash_or_na_among_ordinary_labels_is_missing(read, cells):
    assert read("kind", cells * 4).rows_left_out == {"kind": 4}


def test_na_among_codes_is_asked_about_and_each_option_settles_it(read):
    cells = ["CA", "NY", "NA"] * 4
    with pytest.raises(ValueError, match="line 4.*--missing NA, or --label NA"):
        read("state", cells)
    assert read("state", cells, missing=["NA"]).rows_left_out == {"state": 4}
    assert read("state", cells, labels=["NA"]).features[0].levels == ["CA", "NA", "NY"]


def test_na_is_missing_where_r_wrote_the_file(read):
    assert read('"region"', ['"EU"', '"APAC"', "NA"] * 4).rows_left_out == {"region": 4}
