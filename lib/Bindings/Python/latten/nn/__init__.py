"""Neural network functions and modules."""

from .._latten._nn import *
from .._latten._nn import BatchNorm as BatchNorm
from .._latten._nn import utils as utils
from ._containers import ModuleDict as ModuleDict
from ._containers import ModuleList as ModuleList
from ._containers import Sequential as Sequential

BatchNorm1d = BatchNorm2d = BatchNorm3d = BatchNorm
