"""Runs of update (1): descent, minibatch SGD with or without noise, and coupled pairs."""

from ._expansion import Expansion, expansion
from ._runs import Coupled, coupled, descend

__all__ = ["Coupled", "Expansion", "coupled", "descend", "expansion"]
