"""A function as straight-line NumPy: `tracer` records it, `source` writes it out, `compiled` runs it."""
