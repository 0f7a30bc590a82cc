"""The tour, run and saved, then opened in a real JupyterLab."""

import os
import secrets
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.manual
TOUR = Path(__file__).parents[2] / "examples/tour.ipynb"
PATIENCE = 60_000  # milliseconds


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The address of a JupyterLab that holds trusted.ipynb and untrusted.ipynb."""
    import nbclient
    import nbformat

    folder, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    env = os.environ | {
        f"JUPYTER_{kind}_DIR": str(folder / f".{kind}") for kind in ("DATA", "CONFIG", "RUNTIME")
    }
    notebook = nbclient.execute(nbformat.read(TOUR, as_version=4))
    for name in ("trusted", "untrusted"):
        notebook.metadata["title"] = name  # trust goes by a notebook's contents
        nbformat.write(notebook, folder / f"{name}.ipynb")
    jupyter = [sys.executable, "-m"]
    subprocess.run(
        [Path(sys.executable).with_name("jupyter-trust"), "trusted.ipynb"], cwd=folder, env=env, check=True
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = [
        f"--port={port}",
        "--ip=127.0.0.1",
        f"--IdentityProvider.token={token}",
        "--no-browser",
        "--allow-root",
    ]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen([*jupyter, "jupyterlab", *options], cwd=folder, env=env) as server:
        while server.poll() is None and not list(folder.glob(".RUNTIME/jpserver-*.json")):
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/doc/tree/{{}}.ipynb?token={token}&reset"
        server.terminate()


def opened(browser, address):
    page = browser.new_page(viewport={"width": 1280, "height": 9000})  # so tall that every cell is drawn
    page.goto(address)
    return page


def test_a_trusted_notebook_shows_pictures_and_pages_that_play(browser, lab):
    page = opened(browser, lab.format("trusted"))
    walk = page.locator(".jp-OutputArea iframe").first.content_frame
    walk.locator("#forward").click(timeout=PATIENCE)
    expect(walk.locator("#step h2")).to_have_text("t1 = w * x")
    expect(page.locator(".jp-RenderedSVG img").first).to_be_visible()
    expect(page.get_by_text("Trust this notebook").first).to_be_hidden()
    page.close()


def test_an_untrusted_notebook_shows_the_picture_and_the_text(browser, lab):
    page = opened(browser, lab.format("untrusted"))
    expect(page.get_by_text("Trust this notebook").first).to_be_visible(timeout=PATIENCE)
    expect(page.get_by_text("Trust this notebook").first).to_contain_text("Back through p = sigmoid(z)")
    expect(page.locator(".jp-RenderedImage img").first).to_be_visible()
    expect(page.get_by_text("Picture at 0x")).to_have_count(0)
    page.close()
