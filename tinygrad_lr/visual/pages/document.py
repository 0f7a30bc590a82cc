"""Putting a page together as one HTML file, from the templates, styles and scripts in assets/."""

import html
import json
import re
from importlib.resources import files
from string import Template
from typing import Any

from ..pictures.dot import Dot
from ..pictures.labels import COLOURS


def document(name: str, scripts: list[str], title: str, data: Any) -> str:
    assets = files(__package__).joinpath("assets")

    def read(*names: str) -> str:
        return "\n".join(assets.joinpath(name).read_text("utf-8") for name in names)

    return Template(read("document.html")).substitute(
        title=html.escape(title),
        style=read("theme.css", f"{name}.css"),
        body=read(f"{name}.html"),
        script=read(*(f"{script}.js" for script in ["elements", "arrays", *scripts])),
        data=json.dumps(data, separators=(",", ":")).replace(
            "<", "\\u003c"
        ),  # so that no label ends the script
    )


def themed_svg(dot: Dot) -> str:
    """The SVG element alone, with each colour replaced by its name for the style sheet to fill in."""
    names = {colour: name for name, colour in COLOURS.items()}
    svg: str = dot.picture.pipe("svg", encoding="utf-8")
    svg = re.sub(r"<title>.*?</title>|<!--.*?-->|\n", "", svg[svg.index("<svg") :])

    def restyled(tag: re.Match[str]) -> str:
        plain = re.sub(r' (font-family|xml:space)="[^"]*"', "", tag[0])
        return re.sub(r'(fill|stroke)="(#\w{6})"', lambda m: f'data-{m[1]}="{names[m[2]]}"', plain)

    return re.sub(r"<[^>]*>", restyled, svg)
