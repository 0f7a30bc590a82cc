import csv
import datetime
import gzip
import io

import pytest
import xlsxwriter
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tinygrad_lr.logistic.tables import choose, read_table, sources


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    def load(text, target="y", encoding="utf-8", **options):
        path = tmp_path_factory.getbasetemp() / "table.csv"
        path.write_bytes(text.encode(encoding))
        return choose(read_table(path, [target]), target, **options)

    return load


def lines(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join(";".join(map(str, row)) for row in [columns, *rows]) + "\n"


@settings(max_examples=100)
@given(
    separator=st.sampled_from(",;\t |"),
    mark=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from([None, "Compró", "Compró o no, 2024; informe"]),
    untidy=st.booleans(),
)
def test_a_file_reads_the_same_however_it_was_saved(load, separator, mark, encoding, end, title, untidy):
    rows = [["Tamaño lote", "€ zona", "Compró"], ["1.5", "O'Neil", "sí"], ["-20", "San José", "no"]]
    rows += [["1234.25", "San José", "sí"], ["NA", "O'Neil", "no"], ["3", "O'Neil", "no"]]
    rows = [[cell.replace(".", mark) for cell in row] for row in rows]
    if untidy:
        rows[3] = [f" {cell.upper().replace('Í', 'I')} " for cell in rows[3]]
        rows = [[*row, ""] for row in rows[:2]] + [[]] + rows[2:] + [[""] * 3]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows([[title], []] * bool(title) + rows)
    data = load(text.getvalue(), "COMPRÓ", encoding)
    assert [feature.terms for feature in data.features] == [["Tamaño lote"], ["€ zona=San José"]]
    assert data.X.tolist() == [[1.5, 0], [-20, 1], [1234.25, 1], [3, 0]]
    assert (data.classes, data.y.tolist()) == (["no", "sí"], [1, 0, 1, 0])
    assert data.rows_left_out == {"Tamaño lote": 1}


def test_short_utf_8_is_not_taken_for_windows_1252(load):
    assert load("n°\t€\n1\t0\n2\t1\n", "€").features[0].name == "n°"


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("x;y\n1,234;0\n2,5;1", {}, [1.234, 2.5]),
        ("x;z;y\n1,234;0,5;0\n2,500;1;1", {}, [1.234, 2.5]),
        ("x,y\n1.234,0\n2.500,1", {}, [1.234, 2.5]),
        ("x;y\n1.234;0\n2.500,5;1", {}, [1234, 2500.5]),
        ('x,y\n"1,234",0\n"2,000,000",1', {}, [1234, 2e6]),
        ("x;y\n1\xa0234,5;0\n−2e3;1", {}, [1234.5, -2000]),
        ("x;y\n1,234;0\n2;1", {"decimal": ","}, [1.234, 2]),
        ("x;y\n1,234;0\n2;1", {"decimal": "."}, [1234, 2]),
        ("x   y\n 1.5  0\n12    1\n", {}, [1.5, 12]),
        ('x,y\n2.5,0\n"1,234",1', {}, [2.5, 1234]),
        ('x,z,y\n"33,331",1.67,0\n"40,710",1.8,1', {}, [33331, 40710]),
        ('x,y\n"$1,200.50",0\n-$3,1\n$ 4,1', {}, [1200.5, -3, 4]),
        ("x;y\n1.200,5 €;0\n3€;1", {}, [1200.5, 3]),
        ("x,y\n66.639,0\n100,1\n87.064,1", {}, [66.639, 100, 87.064]),
        ("x,y\n1,0\n.,0\n-,1\n#DIV/0!,1\n#¡VALOR!,1\n2,1", {}, [1, 2]),
        ("'x' 'y'\n1 0\n2 1\n", {}, [1, 2]),
        ('"x,y"\n"1,0"\n"2,1"\n', {}, [1, 2]),
        ('"x" "y"\n"1" 7 0\n"2" 5 1\n', {}, [7, 5]),
        ("x,y,\n1,0\n2,1\n", {}, [1, 2]),
        ("x;y\n1;0\n-999;0\n?;1\n2;1", {"missing": ["-999"]}, [1, 2]),
    ],
)
def test_numbers_are_read_as_the_file_shows(load, text, options, expected):
    assert load(text, **options).X[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x;y\n7;0\n1,234;1", "line 3: column 'x' holds '1,234', which could have a decimal mark"),
        ("x;y\n7;0\n1.234;1", "line 3: column 'x' holds '1.234', which could"),
        ('x,y\n2,0\n"1,234",1', "line 3: column 'x' holds '1,234', which could"),
        ("x;z;y\n1.234;0,5;0\n2;1;1", "line 2: column 'x' holds '1.234', which could"),
        ("x;y\n1,5;0\n2,5;1\n3.5;0", "line 4: column 'x' holds '3.5', which is not a number"),
        ("x,y\n1,0\n2,1\nten,0", "line 4: column 'x' holds 'ten'"),
        ("x,y\n1,0\n1,1\n1,0\nten,0\nsix,1", "line 5: column 'x' holds 'ten'"),
        ("x,y\n1,0\n2,1\nnone,0\nnone,0\nnone,1", "line 4: column 'x' holds 'none'"),
        ("x,y\n$1,0\n€2,1\n$2,0", "line 2: column 'x' holds '.1'"),
        ("x,y\n1,0\n1e999,1", "line 3.*too large"),
        ("x,y\n1,maybe\n2,no\n3,yes\n4,no\n5,yes", "line 2: column 'y' holds 'maybe', a third label"),
        ("x,y\n1,0\n2,0", "needs two labels"),
        ("1.5,0\n2.5,1\n", "line 1 looks like data"),
        ("1.5,y\n2.5,n\n3,y", "line 1 looks like data"),
        ("x,z\n1,0\n", "no column is named 'y': line 1 has 'x', 'z'"),
        ("x,X ,y\n1,2,0\n2,1,1", "2 columns are named 'x'"),
        ('x,z,y\n1,"a\nb",0\n\n2,1\n', "line 5 has 2 cell"),
        ("x,y\n1,0\n2,5,1\n", "line 3 has 3 cell"),
        ('x,y\n1,0\n"2,1\n3,0\n', "line 3 cannot be read"),
        ("x,y\n", "no rows below the header"),
        (" \n", "is empty"),
        ("x,y\n1\0,0", "line 2 holds a NUL"),
        ("x,y\n1,0\n2,0\n,1", "too few rows are complete.*'x'"),
        ("id,y\n1,0\n2,0\n3,1", "no column is left.*'id' is an identifier"),
    ],
)
def test_an_ambiguous_or_broken_file_is_refused_with_the_cause_and_line(load, text, words):
    with pytest.raises(ValueError, match=words):
        load(text)


