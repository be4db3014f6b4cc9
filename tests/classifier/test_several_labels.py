import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from several_support import LABELS, matrix_of, tickets
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from support import doubted

from fastsda import Predictor, TransferClassifier, TransferWarning, load, save
from fastsda._classifier.fit import scorer
from fastsda._input.label_sets import MAX_LABELS
from fastsda._model import link
from fastsda._model.scaling import best_thresholds, platt_scaling
from fastsda._persistence import tree

X, SETS = tickets(600, 0)
TARGET, TRUTH = tickets(1500, 1, rates=(0.15, 0.5, 0.05))
Y = matrix_of(SETS)


def fit(y=SETS, **options):
    return TransferClassifier(random_state=0, **options).fit(X, y, X_target=TARGET)


def f1(model):
    return f1_score(matrix_of(TRUTH), matrix_of(model.predict(TARGET)), average=None)


@pytest.fixture(scope="module")
def model():
    return fit()


@pytest.fixture(scope="module")
def calibrated():
    return fit().calibrate(TARGET[:150], TRUTH[:150])


def test_common_and_rare_labels_are_found(model):
    assert model.classes_.tolist() == LABELS
    assert (f1(model) > 0.75).all()
    assert model.predict(["the invoice came overdue today", "hello we ordered the thing today"]) == [
        {"billing", "late"},
        set(),
    ]
    assert model.diagnostics_ == []
    assert 0.8 < model.validation_score_ < 1
    assert not model.self_trained_


@pytest.mark.parametrize("name", ["model", "calibrated"])
def test_every_answer_derives_from_one_score(name, request):
    model = request.getfixturevalue(name)
    margins, chances, given = (
        model.decision_function(TARGET),
        model.predict_proba(TARGET),
        model.predict(TARGET),
    )
    assert margins.shape == chances.shape == (1500, 3)
    np.testing.assert_array_equal(margins > 0, matrix_of(given))
    assert np.ptp(np.log(chances / (1 - chances)) - margins, axis=0).max() < 1e-6
    assert (
        model.score(TARGET, TRUTH)
        == model.score(TARGET, matrix_of(TRUTH))
        == np.mean(np.array(given) == TRUTH)
    )


def test_a_text_without_a_known_word_gets_the_shares(model):
    np.testing.assert_allclose(model.predict_proba([""])[0], Y.mean(axis=0))
    assert model.predict([]) == []
    assert model.predict_proba([]).shape == (0, 3)


def test_answers_come_in_the_form_given(model):
    expected = model.predict(TARGET)
    assert fit([sorted(row) for row in SETS]).predict(TARGET) == [sorted(row) for row in expected]
    for y in Y, Y.astype(bool), Y.astype(np.float32), sp.csr_array(Y), Y.tolist():
        given = fit(y).predict(TARGET)
        assert given.dtype == getattr(y, "dtype", np.int64)
        np.testing.assert_array_equal(given, matrix_of(expected))


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.slow
def test_frames_and_columns_of_lists(model, library):
    module, expected = pytest.importorskip(library), model.predict(TARGET)
    frame = module.DataFrame(dict(zip(LABELS, Y.T, strict=True)))
    framed = fit(frame)
    assert framed.classes_.tolist() == LABELS
    np.testing.assert_array_equal(framed.predict(TARGET), matrix_of(expected))
    assert framed.score(X, frame[LABELS[::-1]]) == model.score(X, SETS)
    assert list(map(set, fit(module.Series([sorted(row) for row in SETS])).predict(TARGET))) == expected


@pytest.mark.parametrize("n_labels", [1, 2])
@pytest.mark.slow
def test_one_or_two_labels_each_have_a_score(n_labels, tmp_path):
    model = fit([row & set(LABELS[:n_labels]) for row in SETS])
    model.calibrate(TARGET[:60], [row & set(LABELS[:n_labels]) for row in TRUTH[:60]])
    save(model, tmp_path / "m.fsda")
    assert load(tmp_path / "m.fsda").decision_function(TARGET).shape == (1500, n_labels)
    assert list(model.shares(TARGET)) == list(model.top_terms(TARGET)) == LABELS[:n_labels]
    assert model.explain(["the invoice"])[0][0][1] > 0


