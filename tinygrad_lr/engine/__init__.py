"""Reverse-mode differentiation on NumPy alone.

Read in this order: `op` (what an op is), `ops` (every derivative), `node` and `tensor` (the graph),
`backward` (the chain rule), `transforms` (gradients of functions).
"""
