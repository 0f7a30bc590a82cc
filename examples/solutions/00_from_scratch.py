"""Solution to lesson 0. Adding tanh, and why gradients must be added."""

import math

from lessons import run_lesson

import tinygrad_lr as tl

lesson = run_lesson(0)
Number, add, mul, exp, log = lesson.Number, lesson.add, lesson.mul, lesson.exp, lesson.log


# A new op is a value and a slope. The slope of tanh is 1 - tanh².
def tanh(a):
    out = math.tanh(a.data)
    return Number(out, [(a, 1 - out**2)])


a = Number(0.5)
lesson.backward(tanh(a))
print(f"slope of tanh at 0.5: {a.grad:.6f}")
assert math.isclose(a.grad, tl.grad(tl.tanh)(0.5))


def forgetful_backward(result):
    result.grad = 1.0
    for number in lesson.youngest_first(result):
        for source, slope in number.inputs:
            source.grad = number.grad * slope  # this was +=


w, x = Number(0.8), Number(-1.5)
forgetful_backward(add(log(add(Number(1.0), exp(mul(w, x)))), mul(w, w)))
print(f"with +=: dw {lesson.w.grad:9.6f}, dx {lesson.x.grad:.6f}")
print(f"with  =: dw {w.grad:9.6f}, dx {x.grad:.6f}")

# x is used once, so it gets one share of gradient, and there is nothing to overwrite.
assert math.isclose(x.grad, lesson.x.grad)

# w is used three times, and each share wipes out the one before. The last to arrive is from the oldest
# use, w * x. What is lost is the two shares from w * w, which come to 2w.
assert math.isclose(lesson.w.grad - w.grad, 2 * w.data)