def test_batches_change_nothing(model, monkeypatch):
    expected = model.predict(TARGET)
    monkeypatch.setattr(link, "_CELLS_AT_ONCE", 200)
    assert model.predict(TARGET) == expected


@pytest.mark.slow
def test_a_search_with_a_matrix():
    search = GridSearchCV(TransferClassifier(random_state=0), {"C": [0.1, 1]}, scoring="f1_macro", cv=3).fit(
        X, Y
    )
    assert search.best_score_ > 0.75


def test_skada_marks_the_target(model):
    domains = np.r_[np.ones(600), -np.ones(1500)]
    joined = TransferClassifier(random_state=0).fit(
        X + TARGET, [*SETS, *[None] * 1500], sample_domain=domains
    )
    assert joined.predict(TARGET) == model.predict(TARGET)


@pytest.mark.parametrize(
    "classifier",
    ["svm", OneVsRestClassifier(LogisticRegression(C=30)), RandomForestClassifier(20, random_state=0)],
)
def test_other_classifiers(classifier):
    assert f1(fit(classifier=classifier, representation=None)).mean() > 0.7


def test_explanations_are_of_the_likeliest_label(calibrated):
    text = "hello my parcel is overdue today"
    [terms] = calibrated.explain([text], top=99)
    assert terms[0][0] == "overdue"
    constants = [
        calibrated.decision_function([each])[0, 1] - sum(e for _, e in calibrated.explain([each], top=99)[0])
        for each in (text, "it was delayed")
    ]
    assert constants[0] == pytest.approx(constants[1], abs=1e-4)
    assert calibrated.top_terms(TARGET)["billing"][0][0] in {"invoice", "charged", "refund"}
    late = [text for text, labels in zip(TARGET, TRUTH, strict=True) if "late" in labels]
    assert calibrated.top_terms(late, against=[text for text in TARGET if text not in late])["late"]


def test_a_label_that_cannot_be_learned_is_named():
    noise = np.random.default_rng(0).random(600) < 0.1
    with pytest.warns(TransferWarning, match=rf"these: 'random' \({noise.sum()}\), 'once' \(1\)\."):
        model = fit(
            [
                row | ({"random"} if noise[k] else set()) | ({"once"} if k == 7 else set())
                for k, row in enumerate(SETS)
            ]
        )
    assert not any("once" in row for row in model.predict(TARGET))


def test_a_label_that_the_target_lacks_is_not_invented():
    texts, _ = tickets(1000, 2, rates=(0, 0.5, 0.1))
    model = TransferClassifier(random_state=0).fit(X, SETS, X_target=texts)
    assert matrix_of(model.predict(texts))[:, 0].mean() < 0.06


