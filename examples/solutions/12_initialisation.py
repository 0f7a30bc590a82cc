"""Solution to lesson 12. With ReLU, the gain that keeps the layers alike is √2."""

import numpy as np
from lessons import run_lesson

from tinygrad_lr import nn

lesson = run_lesson(12)


def growth(gain):
    """The size of the last hidden layer's activations, as a multiple of the first one's."""
    layers = [nn.ReLU() if isinstance(layer, nn.Tanh) else layer for layer in lesson.deep_net(gain)]
    net = nn.Sequential(*layers)
    return net[:-1](lesson.X).data.std() / net[:2](lesson.X).data.std()


# Weights of size gain/√n multiply the signal's mean square by gain². A ReLU zeroes half of the entries,
# which halves the mean square. So a layer multiplies the signal's size by gain/√2, and there are seven
# layers between the first and the last. One net can be lucky, so take the median of nine.
measured = {}
for gain in (1.0, 1.2, 1.4, 1.6, 1.8, 2.0):
    measured[gain] = np.median([growth(gain) for _ in range(9)])
    predicted = (gain / np.sqrt(2)) ** (lesson.DEPTH - 1)
    print(f"gain {gain}: the signal grows {measured[gain]:5.2f} times, against {predicted:5.2f} on paper")
    assert 2 / 3 < measured[gain] / predicted < 3 / 2

# This is known as He initialisation, and nn.MLP uses it for ReLU.
steadiest = min(measured, key=lambda gain: abs(np.log(measured[gain])))
library = nn.MLP([100, 100, 10], nn.ReLU, rng=0)[0].weight.data.std() * np.sqrt(100)
print(f"the steadiest gain is {steadiest}, and nn.MLP's is {library:.2f}")
assert steadiest == round(np.sqrt(2), 1)
assert abs(library - np.sqrt(2)) < 0.05
