"""A `graphviz.Digraph` that is laid out in this process, so that no `dot` program is needed."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import graphviz

from ...files import PathLike, write_atomically

FORMATS = ("svg", "png", "pdf", "dot")
DPI, MOST_PIXELS = 144, 14_400  # sharp enough for a slide, and within what the rasteriser can hold
_one_at_a_time = threading.Lock()  # Graphviz keeps global state


@contextmanager
def _silenced() -> Iterator[None]:
    """The bundled fontconfig complains of newer system settings, straight to the error stream."""
    try:
        stream = os.dup(2)
    except OSError:  # it is closed, as under pythonw
        yield
        return
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(stream, 2)
        os.close(stream)


def _draw(source: str, format: str, engine: str) -> bytes:
    import pygraphviz

    with _one_at_a_time, _silenced():
        layout = pygraphviz.AGraph(string=source)
        if format == "png":
            dpi = float(layout.graph_attr.get("dpi") or DPI)
            layout.graph_attr.update(dpi=dpi, size=layout.graph_attr.get("size") or MOST_PIXELS / dpi)
        return bytes(layout.draw(format=format, prog=engine))


@cache
def _has_a_font() -> bool:
    """With none, every letter is drawn as the same empty box."""
    return len({_draw(f"graph {{ {letter} }}", "png", "dot") for letter in "iW"}) == 2


class Picture(graphviz.Digraph):  # type: ignore[misc]
    """`pipe`, `render`, `view` and notebook display work as in the `graphviz` package.

    Its options for running the `dot` program, such as `renderer`, are refused. Nothing is ever
    printed, so `quiet` changes nothing.
    """

    def pipe(
        self,
        format: str | None = None,
        *,
        quiet: bool = False,
        engine: str | None = None,
        encoding: str | None = None,
    ) -> Any:
        """The picture as bytes, or as text if an `encoding` is given."""
        format = (format or self.format).lower()
        if format not in FORMATS:
            raise ValueError(f"cannot draw the format {format!r}: choose from {', '.join(FORMATS)}")
        if format in ("png", "pdf") and not _has_a_font():
            raise ValueError(
                f"no font is installed, so a {format} would show empty boxes for its text: "
                "install one, such as Debian's fonts-dejavu-core, or draw an svg"
            )
        content = (
            self.source.encode() if format == "dot" else _draw(self.source, format, engine or self.engine)
        )
        return content.decode(encoding) if encoding else content

    def render(
        self,
        filename: PathLike | None = None,
        directory: PathLike | None = None,
        view: bool = False,
        cleanup: bool = False,
        format: str | None = None,
        *,
        quiet: bool = False,
        quiet_view: bool = False,
        outfile: PathLike | None = None,
        engine: str | None = None,
        raise_if_result_exists: bool = False,
        overwrite_source: bool = False,
    ) -> str:
        """Write the picture and return its path: `render("graph.png")` or `render("graph", format="png")`.

        No DOT source is left beside it, so `cleanup` and `overwrite_source` have nothing to do.
        """
        path = Path(directory or self.directory, outfile or filename or "graph")
        ending = path.suffix[1:].lower()
        names_a_format = outfile or ending in graphviz.FORMATS - {
            "gv"
        }  # graph.gv is the package's usual name
        format = format or (ending if names_a_format else self.format)
        if not outfile and ending != format:
            path = path.with_name(f"{path.name}.{format}")
        if raise_if_result_exists and path.exists():
            raise graphviz.FileExistsError(f"output file exists: {str(path)!r}")
        content = self.pipe(format, engine=engine)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
        if view:
            graphviz.view(path, quiet=quiet_view)
        return str(path)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None, **_: Any) -> dict[str, Any]:
        """A notebook that is not trusted hides SVG, and shows the PNG."""
        bundle = {"image/svg+xml": self.pipe("svg", encoding="utf-8")}
        return bundle | ({"image/png": self.pipe("png")} if _has_a_font() else {})
