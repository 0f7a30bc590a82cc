"""Solution to lesson 23. The whole gradient as one pair of loops."""

import numpy as np
from lessons import run_lesson

lesson = run_lesson(23)


def gradient(w, x, y):
    rows, columns = x.shape
    d_w = np.zeros(columns)
    for i in range(rows):
        for j in range(columns):
            z = w[j] * x[i, j]
            if z > 0:  # elsewhere the ReLU is flat, and sends back nothing
                d_error = 2 * (z - y[i, j]) / columns
                d_w[j] += d_error * x[i, j]  # w[j] is used by every row, so its shares add up
    return d_w


args = lesson.example(100)
print("by hand: ", gradient(*args)[:4])
print("compiled:", lesson.in_numpy(*args)[:4])
assert np.allclose(gradient(*args), lesson.in_numpy(*args))
