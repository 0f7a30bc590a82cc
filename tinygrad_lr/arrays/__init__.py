"""The rest of NumPy's vocabulary. Importing this teaches it to nodes.

`defining` turns one of NumPy's functions into an op. The other modules each define a family.
"""

from . import entrywise, linalg, methods, moving, products, reductions
from .defining import DEFINED

__all__ = ["DEFINED", "entrywise", "linalg", "methods", "moving", "products", "reductions"]
