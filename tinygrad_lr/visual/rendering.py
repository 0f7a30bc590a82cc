"""A `graphviz.Digraph` that is laid out in this process, so that no `dot` program is needed."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import graphviz

from ..files import PathLike, write_atomically

FORMATS = ("svg", "png", "pdf", "dot")
_one_at_a_time = threading.Lock()  # Graphviz keeps global state


@contextmanager
def _silenced() -> Iterator[None]:
    """The bundled fontconfig complains of newer system settings, straight to the error stream."""
    stream = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(stream, 2)
        os.close(stream)


class Picture(graphviz.Digraph):  # type: ignore[misc]
    """`pipe`, `render`, `view` and notebook display work as in the `graphviz` package."""

    def pipe(self, format: str | None = None, *, encoding: str | None = None, **ignored: Any) -> Any:
        """The picture as bytes, or as text if an `encoding` is given."""
        import pygraphviz

        format = (format or self.format).lower()
        if format not in FORMATS:
            raise ValueError(f"cannot draw the format {format!r}: choose from {', '.join(FORMATS)}")
        if format == "dot":
            content = self.source.encode()
        else:
            with _one_at_a_time, _silenced():
                layout = pygraphviz.AGraph(string=self.source)
                if format == "png":  # sharp enough for a slide, and within what the rasteriser can hold
                    layout.graph_attr.update(dpi="144", size="100,100")
                content = layout.draw(format=format, prog=self.engine)
        return content.decode(encoding) if encoding else content

    def render(
        self,
        filename: PathLike | None = None,
        directory: PathLike | None = None,
        view: bool = False,
        cleanup: bool = False,
        format: str | None = None,
        *,
        outfile: PathLike | None = None,
        **ignored: Any,
    ) -> str:
        """Write the picture and return its path: `render("graph.png")` or `render("graph", format="png")`.

        No DOT source is left beside it, so there is nothing for `cleanup` to do.
        """
        path = Path(directory or self.directory, outfile or filename or "graph")
        ending = path.suffix[1:].lower()
        format = format or (ending if outfile or ending in FORMATS else self.format)
        content = self.pipe(format)
        if not outfile and ending != format:
            path = path.with_name(f"{path.name}.{format}")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
        if view:
            graphviz.view(path)
        return str(path)
