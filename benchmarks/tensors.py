"""`Tensor` against the eager array engines, and the time that importing takes."""

import compileall
import subprocess
import sys

from . import steps
from .timing import agree, duration, header, race, row

OURS = {"`nn`": steps.ours, "bare `Tensor`s": steps.ours_bare}
PEERS = {"PyTorch": steps.pytorch, "autograd": steps.hips_autograd, "MyGrad": steps.mygrad}


def importer(name):
    return lambda: subprocess.run([sys.executable, "-c", f"import {name}"], check=True)


def main():
    header("one eager step", *OURS, *PEERS, *[f"ratio, {name}" for name in OURS])
    for work in (steps.Work(*given) for given in steps.SMALL + steps.LARGE):
        rivals = {name: make(work) for name, make in (OURS | PEERS).items()}
        agree(rivals, work.rtol)
        times = race(rivals)
        best = min(times[name] for name in PEERS)
        row(work.name, *map(duration, times.values()), *[f"{best / times[name]:.2f}x" for name in OURS])
    compileall.compile_dir("tinygrad_lr", quiet=1)  # as pip has done for NumPy
    ours, numpy = race({name: importer(name) for name in ("tinygrad_lr", "numpy")}, seconds=0.4).values()
    print(f"\n`import tinygrad_lr` takes {duration(ours)}, {ours / numpy:.2f} times `import numpy`.")


if __name__ == "__main__":
    main()
