"""What each method of the experiments is given, and how its settings are chosen."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from models.surface import TINY, tiny_experiments
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import FunctionTransformer

from fastsda import SDA, datasets
from fastsda._experiments import data, dimensions, mlp, protocol, scale
from fastsda._experiments.scale import Round
from fastsda._experiments.search import Search, Setting, grid, halve
from fastsda._experiments.splits import Splits
from fastsda._experiments.study import Study
from fastsda.baselines import SFA, TransductiveSVM


@pytest.fixture(autouse=True, scope="module")
def tiny():
    with tiny_experiments():
        yield


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path, "any", TINY, n_threads=1)


def fits_of(cls, monkeypatch):
    """The model and the arguments of each fit from now on."""
    calls, fit = [], cls.fit

    def spy(model, X, y=None, **unlabelled):
        calls.append({"model": model, "X": X, **unlabelled})
        return fit(model, X, y, **unlabelled)

    monkeypatch.setattr(cls, "fit", spy)
    return calls


def two_of(domains):
    return dict(list(domains.items())[:2])


def row_set(X):
    return {row.tobytes() for row in X.toarray()}


def test_an_adapting_method_gets_the_unlabelled_rows_of_both_domains(study, monkeypatch):
    pair, fits = two_of(data.glorot_benchmark(TINY)), fits_of(SFA, monkeypatch)
    protocol.pairs_outcome(study, "SFA", pair, SFA, with_test=False)
    source, target = data.without_unused_terms(pair).values()
    assert row_set(fits[0]["X_unlabeled"]) == row_set(source.X_unlabeled)
    assert row_set(fits[0]["X_target"]) == row_set(target.X_train) | row_set(target.X_unlabeled)


@pytest.mark.slow
def test_the_transductive_svm_gets_the_other_domains_training_sets(study, monkeypatch):
    domains, fits = data.glorot_benchmark(TINY), fits_of(TransductiveSVM, monkeypatch)
    protocol.transductive_outcome(study, domains)
    assert len(fits) == 4
    others = sp.vstack([d.X_train for d in list(domains.values())[1:]])
    assert_array_equal(fits[0]["X_target"].toarray(), others.toarray())


def test_the_splits_differ_and_no_setting_is_validated_on_their_rows(monkeypatch):
    def with_repeats(d):
        X, y = sp.vstack([d.X_train[:50], d.X_test], format="csr"), np.r_[d.y_train[:50], d.y_test]
        return datasets.Domain(d.X_train, d.y_train, X, y)

    domains = {name: with_repeats(d) for name, d in datasets.fetch_amazon4().items()}
    monkeypatch.setattr(datasets, "fetch_amazon4", lambda **_: domains)
    first, second = (data.glorot_benchmark(TINY, split)["books"] for split in (0, 1))
    assert row_set(first.X_test) != row_set(second.X_test)
    X, y = data.validation_set(TINY)["books"]
    assert X.shape[0] == len(y) > 50
    assert not row_set(X) & (row_set(first.X_train) | row_set(first.X_test))


@pytest.mark.parametrize(("refit", "heights"), [(False, [400]), (True, [880, 880])])
def test_a_representation_never_sees_a_test_row(tmp_path, monkeypatch, refit, heights):
    study = Study(tmp_path, "any", replace(TINY, refit=refit), n_threads=1)
    splits, fits = [data.glorot_benchmark(TINY, k) for k in (0, 1)], fits_of(FunctionTransformer, monkeypatch)
    outcome = Splits(study, splits).shared("same", FunctionTransformer())
    assert [fit["X"].shape[0] for fit in fits] == heights
    for fit, domains in zip(fits, splits, strict=False):
        assert row_set(fit["X"]) <= row_set(data.stacked(domains, with_test=False))
    assert_allclose(outcome["errors"], np.mean([split["errors"] for split in outcome["splits"]], axis=0))


@pytest.mark.slow
def test_the_pairs_errors_go_to_their_own_cells(study):
    splits = Splits(study, [data.glorot_benchmark(TINY, k) for k in (0, 1)])
    paired, plain = splits.paired("same", FunctionTransformer()), splits.each("raw", protocol.svm_outcome)
    for ours, expected in zip(paired["splits"], plain["splits"], strict=True):
        assert_allclose(ours["errors"], expected["errors"])


def test_halving_gives_larger_fits_to_the_best_settings_of_each_noise():
    settings = [Setting("paper", noise, 0, rate, 50) for noise in (0.0, 0.8) for rate in (0.1, 0.01)]
    tried = []

    def error(setting, epochs):
        tried.append((setting.noise, setting.rate, setting.units, epochs))
        return setting.rate + (setting.noise if epochs == 1 else 0.8 - setting.noise)

    rankings = halve(settings, [Round(10, 1, 1), Round(100, 3, 1)], error)
    assert {trial[2:] for trial in tried[:4]} == {(10, 1)}
    assert tried[4:] == [(0.0, 0.01, 50, 3), (0.8, 0.01, 50, 3)]
    assert rankings[-1] == [(settings[3], 0.01), (settings[1], 0.81)]


def test_a_setting_that_diverges_comes_last(tmp_path):
    study = Study(tmp_path, "any", replace(TINY, sda_rates=(1e4, 0.01)), n_threads=1)
    (best, error), (_, worst) = Search(study).sda("paper")[0]
    assert best.rate == 0.01
    assert error < worst == 1


def test_the_exhaustive_grid_is_the_papers():
    assert len(set(grid(scale.EXHAUSTIVE, "paper"))) == 7 * 3 * 5 * 4


def test_the_full_benchmark_is_fitted_for_each_split_and_searched_at_its_real_size():
    assert scale.FULL.refit
    assert scale.FULL.rounds == (Round(*scale.FULL.sda_sizes, scale.FULL.chosen_epochs, 1),)


@pytest.mark.slow
def test_more_features_do_not_mean_fewer_epochs(tmp_path, monkeypatch):
    fits = fits_of(SDA, monkeypatch)
    dimensions.measure(Study(tmp_path, "any", replace(TINY, block_epochs=2, msda_noises=(0.5,)), n_threads=1))
    assert [fit["model"].n_iter_ for fit in fits] == [2, 2]
    assert [fit["model"].blocks_ is None for fit in fits] == [True, False]


@pytest.mark.slow
def test_the_mlp_is_searched_and_stops_by_itself(tmp_path):
    sizes = replace(TINY, mlp_rates=(1e-9, 0.1), mlp_penalties=(1e-4,), mlp_epochs=20)
    domains = two_of(data.chen_benchmark(TINY))
    outcome = mlp.outcome(Study(tmp_path, "any", sizes, n_threads=1), domains)
    assert outcome["rate"] == 0.1
    assert max(outcome["epochs"]) < 15
    assert np.diagonal(outcome["errors"]).mean() < 0.45
