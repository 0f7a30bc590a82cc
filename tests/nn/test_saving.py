import json
import os
import struct

import numpy as np
import pytest
import safetensors.numpy

from tinygrad_lr import Value, nn, optim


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
    assert b'"tinygrad_lr_format":"1"' in path.read_bytes()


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
        (lambda state: safetensors.numpy.save(state, {"tinygrad_lr_format": "2"}), "version 2"),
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
