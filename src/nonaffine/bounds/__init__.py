"""Closed-form bounds, one function for each theorem.

Each file is named for its paper and section. A bound that takes ``steps`` gives the limit in time
when that is left out. Our copy of paper B lacks its displayed equations, so its constants are
re-derived, with proofs in the book, and may differ from the printed ones.
"""

from ._a_3_2_stability import argument_stability, trimmed_mean_sensitivity
from ._a_f_trimmed_mean import trimmed_mean_lipschitz, trimmed_mean_smoothness
from ._a_g_poisoning import poisoning_stability
from ._b_2_perturbation import perturbation_w1
from ._b_3_1_quadratic import least_squares_rate, least_squares_w1
from ._b_3_2_strongly_convex import direct_w1, strongly_convex_w1
from ._b_3_3_and_4_1_dissipative import (
    Dissipative,
    log_gaussian_minorisation,
    log_noisy_w1,
    noiseless_w2,
)
from ._b_4_2_convex import uniformly_convex_w1
from ._beyond_linear_models import linear_model_step_limit, linear_model_w1
from ._beyond_penalty import trimmed_mean_stability
from ._beyond_threshold import Threshold, trimmed_mean_threshold, trimmed_mean_w1

__all__ = [
    "Dissipative",
    "Threshold",
    "argument_stability",
    "direct_w1",
    "least_squares_rate",
    "least_squares_w1",
    "linear_model_step_limit",
    "linear_model_w1",
    "log_gaussian_minorisation",
    "log_noisy_w1",
    "noiseless_w2",
    "perturbation_w1",
    "poisoning_stability",
    "strongly_convex_w1",
    "trimmed_mean_lipschitz",
    "trimmed_mean_sensitivity",
    "trimmed_mean_smoothness",
    "trimmed_mean_stability",
    "trimmed_mean_threshold",
    "trimmed_mean_w1",
    "uniformly_convex_w1",
]
