"""`calibrate` and `shares`, through the estimator."""

import copy
import pickle
import warnings

import numpy as np
import pytest
from label_kinds import KINDS, ONE_LABEL
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support import doubted

from fastsda import Share, TransferClassifier, TransferWarning, load, save
from fastsda.datasets import make_reviews

pytestmark = doubted("weak_transfer")

NAMES = np.array(["negative", "positive"])


def reviews(domain, n_rows, **options):
    made = make_reviews(n_rows, domains=[domain], random_state=0, **options)[domain]
    return np.array(made.X_train + made.X_test, dtype=object), NAMES[np.r_[made.y_train, made.y_test]]


BOOKS = reviews("books", 500)
X, Y = reviews("kitchen", 800, positive_share=0.9)


def fit(kind=ONE_LABEL, **options):
    model = TransferClassifier(random_state=0, **options)
    return model.fit(BOOKS[0], kind.given(BOOKS[1]), X_target=X)


@pytest.fixture(scope="module", params=KINDS, ids=repr)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(kind):
    """It takes the classes for equally common, which leaves something to put right."""
    prior = {"negative": 0.5, "positive": 0.5} if kind is ONE_LABEL else None
    return fit(kind, self_training=False, target_prior=prior)


@pytest.fixture
def model(fitted):
    return copy.deepcopy(fitted)


@pytest.fixture
def calibrated(model, kind):
    return model.calibrate(X[:50], kind.given(Y[:50]))


def log_loss(model):
    return -np.log(model.predict_proba(X)[Y[:, None] == NAMES]).mean()


def assert_same(first, second):
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    assert first._model.calibration is None or first.shares(X) == second.shares(X)


def test_checked_rows_put_the_shares_and_the_predictions_right(fitted, calibrated, kind):
    truth = np.mean(Y == "negative")
    share = calibrated.shares(X)["negative"]
    assert share.low < truth < share.high < share.low + 0.2
    assert share.estimate == pytest.approx(truth, abs=0.05)
    before, after = (
        kind.has(each.predict(X), "positive") == (Y == "positive") for each in (fitted, calibrated)
    )
    assert after[50:].mean() > before[50:].mean() + 0.04
    assert log_loss(calibrated) < 0.8 * log_loss(fitted)


def test_shares_are_plain_values_in_the_order_of_the_classes(calibrated):
    shares = calibrated.shares(X)
    assert [(type(label), label) for label in shares] == [(str, "negative"), (str, "positive")]
    assert all(type(share) is Share and set(map(type, share)) == {float} for share in shares.values())
    estimates = [share.estimate for share in shares.values()]
    np.testing.assert_allclose(estimates, calibrated.predict_proba(X).mean(axis=0), atol=1e-6)


def test_the_predict_methods_agree(calibrated, kind):
    probabilities = calibrated.predict_proba(X)
    margins = calibrated.decision_function(X).reshape(len(X), -1)[:, -1]
    np.testing.assert_array_equal(kind.has(calibrated.predict(X), "positive"), margins > 0)
    threshold = np.log(probabilities[:, 1] / (1 - probabilities[:, 1])) - margins
    np.testing.assert_allclose(threshold, 0 if kind is ONE_LABEL else threshold[0], atol=1e-9)
    np.testing.assert_array_equal(calibrated.predict_proba(X[3:4]), probabilities[3:4])


def test_files_and_pickles_keep_the_calibration(calibrated, tmp_path):
    save(calibrated, tmp_path / "model.fsda")
    assert_same(load(tmp_path / "model.fsda"), calibrated)
    assert_same(pickle.loads(pickle.dumps(calibrated)), calibrated)


def test_a_loaded_model_can_be_calibrated(fitted, calibrated, kind, tmp_path):
    save(fitted, tmp_path / "model.fsda")
    assert_same(load(tmp_path / "model.fsda").calibrate(X[:50], kind.given(Y[:50])), calibrated)


def test_fit_undoes_it(fitted, calibrated, kind):
    assert_same(clone(calibrated).fit(BOOKS[0], kind.given(BOOKS[1]), X_target=X), fitted)
    assert_same(calibrated.fit(BOOKS[0], kind.given(BOOKS[1]), X_target=X), fitted)


