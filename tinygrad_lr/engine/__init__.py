"""Reverse-mode differentiation on NumPy alone.

Five files hold the idea. Read them in this order, with docs/engine.md beside you:

    op.py         an op is a function, with a derivative rule for each input
    ops.py        the table of ops
    record.py     what a node remembers
    value.py      how an op on numbers makes a node
    backward.py   the chain rule

Then `tensor` does for arrays what `value` does for numbers, and `node` holds what the two share.
Each of the other files has one small job, which its first line states.
"""
