"""Lesson 17. Your own backward pass.

The graph is not private. Each node has the op that made it, and that op's inputs. With those two
you can print a graph, or differentiate it yourself.
"""

import graphviz

import tinygrad_lr as tl
from tinygrad_lr import Value

w, b = Value(0.8, "w"), Value(-3.0, "b")
z = w * 4.86 + b
loss = -z.sigmoid().log() + 0.1 * w * w


# 1. Reading the graph. A leaf has no op. An input is a node, or a plain number such as 4.86.
def formula(x):
    if not isinstance(x, Value):
        return str(x)
    if x.op is None:
        return x.label
    return f"{x.op.name}({', '.join(formula(source) for source in x.inputs)})"


print(formula(loss))


# 2. An order. List each node after its inputs. Read backwards, that puts each node after its users.
def inputs_first(node, listed):
    for source in node.inputs:
        if isinstance(source, Value) and source not in listed:
            inputs_first(source, listed)
    listed[node] = None
    return listed


# 3. The chain rule. An op has one rule per input, which takes the gradient g, the output and the inputs.
def backward(root):
    grads = {root: 1.0}
    for node in reversed(inputs_first(root, {})):
        values = [x.data if isinstance(x, Value) else x for x in node.inputs]
        for position, source in enumerate(node.inputs):
            if isinstance(source, Value):
                share = node.op.vjps[position](grads[node], node.data, *values)
                grads[source] = grads.get(source, 0.0) + share
    return grads


mine = backward(loss)
loss.backward()
for leaf in (w, b):
    print(f"d{leaf.label}: {mine[leaf]:.6f} from this loop, {leaf.grad:.6f} from the library")
    assert abs(mine[leaf] - leaf.grad) < 1e-12

# 4. A drawing of your own is the same walk. Here is one in Graphviz's language, and ours beside it.
dot = graphviz.Digraph()
for node, g in mine.items():
    dot.node(str(id(node)), f"{node.label or node.op.name}: {g:.3f}")
    dot.edges((str(id(source)), str(id(node))) for source in node.inputs if isinstance(source, Value))
print(f"your drawing has {len(dot.body)} lines of DOT")
print("drew", tl.draw(loss).render("lesson_output/17_graph.png"))

# Exercise: make a forward pass of derivatives. Give w the slope 1 and b the slope 0, visit the nodes
# inputs first, and add up each input's slope times its rule at g = 1. The loss's slope should equal
# w.grad. What does it take to get b.grad too?
