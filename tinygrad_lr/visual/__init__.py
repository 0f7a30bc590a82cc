"""Showing a graph: `graph` reads it, `picture` draws it, and `steps` retells its two passes for `walk` and `page`."""