def test_a_second_calibration_replaces_the_first(fitted, calibrated, kind):
    with pytest.warns(TransferWarning, match="among the labelled texts"):
        again = copy.deepcopy(fitted).calibrate(BOOKS[0], kind.given(BOOKS[1]))
    assert again.calibrate(X[:50], kind.given(Y[:50])) is again
    assert again.diagnostics_ == calibrated.diagnostics_
    assert_same(again, calibrated)


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (X[:3], ["positive", "postive", "negative"], "Row 1 has the label 'postive'"),
        (X[:3], [0, 1, 1], "Row 0 has the label 0"),
        *(
            (X[:2], ["negative", slip], "Row 1 .*very like 'positive'")
            for slip in ("Positive", "pos", "psoitive ")
        ),
        (X[:4], ["negative", "neutral", "neutral", "nuetral"], "Row 3 .*very like 'neutral'"),
        (X[:3], ["good", "bad", "bad"], "Row 0 has the label 'good', and the classes are"),
        (X[:3], [None, "", np.nan], "no rows with a label"),
        (X[:3], Y[:2], "3 rows and 2 labels"),
        ([], [], "no rows|no documents|empty"),
    ],
)
@pytest.mark.parametrize("kind", [ONE_LABEL], ids=repr, indirect=True)
def test_bad_rows_are_refused_and_change_nothing(calibrated, texts, labels, message):
    before = copy.deepcopy(calibrated)
    with pytest.raises(ValueError, match=message):
        calibrated.calibrate(texts, labels)
    assert_same(calibrated, before)


@pytest.mark.parametrize("reopen", [False, True])
def test_a_new_class_takes_its_sorted_place(model, kind, reopen, tmp_path):
    texts = [*X[:60], *(f"{text} It is middling." for text in X[60:100])]
    model.calibrate(texts, kind.given([*Y[:60], *["neutral"] * 40]))
    if reopen:
        save(model, tmp_path / "model.fsda")
        model = load(tmp_path / "model.fsda")
    assert model.classes_.tolist() == list(model.target_prior_) == ["negative", "neutral", "positive"]
    is_sure = model.predict_proba(X[100:]).max(axis=1) > 0.7
    assert (
        np.mean(model.classes_[model.predict_proba(X[100:]).argmax(axis=1)][is_sure] == Y[100:][is_sure])
        > 0.85
    )
    assert model.target_prior_["neutral"] == pytest.approx(0.4, abs=0.01)


def test_both_need_a_fitted_model():
    with pytest.raises(NotFittedError):
        TransferClassifier().calibrate(X[:5], Y[:5])
    with pytest.raises(NotFittedError):
        TransferClassifier().shares(X)


def test_shares_need_checked_rows(fitted):
    with pytest.raises(ValueError, match=r"Label 50 random rows .* call calibrate"):
        fitted.shares(X)


def test_x_may_be_streamed(calibrated):
    assert calibrated.shares(batch.tolist() for batch in np.split(X, [1, 300])) == calibrated.shares(X)


def test_a_bad_level_is_refused_before_a_stream_is_spent(calibrated):
    stream = iter([X.tolist()])
    with pytest.raises(ValueError, match=r"level must be .* such as 0\.95; got 95"):
        calibrated.shares(stream, level=95)
    assert len(next(stream)) == len(X)


def test_a_sample_of_one_class(model, kind):
    positive = X[Y == "positive"]
    share = model.calibrate(positive[:5], kind.given(["positive"] * 5)).shares(X)["positive"]
    assert 0.2 < share.low < 0.6 < share.estimate < share.high == 1


def test_other_documents_raise_a_warning_at_the_callers_line(calibrated):
    with warnings.catch_warnings(action="error"):
        calibrated.shares(X[50:])
    with pytest.warns(TransferWarning, match="Check a random sample") as caught:
        calibrated.shares(reviews("kitchen", 400, positive_share=0.05)[0])
    assert caught[0].filename == __file__


@pytest.mark.parametrize("classifier", [MultinomialNB(), LinearSVC(), DecisionTreeClassifier(random_state=0)])
@pytest.mark.filterwarnings("ignore::fastsda.TransferWarning")
def test_any_classifier(classifier):
    model = fit(classifier=classifier, representation=None).calibrate(X[:100], Y[:100])
    share = model.shares(X)["negative"]
    assert share.low < np.mean(Y == "negative") < share.high < share.low + 0.2
    assert model.score(X, Y) > 0.87


def test_three_classes_in_a_matrix():
    rng = np.random.default_rng(0)
    source, target = rng.choice(3, 300), rng.choice(3, 1000, p=[0.7, 0.25, 0.05])
    X_source, X_target = (1.5 * np.eye(3)[y] + rng.standard_normal((len(y), 3)) for y in (source, target))
    model = TransferClassifier(random_state=0).fit(X_source, 10 * source)
    before = model.score(X_target, 10 * target)
    shares = model.calibrate(X_target[:80], 10 * target[:80]).shares(X_target)
    assert all(shares[10 * k].low < np.mean(target == k) < shares[10 * k].high for k in range(3))
    assert model.score(X_target, 10 * target) > before + 0.04
    np.testing.assert_array_equal(model.predict(X_target), 10 * model.decision_function(X_target).argmax(1))
