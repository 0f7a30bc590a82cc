"""Solution to lesson 6. A threshold of 0.5 is right when both errors cost the same."""

import numpy as np
from lessons import run_lesson

lesson = run_lesson(6)

# The break-even threshold is FALSE_ALARM / (FALSE_ALARM + MISS). That is 0.5 just when the two costs
# are equal, however large they are. Trying every threshold on the training rows comes close to it.
found = {}
for false_alarm, miss in [(1, 10), (1, 1), (7, 7), (10, 1)]:
    best = lesson.seen.best_threshold(false_positive=false_alarm, false_negative=miss)
    theory = false_alarm / (false_alarm + miss)
    print(f"false alarm {false_alarm:2}, miss {miss:2}: {theory:.3f} in theory, {best:.3f} on the rows")
    found[false_alarm, miss] = best
assert found[1, 1] == found[7, 7]
assert abs(found[1, 1] - 0.5) < 0.02
assert found[1, 10] < 0.25 and found[10, 1] > 0.75

# Accuracy counts every error as 1, so it is the cost of someone who minds both kinds alike. The lower
# threshold makes more errors, but it trades dear misses for cheap false alarms.
(usual, usual_cost), (cheap, cheap_cost) = lesson.judge(0.5), lesson.judge(lesson.best)
for scores, cost in [(usual, usual_cost), (cheap, cheap_cost)]:
    (_, false_alarms), (misses, _) = scores.confusion
    print(f"at {scores.threshold:.2f}: {misses:.0f} misses, {false_alarms:.0f} false alarms, cost {cost:.0f}")
    assert np.isclose(scores.accuracy, 1 - (misses + false_alarms) / len(lesson.held_out))
assert cheap.accuracy < usual.accuracy
assert cheap_cost < usual_cost
