"""Derivatives of functions, as in JAX. `linearizing` has the one idea, and `derivatives` its uses."""
