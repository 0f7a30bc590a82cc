"""The worksheet, driven in a real Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value


def reuse():
    x = Value(1.0)
    h = 3 * x
    y = h * h + h
    return tl.explain(y)


def product():
    W = Tensor([[1, 2], [3, 4]])
    return tl.explain((W * W / 3).sum())


@pytest.fixture
def sheet(visit, tmp_path):
    def open_sheet(walk, **options):
        walk.worksheet(tmp_path / "sheet.html")
        return visit((tmp_path / "sheet.html").read_text("utf-8"), **options)

    return open_sheet


def answer(page, name, text):
    page.get_by_label(name, exact=True).fill(text)
    page.get_by_label(name, exact=True).press("Enter")
    return page.locator("li", has=page.get_by_label(name, exact=True))


def test_the_forward_values_are_shown_and_no_gradient(sheet):
    page = sheet(reuse())
    expect(page.locator("#given")).to_contain_text("t1 = h * h =9")
    assert "21" not in page.locator("main").inner_text()


def test_it_can_be_filled_in_by_keyboard_alone(sheet):
    page = sheet(reuse())
    page.get_by_label("y.grad").focus()
    for text in ("1", "1", "2*3+1", "21"):
        page.keyboard.type(text)
        page.keyboard.press("Enter")
    expect(page.locator("#score")).to_have_text("4 of 4 right.")


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        *(
            (text, "Right")
            for text in ("7.0", "-2^2 + 11", "14 ÷ (1+1)", "exp(ln(7))", "2**3**0 + 5", "70e-1")
        ),
        ("6", "One is missing, from y = t1 + h"),
        ("−7", "the sign is not"),
        ("7.2", "It is close"),
        ("99", "Not yet"),
        ("7,0", "decimals with a point"),
        ("2(3)", "each product with *"),
        ("alert(1)", 'Cannot read "alert"'),
    ],
)
def test_an_answer_is_marked_at_once(sheet, text, verdict):
    expect(answer(sheet(reuse()), "h.grad", text).locator(".verdict")).to_contain_text(verdict)


def test_a_matrix_is_a_grid_and_rounded_answers_count(sheet):
    page = sheet(product())
    for entry, text in [("0, 0", "0.67"), ("0, 1", "1.333"), ("1, 0", "2"), ("1, 1", "8/3")]:
        question = answer(page, f"W.grad[{entry}]", text)
    expect(question.locator(".verdict")).to_contain_text("Right")
    expect(question.locator("tr")).to_have_count(2)


def test_help_is_a_hint_and_then_the_worked_step(sheet):
    question = sheet(reuse()).locator("li").last
    question.get_by_role("button", name="Hint").click()
    expect(question.locator(".hint")).to_be_visible()
    expect(question.locator("pre")).to_be_hidden()
    question.get_by_role("button", name="Worked step").click()
    expect(question.get_by_text("h.grad * 3 = 7 * 3 = 21")).to_be_visible()


def test_answers_outlast_a_reload(sheet):
    page = sheet(reuse())
    answer(page, "h.grad", "2*3+1")
    page.reload()
    expect(page.get_by_label("h.grad")).to_have_value("2*3+1")
    expect(page.locator("#score")).to_have_text("1 of 4 right.")


def test_it_prints_blank_whatever_was_typed(sheet):
    page = sheet(reuse())
    page.emulate_media(media="print")
    blank = page.screenshot(full_page=True)
    page.emulate_media(media="screen")
    answer(page, "h.grad", "7").get_by_role("button").click()
    answer(page, "x.grad", "5")
    page.locator("h1").click()
    page.emulate_media(media="print")
    assert page.screenshot(full_page=True) == blank


def test_it_fits_a_phone(sheet):
    page = sheet(product(), viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_markup_in_a_label_stays_text(sheet):
    page = sheet(tl.explain(Value(2.0, "</script><img src=x>") * 3))
    expect(page.locator("#questions")).to_contain_text("(</script><img src=x>).grad")
    expect(page.locator("img")).to_have_count(0)


def test_the_forward_values_have_the_digits_that_the_answers_need(sheet):
    page = sheet(tl.explain(Value(12.0).sigmoid()))
    expect(page.locator("#given")).to_contain_text("0.99999386")


def test_a_graph_that_is_too_large_or_a_wrong_ending_is_refused(tmp_path):
    W = Tensor(np.ones((30, 30)))
    with pytest.raises(ValueError, match=r"W is too large.*walk\.check"):
        tl.explain(W.sum()).worksheet(tmp_path / "sheet.html")
    with pytest.raises(ValueError, match=r"\.html"):
        reuse().worksheet(tmp_path / "sheet.pdf")
