"""Nets, spelled as in PyTorch and built from the engine's ops."""

from .batch_norm import BatchNorm1d, BatchNorm2d
from .clipping import clip_grad_norm_
from .convolution import AvgPool2d, Conv2d, Flatten, MaxPool2d
from .layers import GELU, MLP, Dropout, Embedding, LayerNorm, Linear, Neuron, ReLU, Sequential, Sigmoid, Tanh
from .losses import binary_cross_entropy, binary_cross_entropy_with_logits, cross_entropy, mse_loss
from .module import Module
from .recurrent import LSTMCell, RNNCell
from .saving import load, save
from .training import History, train

__all__ = [
    "Module", "Neuron", "Linear", "Sequential", "MLP",
    "ReLU", "Tanh", "Sigmoid", "GELU", "Embedding", "LayerNorm", "Dropout",
    "Conv2d", "MaxPool2d", "AvgPool2d", "Flatten", "BatchNorm1d", "BatchNorm2d", "RNNCell", "LSTMCell",
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "mse_loss",
    "clip_grad_norm_", "train", "History", "save", "load",
]  # fmt: skip
