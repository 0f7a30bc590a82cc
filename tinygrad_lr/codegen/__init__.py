"""A function as straight-line NumPy.

The first call runs as usual, while a `recorder` lists its `steps`. On later calls a `follower`
checks each op against that list and hands back `placeholders`, computing nothing. When a value is
needed, `translation` turns the steps into terms, `source` writes those out, and the code runs.
`compiled` chooses among these on each call, and `pure` skips the function's Python altogether.
The other of the two `backends` writes the terms as `loops`.
"""
