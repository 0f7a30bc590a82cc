"""One frame for each step. The picture is laid out once, so only its numbers and its highlights change."""

import io
import textwrap
from collections.abc import Iterator

from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image  # comes with matplotlib
from tqdm import tqdm

from ..numbers import printable
from ..pictures.labels import COLOURS
from ..pictures.picture import Drawing
from ..steps.telling import Step, Steps
from ..steps.text import worked
from .stage import Stage
from .timeline import Timeline

WIDTH, HEIGHT, CAPTION = 960, 540, 190  # in points, which is 16 by 9
MOST_FRAMES = 500
SECONDS = 2.5  # that a GIF shows each frame
STYLE = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42}


def slides(steps: Steps, drawing: Drawing, ending: str) -> bytes:
    if ending not in (".pdf", ".gif"):
        raise ValueError(f"the name of the slides must end in .pdf or .gif, not {ending!r}")
    if len(steps.all) > MOST_FRAMES:
        raise ValueError(
            f"slides are made for at most {MOST_FRAMES} steps, and this graph has {len(steps.all):,}: "
            "explain a smaller one, or save the page, which can step over a folded box"
        )
    output = io.BytesIO()
    with rc_context(STYLE):  # type: ignore[arg-type]
        frames = tqdm(_frames(steps, drawing), "slides", len(steps.all), leave=False, delay=3, disable=None)
        if ending == ".pdf":
            with PdfPages(output) as pdf:
                for figure in frames:
                    pdf.savefig(figure)
        else:
            first, *rest = map(_as_image, frames)
            first.save(output, "GIF", save_all=True, append_images=rest, duration=1000 * SECONDS, loop=0)
    return output.getvalue()


def _as_image(figure: Figure) -> Image.Image:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=96)
    return Image.open(png).convert("RGB").quantize(dither=Image.Dither.NONE)


def _frames(steps: Steps, drawing: Drawing) -> Iterator[Figure]:
    """The same figure each time, changed for the next step."""
    figure = Figure((WIDTH / 72, HEIGHT / 72), facecolor=COLOURS["paper"])
    room = (WIDTH - 30, HEIGHT - CAPTION - 20)
    dot = drawing.dot(frame=(room[0] * 4 // 3, room[1] * 4 // 3))
    stage, timeline = Stage(figure, dot, (15, CAPTION + 10), room), Timeline(steps)
    times = {box: timeline.times(box) for box in dot.ids}
    top, left = CAPTION / HEIGHT, 25 / WIDTH
    place = figure.text(1 - left, top, "", size=12, color=COLOURS["faint"], ha="right", va="top")
    title = figure.text(left, top, "", size=15, weight="bold", family="monospace", va="top")
    columns = [
        figure.text(x, top - 0.06, "", family="monospace", va="top", color=COLOURS["ink"])
        for x in (left, 0.51)
    ]
    for number, step in enumerate(steps.all, 1):
        colour = COLOURS["value" if step.phase == "forward" else "grad"]
        place.set_text(f"{step.phase} pass, step {number} of {len(steps.all)}")
        title.set(text=printable(textwrap.shorten(step.title, 76, placeholder=" ...")), color=colour)
        texts, size = _caption(step)
        for column, text in zip(columns, texts, strict=True):
            column.set(text=text, size=size)
        sources = (
            [c.target for c in step.contributions]
            if step.phase == "backward"
            else steps.graph.sources[step.node]
        )
        stage.show(number, times, step.node, sources, colour)
        yield figure


def _caption(step: Step) -> tuple[list[str], float]:
    """The step's arithmetic in one column or two, whichever allows the larger type, and that size."""
    lines = [*map(printable, "\n".join(worked(step, step.contributions)).split("\n"))]
    lines = [line[5:] for line in lines if not line.lstrip().startswith("why now")]
    starts = [i for i, line in enumerate(lines) if line.startswith("to ")]
    cut = min(starts[1:], key=lambda i: abs(2 * i - len(lines)), default=len(lines))

    def fitted(parts: list[list[str]], width: float) -> tuple[list[str], float]:
        size = 13.0
        while True:
            letters = int(width / (0.61 * size))
            wrapped = [
                [x for line in part for x in textwrap.wrap(line, letters, subsequent_indent=" " * 20)]
                for part in parts
            ]
            if max(map(len, wrapped)) * 1.25 * size <= CAPTION - 40 or size < 4:
                return ["\n".join(part) for part in wrapped], size
            size *= 0.95

    choices = [fitted([lines, []], WIDTH - 50), fitted([lines[:cut], lines[cut:]], WIDTH / 2 - 35)]
    return max(choices, key=lambda choice: choice[1])
