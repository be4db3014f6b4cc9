"""Shares of texts that are later, copied, missing or foreign, and of samples that are not random."""

import copy

import numpy as np
import pytest
from support import doubted

from fastsda import TransferClassifier, TransferWarning, load, save
from fastsda._model.sample_checks import checksums_of, were_seen_by_fit
from fastsda.datasets import make_reviews

pytestmark = doubted("weak_transfer", "little_shared_vocabulary")

BOOKS = make_reviews(500, domains=["books"], random_state=0)["books"]


def kitchen(n_rows, negative_share, seed):
    made = make_reviews(n_rows, domains=["kitchen"], positive_share=1 - negative_share, random_state=seed)
    return np.array(made["kitchen"].X_train, object), made["kitchen"].y_train


X, Y = kitchen(1500, 0.3, 0)


@pytest.fixture(scope="module")
def fitted():
    return TransferClassifier(random_state=0).fit(BOOKS.X_train, BOOKS.y_train, X_target=X)


@pytest.fixture(scope="module")
def model(fitted):
    return copy.deepcopy(fitted).calibrate(X[:100], Y[:100])


def width(share):
    return share.high - share.low


@pytest.mark.filterwarnings("ignore:.*(scores these|not a random sample)")
@pytest.mark.parametrize("truth", [0.08, 0.6])
def test_a_later_batch_is_not_pulled_toward_the_old_share(model, truth):
    later, _ = kitchen(500, truth, 1)
    alone = model.shares(later)[0]
    assert alone.low < truth < alone.high
    assert alone.estimate == pytest.approx(truth, abs=0.06)
    beside = model.shares([*X, *later], by=["old"] * len(X) + ["new"] * len(later))["new"][0]
    assert beside.estimate == pytest.approx(alone.estimate, abs=0.03)  # a group keeps fewer of its rows


def test_missing_texts_are_left_out(model):
    blanks = [None, "", " \n", np.nan] * 100
    assert model.shares([*blanks, *X]) == model.shares(X)
    assert list(model.shares([*X, *blanks], by=["a"] * len(X) + ["b"] * len(blanks))) == ["a"]


def test_copies_of_a_text_are_right_or_wrong_together(model):
    unsure = X[100 + np.abs(model.predict_proba(X[100:])[:, 0] - 0.5).argmin()]
    shares = model.shares([*X, *[unsure] * 80], by=["rest"] * (len(X) - 20) + ["copies"] * 100)
    assert width(shares["copies"][0]) > 0.8


def test_texts_without_known_words_are_counted_and_widen_the_interval(model):
    foreign = [f"Das Messer ist {k} Jahre alt" for k in range(300)]
    with pytest.warns(TransferWarning, match="300 of the 1,800 texts .* too few known words"):
        shares = model.shares([*foreign, *X], by=["de"] * 300 + ["en"] * len(X))
    assert width(shares["de"][0]) > 0.6 > 0.25 > width(shares["en"][0])


@pytest.mark.parametrize("kind", ["flagged", "as many of each"])
def test_a_sample_that_is_not_random_is_remarked(fitted, kind):
    rows = np.flatnonzero(fitted.predict(X) == 0)[:100]
    if kind == "as many of each":
        rows = np.r_[np.flatnonzero(Y == 0)[:150], np.flatnonzero(Y == 1)[:150]]
    with pytest.warns(TransferWarning, match="not a random sample"):
        copy.deepcopy(fitted).calibrate(X[rows], Y[rows]).shares(X)


def test_the_top_of_a_file_is_remarked_only_if_the_file_has_an_order(model):
    model.shares(X)
    with pytest.warns(TransferWarning, match="not a random sample"):
        model.shares(X[np.r_[:100, 100 + np.argsort(Y[100:], kind="stable")]])


def test_a_models_checksums_recognise_many_texts_but_confirm_no_guess_at_one():
    guesses = [f"Please ring me back on 555-{number:04}" for number in range(5000)]
    checksums = checksums_of(guesses[:300])
    assert were_seen_by_fit(guesses[:20], checksums)
    assert not were_seen_by_fit(guesses[300:], checksums)
    assert checksums.max() < 32 * 300  # so about 150 of the wrong guesses match too


def test_a_saved_model_knows_the_rows_that_it_was_trained_on(fitted, tmp_path):
    save(fitted, tmp_path / "model.fsda")
    with pytest.warns(TransferWarning, match="among the labelled texts"):
        model = load(tmp_path / "model.fsda").calibrate(BOOKS.X_train[:20], BOOKS.y_train[:20])
    assert "checked_rows_in_source" in dict(model.diagnostics_)
