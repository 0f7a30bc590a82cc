"""`logistic.fit` against scikit-learn's solvers, statsmodels and glum.

A peer counts only if it reaches our coefficients to 1e-6, and it runs at the loosest tolerance that
does. Our time includes standard errors, which the peers are not asked for.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression

from tinygrad_lr import logistic, sigmoid

SIZES = [(100, 2), (1_000, 10), (10_000, 10), (10_000, 50), (100_000, 20), (1_000_000, 2), (1_000_000, 50)]
TOLERANCES = [1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-10, 1e-12]
SOLVERS = ["newton-cholesky", "lbfgs", "newton-cg", "liblinear", "sag", "saga"]
TRIAL_ROWS = 20_000  # a longer table is tried only by peers that came near the best on this many of its rows
NEAR = 4


def problem(n, p, badly_scaled):
    """Independent normal columns, the best case for gradient methods. Bad scaling adds units and offsets."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    y = (rng.random(n) < sigmoid(X @ rng.standard_normal(p) * 1.5 / np.sqrt(p) - 0.5)).astype(float)
    if badly_scaled:
        X += rng.uniform(0, 20, p)
        X *= np.logspace(-3, 3, p)
    return X, y


def ours(X, y):
    fit = logistic.fit(X, y)
    return np.append(fit.intercept, fit.coef)


def scikit_learn(solver, X, y, tol):
    C = 1e15 if solver == "liblinear" else np.inf
    model = LogisticRegression(C=C, solver=solver, tol=tol, max_iter=300, random_state=0).fit(X, y)
    return np.append(model.intercept_, model.coef_)


def statsmodels(X, y, tol):
    model = sm.Logit(y, np.column_stack([np.ones(len(X)), X]), check_rank=False, hasconst=True)
    return model.fit(disp=False, tol=tol).params


def glum(X, y, tol):
    model = GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=tol).fit(X, y)
    return np.append(model.intercept_, model.coef_)


PEERS = {f"scikit-learn {solver}": partial(scikit_learn, solver) for solver in SOLVERS}
PEERS |= {"statsmodels": statsmodels, "glum": glum}


def seconds(run):
    """The best of at least three runs, and of as many as fit in a third of a second."""
    times = []
    while len(times) < 3 or sum(times) < 0.3:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def race(X, y, names):
    """The time of each named peer that can agree with us. The error is per standard deviation of a column."""
    expected, units, times = ours(X, y), np.append(1, X.std(axis=0)), {}
    for name in names:
        for tol in TOLERANCES:
            start = time.perf_counter()
            if np.allclose(PEERS[name](X, y, tol) * units, expected * units, rtol=1e-6, atol=1e-6):
                times[name] = seconds(partial(PEERS[name], X, y, tol))
                break
            if time.perf_counter() - start > 0.1 + NEAR * min(times.values(), default=np.inf):
                break  # it is far behind already, and a tighter tolerance is only slower
    assert times, f"no peer agrees with our coefficients on a table of shape {X.shape}"
    return times


def extra_memory(X, y):
    """The peak of what a fit allocates, in copies of X."""
    tracemalloc.start()
    ours(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / X.nbytes


PANDAS = """
import json, sys, pandas, statsmodels.api as sm
table = pandas.read_csv(sys.argv[1]).dropna()
fit = sm.Logit(table.pop("y"), sm.add_constant(table)).fit(disp=False)
fit.summary()
print(json.dumps({"terms": [{"coef": coef} for coef in fit.params]}))
"""
# A child's peak memory starts from its parent's, so a small process stands between us and the command.
MEASURED = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


def start_to_exit(*arguments):
    """The coefficients that a Python command prints, its seconds, and its peak memory in MB."""
    command = [sys.executable, "-c", MEASURED, sys.executable, *arguments]
    done = subprocess.run(command, capture_output=True, check=True, text=True)
    elapsed, peak = map(float, done.stderr.split()[-2:])
    return [term["coef"] for term in json.loads(done.stdout)["terms"]], elapsed, peak / 1024


def race_commands(n, p):
    """The `fit` command on a CSV file, against a script that uses pandas and statsmodels."""
    with tempfile.TemporaryDirectory() as folder:
        path, header = f"{folder}/a.csv", ",".join([*(f"x{j}" for j in range(p)), "y"])
        np.savetxt(path, np.column_stack(problem(n, p, False)), "%.5g", ",", header=header, comments="")
        commands = [("-m", "tinygrad_lr", "fit", path, "--target", "y", "--json"), ("-c", PANDAS, path)]
        own, peer = zip(*([start_to_exit(*command) for command in commands] for _ in range(5)), strict=True)
    np.testing.assert_allclose(own[0][0], peer[0][0], atol=1e-6)
    (time_a, memory_a), (time_b, memory_b) = (np.median([run[1:] for run in runs], 0) for runs in (own, peer))
    cells = f"{time_a:.2f} s, {memory_a:.0f} MB | {time_b:.2f} s, {memory_b:.0f} MB | {time_b / time_a:.2f}x"
    print(f"| {n:,} × {p} | {cells} |", flush=True)


def main():
    print("| rows × columns | scaling | ours (ms) | fastest peer | its time (ms) | ratio |")
    print("|---|---|---:|---|---:|---:|")
    ratios = []
    with warnings.catch_warnings(action="ignore"):
        for n, p in SIZES:
            for scaling in ("good", "bad"):
                X, y = problem(n, p, scaling == "bad")
                times = race(X[:TRIAL_ROWS], y[:TRIAL_ROWS], PEERS)
                if n > TRIAL_ROWS:
                    times = race(X, y, [name for name in times if times[name] < NEAR * min(times.values())])
                peer, own = min(times, key=times.get), seconds(partial(ours, X, y))
                ratios.append(times[peer] / own)
                cells = f"{own * 1e3:.2f} | {peer} | {times[peer] * 1e3:.2f} | {ratios[-1]:.2f}x"
                print(f"| {n:,} × {p} | {scaling} | {cells} |", flush=True)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x.")
    print(f"Extra memory at {n:,} × {p}: {extra_memory(X, y):.2f} copies of X.")
    print("\n| a CSV file, from start to exit | `tinygrad-lr fit` | pandas with statsmodels | ratio |")
    print("|---|---|---|---:|")
    for n in (1_000, 100_000, 1_000_000):
        race_commands(n, 10)


if __name__ == "__main__":
    main()
