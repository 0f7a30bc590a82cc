"""Solution to lesson 17. Derivatives carried forwards."""

import math

from lessons import run_lesson

from tinygrad_lr import Value

lesson = run_lesson(17)
w, b, loss = lesson.w, lesson.b, lesson.loss


# A node's slope is how fast it moves when the chosen leaf does. For single numbers, a rule at g = 1 is
# just the local derivative. So this is the chain rule again, multiplied out from the other end.
def forward(root, leaf):
    slopes = {}
    for node in lesson.inputs_first(root, {}):
        slopes[node] = 1.0 if node is leaf else 0.0
        values = [x.data if isinstance(x, Value) else x for x in node.inputs]
        for position, source in enumerate(node.inputs):
            if isinstance(source, Value):
                slopes[node] += slopes[source] * node.op.vjps[position](1.0, node.data, *values)
    return slopes[root]


# Yes, the loss gets w.grad. But b.grad takes a second pass, and a million weights would take a million.
# Going forwards gives every output's slope for one input. Going backwards gives one output's slope for
# every input, and training has one output, the loss.
for leaf in (w, b):
    slope = forward(loss, leaf)
    print(f"d{leaf.label}: {slope:.6f} forwards, {leaf.grad:.6f} backwards")
    assert math.isclose(slope, leaf.grad)