@pytest.mark.parametrize(
    "labels", ["0 1", "1.0 2.0", "FALSE TRUE", "no Yes", "No Sí", "falso verdadero", "not_fire fire"]
)
def test_the_affirmative_label_is_positive_unless_told_otherwise(load, labels):
    negative, positive = labels.split()
    text = lines(x=[1, 2], y=[positive, negative])
    assert load(text).classes == [negative, positive]
    assert load(text, positive=negative.upper()).y.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("obs", range(1, 13), "row counter"),
        ("obs", [*range(6, 12), *range(6)], "row counter"),
        ("obs", [i for i in range(1, 14) if i != 5], "row counter"),
        ("ticket", [f"PC {170 + i}" if i % 2 else 34_000 + 7 * i for i in range(12)], "holds codes"),
        ("PassengerId", range(100, 700, 50), "identifier"),
        ("Account number", range(100, 700, 50), "identifier"),
        ("ref", [f"A-{i}" for i in range(12)], "free text or an identifier"),
        ("when", ["3/22/82", "01.02.2024", "2024-01-05 10:30", "5 ene 2024"] * 3, "dates"),
        ("Fecha", [45292, 45300] * 6, "dates"),
        ("note", ["late", "late", "ill"] + [""] * 9, "mostly empty"),
        ("site", ["north", "North", ""] * 4, "constant"),
        ("", [3, 1] * 6, "no name"),
    ],
)
def test_a_column_that_says_nothing_of_a_new_row_is_left_out_and_costs_no_rows(load, name, values, reason):
    data = load(lines(**{name: values}, x=[1, 5, 2] * 4, y=[0, 1] * 6))
    assert reason in data.columns_left_out[name or "column 1"]
    assert data.X.shape == (12, 1)


def test_measurements_that_resemble_those_are_kept(load):
    text = lines(age=range(20, 32), paid=range(500, 1100, 50), has_id=[0, 1, 1] * 4, y=[0, 1] * 6)
    assert not load(text).columns_left_out
    assert load(lines(dose=range(1, 13), y=[0, 1] * 6)).X.shape == (12, 1)
    assert load(lines(id=range(12), x=range(12), y=[0, 1] * 6), features=["ID"]).X.shape == (12, 1)


def test_rows_are_counted_once_under_the_first_column_they_lack(load):
    data = load(lines(a=["", "", 1, 2, 3, 4], b=["", 1, "?", 2, 3, 5], y=[0, "NA", 1, 0, 1, 1]))
    assert data.rows_left_out == {"y": 1, "a": 1, "b": 1}


def test_levels_come_from_complete_rows_and_numbers_sort_by_size(load):
    data = load(lines(rank=[10, "2,0", 2, 1, 7], x=[1, 2, 3, 4, ""], y=[0, 1, 0, 1, 0]), categorical=["rank"])
    assert data.features[0].levels == ["1", "2,0", "10"]
    assert data.X[:, :2].tolist() == [[0, 1], [1, 0], [1, 0], [0, 0]]


def test_limits_are_named(load):
    with pytest.raises(ValueError, match="101 levels, and the limit is 100"):
        load(lines(town=[f"t{i}" for i in range(101)] * 4, y=[0, 1] * 202))
    for width, words in [(1001, "limits are 1,000 terms"), (2001, "limit is 2,000")]:
        with pytest.raises(ValueError, match=words):
            load(lines(y=[0, 1], **{f"x{j}": [1, 2] for j in range(width)}))


