"""A rule's operator on the data, and how far its values can be trusted."""

import numpy as np
from numpy.linalg import norm

from .. import rules
from .._calling import SINGLE, BlackBox
from .._inputs import Array, Rule
from .._pieces import BLOCK, spans
from .._precision import measure, working_eps
from ..geometry import finite_differences
from ._data import Data

_PROBE_SCALES = np.geomspace(1, 1e-3, 6)  # small ones too, as gradients shrink in training
_MARGIN = 4  # an estimate of rounding is taken this many times over
_GRADIENT_ERROR = 1e-13  # of L times the length scale: some hundred roundings in float64
_STEP_FACTOR = 8  # a difference is best near sqrt(eps); longer, it leaves room for the margins
_ADVICE = "switch its noise off, and build any object with a memory anew inside each call"


class RuleOnData:
    """The operator of one rule, with its step size and its precision.

    Attributes:
        is_linear: Whether the operator is known to be linear.
        eps: The rule's relative precision.
        zero_eps: The precision at which a value counts as zero: never coarser than float32.
        violation_eps: The one that a violation must exceed: never finer than float32.
        difference_step: The step of finite differences, relative to the length scale.
        ambiguous_error: An error in the output that rounding might explain, or might not.
    """

    def __init__(self, rule: Rule, data: Data, gamma: float) -> None:
        self.rule, self.data, self.gamma = BlackBox(rule), data, gamma
        self.is_linear = rule is rules.mean and data.is_quadratic
        rng, (n, d) = np.random.default_rng(0), data.at_origin.shape
        points = data.unit * rng.normal(size=(len(_PROBE_SCALES), d))
        self._probes = data.gradients(points, np.array(0)) * _PROBE_SCALES[:, None, None]
        self._answers = self.rule(self._probes)
        self.require_repeatable()

        self._absolute_error = self._error_per_input = self.ambiguous_error = 0.0
        if rule is not rules.mean:
            with np.errstate(all="ignore"):
                rounding = measure(self.rule, n, d, rng)
            self.ambiguous_error = rounding.ambiguous_error
            self._error_per_input = rounding.per_input
            from_offset = n * rounding.eps * abs(rounding.centre).max()
            if rounding.floor > from_offset:
                self._absolute_error = rounding.floor
        type_eps = working_eps(self.rule, self._probes, self._answers)
        self.eps = max(type_eps, self._absolute_error / (data.L * data.unit))
        self.zero_eps, self.violation_eps = min(self.eps, SINGLE), max(self.eps, SINGLE)
        self.difference_step = _STEP_FACTOR * self.zero_eps**0.5

    def require_repeatable(self) -> None:
        """Raise unless the rule still answers the probes as it first did, in another order."""
        self.rule.require_repeat(self._probes[::-1], self._answers[::-1], _ADVICE)

    @np.errstate(all="ignore")
    def points_uphill(self) -> bool:
        """Tell whether, at every probe, moving all inputs one way moves the output against it."""
        shifts = abs(self._probes).max(axis=1, keepdims=True)
        ahead, behind = (self.rule.attempt(self._probes + s * shifts) for s in (1, -1))
        return bool(np.all(np.vecdot(ahead - behind, shifts[:, 0]) < 0))

    def __call__(self, theta: Array, version: Array | int = 0) -> Array:
        """Apply the operator to points of shape ``(..., d)``, a block at a time."""
        flat = theta.reshape(-1, theta.shape[-1])
        versions, values = np.full(len(flat), version), np.empty(flat.shape)
        for some in spans(len(flat), self.data.entries_per_point, 2 * BLOCK):
            values[some] = self.rule(self.data.gradients(flat[some], versions[some]))
        return values.reshape(theta.shape)

    def jacobian(self, theta: Array, step: float, version: int = 0) -> Array:
        """Return the Jacobian at one point, by central differences."""
        return finite_differences(lambda x: self(x, version), theta, step)[0]

    def error(self, theta: Array, eps: float) -> float:
        """Estimate the rounding in the operator at one point, generously."""
        g = self.data.gradients(theta[None], np.array(0))
        n, d = g.shape[1:]
        # A weighted sum's error goes with its sum of magnitudes, however much cancels.
        magnitude = norm(self.rule(np.r_[abs(g), g]), axis=1).max()
        in_sum = (_MARGIN + n**0.5) * eps * magnitude
        slope = min(self.data.L, 1 / self.gamma)
        in_gradients = _GRADIENT_ERROR * slope * self.data.length_scale(theta)
        per_coordinate = self._absolute_error + self._error_per_input * abs(g).max()
        return max(in_sum + in_gradients, _MARGIN * d**0.5 * per_coordinate)
