import operator
import os
from functools import partial

import numpy as np
import pytest

import tinygrad_lr as tl
from tinygrad_lr.codegen import pure, recorder, segment
from tinygrad_lr.codegen.loops import machine


@pytest.fixture
def events(monkeypatch):
    """A log: "record" when a call is recorded, "write" when code is written, and "run" when it runs."""
    seen = []

    def note(owner, method, word):
        original = getattr(owner, method)
        monkeypatch.setattr(
            owner, method, lambda *args, **kwargs: seen.append(word) or original(*args, **kwargs)
        )

    note(recorder.Recorder, "__init__", "record")
    note(segment.Code, "__init__", "write")
    note(segment.Code, "run", "run")
    note(pure.Program, "run", "run")
    return seen


@pytest.fixture
def loops_in_python(monkeypatch):
    """Python runs the kernels, as numba takes a second over each. With COMPILE_ALL_LOOPS=1, numba does."""

    def interpreted(text, signature):
        namespace = {"np": np, "add": operator.add}
        exec(text, namespace)

        def kernel(*args):
            assert tuple((np.result_type(x), np.ndim(x)) for x in args) == signature
            assert all(np.asarray(x).flags.c_contiguous for x in args)
            with np.errstate(all="ignore"):
                return namespace["kernel"](*args)

        return kernel

    if not os.environ.get("COMPILE_ALL_LOOPS"):
        monkeypatch.setattr(machine, "_compiled", interpreted)


@pytest.fixture(params=["numpy", "numba"])
def each_backend(request, monkeypatch, loops_in_python):
    monkeypatch.setitem(vars(tl), "compile", partial(tl.compile, backend=request.param))
