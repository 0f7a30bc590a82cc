"""The page, driven in a real Chromium. Set REQUIRE_BROWSER=1 to fail, not skip, without one."""

import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import tinygrad_lr as tl
from tinygrad_lr import Value, nn


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not path:
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)(
            "there is no Chromium on the PATH"
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML from a file. Any console message, or any request beyond that file, fails the test."""
    file, trouble, pages = tmp_path / "walk.html", [], []

    def open_page(html, **options):
        file.write_text(html, "utf-8")
        pages.append(page := browser.new_page(**options))
        page.on("console", trouble.append)
        page.on("pageerror", trouble.append)
        page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request.url))
        page.goto(file.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not trouble


def reuse():
    x = Value(1.0)
    h = 3 * x
    y = h * h + h
    return tl.explain(y)


def box(page, heading):
    return page.locator(".node", has=page.get_by_text(heading, exact=True))


def test_values_flow_forward_and_gradients_add_up_going_back(visit):
    page = visit(reuse().html())
    value, grad = (box(page, "h = 3 * x").locator(f"text[data-fill={name}]") for name in ("value", "grad"))
    expect(value).to_have_text("?")
    page.click("#forward")
    expect(value).to_have_text("3")
    expect(grad).to_have_text("?")
    page.locator("#slider").fill("5")
    expect(grad).to_have_text("1")
    expect(page.locator("#step")).to_contain_text("to h (1 of 3 contributions)")
    page.keyboard.press("ArrowRight")
    expect(grad).to_have_text("7")
    expect(page.locator(".edge.current")).to_have_count(2)
    expect(page.locator(".node.current")).to_contain_text("t1 = h * h")
    page.keyboard.press("End")
    expect(page.locator("#step")).to_contain_text("h.grad * 3 = 7 * 3 = 21")
    page.keyboard.press("ArrowLeft")
    page.click("#back")
    expect(grad).to_have_text("1")


def test_play_runs_to_the_end(visit):
    page = visit(reuse().html())
    page.clock.install()
    page.click("#play")
    expect(page.locator("#play")).to_have_text("Pause")
    page.clock.run_for(20_000)
    expect(page.locator("#place")).to_have_text("Step 7 of 7")
    expect(page.locator("#play")).to_have_text("Play")


def test_choosing_a_node_shows_its_heat_map_contributions_and_check(visit):
    W = tl.Tensor([[1, -2], [3, 4]])
    page = visit(tl.explain((W * W).sum()).html())
    box(page, "W").click()
    expect(page.locator(".heat td")).to_have_text(["1", "-2", "3", "4", "2", "-4", "6", "8"])
    expect(page.locator("#details")).to_contain_text(
        "Nudging W[1, 1] moves result at the rate 8, which agrees with 8"
    )
    page.get_by_role("button", name="Step 5").first.click()
    expect(page.locator("#step")).to_contain_text("2 of 2 contributions")


def test_it_pans_and_zooms(visit):
    page = visit(reuse().html())
    start = box(page, "x").bounding_box()
    page.mouse.move(300, 100)
    page.mouse.down()
    page.mouse.move(360, 100, steps=3)
    page.mouse.up()
    assert box(page, "x").bounding_box()["x"] == pytest.approx(start["x"] + 60, abs=1)
    page.click("#zoom-in")
    assert box(page, "x").bounding_box()["width"] > 1.2 * start["width"]
    page.click("#fit")
    assert box(page, "x").bounding_box() == pytest.approx(start, abs=1)


def test_markup_in_a_label_stays_text(visit):
    label = '</script><img src=x onerror=alert(1)> $data fill="#123456" &lt;'
    y = Value(2.0, label) * 3
    y.label = "</title><b>"
    page = visit(tl.explain(y).html())
    page.keyboard.press("End")
    box(page, label).click()
    expect(page.locator("#details h2")).to_have_text(f"{label} (parameter)")
    expect(page.locator("#step")).to_contain_text(f"{label}.grad = 3")
    expect(page.locator("img, b")).to_have_count(0)


def test_it_fits_a_phone_in_the_dark(visit):
    loss = nn.cross_entropy(nn.MLP([2, 3, 2], rng=0)(np.eye(2)), [0, 1])
    page = visit(tl.explain(loss).html(), viewport={"width": 360, "height": 700}, color_scheme="dark")
    page.keyboard.press("End")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 31)")
    expect(page.locator("text[data-fill=ink]").first).to_have_css("fill", "rgb(232, 236, 242)")
    expect(page.locator(".node.current")).to_be_in_viewport()


def test_two_notebook_cells_do_not_disturb_each_other(visit):
    page = visit(reuse()._repr_html_() * 2)
    first, second = (page.locator("iframe").nth(i).content_frame for i in (0, 1))
    first.locator("#forward").click()
    page.keyboard.press("ArrowRight")
    expect(first.locator("#place")).to_have_text("Step 2 of 7")
    expect(second.locator("#place")).to_have_text("Step 0 of 7")


def test_two_thousand_nodes_are_folded_and_every_one_can_be_reached(visit):
    y = w = Value(1.0)
    for _ in range(2000):
        y = y + w
    page = visit(tl.explain(y).html())
    assert page.locator(".node").count() < 40
    page.locator("#slider").fill("3900")
    expect(page.locator("#step")).to_contain_text("w.grad = 1898 + 1 = 1899")
    page.locator(".node.current").click()
    page.get_by_role("button", name="t17", exact=True).click()
    expect(page.locator("#details")).to_contain_text("t17 = t16 + w")
