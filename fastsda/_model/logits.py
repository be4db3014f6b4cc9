"""Arithmetic on scores. They have a column for each class or, for two, one that favours the second."""

import numpy as np

_MAX_LOGIT = 30.0  # so that a probability of zero can be overruled
_MIN_SHARE = 1e-4
_MAX_MATCHING_STEPS = 200


def by_class(scores: np.ndarray) -> np.ndarray:
    return scores if scores.shape[-1] > 1 else np.concatenate([np.zeros_like(scores), scores], axis=-1)


def as_scores(logits: np.ndarray) -> np.ndarray:
    """From a column for each class."""
    return logits if logits.shape[-1] > 2 else logits[..., 1:] - logits[..., :1]


def centred_rows(scores: np.ndarray) -> np.ndarray:
    """A column for each class, without what a row's classes share, which decides nothing."""
    scores = by_class(scores)
    return scores - scores.mean(axis=-1, keepdims=True)


def predicted_classes(scores: np.ndarray) -> np.ndarray:
    return (scores[:, 0] > 0).astype(np.intp) if scores.shape[1] == 1 else scores.argmax(axis=1)


def softmax(logits: np.ndarray) -> np.ndarray:
    logits = by_class(logits)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(logits, -_MAX_LOGIT, _MAX_LOGIT)))


def logit(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities) - np.log1p(-probabilities)


def behind(logits: np.ndarray) -> np.ndarray:
    """Logits whose highest, in each row, is 0."""
    return np.maximum(logits - logits.max(axis=1, keepdims=True), -_MAX_LOGIT)


def margins_of(logits: np.ndarray) -> np.ndarray:
    """How far each row's favourite class leads its second."""
    second, first = np.partition(by_class(logits), -2, axis=1)[:, -2:].T
    return first - second


def mean_probabilities(probabilities: np.ndarray, factors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Over the rows, by Bayes' rule, after each class's odds are multiplied by its factor."""
    return factors * (weights / (probabilities @ factors) @ probabilities) / weights.sum()


def offsets_for_shares(
    logits: np.ndarray, shares: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """What to add to the logits, so that the mean of the rows' probabilities is these shares."""
    probabilities = softmax(behind(by_class(logits)))
    weights = np.ones(len(logits)) if weights is None else weights
    shares = np.maximum(shares, _MIN_SHARE)
    factors = np.ones(len(shares))
    for _ in range(_MAX_MATCHING_STEPS):
        ratios = shares / shares.sum() / mean_probabilities(probabilities, factors, weights)
        factors *= ratios
        if np.abs(ratios - 1).max() < 1e-3:
            break
    return as_scores(np.log(factors) - np.log(factors).mean())
