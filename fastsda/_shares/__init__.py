"""Fitting what takes scores to probabilities and class shares. This room knows no texts."""

from fastsda._shares.curves import fit_posterior, likeliest_curve
from fastsda._shares.labels import best_thresholds, fit_curves
from fastsda._shares.odds import fit_sharpness, offsets_for_shares, scores_of_shares

__all__ = [
    "best_thresholds",
    "fit_curves",
    "fit_posterior",
    "fit_sharpness",
    "likeliest_curve",
    "offsets_for_shares",
    "scores_of_shares",
]
