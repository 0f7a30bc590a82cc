"""Solution to lesson 14. The convolutional net suffers less when the pictures move.

This runs lessons 11 and 14 for their trained nets, so it needs the extra `data`.
"""

import numpy as np
from lessons import run_lesson

lesson = run_lesson(14)
convnet, mlp = lesson.net, run_lesson(11).net  # both lessons hold out the same pictures
pictures, moved = lesson.X_test, np.roll(lesson.X_test, 1, axis=-1)


def accuracy(net, inputs):
    return np.mean(net(inputs).data.argmax(axis=1) == lesson.y_test)


lost = {}
for name, net, shape in [("convnet", convnet, (-1, 1, 8, 8)), ("lesson 11's net", mlp, (-1, 64))]:
    before, after = accuracy(net, pictures.reshape(shape)), accuracy(net, moved.reshape(shape))
    print(f"{name}: {before:.0%} right, and {after:.0%} once the pictures move")
    lost[name] = before - after

# Lesson 11's net has separate weights for each pixel, so a moved stroke meets weights that were
# learned for something else.
assert lost["lesson 11's net"] > 2 * lost["convnet"]

# A filter has the same weights everywhere. Move the picture, and what the filter finds just moves with
# it, away from the edges. Pooling then hides a move that stays inside one 2 × 2 block.
filters = convnet[0]
assert np.allclose(filters(moved).data[..., 2:-1], filters(pictures).data[..., 1:-2])

# It still loses some. Half of the columns cross into the next block, and the last layer has separate
# weights for each place.
assert lost["convnet"] > 0.05
