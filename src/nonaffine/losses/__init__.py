"""Families of n losses on one parameter space of dimension d.

A family is immutable. Its methods take one point, shape ``(d,)``, or a batch of them, shape
``(..., d)``. Quadratic families compute in Fractions when some number is a Fraction and none
is a float. A call that needs an array of over 2**28 numbers is refused.
"""

from ._aggregation import aggregate as aggregate
from ._arrays import indices as indices
from ._clients import Clients
from ._clients import formula_of as formula_of
from ._clients import gradient_eps as gradient_eps
from ._family import Losses
from ._family import common_size as common_size
from ._family import points_for as points_for
from ._formula import Formula
from ._linear import LeastSquares, Logistic
from ._quadratics import Quadratics

__all__ = ["Clients", "Formula", "LeastSquares", "Logistic", "Losses", "Quadratics"]