def test_a_holdout_takes_its_share_of_each_class_and_leaves_every_level(load):
    data = load(lines(town=list("abcd") + ["e"] * 36, y=[0, 0, 0, 1] * 10))
    held = data.hold_out(0.7)
    assert (held[data.y == 0].sum(), held[data.y == 1].sum(), held[:4].any()) == (21, 7, False)


@settings(max_examples=300)
@given(st.lists(st.text('ab1,,"" \n', max_size=9), min_size=1, max_size=4))
@example(['""1"a",'])
def test_polars_reads_only_what_the_careful_reader_would_read_the_same(lines):
    source = sources.Text("x,y\n" + "\n".join(lines).rstrip("\n"), {"y"})
    if (quick := source.regular_rows(2, 2)) is not None:
        careful = [[cell.strip() for cell in cells] for _, cells in source.rows()][1:]
        assert [[(cell or "").strip() for cell in row] for row in quick.rows()] == careful


def test_a_plain_file_with_quotes_is_read_by_polars():
    assert sources.Text('x,y\n"a, b",1\n,2\n', {"y"}).regular_rows(2, 2).rows() == [
        ("a, b", "1"),
        (None, "2"),
    ]


@pytest.mark.parametrize(
    ("text", "target"),
    [("7,0\n5,1\n6,1\n", "2"), ("0;7\n1;5\n1;6\n", "1"), ("Notes\n7 no\n5 yes\n6 yes\n", "2")],
)
def test_with_no_header_the_columns_are_numbered(load, text, target):
    data = load(text, target)
    assert (data.X[:, 0].tolist(), data.y.tolist()) == ([7, 5, 6], [0, 1, 1])


def test_a_table_of_words_may_lack_a_header_too(load):
    assert len(load("p,x\ne,x\ne,b\np,b\n", "1").y) == 4


def test_a_header_is_not_taken_for_data_because_the_target_is_a_number(load):
    with pytest.raises(ValueError, match="no column is named '2': line 1 has 'x', 'y'"):
        load("x,y\n7,0\n5,1\n", "2")


def test_one_label_can_stand_against_the_rest(load):
    data = load(lines(x=[1, 5, 2] * 2, y="abcabc"), positive="B")
    assert (data.classes, data.y.tolist()) == (["not b", "b"], [0, 1, 0] * 2)


def test_a_mistyped_label_does_not_join_the_rest(load):
    with pytest.raises(ValueError, match="'yse', a third label"):
        load(lines(x=[1, 5, 2] * 7, y=["no", "yes"] * 10 + ["yse"]), positive="yes")


def test_a_gz_file_is_read(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"x,y\n1,0\n"))
    assert read_table(tmp_path / "a.csv.gz", ["y"]).cells.rows() == [("1", "0")]


@pytest.mark.parametrize("content", [gzip.compress(b"x,y\n1,0\n")[:-9], b"PK\x03\x04 and no more"])
def test_a_damaged_file_is_refused(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(ValueError, match="not a whole workbook or .gz file"):
        read_table(tmp_path / "a", ["y"])


def test_another_encoding_can_be_named(tmp_path):
    (tmp_path / "a.csv").write_bytes("año,y\n1,0\n".encode("cp850"))
    assert read_table(tmp_path / "a.csv", ["y"], encoding="cp850").names == ["año", "y"]
    with pytest.raises(ValueError, match="not text in klingon"):
        read_table(tmp_path / "a.csv", ["y"], encoding="klingon")


def test_utf_8_with_one_stray_byte_does_not_turn_into_windows_1252(tmp_path):
    (tmp_path / "a.csv").write_bytes("año,y\n1,0\n".encode("utf-8-sig") + b"2,s\xed\n")
    with pytest.raises(ValueError, match="UTF-8, but line 3 is not"):
        read_table(tmp_path / "a.csv", ["y"])


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i + 1, 1, row)
    return path


def test_a_workbook_keeps_every_digit_and_its_sheet_is_found_by_the_target(tmp_path):
    day = datetime.date(2024, 1, 2)
    rows = [
        ["Study"],
        ["x", "z", "day", "y"],
        [1.234, 1.5e-12, day, True],
        [950, "#N/A", day, False],
        [950, 2, day, False],
    ]
    data = choose(read_table(workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=rows), ["y"]), "y")
    assert (data.X.tolist(), data.y.tolist()) == ([[1.234, 1.5e-12], [950, 2]], [1, 0])
    assert "dates" in data.columns_left_out["day"]


def test_of_two_likely_sheets_one_must_be_named(tmp_path):
    path = workbook(tmp_path / "a.xlsx", old=[["x", "y"], [1, 0]], new=[["x", "y"], [2, 1]])
    with pytest.raises(ValueError, match="'old', 'new': name one with --sheet"):
        read_table(path, ["y"])
    table = read_table(path, ["y"], sheet="New")
    assert (table.cells.row(0)[1:], table.lines.tolist()) == (("2", "1"), [3])
