"""The posterior and the tally, on logits whose true curve is known."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import loggamma

from fastsda._model import Calibration, PrevalenceEstimator, Scored, Softmax, as_scores, by_class
from fastsda._model.sample_checks import is_unlike
from fastsda._shares import fit_posterior
from fastsda._shares.sampling import draw


def target(n_rows, shares, seed=0, separation=2.0):
    """The logits of a model that would be calibrated if the classes were equally common, and the labels."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(len(shares), n_rows, p=shares)
    signal = separation * np.eye(len(shares))[labels] + rng.standard_normal((n_rows, len(shares)))
    return separation * signal, labels


def tally(posterior, *batches):
    classes = np.arange(batches[0].shape[1])
    no_rows = np.zeros((0, len(classes)))
    calibration = Calibration([posterior], 0.0, no_rows, no_rows.astype(bool), np.zeros(0), np.zeros(0))
    counted = PrevalenceEstimator(classes, Softmax(), calibration, by_class)
    for batch in batches:
        counted.add(Scored(as_scores(batch), np.ones(len(batch), bool)))
    return counted


def ends(posterior, logits, level=0.95):
    """A row each of estimates, low ends and high ends."""
    return np.array(list(tally(posterior, logits).shares(level).values())).T


def test_the_sampler_draws_from_a_skewed_density():
    def energy(points):
        return (np.exp(points) - 2 * points).sum(axis=1), np.exp(points) - 2

    draws = draw(energy, np.full(3, np.log(2)), 2 * np.eye(3), 4000)
    levels = [0.025, 0.5, 0.975]
    assert draws.shape == (4000, 3)
    np.testing.assert_allclose(np.quantile(draws, levels), loggamma(2).ppf(levels), atol=0.1)


def test_the_draws_agree_with_the_posterior_on_a_grid(monkeypatch):
    monkeypatch.setattr("fastsda._shares.curves._SLOPE_SCALE", 0.35)
    monkeypatch.setattr("fastsda._shares.curves._OFFSET_SCALES", (1.0,))
    logits, labels = target(30, [0.3, 0.7], separation=1.0)
    slope, gap = np.meshgrid(np.linspace(-2, 5, 141), np.linspace(-6, 8, 140))
    odds = slope[..., None] * (logits[:, 1] - logits[:, 0]) + gap[..., None]
    prior = gap / np.sinh(gap) / np.cosh((slope - 1) / 0.35)  # of a difference of two hyperbolic secants
    weights = prior * expit(np.where(labels, odds, -odds)).prod(axis=2)

    posterior = fit_posterior(logits, labels)
    for grid, draws in [(slope, posterior.slopes), (gap, np.diff(posterior.offsets))]:
        mean = np.average(grid, weights=weights)
        deviation = np.sqrt(np.average((grid - mean) ** 2, weights=weights))
        assert draws.mean() == pytest.approx(mean, abs=0.15 * deviation)
        assert draws.std() == pytest.approx(deviation, rel=0.12)


@pytest.mark.parametrize("stretch", [1, 0.2, 5, -1])
def test_many_rows_find_the_true_probabilities(stretch):
    shares = np.array([0.1, 0.2, 0.7])
    logits, labels = target(1500, shares, separation=1.0)
    found = softmax(fit_posterior(stretch * logits, labels).logits(stretch * logits), axis=1)
    assert np.abs(found - softmax(logits + np.log(shares), axis=1)).mean() < 0.015


MODELS = {
    "sound": lambda logits: logits,
    "reversed": lambda logits: -logits,
    "useless": lambda logits: logits[::-1],
    "two values": lambda logits: 2.0 * (logits == logits.max(axis=1, keepdims=True)),
    "not a logistic curve": lambda logits: np.exp(logits / 2),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "n_checked", "n_rows", "shares"),
    [
        *((model, 50, 400, [0.05, 0.95]) for model in MODELS),
        ("sound", 50, 15, [0.8, 0.2]),
        ("two values", 50, 400, [0.1, 0.3, 0.6]),
        ("not a logistic curve", 500, 2500, [0.2, 0.8]),
    ],
)
def test_the_intervals_cover(model, n_checked, n_rows, shares):
    covered = []
    for seed in range(40):
        logits, labels = target(n_checked + n_rows, shares, seed, separation=1.2)
        logits = MODELS[model](logits)
        _, low, high = ends(fit_posterior(logits[:n_checked], labels[:n_checked]), logits[n_checked:])
        truth = np.bincount(labels[n_checked:], minlength=len(shares)) / n_rows
        covered.append((low <= truth) & (truth <= high))
    assert np.mean(covered) >= 0.85  # a true 95% falls short of this once in 300 times


def test_a_sound_model_does_better_than_counting():
    errors, counted, widths, covered = [], [], [], []
    for seed in range(30):
        logits, labels = target(600, [0.2, 0.8], seed, separation=1.5)
        estimate, low, high = ends(fit_posterior(logits[:50], labels[:50]), logits)[:, 1]
        errors.append(abs(estimate - labels.mean()))
        counted.append(abs(labels[:50].mean() - labels.mean()))
        widths.append(high - low)
        covered.append(low <= labels.mean() <= high)
    assert np.mean(errors) < min(0.04, np.mean(counted))
    assert np.mean(widths) < 0.2
    assert np.mean(covered) >= 0.85


