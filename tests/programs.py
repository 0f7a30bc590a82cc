"""Random programs for Hypothesis: each line applies an op to earlier lines, so nodes are shared."""

import numpy as np
from hypothesis import strategies as st

# Written against a NumPy-like module, so that an oracle can run the same program. All are smooth
# and bounded enough for finite differences.
LINES = {
    "add": lambda xp, a, b: a + b,
    "sub": lambda xp, a, b: a - b,
    "mul": lambda xp, a, b: xp.tanh(a) * b,
    "div": lambda xp, a, b: a / (2 + xp.sin(b)),
    "square": lambda xp, a, b: xp.cos(a) ** 2,
    "pow": lambda xp, a, b: (2 + xp.cos(a)) ** xp.tanh(b),
    "exp": lambda xp, a, b: xp.exp(-xp.sin(a)),
    "log": lambda xp, a, b: xp.log(1 + a * a),
    "sqrt": lambda xp, a, b: xp.sqrt(1 + a * a) - 3 * b,
    "reflected": lambda xp, a, b: 2 - 1 / (2 + a * a),
}
ARRAY_LINES = {
    "mean": lambda xp, a, b: a - xp.mean(b),
    "sum": lambda xp, a, b: xp.tanh(xp.sum(a * b, axis=-1, keepdims=True)) + a,
    "matmul": lambda xp, a, b: xp.tanh(a) @ xp.transpose(xp.sin(b)) @ a,
    "index": lambda xp, a, b: a[[1, 1]] + b[::-1],
    "join": lambda xp, a, b: xp.concatenate([a[:1], b[1:]]),
}
KINKED_LINES = {
    "where": lambda xp, a, b: xp.where(a > b, a, 0.5 * b),
    "maximum": lambda xp, a, b: xp.maximum(a, b) + xp.abs(b),
    "clip": lambda xp, a, b: xp.clip(a, -0.5, 0.5),
    "max": lambda xp, a, b: a - xp.max(b, axis=0),
    "mask": lambda xp, a, b: a + xp.sum(b[b > 0]),
}
EVERY_LINE = LINES | ARRAY_LINES | KINKED_LINES


def programs(lines=LINES):
    line = st.tuples(st.sampled_from(sorted(lines)), st.integers(0, 20), st.integers(0, 20))
    return st.lists(line, min_size=1, max_size=8)


def run(program, *inputs, xp=np):
    values = list(inputs)
    for name, i, j in program:
        values.append(EVERY_LINE[name](xp, values[i % len(values)], values[j % len(values)]))
    return sum(values[1:], values[0])


generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)
