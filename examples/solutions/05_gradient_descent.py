"""Solution to lesson 5. A flat loss curve is not the bottom, and centring the features gets there."""

import numpy as np
from lessons import run_lesson

import tinygrad_lr as tl
from tinygrad_lr import nn

lesson = run_lesson(5)
X, y = lesson.X, lesson.y

# No, it is not the bottom. The loss is only a little too high, but the weights are far off.
fit = tl.logistic.fit(X, y)
bottom = -fit.log_likelihood / len(y)
print(f"the bottom: loss {bottom:.4f}, w = {fit.coef.round(3)}")
print(f"the lesson: loss {lesson.losses[-1]:.4f}, w = {lesson.neuron.weight.data.round(3)}")
assert lesson.losses[-1] > bottom + 0.02

# With centred columns, the same thousand steps at the same rate arrive.
means = X.mean(axis=0)
lesson.X = X - means
neuron, losses, _ = lesson.descend(rate=0.2)
print(f"centred:    loss {losses[-1]:.4f}, w = {neuron.weight.data.round(3)}")
assert np.isclose(losses[-1], bottom)
assert np.allclose(neuron.weight.data, fit.coef, atol=1e-4)

# It is the same model. w·(x - means) + b is w·x + (b - w·means), so only the bias is different.
assert np.isclose(neuron.bias.item() - neuron.weight.data @ means, fit.intercept, atol=1e-3)


# Why does centring help? Hours are all positive, so raising a weight raises every z, much as raising
# the bias does. The loss is steep if both go up, and nearly flat if one goes up as the other goes down.
# That is a narrow valley: the rate must suit its steep sides, and so we crawl along its floor.
# To measure how narrow, divide the greatest curvature at the bottom by the least.
def narrowness(rows, bias):
    def loss(weights):
        return nn.binary_cross_entropy_with_logits(rows @ weights[:2] + weights[2], y)

    return np.linalg.cond(tl.hessian(loss)(np.append(fit.coef, bias)))


before, after = narrowness(X, fit.intercept), narrowness(X - means, neuron.bias.item())
print(f"the valley's narrowness: {before:.0f} before centring, {after:.0f} after")
assert before > 10 * after
