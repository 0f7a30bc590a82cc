import dataclasses
import json
import os
import struct
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy

from tinygrad_lr import Tensor, Value, nn, optim


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def test_trained_shared_frozen_and_scalar_weights_come_back(path):
    def build(seed):
        model = nn.MLP([2, 3, 2], rng=seed)
        model.scale, model.tied = Value(seed + 1), model[0].weight
        model[2].bias.requires_grad = False
        return model

    model, fresh = build(0), build(1)
    (np.ones((4, 2)) @ model[0].weight.T * [1, 2, 3]).sum().backward()  # leaves a transposed array behind
    optim.SGD(model.parameters(), 0.1).step()
    nn.save(model, path)
    nn.load(fresh, path)
    np.testing.assert_equal(fresh.state_dict(), model.state_dict())
    assert fresh.scale.data == 1 and fresh.tied is fresh[0].weight


def test_format_version_1_opens(path):
    header = {
        "__metadata__": {"tinygrad_lr_format": "1"},
        "bias": {"dtype": "F64", "shape": [], "data_offsets": [0, 8]},
        "weight": {"dtype": "F64", "shape": [2], "data_offsets": [8, 24]},
    }
    text, neuron = json.dumps(header).encode(), nn.Neuron(2)
    path.write_bytes(struct.pack("<Q", len(text)) + text + struct.pack("<3d", -7, 0.8, 0.6))
    nn.load(neuron, path)
    assert neuron.logit([4.86, 9.64]).item() == pytest.approx(2.672)
    nn.save(neuron, path)
    assert b'"tinygrad_lr_format":"2"' in path.read_bytes()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda state: safetensors.numpy.save(state)[:-5], "truncated"),
        (lambda state: b"", "truncated"),
        (lambda state: safetensors.numpy.save({"weight": state["weight"]}), "missing key 'bias'"),
        (lambda state: safetensors.numpy.save(state | {"extra": np.ones(1)}), "unexpected key 'extra'"),
        (
            lambda state: safetensors.numpy.save(state | {"bias": np.ones(5)}),
            r"'bias' has shape \(5,\).*\(3,\)",
        ),
        (lambda state: safetensors.numpy.save(state, {"tinygrad_lr_format": "3"}), "version 3"),
    ],
)
def test_a_bad_file_is_named_and_changes_nothing(path, spoil, message):
    model = nn.Linear(2, 3)
    before = model.state_dict()
    path.write_bytes(spoil(nn.Linear(2, 3).state_dict()))
    with pytest.raises(ValueError, match=f"model.safetensors.*{message}"):
        nn.load(model, path)
    np.testing.assert_equal(model.state_dict(), before)


def test_a_failed_save_leaves_the_old_file_whole(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="model.safetensors"):
        nn.save(nn.Neuron(2), path)
    assert path.read_bytes() == b"old" and list(path.parent.iterdir()) == [path]


def test_files_pass_to_pytorch_and_back(path, torch):
    from safetensors.torch import load_file, save_file

    def build():
        return torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.ReLU(), torch.nn.Linear(3, 1))

    ours, theirs, X = nn.MLP([2, 3, 1]), build(), torch.rand(5, 2)
    nn.save(ours, path)
    theirs.load_state_dict(load_file(path))
    np.testing.assert_allclose(ours(X.numpy()).data, theirs(X).detach(), atol=1e-6)
    theirs = build()
    save_file(theirs.state_dict(), path)
    nn.load(ours, path)
    np.testing.assert_allclose(ours(X.numpy()).data, theirs(X).detach(), atol=1e-6)


class Centred(nn.Module):
    def __init__(self, mean):
        self.layer, self.mean, self._scratch = nn.Linear(2, 1, rng=0), mean, np.ones(3)


@pytest.mark.parametrize("before_fitting", [np.zeros(2), None, 0.0])
def test_a_plain_array_comes_back(path, before_fitting):
    nn.save(Centred(np.array([1.0, 2.0])), path)
    nn.load(fresh := Centred(before_fitting), path)
    assert fresh.mean.tolist() == [1, 2]
    assert list(fresh.state_dict()) == ["layer.weight", "layer.bias", "mean"]


def test_loading_does_not_write_into_the_array_that_the_model_was_given(path):
    nn.save(Centred(np.ones(2)), path)
    nn.load(Centred(mine := np.zeros(2)), path)
    assert not mine.any()


@pytest.mark.parametrize("metadata", [{"tinygrad_lr_format": "1"}, None])
def test_a_file_without_the_plain_arrays_loads(path, metadata):
    path.write_bytes(
        safetensors.numpy.save({"layer.weight": np.ones((1, 2)), "layer.bias": np.ones(1)}, metadata)
    )
    nn.load(model := Centred(np.array([1.0, 0.0])), path)
    assert (model.layer(model.mean).item(), model.mean.tolist()) == (2, [1, 0])


class Plain:
    def __init__(self, layer):
        self.layer = layer


@pytest.mark.parametrize(
    "holder", [dataclasses.make_dataclass("Parts", ["layer"], slots=True), SimpleNamespace, Plain]
)
def test_a_layer_in_a_dataclass_or_a_plain_object_is_trained_and_saved(path, holder):
    model, fresh = nn.Module(), nn.Module()
    model.parts, fresh.parts = (holder(layer=nn.Linear(1, 1, rng=seed)) for seed in (0, 1))
    nn.save(model, path)
    nn.load(fresh, path)
    assert [name for name, _ in model.named_parameters()] == ["parts.layer.weight", "parts.layer.bias"]
    assert fresh.parts.layer.weight.item() == model.parts.layer.weight.item()


def test_a_version_1_file_opens_without_the_layers_that_it_left_out(path):
    model = nn.Module()
    model.scale, model.parts = Value(1.0), SimpleNamespace(layer=nn.Linear(1, 1))
    path.write_bytes(safetensors.numpy.save({"scale": np.array(3.0)}, {"tinygrad_lr_format": "1"}))
    nn.load(model, path)
    assert model.scale.data == 3


@pytest.mark.parametrize("counts", [Tensor([0, 0], requires_grad=False), np.zeros(2, int)])
def test_fractions_are_not_rounded_into_integers(counts):
    model = nn.Module()
    model.counts = counts
    with pytest.raises(ValueError, match="'counts' is int64"):
        model.load_state_dict({"counts": [0.5, 2.7]})
    model.load_state_dict({"counts": [1.0, 2.0]})
    assert model.state_dict()["counts"].tolist() == [1, 2]
