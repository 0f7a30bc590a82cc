"""Solution to lesson 21. The first layer's gradients."""

from lessons import run_lesson

lesson = run_lesson(21)

# tanh works entry by entry, so its rule is a plain product. Its slope is 1 - h².
d_z = lesson.d_h * (1 - lesson.h.data**2)

# The first layer is like the second, with X in place of h.
d_W1 = lesson.X.T @ d_z
d_b1 = d_z.sum(axis=0)

report = lesson.walk.check({"z": d_z, "W1": d_W1, "b1": d_b1})
print(report)
assert report.ok