@pytest.mark.parametrize("n_classes", [2, 3, 20])
@pytest.mark.parametrize("n_checked", [1, 5])
@pytest.mark.parametrize("stretch", [0, 1, 1e300])
def test_a_tiny_sample_of_one_class_leaves_room_for_the_others(n_classes, n_checked, stretch):
    logits = stretch * target(100, np.eye(n_classes)[0])[0]
    estimate, low, high = ends(fit_posterior(logits[:n_checked], np.zeros(n_checked, int)), logits)
    assert estimate.argmax() == 0
    assert estimate.sum() == pytest.approx(1)
    assert ((low >= 0) & (low <= estimate) & (estimate <= high) & (high <= 1)).all()
    assert high[0] == 1
    assert not low[1:].any()
    assert high[1:].sum() > 0.4


def test_a_class_that_the_sample_lacks_is_still_predicted_and_counted():
    logits, labels = target(2000, [0.5, 0.47, 0.03], separation=3.5)
    checked = np.flatnonzero(labels < 2)[:30]
    posterior = fit_posterior(logits[checked], labels[checked])
    assert (posterior.logits(logits[labels == 2]).argmax(axis=1) == 2).mean() > 0.8
    assert ends(posterior, logits)[0, 2] == pytest.approx(0.03, abs=0.015)


def test_a_class_that_the_model_rules_out():
    logits, labels = target(1000, [0.5, 0.47, 0.03])
    logits[:, 2] = -np.inf
    unseen = np.flatnonzero(labels < 2)[:50]
    assert ends(fit_posterior(logits[unseen], labels[unseen]), logits)[2, 2] > 0.05
    _, low, high = ends(fit_posterior(logits[:300], labels[:300]), logits)[:, 2]
    assert 0 < low < (labels == 2).mean() < high


def test_many_classes_of_which_few_occur():
    logits, labels = target(300, np.r_[0.7, 0.3, np.zeros(75)], separation=1.5)
    posterior = fit_posterior(logits[:50], labels[:50])
    assert ends(posterior, logits)[0, :2].sum() > 0.95
    assert len(pickle.dumps(posterior)) < 200_000


@pytest.fixture(scope="module")
def checked():
    return fit_posterior(*target(50, [0.2, 0.8]))


def test_two_classes_mirror_each_other(checked):
    for n_rows in (1, 7, 5000):
        first, second = ends(checked, target(n_rows, [0.2, 0.8], seed=1)[0]).T
        np.testing.assert_allclose(first, 1 - second[[0, 2, 1]], atol=1e-12)


def test_fewer_documents_and_higher_levels_widen_the_interval(checked):
    logits = target(5000, [0.2, 0.8], seed=1)[0]
    widths = [np.ptp(ends(checked, logits, level)[1:, 0]) for level in (0.5, 0.9, 0.99, 0.999, 0.99999)]
    assert (np.diff(widths) > 0.01).all()
    assert np.ptp(ends(checked, logits[:10])[1:, 0]) > np.ptp(ends(checked, logits)[1:, 0])
    assert ends(checked, np.zeros((1, 2)))[1:, 0].tolist() == [0, 1]


def test_the_kept_rows_stand_for_all(checked, monkeypatch):
    logits = target(10_000, [0.2, 0.8], seed=1)[0]
    logits = logits[np.argsort(logits[:, 0])]
    from_a_few = ends(checked, logits)
    monkeypatch.setattr("fastsda._model.prevalence._KEPT_ROWS", len(logits))
    np.testing.assert_allclose(from_a_few, ends(checked, logits), atol=0.006)


@pytest.mark.parametrize("n_classes", [2, 9])
@pytest.mark.filterwarnings("error")
def test_nothing_depends_on_the_batches(n_classes):
    logits, labels = target(5000, np.full(n_classes, 1 / n_classes))
    posterior, again = (fit_posterior(logits[:40], labels[:40]) for _ in range(2))
    batches = np.split(logits, [0, 1, 2, 700, 700, 4001])
    np.testing.assert_array_equal(posterior.logits(logits), np.vstack(list(map(again.logits, batches))))
    assert tally(posterior, logits).shares() == tally(posterior, *batches).shares()


def test_memory_does_not_grow_with_the_rows(checked):
    batch = target(5000, [0.2, 0.8])[0]
    tracemalloc.start()
    tally(checked, *[batch] * 100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * batch.nbytes


@pytest.mark.parametrize("level", [0, 1, 95, -0.5, np.nan, True, "0.95", None])
def test_a_bad_level(checked, level):
    with pytest.raises(ValueError, match="level must be a number between 0 and 1"):
        tally(checked, np.zeros((3, 2))).shares(level)


def test_no_rows(checked):
    with pytest.raises(ValueError, match="no rows"):
        tally(checked, np.zeros((0, 2))).shares()


@pytest.mark.parametrize(("shares", "stretch"), [([0.8, 0.2], 1), ([0.2, 0.8], 0.3), ([0.2, 0.8], 0)])
def test_other_documents_are_doubted(checked, shares, stretch):
    [(code, message)] = tally(checked, stretch * target(500, shares, seed=1)[0]).diagnostics()
    assert code == "unlike_checked_sample"
    assert "unlike the checked ones" in message


@pytest.mark.parametrize("model", ["sound", "two values"])
def test_like_documents_seldom_do(model):
    posterior = fit_posterior(MODELS[model](target(50, [0.2, 0.8])[0]), target(50, [0.2, 0.8])[1])
    batches = [MODELS[model](target(n_rows, [0.2, 0.8], n_rows)[0]) for n_rows in range(1, 300, 3)]
    assert sum(is_unlike(posterior, batch) for batch in batches) <= 1
