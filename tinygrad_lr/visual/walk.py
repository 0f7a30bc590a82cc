"""`explain`: backpropagation on the learner's own graph, as a worked solution."""

import html
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..engine.node import Node
from ..engine.op import Array
from ..files import PathLike, write_atomically
from .diagnosis import find
from .graph import Graph
from .pages.page import page
from .pages.worksheet import worksheet
from .pictures.boxes import Labeller
from .pictures.folding import Fold
from .pictures.picture import MAX_NODES, Drawing
from .pictures.rendering import FORMATS
from .steps.backward import Backward
from .steps.checking import Report, check
from .steps.key import key
from .steps.latex import LatexWriter
from .steps.telling import Step, Steps
from .steps.text import text
from .writing import Writer

MOST_NODES = 5000
MOST_LINES = 300  # of the text that stands in for the page, in a notebook that is not trusted


def explain(
    node: Node, seed: ArrayLike | None = None, *, fold: Fold = False, max_nodes: int = MAX_NODES
) -> "Walk":
    """The steps that compute `node` and its gradients, to print, to save as a page, or to show in a notebook.

    It changes no `.grad`. `seed` is as in `backward`, and `fold` and `max_nodes` are as in `draw`.

    >>> from tinygrad_lr import Value
    >>> x = Value(3.0)
    >>> y = x**2
    >>> print(explain(y).steps[-1].contributions[0].rows[0][1])
    d(y)/d(x) = 2 * x = 2 * 3 = 6
    """
    graph = Graph(node)
    if len(graph.nodes) > MOST_NODES:
        raise ValueError(
            f"explain steps through at most {MOST_NODES:,} nodes, and this graph has more. Look at a part: "
            "explain one row's loss or an inner node, or cut off what comes before a node with .detach()"
        )
    if not node.requires_grad:
        raise ValueError("a constant has no gradient to explain: compute it from a Value, outside no_grad()")
    with np.errstate(all="ignore"):  # the steps themselves point out each NaN
        return Walk(graph, node.first_gradient(seed), fold, max_nodes)


class Walk:
    """The `steps`, and their views: text, a page, a worksheet, slides and a key."""

    def __init__(self, graph: Graph, seed: Array, fold: Fold, max_nodes: int) -> None:
        self._graph, self._backward, self._findings = graph, Backward(graph, seed), find(graph, seed)
        self._drawing = Drawing(
            Labeller(graph, self._backward.grads, self._findings, "values"), fold, max_nodes
        )

    def _told(self, writer: Writer) -> Steps:
        return Steps(self._backward, self._findings, writer)

    @cached_property
    def _steps(self) -> Steps:
        return self._told(Writer(self._graph, whole=True))

    @property
    def steps(self) -> list[Step]:
        return self._steps.all

    def __str__(self) -> str:
        """Our own words are ASCII, but a learner's names may hold letters that the console cannot print."""
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return text(self._steps).encode(encoding, "backslashreplace").decode(encoding)

    __repr__ = __str__

    def html(self) -> str:
        """The whole page, which needs no server and no network."""
        with np.errstate(all="ignore"):
            return page(self._told(Writer(self._graph)), self._drawing)

    def save(self, path: PathLike) -> None:
        """Write the page (.html), the text (.txt), the key (.md) or the picture (.svg, .png, .pdf, .dot)."""
        ending = Path(path).suffix[1:].lower()
        if ending in FORMATS:
            write_atomically(path, self._drawing.dot().picture.pipe(ending))
        elif ending in ("html", "htm"):
            _write(path, self.html())
        elif ending in ("txt", "md"):
            _write(path, text(self._steps) if ending == "txt" else key(self._told(LatexWriter(self._graph))))
        else:
            raise ValueError(
                f"cannot write {path}: the name must end in .html, .txt, .md, .svg, .png, .pdf or .dot"
            )

    def check(self, gradients: Mapping[str, Any]) -> Report:
        """Compare gradients that were worked out by hand, given by name, with the true ones.

        >>> from tinygrad_lr import Value
        >>> x = Value(3.0)
        >>> y = -2 * x
        >>> report = explain(y).check({"x": 2})
        >>> report.ok, report.first_wrong, report.hint
        (False, 'x', 'The size is right, but the sign is not.')
        """
        with np.errstate(all="ignore"):
            return check(self._steps, gradients)

    def worksheet(self, path: PathLike) -> None:
        """Write a page (.html) on which a student fills in the gradients. The answers are in the file."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise ValueError(
                f"cannot write {path}: a worksheet's name must end in .html. Print that for paper"
            )
        with np.errstate(all="ignore"):
            _write(path, worksheet(self._steps, self._drawing))

    def slides(self, path: PathLike) -> None:
        """Write one frame for each step, as a .pdf or a .gif."""
        from .pages.slides import slides  # it loads matplotlib

        with np.errstate(all="ignore"):
            write_atomically(
                path, slides(self._told(Writer(self._graph)), self._drawing, Path(path).suffix.lower())
            )

    def _repr_html_(self) -> str:
        """In a frame of its own, so that pages in one notebook share no names, styles or keys.

        A notebook that is not trusted removes the frame and the style, and so shows the text.
        """
        frame = 'sandbox="allow-scripts" title="Backpropagation" style="width:100%;height:680px;border:0"'
        lines = text(self._steps).splitlines()
        shown = "\n".join(
            ["Trust this notebook, or run the cell again, for the page.", "", *lines[:MOST_LINES]]
        )
        return (
            "<style>iframe + pre.tinygrad-lr { display: none }</style>"
            f'<iframe {frame} srcdoc="{html.escape(self.html())}"></iframe>'
            f'<pre class="tinygrad-lr">{html.escape(shown)}{"..." * (len(lines) > MOST_LINES)}</pre>'
        )


def _write(path: PathLike, content: str) -> None:
    write_atomically(path, content.encode(errors="backslashreplace"))