class TestCheckedRows:
    def test_shares_hold_the_truth(self, calibrated):
        for truth, share in zip(
            matrix_of(TRUTH).mean(axis=0), calibrated.shares(TARGET).values(), strict=True
        ):
            assert share.low < truth < share.high < share.low + 0.12
        assert (f1(calibrated) > 0.75).all()

    def test_shares_by_group(self):
        other, labels = tickets(1500, 3, rates=(0.6, 0.1, 0.05))
        texts, truth, rows = np.array(TARGET + other), np.array(TRUTH + labels), np.arange(0, 3000, 15)
        shares = fit().calibrate(texts[rows], truth[rows]).shares(texts, by=np.repeat(["a", "b"], 1500))
        for group, own in ("a", TRUTH), ("b", labels):
            found = [share.estimate for share in shares[group].values()]
            np.testing.assert_allclose(found, matrix_of(own).mean(axis=0), atol=0.05)

    def test_a_new_label_is_learned(self):
        truth = [
            row | ({"greeting"} if "hello" in text else set())
            for text, row in zip(TARGET, TRUTH, strict=True)
        ]
        model = fit().calibrate(TARGET[:200], truth[:200])
        assert model.classes_.tolist() == sorted([*LABELS, "greeting"])
        found = (["greeting" in row for row in rows[200:]] for rows in (truth, model.predict(TARGET)))
        assert f1_score(*found) > 0.7

    def test_rows_not_reached_differ_from_rows_without_a_label(self, calibrated):
        model = fit().calibrate(TARGET[:170], TRUTH[:150] + [None] * 20)
        assert model.shares(TARGET) == calibrated.shares(TARGET)
        with pytest.raises(ValueError, match=r"Row 3 of y is None.*an empty one if no label applies"):
            model.calibrate(TARGET[:9], [*TRUTH[:3], None, *TRUTH[4:9]])

    def test_rows_that_have_no_label_at_all(self):
        assert fit().calibrate(["hello there"] * 5, [set()] * 5).classes_.tolist() == LABELS

    def test_a_slip_names_its_row(self):
        with pytest.raises(ValueError, match="Row 2 has the label 'biling'"):
            fit().calibrate(TARGET[:3], [{"late", "smashed"}, set(), {"biling"}])

    def test_balanced_finds_more_of_a_rare_label(self, calibrated):
        balanced = pickle.loads(pickle.dumps(calibrated)).set_params(decision="balanced")
        found = [matrix_of(each.predict(TARGET))[:, 2].sum() for each in (calibrated, balanced)]
        assert found[0] < found[1]


class Meanings:
    """It knows the topics' words, those that the source lacks too."""

    def encode(self, texts):
        stems = ["invoice|charged|refund|overbilled", "overdue|delayed|waiting", "cracked|smashed|leaks"]
        signs = [[any(word in text for word in words.split("|")) for words in stems] for text in texts]
        noise = [np.random.default_rng(list(text.encode())).normal(0, 0.05, 8) for text in texts]
        return np.pad(np.array(signs, float), [(0, 0), (0, 5)]) + noise


@pytest.mark.parametrize("role", ["vectors", "teacher"])
@pytest.mark.slow
def test_a_pretrained_model_knows_a_word_that_the_source_lacks(role):
    target = [text.replace("invoice", "overbilled") for text in TARGET]
    plain, helped = (
        TransferClassifier(random_state=0, **options).fit(X, SETS, X_target=target)
        for options in ({}, {role: Meanings()})
    )
    scores = [
        f1_score(matrix_of(TRUTH)[:, 0], matrix_of(each.predict(target))[:, 0]) for each in (plain, helped)
    ]
    assert scores[1] > scores[0] + 0.05
    if role == "teacher":
        assert helped.n_taught_ > 1000
        assert helped.set_params(defer=0.3).calibrate(target[:80], TRUTH[:80]).score(target, TRUTH) > 0.75


def test_a_teacher_that_knows_nothing_is_dropped(model):
    class Noise:
        def encode(self, texts):
            return np.random.default_rng(0).normal(size=(len(texts), 8))

    taught = fit(teacher=Noise())
    assert [code for code, _ in taught.diagnostics_] == ["teacher_dropped"]
    assert taught.predict(TARGET) == model.predict(TARGET)


@pytest.mark.parametrize("name", ["model", "calibrated"])
def test_files_pickles_and_predictors_agree(name, request, tmp_path):
    model = request.getfixturevalue(name)
    save(model, tmp_path / "m.fsda")
    for other in load(tmp_path / "m.fsda"), Predictor(tmp_path / "m.fsda"), pickle.loads(pickle.dumps(model)):
        assert other.predict(TARGET) == model.predict(TARGET)
        assert other.explain(TARGET[:5]) == model.explain(TARGET[:5])
        np.testing.assert_array_equal(other.predict_proba(TARGET), model.predict_proba(TARGET))


