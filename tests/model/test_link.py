"""Each link against SciPy and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.metrics import accuracy_score, f1_score, log_loss

from fastsda._model import Sigmoid, Softmax

RNG = np.random.default_rng(0)
LOGITS, WEIGHTS = 2 * RNG.normal(size=(50, 3)), RNG.random(50)
CLASSES, LABEL_SETS = RNG.integers(3, size=50), RNG.random((50, 3)) < 0.4


@pytest.mark.parametrize("n_classes", [2, 3])
def test_softmax(n_classes):
    link, classes = Softmax(), CLASSES % n_classes
    scores, labels = link.as_scores(LOGITS[:, :n_classes]), np.eye(n_classes)[classes]
    expected = softmax(LOGITS[:, :n_classes], axis=1)
    decisions = link.decisions(link.margins(scores))
    assert_allclose(link.probabilities(scores), expected)
    assert_array_equal(decisions, expected == expected.max(axis=1, keepdims=True))
    assert_allclose(link.confidences(expected, decisions), expected.max(axis=1))
    assert_allclose(link.loss(scores, labels).mean(), log_loss(classes, expected))
    accuracy = accuracy_score(classes, expected.argmax(axis=1), sample_weight=WEIGHTS)
    assert_allclose(link.metric(decisions, labels, WEIGHTS), accuracy)


def test_sigmoid():
    link, expected = Sigmoid(np.array([0.2, 0.5, 0.7])), expit(LOGITS)
    decisions = link.decisions(link.margins(LOGITS))
    assert_allclose(link.probabilities(LOGITS), expected)
    assert_array_equal(decisions, expected > link.thresholds)
    assert_allclose(link.loss(LOGITS, LABEL_SETS).mean(), 3 * log_loss(LABEL_SETS.ravel(), expected.ravel()))
    f1 = f1_score(LABEL_SETS, decisions, average="micro", sample_weight=WEIGHTS)
    assert_allclose(link.metric(decisions, LABEL_SETS, WEIGHTS), f1)


@pytest.mark.parametrize("link", [Softmax(), Sigmoid()], ids=["softmax", "sigmoid"])
class TestEveryLink:
    def test_the_scores_of_shares_give_those_shares(self, link):
        shares = np.array([0.1, 0.3, 0.6])
        assert_allclose(link.probabilities(link.scores_of(shares)[None])[0], shares)

    def test_its_questions_have_its_probabilities(self, link):
        probabilities = link.probabilities(LOGITS)
        by_question = [softmax(logits, axis=1) for logits in link.split_logits(LOGITS)]
        assert_allclose(by_question, link.split_shares(probabilities))
        assert_allclose(link.join([each[0] for each in by_question]), probabilities[0])

    def test_a_smaller_change_than_its_certainty_moves_no_decision(self, link):
        change = 0.49 * link.certainty(LOGITS)[:, None] * np.sign(RNG.normal(size=LOGITS.shape))
        assert_array_equal(link.decisions(LOGITS + change), link.decisions(LOGITS))
