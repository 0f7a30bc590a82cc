"""What to say when an optional dependency is missing. The package is not on PyPI, so its name is no help."""


def needs_extra(what: str, packages: str) -> str:
    return f'{what} needs the extra `data`: run pip install ".[data]" in the clone, or pip install {packages}'
