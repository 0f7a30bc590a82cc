"""The array that a result's `.data` hands out. Editing it could change nothing, so it refuses."""

from typing import Any, NoReturn

import numpy as np

from .op import Array


def read_only(values: Array) -> Array:
    view = np.asarray(values).view(ReadOnly if values.ndim else np.ndarray)
    view.flags.writeable = False
    return view


def _writing(method: Any) -> Any:
    return lambda array, *args: method(array, *args) if array.flags.writeable else refuse_to_edit()


def refuse_to_edit() -> NoReturn:
    raise ValueError(
        "this is the .data of a result, and editing it would change nothing else. To edit part of a leaf, "
        "index its .data: emb.weight.data[0] = 0. To train a scaled array, make it a leaf: Tensor(a * 0.1). "
        "For an array of your own, take .data.copy()"
    )


class ReadOnly(np.ndarray[Any, Any]):
    """It differs from any other read-only array only in its message, which says what to do."""

    __setitem__ = _writing(np.ndarray.__setitem__)
    __iadd__, __isub__ = _writing(np.ndarray.__iadd__), _writing(np.ndarray.__isub__)
    __imul__, __itruediv__ = _writing(np.ndarray.__imul__), _writing(np.ndarray.__itruediv__)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)  # what is computed from it is ordinary

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.array(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(np.asarray(self))
