"""Reverse-mode differentiation on NumPy alone.

Five files hold the idea. Read them in this order, with docs/engine.md beside you:

    op.py         an op is a function, with a derivative rule for each input
    ops.py        the table of ops
    record.py     what a node remembers
    value.py      how an op on numbers makes a node
    backward.py   the chain rule

`(a * a).log().backward()` takes this route:

    a * a         value.binary, then value.new_value
    .log()        value.unary, then value.new_value
    .backward()   node.run_backward, which calls backward.youngest_first, then backward.backpropagate
                  (by way of discarding.gradients), and then node.store_grads

Then `tensor` does for arrays what `value` does for numbers, and `node` holds what the two share.
Each of the other files has one small job, which its first line states.
"""
