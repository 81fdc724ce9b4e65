"""Neural network functions."""

from ._latten._nn import *
