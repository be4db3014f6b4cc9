"""From scores to probabilities and class shares. This room knows no texts.

Only fitting imports SciPy, so that `fastsda predict` need not wait for it.
"""

from fastsda._shares.curves import fit_posterior, likeliest_curve
from fastsda._shares.labels import best_thresholds, fit_curves
from fastsda._shares.odds import fit_sharpness, offsets_for_shares, scores_of_shares
from fastsda._shares.tally import MOST_GROUPS, Share, ShareTally, check_level

__all__ = [
    "MOST_GROUPS",
    "Share",
    "ShareTally",
    "best_thresholds",
    "check_level",
    "fit_curves",
    "fit_posterior",
    "fit_sharpness",
    "likeliest_curve",
    "offsets_for_shares",
    "scores_of_shares",
]
