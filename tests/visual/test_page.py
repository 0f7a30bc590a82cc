"""The page, driven in a real Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

import tinygrad_lr as tl
from tinygrad_lr import Tensor, Value, nn

from . import nets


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
    expect(page.locator("#details td")).to_have_text(["1", "-2", "3", "4", "2", "-4", "6", "8"])
    expect(page.locator("#details")).to_contain_text(
        "Nudging W[1, 1] moves result at the rate 8, which agrees with 8"
    )
    page.get_by_role("link", name="Step 5").first.click()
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
    page.locator("#n0").click()
    expect(page.locator("#details h2")).to_have_text(f"{label} (parameter)")
    expect(page.locator("#step")).to_contain_text(f"({label}).grad = 3")
    expect(page.locator("img, #details h2 b, title b")).to_have_count(0)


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
    page.click("#into")
    expect(page.locator(".node.current")).to_contain_text("t101 = t100 + w")


def size(width, height):
    return {"viewport": {"width": width, "height": height}}


def neuron():
    w1, w2, b = Value(0.8), Value(0.6), Value(-7.0)
    p = (w1 * 4.86 + w2 * 9.64 + b).sigmoid()
    return tl.explain(-p.log())


def small_net():
    X, y = tl.datasets.moons(8, rng=0)
    return tl.explain(nn.binary_cross_entropy_with_logits(nn.MLP([2, 4, 1], rng=0)(X), y[:, None]))


@pytest.mark.parametrize("make", [neuron, small_net])
@pytest.mark.parametrize("window", [size(1280, 720), size(390, 720), size(844, 390)], ids=str)
def test_each_steps_result_is_in_view_and_the_numbers_can_be_read(visit, make, window):
    walk = make()
    page = visit(walk.html(), **window)
    for _ in walk.steps:
        page.keyboard.press("ArrowRight")
        for line in page.locator("#result > div").all():
            expect(line).to_be_in_viewport(ratio=0.99)
    pixels = page.locator("text[data-fill=value]").first.evaluate(
        "text => text.getScreenCTM().a * text.getAttribute('font-size')"
    )
    assert pixels >= 11.9


def test_a_box_swallows_no_key_but_enter(visit):
    page = visit(reuse().html())
    box(page, "x").focus()
    page.keyboard.press("Tab")
    expect(box(page, "h = 3 * x")).to_be_focused()
    pressed = """(box, key) =>
        box.dispatchEvent(new KeyboardEvent("keydown", {...key, bubbles: true, cancelable: true}))"""
    assert box(page, "x").evaluate(pressed, {"key": "F5"})
    assert box(page, "x").evaluate(pressed, {"key": "f", "ctrlKey": True})
    page.keyboard.press("Enter")
    expect(page.locator("#details h2")).to_contain_text("h = 3 * x")


def test_a_folded_box_opens_and_closes(visit):
    page = visit(nets.rnn(tl.explain).html())
    box(page, "t = 1").click()
    expect(box(page, "h#2 = tanh(t8)")).to_be_visible()
    page.get_by_role("button", name="Close").click()
    expect(box(page, "t = 1")).to_be_visible()
    expect(box(page, "h#2 = tanh(t8)")).to_have_count(0)


def test_stepping_goes_over_a_box_or_into_it(visit):
    page = visit(nets.rnn(tl.explain).html())
    page.click("#over")
    page.click("#over")
    expect(page.locator("#step h2")).to_have_text("h#2 = tanh(t8)")
    expect(page.locator(".node.current")).to_contain_text("t = 1")
    page.click("#into")
    expect(page.locator("#trail b")).to_have_text("t = 2")
    for _ in range(5):  # stepping out of the box closes it
        page.click("#forward")
    expect(page.locator(".node.current")).to_contain_text("t = 3")


def test_the_users_line_is_lit_in_both_passes(visit):
    walk = nets.values(tl.explain)
    page = visit(walk.html())
    for phase in ("forward", "backward"):
        at = next(i for i, x in enumerate(walk.steps, 1) if x.phase == phase and x.node.op is tl.tanh)
        page.locator("#slider").fill(str(at))
        expect(page.locator("#source .current")).to_have_text("return act.tanh()")
        expect(page.locator("#source .current")).to_be_in_viewport()
    expect(page.locator("#source .calling").first).to_contain_text("guesses = [net(x) for x in xs]")


def test_a_name_links_to_its_step(visit):
    page = visit(reuse().html(), "#step=3")
    page.locator("#step h2").get_by_role("link", name="t1").click()
    expect(page.locator("#step h2")).to_have_text("t1 = h * h")


def test_a_steps_address_survives_a_reload(visit):
    page = visit(nets.rnn(tl.explain).html())
    page.locator("#slider").fill("150")
    page.click("#into")
    inside = page.locator("#trail b").text_content()
    page.wait_for_url("**#step=151&in=*")
    page.reload()
    expect(page.locator("#place")).to_have_text("Step 151 of 209")
    expect(page.locator("#trail b")).to_have_text(inside)


def test_play_has_a_speed(visit):
    page = visit(neuron().html())
    page.clock.install(time=0)
    page.clock.pause_at(1000)
    page.select_option("#speed", "4")
    page.click("#play")
    page.clock.run_for(1450)
    expect(page.locator("#place")).to_have_text("Step 4 of 15")


def test_a_weight_can_be_followed_to_the_loss(visit):
    page = visit(neuron().html())
    box(page, "w2").click()
    page.get_by_role("button", name="Follow to result").click()
    expect(page.locator(".path")).to_have_text("w2 → t2 → t3 → t4 → p → t5 → result")
    expect(page.locator(".node.on-path")).to_have_count(7)
    expect(page.locator(".edge.on-path")).to_have_count(6)


def test_an_entry_of_a_products_gradient_lights_up_what_made_it(visit):
    X, W = np.array([[1.0, 2], [3, 4], [5, -6]]), Tensor(np.ones((2, 2)))
    Z = X @ W
    page = visit(tl.explain(Z, seed=[[1, 2], [3, 4], [5, 6]]).html(), "#step=3")
    page.locator(".pickable td").nth(2).click()
    expect(page.locator("td.lit")).to_have_text(["1", "3", "5", "2", "4", "-6", "-16"])
    expect(page.locator(".sum")).to_have_text(
        "W.grad[1, 0] = Z.grad[0, 0] * X[0, 1] + Z.grad[1, 0] * X[1, 1] + Z.grad[2, 0] * X[2, 1]"
        " = 1 * 2 + 3 * 4 + 5 * (-6) = -16"
    )


def test_an_entry_of_a_broadcasts_gradient_is_written_out_true_as_printed(visit):
    b = Tensor([0.0, 0.0])
    Z = np.ones((2, 2)) + b
    page = visit(tl.explain(Z, seed=[[1, 1234.56], [3, -1234.5]]).html(), "#step=3")
    page.locator(".pickable td").nth(1).click()
    expect(page.locator(".sum")).to_have_text(
        "b.grad[1] = Z.grad[0, 1] + Z.grad[1, 1] = 1234.56 + (-1234.5) = 0.06"
    )


def test_a_heat_map_has_its_range_its_count_and_its_slices(visit):
    table = Tensor(np.ones((2, 300, 40)))
    page = visit(tl.explain(3 * table[1, 299, 39]).html())
    box(page, "table").click()
    gradient = page.locator("#details figure").last
    expect(gradient).to_contain_text("shape (2, 300, 40), 0 to 3, 1 of 24,000 non-zero")
    expect(gradient.locator("small")).to_have_text(["[0]", "[1]"])
    painted = """canvas =>
        canvas.getContext("2d").getImageData(0, 0, 999, 999).data.filter((x, i) => i % 4 == 3 && x).length"""
    assert [canvas.evaluate(painted) for canvas in gradient.locator("canvas").all()] == [0, 1]


def test_a_late_nan_has_a_link_to_its_step(visit):
    y = w = Value(1.0)
    with np.errstate(all="ignore"):
        for i in range(400):
            y = (y - 1000).log() if i == 388 else y + w
    page = visit(tl.explain(y).html())
    page.get_by_role("link", name="Go to step 390").click()
    expect(page.locator("#step .note")).to_contain_text("There t389 is -611")
    expect(page.locator(".node.current")).to_contain_text("t390 = log(t389)")


def test_the_zoom_outlasts_a_resize(visit):
    page = visit(reuse().html())
    page.click("#zoom-in")
    width = box(page, "x").bounding_box()["width"]
    page.set_viewport_size({"width": 1000, "height": 650})
    page.wait_for_timeout(100)
    assert box(page, "x").bounding_box()["width"] == pytest.approx(width, abs=0.5)


def test_the_wheel_scrolls_a_notebook_past_the_page(visit):
    page = visit(reuse()._repr_html_() + '<div style="height: 2000px"></div>')
    x = box(page.locator("iframe").content_frame, "x")
    width = x.bounding_box()["width"]
    x.hover()
    page.mouse.wheel(0, 60)
    page.wait_for_function("scrollY > 0")
    assert x.bounding_box()["width"] == pytest.approx(width)
