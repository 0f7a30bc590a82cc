"""Lesson 0. An engine from scratch.

Automatic differentiation needs three ideas: remember how each number was made, know the slope of
each small step, and multiply the slopes back along the way. Here they are, one at a time.
"""

import itertools
import math

import tinygrad_lr as tl

# 1. A number that remembers. Besides its value it keeps its inputs, each with a local derivative:
#    how fast this number moves when that input does.
clock = itertools.count()


class Number:
    def __init__(self, data, inputs=()):
        self.data = data
        self.inputs = inputs
        self.grad = 0.0
        self.index = next(clock)


# 2. Four ops. Each works out its value, and its slope with respect to each input.
def add(a, b):
    return Number(a.data + b.data, [(a, 1.0), (b, 1.0)])


def mul(a, b):
    return Number(a.data * b.data, [(a, b.data), (b, a.data)])


def exp(a):
    return Number(math.exp(a.data), [(a, math.exp(a.data))])


def log(a):
    return Number(math.log(a.data), [(a, 1 / a.data)])


# 3. An order. A number must hear from everything that used it before it passes anything on.
#    Whatever used it was made after it, so youngest first will do.
def youngest_first(result):
    found, waiting = {result}, [result]
    while waiting:
        for source, _ in waiting.pop().inputs:
            if source not in found:
                found.add(source)
                waiting.append(source)
    return sorted(found, key=lambda number: -number.index)


# 4. The chain rule: gradient so far, times local derivative, added to the input's gradient.
def backward(result):
    result.grad = 1.0
    for number in youngest_first(result):
        for source, slope in number.inputs:
            source.grad += number.grad * slope


# That is the whole engine. Try it on log(1 + exp(w * x)) + w * w, in which w is used three times.
my_w, my_x = Number(0.8), Number(-1.5)
mine = add(log(add(Number(1.0), exp(mul(my_w, my_x)))), mul(my_w, my_w))
backward(mine)

# The library does the same, with operators for the functions.
w, x = tl.Value(0.8), tl.Value(-1.5)
y = tl.log(1 + tl.exp(w * x)) + w * w
y.backward()

for name, ours, theirs in [("y", mine.data, y.data), ("dw", my_w.grad, w.grad), ("dx", my_x.grad, x.grad)]:
    print(f"{name:>2}: {ours:9.6f} from scratch, {theirs:9.6f} from the library")
    assert math.isclose(ours, theirs)
print("drew", tl.draw(y).render("lesson_output/00_graph.png"))

# Exercise: add tanh, and check its gradient at 0.5 against tl.grad(tl.tanh)(0.5). Then change += to =
# in backward, and run the comparison above again. Which gradient goes wrong, and why?
