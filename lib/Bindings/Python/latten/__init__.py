"""Lazy tensors: operations are recorded, then fused and compiled when needed.

This namespace implements the Python array API standard for real types.
"""

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from . import distributed as distributed
from . import nn as nn
from . import optim as optim
from . import random as random
from ._compile import compile as compile
from ._gradients import no_grad as no_grad
from ._inspection import Info as _Info
from ._inspection import finfo as finfo
from ._inspection import iinfo as iinfo
from ._inspection import isdtype as isdtype
from ._latten import *
from ._latten import DType as DType

__array_api_version__ = "2024.12"
__array_namespace_info__ = _Info

newaxis = None

bool = DType.bool
int8 = DType.int8
int16 = DType.int16
int32 = DType.int32
int64 = DType.int64
uint8 = DType.uint8
uint16 = DType.uint16
uint32 = DType.uint32
uint64 = DType.uint64
float16 = DType.float16
bfloat16 = DType.bfloat16
float32 = DType.float32
float64 = DType.float64
