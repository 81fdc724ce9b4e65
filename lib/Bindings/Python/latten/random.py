"""Random numbers from one counter-based stream.

A draw takes its place in the stream when it is recorded, not when it runs.
"""

from ._latten._random import *
