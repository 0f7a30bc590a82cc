"""Drawing, explaining and recording real nets, stepping through their pages, and the cost of `diagnose`."""

import contextlib
import shutil
from functools import partial

import numpy as np
from playwright.sync_api import sync_playwright

import tinygrad_lr as tl
from tests.visual import nets
from tinygrad_lr import nn, optim

from .alarms import DIGITS, LESSON
from .timing import duration, header, race, row

NAMES = [
    "3-4-4-1, one row",
    "3-4-4-1, four rows",
    "20-step RNN",
    "letters, with batch norm",
    "convnet",
    "transformer",
]
EACH_STEP = """() => [...Array(+slider.max)].map(() => {
    const start = performance.now();
    document.getElementById("into").click();
    document.body.getBoundingClientRect();  // makes the browser lay the page out
    return (performance.now() - start) / 1000;
})"""


def views(loss):
    jobs = {"draw": lambda: tl.draw(loss).pipe("png"), "explain": lambda: tl.explain(loss).html()}
    return race(jobs, rounds=3, seconds=0.05), jobs["explain"]()


def step_through(browser, html):
    """The time of each step on a new page, going into every folded box."""
    with browser.new_page(viewport={"width": 1280, "height": 720}) as page:
        page.set_content(html)
        return page.evaluate(EACH_STEP)


def forward_passes():
    rng = np.random.default_rng(0)
    small, digits, transformer = nn.MLP([2, 16, 16, 1]), nn.MLP([64, 64, 10]), LESSON["Transformer"](90)
    X, windows, W = rng.normal(size=(100, 2)), rng.integers(90, size=(16, 33)), tl.Tensor(np.eye(16))

    def rnn():
        h = np.ones((32, 16))
        for _ in range(20):
            h = tl.tanh(h @ W + 1)

    yield "2-16-16-1, 100 rows", lambda: small(X).mean()
    yield "the digits net, 32 rows", lambda: nn.cross_entropy(digits(DIGITS.data[:32]), DIGITS.target[:32])
    yield "20-step RNN", rnn
    yield "transformer", lambda: LESSON["next_letter_loss"](transformer, windows)


def within(block, forward):
    with block():
        forward()


def main():
    header("recorded net", "`draw` to PNG", "`explain` as a page", "a step on the page: median", "slowest")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, net in zip(NAMES, nets.NETS, strict=True):
            times, html = net(views)
            steps = np.median([step_through(browser, html) for _ in range(3)], axis=0)
            row(name, *map(duration, [*times.values(), np.median(steps), max(steps)]))
    print()
    header("forward pass", "plain", "recorded", "times as long")
    for name, forward in forward_passes():
        blocks = {"plain": contextlib.nullcontext, "recorded": tl.record}
        plain, recorded = race(
            {key: partial(within, block, forward) for key, block in blocks.items()}
        ).values()
        row(name, duration(plain), duration(recorded), f"{recorded / plain:.1f}")
    print()
    model, X, y = nn.MLP([64, 64, 10], rng=0), DIGITS.data[:32] / 16, DIGITS.target[:32]
    optimizer = optim.Adam(model.parameters())

    def step():
        loss = nn.cross_entropy(model(X), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss

    loss = step()
    one, diagnosis = race({"step": step, "diagnose": lambda: tl.diagnose(loss, model)}).values()
    print(
        f"`diagnose` on the digits net takes {duration(diagnosis)}, or {diagnosis / one:.1f} training steps."
    )


if __name__ == "__main__":
    main()
