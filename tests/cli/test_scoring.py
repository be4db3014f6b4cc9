"""The measures that the commands print are those of SciPy and scikit-learn."""

from dataclasses import astuple
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binomtest, spearmanr
from sklearn import metrics

from fastsda._cli.scoring import score_decisions, wilson_interval
from fastsda._utils.ranks import area_under_curve, rank_correlation


@pytest.mark.parametrize("count", [0, 1, 17, 40])
def test_the_interval(count):
    assert wilson_interval(count, 40) == pytest.approx(binomtest(count, 40).proportion_ci(method="wilson"))


def test_measures_of_order_with_ties():
    first, second = np.random.default_rng(0).integers(6, size=(2, 50))
    assert rank_correlation(first, second) == pytest.approx(spearmanr(first, second).statistic)
    expected = metrics.roc_auc_score(np.repeat([0, 1], 50), np.r_[first, second])
    assert area_under_curve(first, second) == pytest.approx(expected)


@pytest.mark.parametrize("is_multilabel", [False, True])
def test_the_scores_of_classes_of_which_one_never_occurs(is_multilabel):
    rng = np.random.default_rng(0)
    true, given = rng.integers(3, size=(2, 60))
    matrices = np.eye(4, dtype=bool)[[true, given]]
    if is_multilabel:
        matrices = rng.random((2, 60, 4)) < [0.5, 0.3, 0.1, 0]
    model = SimpleNamespace(classes=np.arange(4), link=SimpleNamespace(is_multilabel=is_multilabel))
    scores = score_decisions(model, *matrices)
    precision, recall, f1, support = metrics.precision_recall_fscore_support(*matrices[..., :3])
    assert np.array([*map(astuple, scores.by_class.values())]) == pytest.approx(
        np.c_[support, recall, precision, f1]
    )
    assert scores.macro_f1 == pytest.approx(f1.mean())
    assert scores.micro_f1 == pytest.approx(metrics.f1_score(*matrices, average="micro"))
    if not is_multilabel:
        assert (scores.confusion.matrix == metrics.confusion_matrix(true, given, labels=range(4))).all()
        assert scores.confusion.balanced_accuracy == pytest.approx(
            metrics.balanced_accuracy_score(true, given)
        )
