"""From a file as someone saved it to a matrix of numbers. The mathematics knows nothing of this.

`reading` finds the rows, `cells` says what their text means, `columns` reads a column of them,
`kinds` recognises it, `choosing` decides what to fit, and `model` saves that for new files.
"""

from .choosing import Dataset, choose
from .model import Model
from .reading import Table, read_table

__all__ = ["read_table", "Table", "choose", "Dataset", "Model"]
