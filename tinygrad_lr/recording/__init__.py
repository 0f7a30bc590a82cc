"""`record()`: nodes remember where in the user's code they were made.

`statements` reads that code, `scopes` is what a node remembers, and `recorder` fills it in.
"""