def test_a_large_table_keeps_only_the_weights_that_matter(model, monkeypatch, tmp_path):
    monkeypatch.setattr(scorer, "_MAX_WEIGHTS", 100)
    monkeypatch.setattr(scorer, "_MIN_WEIGHT", 0.1)
    pruned = fit()
    save(pruned, tmp_path / "dense.fsda")
    monkeypatch.setattr(tree, "_MIN_SPARSE", 100)
    save(pruned, tmp_path / "sparse.fsda")
    saved = (tmp_path / "dense.fsda").stat().st_size - (tmp_path / "sparse.fsda").stat().st_size
    assert saved > 3 * np.sum(pruned.classifier_.coef_ == 0) > 0
    for opened in load(tmp_path / "sparse.fsda", mmap=True), Predictor(tmp_path / "sparse.fsda"):
        np.testing.assert_array_equal(opened.predict_proba(TARGET), pruned.predict_proba(TARGET))
    np.testing.assert_allclose(f1(pruned), f1(model), atol=0.03)


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [
        (Y * 2, {}, "a 0 or a 1 in every row"),
        (np.where(Y, 1, np.nan), {}, "a 0 or a 1 in every row"),
        ([*SETS[:-1], "late"], {}, "Row 599 of y is 'late'"),
        ([*SETS[:-1], {3}], {}, "all texts or all whole numbers"),
        ([set()] * 600, {}, "No row of y has a label"),
        (SETS[:-1], {}, "inconsistent numbers"),
        ([set(range(10 * k, 10 * k + 10)) for k in range(600)], {}, f"the limit is {MAX_LABELS:,}"),
        (SETS, {"target_prior": {"late": 1}}, "call calibrate"),
        (SETS, {"self_training": True}, "Leave self_training at 'auto'"),
    ],
)
def test_bad_labels_and_settings(y, options, words):
    with pytest.raises(ValueError, match=words):
        fit(y, **options)


def test_checked_rows_need_the_same_kind_of_labels(model):
    for y, words in (["late"] * 4, "a set for each row"), (np.ones((4, 2)), "a column for each"):
        with pytest.raises(ValueError, match=words):
            pickle.loads(pickle.dumps(model)).calibrate(TARGET[:4], y)


def test_a_handful_of_rows_fits():
    with warnings.catch_warnings(action="ignore", category=TransferWarning):
        model = TransferClassifier().fit(
            ["a late parcel", "a late bill", "a bill"], [{"late"}, {"late", "bill"}, {"bill"}]
        )
    assert np.isfinite(model.predict_proba(["late"])).all()


@doubted("few_labelled_rows", "near_chance")
def test_rows_too_few_to_validate_do_not_give_every_text_every_label():
    tickets = ["The invoice is wrong", "My parcel is late", "A late parcel and a wrong invoice", "Thank you"]
    labels = [{"billing"}, {"late"}, {"billing", "late"}, set()]
    assert TransferClassifier().fit(tickets * 20, labels * 20).predict(tickets) == labels


def test_curves_recover_the_true_logits():
    rng = np.random.default_rng(0)
    scores, slopes, offsets = rng.normal(size=(40_000, 3)), np.array([2, 2.5, 3]), np.array([-1, -3, -5])
    chances = 1 / (1 + np.exp(-slopes * scores - offsets))
    truth = rng.random(scores.shape) < chances
    np.testing.assert_allclose(platt_scaling(scores, truth, np.ones(40_000)), [slopes, offsets], rtol=0.06)
    for k, threshold in enumerate(best_thresholds(slopes * scores + offsets)):
        best = max(f1_score(truth[:, k], chances[:, k] > each) for each in np.linspace(0.05, 0.6, 12))
        assert f1_score(truth[:, k], chances[:, k] > threshold) > best - 0.005
