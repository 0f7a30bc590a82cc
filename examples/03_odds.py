"""Lesson 3. Probability, odds, logit and sigmoid.

A weighted sum can be any number, and a probability lies between 0 and 1. The odds, p / (1 - p),
lift the upper limit. Their logarithm, the logit, lifts the lower one. The sigmoid goes back.
"""

from pathlib import Path

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr import logistic, plots

print("    p    odds   logit  sigmoid(logit)")
for p in (0.01, 0.2, 0.5, 0.8, 0.99):
    print(f"{p:5.2f} {p / (1 - p):7.3f} {tl.logit(p):7.3f} {tl.sigmoid(tl.logit(p)):7.2f}")

# Sixty imagined students: the more hours they study, the likelier they are to pass.
rng = np.random.default_rng(1)
hours = np.sort(rng.uniform(0, 10, 60))
passed = (rng.random(60) < tl.sigmoid(1.2 * hours - 6)).astype(int)

# A straight line through their 0s and 1s predicts things that are not probabilities.
line = np.polyval(np.polyfit(hours, passed, 1), hours)
print(f"\nthe straight line runs from {line.min():.2f} to {line.max():.2f}")

# Logistic regression lays the straight line through the logit instead. So each hour adds the
# same amount to the logit, which multiplies the odds by the same factor.
fit = logistic.fit(hours[:, None], passed)
print(f"each hour multiplies the odds of passing by {np.exp(fit.coef[0]):.2f}")

ax = plots.logistic_curve(fit, hours, passed, feature="hours of study", outcome="passing")
ax.lines[0].set_label("logistic curve")
ax.plot(hours, line, "--", color="grey", label="straight line")
ax.legend(loc="center right")
Path("lesson_output").mkdir(exist_ok=True)
plots.save(ax, "lesson_output/03_curve.png")

# Exercise: from fit.coef and fit.intercept, find the hours at which passing is an even bet.
# If h is your answer, fit.predict_proba([[h]]) should give 0.5.
