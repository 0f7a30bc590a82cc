"""Lesson 6. Choosing a threshold.

A model gives a probability, and someone has to act on it. Cutting at 0.5 treats both errors
alike, but missing a cancer costs more than a second test.

The data is the Breast Cancer Wisconsin (Diagnostic) table of Wolberg, Street and Mangasarian,
as scikit-learn bundles it, so this lesson needs the extra `data`.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer

from tinygrad_lr import logistic, plots

MISS, FALSE_ALARM = 10, 1

table = load_breast_cancer()
X, malignant = table.data[:, :2], table.target == 0  # the cells' mean radius and texture
training, held_out = np.split(np.random.default_rng(0).permutation(len(X)), [400])
fit = logistic.fit(X[training], malignant[training])

# Raising the alarm costs (1 - p) * FALSE_ALARM on average, and keeping quiet costs p * MISS. They
# break even at the threshold below. We can also just try every threshold on the training rows.
in_theory = FALSE_ALARM / (FALSE_ALARM + MISS)
seen = fit.evaluate(X[training], malignant[training], held_out=False)
best = seen.best_threshold(false_positive=FALSE_ALARM, false_negative=MISS)
print(f"best threshold: {in_theory:.3f} in theory, {best:.3f} on the training rows\n")


# Then judge on rows that had no say in the weights or in the threshold.
def judge(threshold):
    scores = fit.evaluate(X[held_out], malignant[held_out], threshold, held_out=True)
    (_, false_alarms), (misses, _) = scores.confusion
    return scores, FALSE_ALARM * false_alarms + MISS * misses


for threshold in (0.5, best):
    scores, cost = judge(threshold)
    print(f"{scores}\n  cost {cost:.0f}\n")

_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
thresholds = np.linspace(0, 1, 101)
left.plot(thresholds, [judge(threshold)[1] for threshold in thresholds])
left.axvline(best, linestyle="--", color="grey")
left.set(xlabel="threshold (dashed: the one chosen)", ylabel="cost on the held-out rows")
plots.roc_curve(*scores.roc, right)
Path("lesson_output").mkdir(exist_ok=True)
plots.save(left, "lesson_output/06_threshold.png")

# Exercise: the cheaper threshold has the lower accuracy. At what costs is 0.5 the right choice? Give
# yours to seen.best_threshold(false_positive=..., false_negative=...), which should return 0.515.
