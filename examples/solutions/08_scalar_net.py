"""Solution to lesson 8. Counting the nodes of one step."""

import numpy as np
from lessons import run_lesson

from tinygrad_lr import Tensor, Value

lesson = run_lesson(8)

# A neuron of n inputs makes n products and n sums, as the bias starts the sum off. So one row makes:
hidden = 8 * (2 + 2 + 1)  # eight neurons of two inputs, each with a tanh
last = 8 + 8  # one neuron of eight inputs
row_loss = 3 + 1  # softplus, y * z and their difference, and then adding that to the total
on_paper = 60 * (hidden + last + row_loss) + 1  # the total is divided by 60 once


# To check, walk back from the loss. The parameters have no op: they were there before the step.
def count_nodes(loss):
    found, waiting = {loss}, [loss]
    while waiting:
        for source in waiting.pop().inputs:
            if isinstance(source, Value | Tensor) and source.op and source not in found:
                found.add(source)
                waiting.append(source)
    return len(found)


on_values = lesson.loss()
print(f"Values:  {on_paper} nodes on paper, {count_nodes(on_values)} in the graph")
assert count_nodes(on_values) == on_paper

# The same weights as matrices give the same loss. The arithmetic is no less, but a node now holds a
# whole layer for all 60 rows, and making nodes is what takes the time.
W = Tensor([[w.data for w in neuron.weights] for neuron in lesson.hidden])
b = Tensor([neuron.bias.data for neuron in lesson.hidden])
v, c = Tensor([w.data for w in lesson.last.weights]), Tensor(lesson.last.bias.data)
z = (lesson.X @ W.T + b).tanh() @ v + c
on_tensors = (z.softplus() - lesson.y * z).mean()
print(f"Tensors: {count_nodes(on_tensors)} nodes")
assert np.isclose(on_tensors.item(), on_values.data)
assert count_nodes(on_tensors) <= 12
