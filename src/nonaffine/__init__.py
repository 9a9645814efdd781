"""Counterexamples and stability bounds for non-affine gradient aggregation."""

from . import (
    bounds,
    distances,
    dynamics,
    geometry,
    instances,
    losses,
    methods,
    rules,
    tables,
    witness,
)
from .auditing import audit, sensitivity, threshold
from .checks import check, control, refute
from .diagnosis import diagnose
from .sgd_stability import stability

__all__ = [
    "audit",
    "bounds",
    "check",
    "control",
    "diagnose",
    "distances",
    "dynamics",
    "geometry",
    "instances",
    "losses",
    "methods",
    "refute",
    "rules",
    "sensitivity",
    "stability",
    "tables",
    "threshold",
    "witness",
]
