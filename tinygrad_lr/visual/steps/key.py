"""The steps as a worked solution in Markdown. They must have been told by a `LatexWriter`."""

from .backward import Rows
from .telling import HEADINGS, Steps


def key(steps: Steps) -> str:
    graph, writer = steps.graph, steps.writer
    leaves = [node for node in graph.nodes if not node.op]
    lines = [f"# Backpropagation through {writer.math(writer.name(graph.root).text)}", "", "## Given", ""]
    lines += [
        f"- {writer.math(writer.equals(writer.name(x).text, graph.values[x]))} ({graph.kind(x)})"
        for x in leaves
    ]
    headings = dict(HEADINGS)
    for number, step in enumerate(steps.all, 1):
        if step.phase in headings:
            lines += ["", f"## {headings.pop(step.phase)}"]
        lines += ["", f"### {number}. {step.title}", "", *_items(step.rows, "")]
        for c in step.contributions:
            lines += [f"- {c.title}", *_items(c.rows, "  ")]
        lines += [line for note in step.notes for line in ("", f"> {note}")]
    lines += ["", "## Gradients", ""]
    lines += [
        f"- {writer.math(writer.equals(writer.grad(x).text, steps.grads[x]))}"
        for x in leaves
        if x in steps.grads
    ]
    return "\n".join(lines) + "\n"


def _items(rows: Rows, indent: str) -> list[str]:
    return [f"{indent}- {what}: {line}" for what, line in rows]
