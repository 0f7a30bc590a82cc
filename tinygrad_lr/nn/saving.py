"""Weights on disk: a safetensors file under PyTorch's names. Loading one never runs code."""

import json
from collections.abc import Mapping
from numbers import Number
from typing import Any

from ..engine.node import Node
from ..engine.op import Array
from ..files import PathLike, write_atomically
from .members import Holder, all_members, name_of, put
from .module import Module

VERSION_KEY, VERSION = "tinygrad_lr_format", "2"
ARRAYS_KEY = "tinygrad_lr_arrays"  # the names of the plain arrays, as a JSON list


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
    metadata = {VERSION_KEY: VERSION, ARRAYS_KEY: json.dumps(list(model._arrays()))}
    write_atomically(path, safetensors.numpy.save(model.state_dict(), metadata=metadata))


def load(model: Module, path: PathLike) -> None:
    """Fill the model from a file written by `save` or by PyTorch. On any error the model is unchanged."""
    import safetensors

    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            version = metadata.get(VERSION_KEY, VERSION)  # PyTorch writes none
            if version not in ("1", VERSION):
                raise ValueError(f"it has format version {version}, not {VERSION}: upgrade tinygrad_lr")
            names = file.keys()
            state = {name: file.get_tensor(name) for name in names}
        if version == "1":
            state = _not_in_version_1(model) | state
        places = _empty_places(model, json.loads(metadata.get(ARRAYS_KEY, "[]")))
        model.load_state_dict({name: array for name, array in state.items() if name not in places})
        for name in places.keys() & state.keys():
            put(*places[name], state[name])
    except safetensors.SafetensorError as error:
        raise ValueError(
            f"cannot load {path}: it is truncated, or not a safetensors file ({error})"
        ) from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"cannot load {path}: {error}") from None


def _empty_places(model: Module, names: list[str]) -> dict[str, tuple[Any, str]]:
    """Where to put those of the arrays that the model has yet to make, as after `self.mean = None`."""
    members, places = {name_of(path): x for path, x in all_members(model)}, {}
    for name in set(names) - model.state_dict().keys():
        holder_name, _, key = name.rpartition(".")
        holder = members.get(holder_name)
        if isinstance(holder, Module) and isinstance(getattr(holder, key, None), Number | None):
            places[name] = holder, key
    return places


def _not_in_version_1(model: Module) -> dict[str, Array]:
    """Version 1 did not look inside dataclasses and the like. The leaves there keep their values."""
    members = dict(all_members(model))

    def was_searched(x: Any) -> bool:
        return isinstance(x, (Holder, Mapping, list, tuple)) or hasattr(x, "parameters")

    leaves = {path: x for path, x in members.items() if isinstance(x, Node) and not x.op}
    saved = {
        x for path, x in leaves.items() if all(was_searched(members[path[:n]]) for n in range(len(path)))
    }
    return {name_of(path): x.to_numpy() for path, x in leaves.items() if x not in saved}
