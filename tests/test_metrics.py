"""fastsda.metrics, against values worked out by hand and data whose answer is known."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.svm import LinearSVC

from fastsda._linear.selection import _l1_svm
from fastsda.metrics import (
    feature_reuse,
    in_domain_ratio,
    proxy_a_distance,
    transfer_loss,
    transfer_ratio,
)

ERRORS = [[0.1, 0.3, 0.5], [0.4, 0.1, 0.25], [0.2, 0.2, 0.75]]
IN_DOMAIN = [0.2, 0.1, 0.25]


@pytest.mark.parametrize("baseline", [IN_DOMAIN, np.where(np.eye(3), IN_DOMAIN, np.nan)])
def test_errors_are_set_against_the_baseline_within_the_target(baseline):
    assert_allclose(transfer_loss(ERRORS, baseline), [[-0.1, 0.2, 0.25], [0.2, 0, 0], [0, 0.1, 0.5]])
    assert transfer_ratio(ERRORS, baseline) == pytest.approx((3 + 2 + 2 + 1 + 1 + 2) / 6)
    assert in_domain_ratio(ERRORS, baseline) == pytest.approx((0.5 + 1 + 3) / 3)


@pytest.mark.parametrize("metric", [transfer_loss, transfer_ratio, in_domain_ratio])
@pytest.mark.parametrize(
    ("errors", "baseline", "message"),
    [
        (IN_DOMAIN, IN_DOMAIN, "square matrix"),
        (ERRORS[:2], IN_DOMAIN, "square matrix"),
        (np.empty((0, 0)), [], "square matrix"),
        (ERRORS, IN_DOMAIN[:2], "same 3 domains"),
        (ERRORS, [0.1, np.nan, 0.1], "finite"),
        (np.negative(ERRORS), IN_DOMAIN, "not negative"),
    ],
)
def test_bad_errors_are_refused(metric, errors, baseline, message):
    with pytest.raises(ValueError, match=message):
        metric(errors, baseline)


@pytest.mark.parametrize("metric", [transfer_ratio, in_domain_ratio])
def test_a_ratio_to_a_perfect_baseline_is_refused(metric):
    with pytest.raises(ValueError, match="Use transfer_loss"):
        metric(ERRORS, [0.2, 0, 0.25])


def test_one_domain_has_only_an_in_domain_ratio():
    assert in_domain_ratio([[0.1]], [0.2]) == pytest.approx(0.5)
    with pytest.raises(ValueError, match="at least two domains"):
        transfer_ratio([[0.1]], [0.2])


@pytest.mark.parametrize("n_target", [3000, 600])
@pytest.mark.parametrize("gap", [0, 1, 2, 12])
def test_proxy_a_distance_of_two_gaussians_follows_their_least_possible_error(gap, n_target):
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(3000, 2)), rng.normal(size=(n_target, 2)) + np.array([gap, 0])
    distance = proxy_a_distance(source, target)
    assert distance == pytest.approx(2 * (1 - 2 * norm.cdf(-gap / 2)), abs=0.1)
    assert 0 <= distance <= 2


def test_proxy_a_distance_is_not_inflated_by_repeated_rows():
    source, target = np.repeat(np.random.default_rng(0).normal(size=(2, 100, 300)), 4, axis=1)
    assert proxy_a_distance(source, target) < 0.3


def test_proxy_a_distance_is_the_same_for_sparse_input():
    source, target = np.random.default_rng(0).poisson([[[0.3]], [[0.4]]], size=(2, 200, 30))
    assert proxy_a_distance(sp.csr_array(source), target) == pytest.approx(
        proxy_a_distance(source, target), abs=0.03
    )


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (np.ones((4, 3)), "at least 5 rows"),
        (np.ones((9, 2)), "features|columns"),
        ([[np.nan] * 3] * 9, "NaN"),
    ],
)
def test_proxy_a_distance_refuses_bad_matrices(target, message):
    with pytest.raises(ValueError, match=message):
        proxy_a_distance(np.ones((9, 3)), target)


def two_domains(domain_columns):
    """Of 12 columns, the first two tell the label, and `domain_columns` tell the domain."""
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    X = rng.normal(size=(2, 300, 12))
    X[:, :, :2] += 1.5 * y[:, None]
    X[1][:, domain_columns] += 1.5
    return {"a": (X[0], y), "b": (X[1], y)}


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array, lambda X: X * np.geomspace(1e-3, 1e3, 12)])
@pytest.mark.parametrize(
    ("domain_columns", "expected"),
    [
        ([2, 3], [[8, 2], [0, 0], [0, 0], [2, 0]]),
        ([1, 2], [[9, 1], [0, 0], [0, 0], [1, 1]]),
        ([0, 1], [[10, 0], [0, 0], [0, 0], [0, 2]]),
    ],
)
def test_feature_reuse_counts_the_planted_features(domain_columns, expected, convert):
    domains = {name: (convert(X), y) for name, (X, y) in two_domains(domain_columns).items()}
    assert_array_equal(feature_reuse(domains, n_selected=2), expected)


def test_feature_reuse_gives_every_task_the_same_budget():
    rng = np.random.default_rng(0)
    counts = feature_reuse({name: (rng.random((80, 40)), np.arange(80) % 2) for name in "abc"}, n_selected=5)
    assert counts.shape == (5, 4)
    assert counts.sum() == 40
    assert np.arange(5) @ counts.sum(axis=1) == 4 * 5
    assert np.arange(4) @ counts.sum(axis=0) == 3 * 5


def test_feature_reuse_selects_no_constant_feature():
    domain = np.ones((10, 3)), [0, 1] * 5
    assert feature_reuse({"a": domain, "b": domain})[0, 0] == 3


def test_the_l1_svm_agrees_with_liblinear():
    X, y = two_domains([])["a"]
    penalty, shares = 0.02, np.full(len(y), 1 / len(y))
    w, b = _l1_svm(X, 2.0 * y - 1, shares, penalty, np.zeros(12), 0.0)
    # A large intercept_scaling all but frees liblinear's intercept of the penalty.
    svm = LinearSVC(
        penalty="l1", C=shares[0] / (2 * penalty), intercept_scaling=1e3, tol=1e-6, random_state=0
    )
    svm.fit(X, y)
    assert_allclose([*w, b], [*svm.coef_[0], *svm.intercept_], atol=5e-3)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (None, "two or more names"),
        (np.ones((4, 3)), "two or more names"),
        ((np.ones((4, 2)), [0, 1, 0, 1]), "'b' has 2 features"),
        ((np.ones((4, 3)), [1, 2, 1, 2]), "same two classes"),
        ((np.ones((4, 3)), [0, 1, 2, 1]), "same two classes"),
        ((np.ones((4, 3)), [0, 0, 0, 0]), "'b'.*one class"),
        ((np.ones((4, 3)), [0, 1]), "'b'.*4 rows and 2 labels"),
    ],
)
def test_feature_reuse_refuses_bad_domains(other, message):
    domains = {"a": (np.eye(4, 3), [0, 1, 0, 1])} | ({} if other is None else {"b": other})
    with pytest.raises(ValueError, match=message):
        feature_reuse(domains)


def test_feature_reuse_refuses_an_empty_budget():
    with pytest.raises(ValueError, match="n_selected must be a positive integer"):
        feature_reuse(two_domains([2]), n_selected=0)
