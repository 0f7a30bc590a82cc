"""`explain`: backpropagation on the learner's own graph, as a worked solution."""

import html
import sys
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..engine.node import Node
from ..engine.op import Array
from ..files import PathLike, write_atomically
from .folding import Fold
from .graph import Graph
from .page import page
from .picture import Drawing
from .rendering import FORMATS
from .steps import Rows, Step, Steps, with_shape

MOST_NODES = 5000


def explain(node: Node, seed: ArrayLike | None = None, *, fold: Fold = False, max_nodes: int = 120) -> "Walk":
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
    """The `steps`, and their three views: `str(walk)`, `walk.save("walk.html")` and a notebook cell."""

    def __init__(self, graph: Graph, seed: Array, fold: Fold, max_nodes: int) -> None:
        self._steps = steps = Steps(graph, seed)
        self._drawing = drawing = Drawing(graph, steps.grads, fold, max_nodes)
        self.steps: list[Step] = steps.all
        for step in self.steps:
            if step.phase == "forward" or step.contributions:
                step.notes = drawing.notes(step.node, step.phase)

    def __str__(self) -> str:
        """Our own words are ASCII, but a learner's names may hold letters that the console cannot print."""
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return self._text().encode(encoding, "backslashreplace").decode(encoding)

    def _text(self) -> str:
        graph, grads = self._steps.graph, self._steps.grads
        leaves = [(node, graph.names[node]) for node in graph.nodes if not node.op]
        lines = ["Given"]
        lines += [f"  {name} = {with_shape(graph.values[x])} ({graph.kind(x)})" for x, name in leaves]
        headings = {
            "forward": "Forward pass: each value from its inputs",
            "backward": "Backward pass: youngest node first, so each gradient is complete before its use",
        }
        for number, step in enumerate(self.steps, 1):
            if step.phase in headings:
                lines += ["", headings.pop(step.phase)]
            lines += ["", f"{number:>3}. {step.title}", *_aligned(step.rows, 5)]
            lines += [f"     ! {note}" for note in step.notes]
            for c in step.contributions:
                lines += [f"     {c.title}", *_aligned(c.rows, 7)]
        lines += ["", f"Gradients of {graph.names[graph.root]}"]
        lines += [f"  {name}.grad = {with_shape(grads[x])}" for x, name in leaves if x in grads]
        lines += [f"  ! {line}" for line in self._drawing.fault_lines()]
        return "\n".join(lines)

    __repr__ = __str__

    def html(self) -> str:
        """The whole page, which needs no server and no network."""
        with np.errstate(all="ignore"):
            return page(self._steps, self._drawing)

    def save(self, path: PathLike) -> None:
        """Write the page (.html), the text (.txt) or the finished picture (.svg, .png, .pdf, .dot)."""
        ending = Path(path).suffix[1:].lower()
        if ending in FORMATS:
            content = self._drawing.picture().pipe(ending)
        elif ending in ("html", "htm", "txt"):
            content = (self._text() if ending == "txt" else self.html()).encode(errors="backslashreplace")
        else:
            raise ValueError(
                f"cannot write {path}: the name must end in .html, .txt, .svg, .png, .pdf or .dot"
            )
        write_atomically(path, content)

    def _repr_html_(self) -> str:
        """In a frame of its own, so that pages in one notebook share no names, styles or keys."""
        frame = 'sandbox="allow-scripts" title="Backpropagation" style="width:100%;height:680px;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html())}"></iframe>'


def _aligned(rows: Rows, indent: int) -> list[str]:
    return [f"{'':{indent}}{what.replace('×', 'x') + ':':<{25 - indent}}{line}" for what, line in rows]
