"""`backend="numba"`: the same terms, as loops that do many ops in one pass over memory.

`opening` breaks fused ops into plain ones, and `entries` says what each op does to one entry. `plan`
decides which terms share a loop, `kernel` writes those loops, and `source` the function that calls
them. `machine` has numba compile them, and `updates` does all this for an optimizer's step.
"""
