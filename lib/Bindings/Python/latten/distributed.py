"""Lazy collectives among the ranks of an MPI job, and data-parallel training.

Every rank must record the same collectives, in the same order.
"""

from ._latten._distributed import *
