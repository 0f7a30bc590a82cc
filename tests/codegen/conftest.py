import pytest

from tinygrad_lr.codegen import pure, recorder, segment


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
