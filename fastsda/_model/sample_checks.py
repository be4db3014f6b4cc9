"""Signs that the checked rows are no fair sample of some documents. Logits are for one question."""

import math
import zlib
from typing import Any

import numpy as np

from fastsda._kernels.texts import Texts
from fastsda._model.calibration import Posterior, favourites
from fastsda._model.diagnostic import Diagnostic
from fastsda._model.logits import softmax
from fastsda._model.text_traits import MIN_COPY_CHARACTERS

UNLIKE = Diagnostic(
    "unlike_checked_sample",
    "The model scores these documents plainly unlike the checked ones, so the shares and their intervals may "
    "be wrong. Check a random sample of these documents, and calibrate on it.",
)
NOT_RANDOM = Diagnostic(
    "checked_sample_not_random",
    "The checked rows are plainly not a random sample of these documents, so the shares and their intervals "
    "may be wrong. Draw rows at random, as `fastsda sample` does, and calibrate on those alone.",
)
SEEN_BY_FIT = Diagnostic(
    "checked_rows_in_source",
    "Some of the checked rows are among the labelled texts that the model was trained on. It is surer of "
    "those than of any other, so the shares and their intervals may be wrong. Check other rows, or train "
    "without these.",
)

_MAX_CHECKSUMS = 5000
_SUMMED_CHARACTERS = 500
_COARSENESS = 32  # one in so many of all texts matches a model's checksums
_DEVIATIONS = 3.5  # of the number of such matches, which chance passes about once in a thousand times
_MIN_SEEN_SHARE = 0.03  # of the checked rows, since a few texts recur in any two collections

# Two sets of scores differ plainly if chance seldom parts them so far, and this share of rows would move.
_PLAIN_DIFFERENCE = 0.1
_SHUFFLES = 500

_N_STRETCHES, _CHI_SQUARED = 10, 26.1  # which chance passes as seldom, with nine degrees of freedom


def is_unlike(posterior: Posterior, logits: np.ndarray) -> bool:
    """Whether these rows' scores plainly differ from the checked rows'."""
    favoured, margins = favourites(logits)
    if _lie_apart(posterior.margins, margins):
        return True
    n_checked, n_rows = len(posterior.margins), len(margins)
    pooled = posterior.favoured + favoured
    shuffled = np.random.default_rng(0).multivariate_hypergeometric(pooled, n_checked, _SHUFFLES)
    checked = np.vstack([posterior.favoured, shuffled])
    moved = np.abs(checked / n_checked - (pooled - checked) / n_rows).sum(axis=1) / 2
    return bool(moved[0] > max(_PLAIN_DIFFERENCE, moved[1:].max()))


def is_from_one_stretch(checked_positions: np.ndarray, positions: np.ndarray, logits: np.ndarray) -> bool:
    """Whether the checked rows crowd together in rows that have an order. The top of shuffled ones is random.

    `positions` and `logits` are those of a random sample of the rows.
    """
    if len(positions) < _N_STRETCHES or not _lie_apart(checked_positions, positions):
        return False
    chances = softmax(logits[np.argsort(positions)])
    chances = chances[:, chances.var(axis=0).argmax()]
    stretches = np.array_split(chances - chances.mean(), _N_STRETCHES)
    return bool(sum(each.sum() ** 2 / len(each) for each in stretches) > _CHI_SQUARED * chances.var() > 0)


def checksums_of(documents: Any) -> np.ndarray | None:
    """A Bloom filter of the texts, or of a random few thousand. None if there is no text that is long enough.

    It is coarse on purpose. Many rows together can be recognised, but no guess at one text can be confirmed.
    """
    checksums = _checksums(documents)
    return np.sort(checksums % (_COARSENESS * len(checksums))) if len(checksums) else None


def were_seen_by_fit(documents: Any, source_checksums: np.ndarray | None) -> bool:
    if source_checksums is None or not len(source_checksums):
        return False
    checksums = _checksums(documents)
    n_matches = np.isin(checksums % (_COARSENESS * len(source_checksums)), source_checksums).sum()
    by_chance = len(checksums) / _COARSENESS
    margin = max(1 + _DEVIATIONS * math.sqrt(by_chance), _MIN_SEEN_SHARE * len(checksums))
    return bool(n_matches > by_chance + margin)


def _checksums(documents: Any) -> np.ndarray:
    if not isinstance(documents, Texts | list):
        return np.empty(0, np.uint32)
    rows = np.random.default_rng(0).choice(len(documents), min(len(documents), _MAX_CHECKSUMS), replace=False)
    checksums = [
        zlib.crc32(text[:_SUMMED_CHARACTERS].strip().encode(errors="replace"))
        for text in map(documents.__getitem__, rows.tolist())
        if isinstance(text, str) and len(text) >= MIN_COPY_CHARACTERS
    ]
    return np.unique(np.array(checksums, np.uint32))


def _lie_apart(first: np.ndarray, second: np.ndarray) -> bool:
    """By Kolmogorov and Smirnov's distance, against what chance gives once in so many shuffles."""
    if min(len(first), len(second)) < 2:
        return False
    samples = np.sort(first), np.sort(second)
    below = [np.searchsorted(each, np.concatenate(samples), "right") / len(each) for each in samples]
    by_chance = math.sqrt(math.log(2 * _SHUFFLES) / 2 * (1 / len(first) + 1 / len(second)))
    return bool(np.abs(below[0] - below[1]).max() > max(_PLAIN_DIFFERENCE, by_chance))
