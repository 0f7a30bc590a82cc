"""Run the suites named, or all of them, each in a process of its own so that none slows another."""

import os
import subprocess
import sys

SUITES = [
    "scalars",
    "tensors",
    "nets",
    "layers",
    "compiled",
    "loops",
    "sweep",
    "interfaces",
    "pictures",
    "alarms",
    "logistic",
]

if __name__ == "__main__":
    chosen = sys.argv[1:] or SUITES
    if unknown := set(chosen) - set(SUITES):
        sys.exit(f"no suite is called {', '.join(unknown)}: choose from {', '.join(SUITES)}")
    # These two pin OpenBLAS to an older kernel, which would slow NumPy and not its peers.
    env = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    for suite in chosen:
        print(f"\n## {suite}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{suite}"], env=env, check=True)
