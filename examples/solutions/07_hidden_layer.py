"""Solution to lesson 7. Two hidden units can solve XOR, but training seldom finds out how."""

import numpy as np

from tinygrad_lr import datasets, nn


def accuracy(sizes, seed, X, y):
    net = nn.MLP(sizes, rng=seed)
    nn.train(net, X, y, epochs=60, progress=False, rng=0)
    return np.mean((net(X).data[:, 0] > 0) == y)


X, y = datasets.xor(rng=0)
solved = {}
for units in (1, 2, 3, 8):
    solved[units] = sum(accuracy([2, units, 1], seed, X, y) >= 0.99 for seed in range(10))
    print(f"XOR, with a hidden layer of {units}: {solved[units]} of 10 seeds solve it")

# One unit never can. The output only rises, or only falls, with that unit's weighted sum, so the
# boundary is still one straight line. At best it cuts off one cloud, and gets three in four right.
assert solved[1] == 0

# Two can: each cuts off one of two opposite clouds. But both must start out facing roughly the right
# way. A ReLU gets no gradient from the rows on which it is off, so a badly placed one tends to stay so.
assert solved[2] == 3  # the figure that the exercise gives

# Spare units are spare chances. That is one reason why nets are made wider than they need to be.
assert solved[2] < solved[3] <= solved[8] == 10

# Each unit adds one crease to the boundary, and a spiral needs many. A second layer folds the first
# one's creases again.
X, y = datasets.spirals(rng=0)
small, large = accuracy([2, 8, 1], 0, X, y), accuracy([2, 32, 32, 1], 0, X, y)
print(f"spirals: {small:.0%} right with 8 hidden units, and {large:.0%} with two layers of 32")
assert small < 0.8
assert large >= 0.99
