"""From a file as someone saved it to a matrix of numbers. The mathematics knows nothing of this.

`sources` splits a file into cells, and `reading` finds the table among them. `cells` says what their
text means, `columns` and `numbers` read a column of them, and `kinds` recognises it. `choosing` and
`target` decide what to fit, and `model` saves that for new files.
"""

from ..extras import needs_extra

try:
    from .choosing import Dataset, choose
    from .model import Model
    from .reading import Table, read_table
except ModuleNotFoundError as error:
    packages = "polars python-calamine clevercsv charset-normalizer"
    raise ValueError(needs_extra("reading a table", packages)) from error

__all__ = ["read_table", "Table", "choose", "Dataset", "Model"]
