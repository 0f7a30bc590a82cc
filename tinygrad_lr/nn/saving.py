"""Weights on disk: a safetensors file under PyTorch's names. Loading one never runs code."""

from ..files import PathLike, write_atomically
from .module import Module

VERSION_KEY, VERSION = "tinygrad_lr_format", "1"


def save(model: Module, path: PathLike) -> None:
    """Write the model's `state_dict`. If that fails, a file already there stays whole.

    >>> import tempfile
    >>> from tinygrad_lr import nn
    >>> trained, fresh = nn.Neuron(2), nn.Neuron(2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(trained, f"{folder}/neuron.safetensors")
    ...     load(fresh, f"{folder}/neuron.safetensors")
    >>> fresh.bias.item() == trained.bias.item()
    True
    """
    import safetensors.numpy

    if not isinstance(model, Module):
        raise TypeError(f"save takes the model itself, not a {type(model).__name__}")
    write_atomically(path, safetensors.numpy.save(model.state_dict(), metadata={VERSION_KEY: VERSION}))


def load(model: Module, path: PathLike) -> None:
    """Fill the model from a file written by `save` or by PyTorch. On any error the model is unchanged."""
    import safetensors

    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            version = (file.metadata() or {}).get(VERSION_KEY, VERSION)  # PyTorch writes none
            if version != VERSION:
                raise ValueError(f"it has format version {version}, not {VERSION}: upgrade tinygrad_lr")
            names = file.keys()
            state = {name: file.get_tensor(name) for name in names}
        model.load_state_dict(state)
    except safetensors.SafetensorError as error:
        raise ValueError(
            f"cannot load {path}: it is truncated, or not a safetensors file ({error})"
        ) from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"cannot load {path}: {error}") from None
