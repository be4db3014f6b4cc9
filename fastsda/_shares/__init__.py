"""Class shares: an estimate without labels, and what checked rows say. This room knows no texts."""

from fastsda._shares.curves import fit_posterior, likeliest_curve
from fastsda._shares.label_shift import Anchors, Prior, estimate_prior, find_anchors, without_domain_shift

__all__ = [
    "Anchors",
    "Prior",
    "estimate_prior",
    "find_anchors",
    "fit_posterior",
    "likeliest_curve",
    "without_domain_shift",
]
