"""Showing a graph: `graph` reads it, `picture` draws it, and `steps` tells its two passes for `walk`."""
