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


@pytest.mark.parametrize("form", ["{} kg", "{}cm", "USD {}", "RD${}", "S/ {}.30", "{} €"])
def test_amounts_never_become_categories(read, form):
    with pytest.raises(ValueError, match="line 2.*not a number"):
        read("size", [form.format(60 + i % 3) for i in range(12)])


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("Spend to date", [f"{500 + 7 * i}.34" for i in range(12)], None),
        ("ID type", ["card", "passport", "licence"] * 4, None),
        ("band", ["1 hasta 5", "6 hasta 10"] * 6, None),
        ("term", ["36 months", "60 months"] * 6, None),
        ("Nº", [i for i in range(1, 14) if i != 5], "identifier"),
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
