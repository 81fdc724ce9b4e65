"""Optimizers, with PyTorch's arguments and results."""

from ._latten._optim import *
