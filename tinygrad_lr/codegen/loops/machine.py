"""Kernels as machine code. Each distinct one is compiled once, and kept in the user's cache folder."""

import hashlib
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ...files import write_atomically

try:
    import numba
    import platformdirs
    import scipy.linalg  # noqa: F401, as numba takes its BLAS from here
except ImportError as error:
    raise ImportError(
        'backend="numba" needs the extra `fast`: run pip install ".[fast]" in the clone, '
        "or pip install numba scipy platformdirs"
    ) from error

HEADER = '''import numpy as np
from numba import njit


@njit(fastmath={"reassoc"})
def add(total, x):
    """The terms of a sum may be added in any order, and so several at a time."""
    return total + x'''
DECORATOR = '@njit(error_model="numpy")'  # so that 1 / 0 is inf
Signature = tuple[tuple[np.dtype[Any], int], ...]  # each input's type and number of axes

_shared: dict[str, Any] = {}
exec(HEADER, _shared)


def compile_all(kernels: Sequence[tuple[str, Signature]]) -> list[Callable[..., Any]]:
    from tqdm import tqdm

    shown = tqdm(kernels, "compiling", unit="loop", delay=2, leave=False, disable=not sys.stderr)
    return [_compiled(*kernel) for kernel in shown]


@cache
def _compiled(text: str, signature: Signature) -> Callable[..., Any]:
    """numba caches beside a function's file. So each kernel gets a file, named by its contents."""
    name = (
        "tinygrad_lr_"
        + hashlib.sha256(f"{HEADER}{text}{signature}{numba.__version__}".encode()).hexdigest()[:32]
    )
    path = _file_for(name, text)
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(np=np, add=_shared["add"])
    exec(compile(text, path or "<kernel>", "exec"), vars(module))  # the text in hand, and never the file's
    types = [numba.from_dtype(dtype) for dtype, _ in signature]
    types = [
        numba.types.Array(x, n, "C", readonly=True) if n else x
        for x, (_, n) in zip(types, signature, strict=True)
    ]
    function: Callable[..., Any] = module.kernel
    if path:
        with suppress(Exception):  # a cache that is damaged, or cannot be written, only costs time
            return numba.njit(tuple(types), error_model="numpy", cache=True)(function)  # type: ignore[no-any-return]
    return numba.njit(tuple(types), error_model="numpy")(function)  # type: ignore[no-any-return]


def _file_for(name: str, text: str) -> str | None:
    """None if the folder cannot be used. Code is loaded from there, so nobody else may write into it."""
    folder = Path(os.environ.get("TINYGRAD_LR_CACHE") or platformdirs.user_cache_dir("tinygrad_lr"))
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        status, path = folder.stat(), folder / f"{name}.py"
        if os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & 0o022):
            if not path.exists():
                write_atomically(path, text.encode())
            return str(path)
    return None
