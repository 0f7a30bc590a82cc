"""Nets, spelled as in PyTorch and built from the engine's ops."""

from .layers import MLP, Dropout, Embedding, LayerNorm, Linear, Neuron, ReLU, Sequential, Sigmoid, Tanh
from .losses import binary_cross_entropy, binary_cross_entropy_with_logits, cross_entropy, mse_loss
from .module import Module
from .saving import load, save
from .training import History, train

__all__ = [
    "Module", "Neuron", "Linear", "Sequential", "MLP",
    "ReLU", "Tanh", "Sigmoid", "Embedding", "LayerNorm", "Dropout",
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "mse_loss",
    "train", "History", "save", "load",
]  # fmt: skip
