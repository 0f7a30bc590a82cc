"""The steps as plain text."""

import textwrap

from .backward import Contribution, Rows
from .telling import HEADINGS, Step, Steps

MARGIN = 25  # where the arithmetic starts


def text(steps: Steps) -> str:
    graph, writer = steps.graph, steps.writer
    leaves = [node for node in graph.nodes if not node.op]
    lines = ["Given"]
    lines += [
        _indented(f"{writer.equals(graph.names[x], graph.values[x])} ({graph.kind(x)})", 2) for x in leaves
    ]
    headings = dict(HEADINGS)
    for number, step in enumerate(steps.all, 1):
        if step.phase in headings:
            lines += ["", headings.pop(step.phase)]
        lines += ["", f"{number:>3}. {step.title}", *worked(step, step.contributions)]
    lines += ["", f"Gradients of {graph.names[graph.root]}"]
    lines += [
        _indented(writer.equals(writer.grad(x).text, steps.grads[x]), 2) for x in leaves if x in steps.grads
    ]
    lines += [
        _note(f"{x.kind}: see step {steps.all.index(step) + 1}", 2) for x, step in steps.step_of.items()
    ]
    return "\n".join(lines)


def worked(step: Step, contributions: list[Contribution]) -> list[str]:
    """A step's lines, below its title, with these of its contributions."""
    lines = [*_aligned(step.rows, 5), *(_note(note, 5) for note in step.notes)]
    for c in contributions:
        lines += [f"     {c.title}", *_aligned(c.rows, 7)]
    return lines


def _aligned(rows: Rows, indent: int) -> list[str]:
    return [
        f"{'':{indent}}{what.replace('×', 'x') + ':':<{MARGIN - indent}}{_indented(line, MARGIN)[MARGIN:]}"
        for what, line in rows
    ]


def _indented(lines: str, indent: int) -> str:
    return " " * indent + lines.replace("\n", "\n" + " " * indent)


def _note(note: str, indent: int) -> str:
    return _indented(textwrap.fill(f"! {note}", 100, subsequent_indent="  ", break_on_hyphens=False), indent)
