"""Solution to lesson 3. The hours at which passing is an even bet."""

import numpy as np
from lessons import run_lesson

fit = run_lesson(3).fit

# An even bet has odds of 1, and so a logit of log(1) = 0. The logit is coef * hours + intercept,
# which is 0 at hours = -intercept / coef.
hours = -fit.intercept / fit.coef[0]
before, at, after = fit.predict_proba([[hours - 1], [hours], [hours + 1]])
print(f"passing is an even bet at {hours:.2f} hours")
print(f"an hour less gives p = {before:.3f}, and an hour more gives p = {after:.3f}")
assert np.isclose(at, 0.5)

# The students were made with the logit 1.2 * hours - 6, which is 0 at 5 hours. Sixty of them are
# enough to come near that, and too few to hit it.
assert abs(hours - 5) < 0.5
