"""Solution to lesson 13. A bias before batch norm has no gradient."""

import numpy as np
from lessons import run_lesson

from tinygrad_lr import nn

lesson = run_lesson(13, change=("bias=False", "bias=True"))
X, y, net = lesson.X, lesson.y, lesson.deep_net(normalised=True)
hidden = [layer for layer in net[:-1] if isinstance(layer, nn.Linear)]


def largest_bias_gradients():
    net.zero_grad()
    nn.binary_cross_entropy_with_logits(net(X)[:, 0], y).backward()
    return np.array([abs(layer.bias.grad).max() for layer in hidden])


net.train()
training = largest_bias_gradients()
print(f"in training, no hidden bias has a gradient above {training.max():.0e}, which is rounding")
assert training.max() < 1e-12

# Why? A bias adds the same amount to every row of its column, and so to the column's mean. Batch norm
# subtracts that mean, which takes the bias out again. What cannot move the loss has no gradient.
# Batch norm's own shift does the bias's job, which is why the lesson leaves the bias out.
before = net(X).data
hidden[0].bias.data = hidden[0].bias.data + 1
change = abs(net(X).data - before).max()
print(f"adding 1 to the first layer's biases moves the output by {change:.0e}")
assert change < 1e-9

# After eval(), what is subtracted is a stored average, which does not follow the bias. So it counts again.
net.eval()
evaluating = largest_bias_gradients()
print(f"after eval(), the gradients reach {evaluating.max():.0e}")
assert evaluating.min() > 1e-6
