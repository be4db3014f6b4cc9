"""What a student gains from a teacher, what it costs, and what happens with a poor one."""

import sys
import warnings
from unittest.mock import Mock

import numpy as np
import pytest
import scipy.sparse as sp
from label_kinds import KINDS, ONE_LABEL
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from support import doubted
from teachers import Knowing

from fastsda import TransferClassifier, TransferWarning
from fastsda.datasets import make_reviews

pytestmark = doubted("little_shared_vocabulary", "weak_transfer")

BOOKS, KITCHEN = make_reviews(600, domains=["books", "kitchen"], random_state=0).values()
X, Y = BOOKS.X_train, BOOKS.y_train

# Spelled backwards, the target shares no word with the source, so all that is learned of it is taught.
TARGET, TEST = ([text[::-1] for text in texts] for texts in (KITCHEN.X_train, KITCHEN.X_test))


def knowing(**options):
    texts = X + TARGET + TEST + KITCHEN.X_train + KITCHEN.X_test
    return Knowing(texts, np.r_[Y, *[KITCHEN.y_train, KITCHEN.y_test] * 2], **options)


def fit(teacher, target=TARGET, kind=ONE_LABEL, **options):
    model = TransferClassifier(teacher=teacher, random_state=0, **options)
    return model.fit(X, kind.given(Y), X_target=target)


@pytest.fixture(params=KINDS, ids=repr)
def kind(request):
    return request.param


def accuracy(model, kind, texts=TEST):
    return np.mean(kind.has(model.predict(texts), 1) == KITCHEN.y_test)


def codes(model):
    return [code for code, _ in model.diagnostics_]


def test_the_student_learns_nearly_what_true_labels_would_teach(kind):
    told = accuracy(TransferClassifier(random_state=0).fit(TARGET, kind.given(KITCHEN.y_train)), kind)
    assert accuracy(fit(None, kind=kind), kind) < 0.65
    assert accuracy(fit(knowing(), kind=kind), kind) > max(0.75, told - 0.04)


@pytest.mark.parametrize("classifier", ["svm", LogisticRegression(), MultinomialNB(), KNeighborsClassifier()])
@pytest.mark.slow
def test_any_classifier_is_taught(classifier):
    options = {"classifier": classifier, "representation": None, "class_weight": None}
    untaught, taught = (fit(each, **options).score(TEST, KITCHEN.y_test) for each in (None, knowing()))
    assert taught > untaught + 0.05


def test_of_short_source_texts_it_encodes_more():
    teacher = knowing()
    fit(teacher, TARGET, n_taught=1)
    assert len(teacher.asked.keys() & set(X)) > 400


def test_it_encodes_few_source_texts_n_taught_of_the_target_and_none_twice(monkeypatch):
    monkeypatch.setattr("fastsda._pretrained.evaluation._SOURCE_CHARACTERS", 1000)
    teacher = knowing()
    model = fit(teacher, (TARGET + X[:50] + ["", " "]) * 2, n_taught=200, defer=0.5)
    assert len(teacher.asked) <= 256 + 200
    assert 170 < len(teacher.asked.keys() & set(TARGET)) <= 200
    for _ in range(2):
        model.predict(TARGET + TEST * 2)
    assert set(teacher.asked.values()) == {1}
    assert teacher.asked.keys() <= set(X + TARGET + TEST)


def test_a_seed_repeats_the_result_and_a_stream_gives_the_same(kind):
    first = fit(knowing(), kind=kind, n_taught=200).decision_function(TEST)
    streamed = fit(knowing(), iter([TARGET[:100], TARGET[100:]]), kind, n_taught=200)
    assert_allclose(streamed.decision_function(TEST), first, atol=1e-5)


def test_the_predictions_follow_a_skewed_target_or_else_the_prior():
    positive, negative = ([t for t, y in zip(TARGET, KITCHEN.y_train, strict=True) if y == k] for k in (1, 0))
    target = positive + negative[:50]
    assert fit(knowing(), target).predict(target).mean() == pytest.approx(
        len(positive) / len(target), abs=0.06
    )
    model = fit(knowing(), target, target_prior={0: 0.5, 1: 0.5})
    assert model.predict(target).mean() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("target", [TARGET[:1], TARGET[:3], TARGET[:1] * 50, ["qwzx", ""]])
@doubted("repeated_target")
def test_a_tiny_target_does_no_damage(target):
    model = fit(knowing(), target, defer=0.3, target_prior={0: 0.5, 1: 0.5})
    assert np.isfinite(model.predict_proba(TEST)).all()
    assert model.set_params(defer=0).score(BOOKS.X_test, BOOKS.y_test) > 0.7


@doubted("small_class")
def test_three_classes_and_a_stray_one():
    rng, names = np.random.default_rng(0), np.array(["a", "b", "c"])

    def rows(prefix, n):
        y = rng.integers(3, size=n)
        return [" ".join(f"{prefix}{3 * w + k}" for w in rng.integers(20, size=5)) for k in y], names[y]

    (X, y), (target, truth) = rows("s", 300), rows("t", 600)
    teacher = Knowing(X + target, np.r_[y, truth])
    model = TransferClassifier(teacher=teacher, random_state=0).fit(X, ["?", *y[1:]], X_target=target[:400])
    for defer in (0, 1):
        assert model.set_params(defer=defer).score(target[400:], truth[400:]) > 0.95
        assert model.predict_proba(target[400:])[:, 0].max() < 0.01


def test_a_large_source_is_compared_on_the_rows_that_were_validated(monkeypatch, kind):
    monkeypatch.setattr("fastsda._linear.validation.MAX_VALIDATION_ROWS", 400)
    message = dict(fit(knowing(noise=50), KITCHEN.X_train, kind).diagnostics_)["teacher_dropped"]
    assert int(message.partition("without it ")[2][:2]) > 70


def test_a_useless_teacher_is_dropped_before_it_reads_the_target():
    teacher = knowing(noise=50)
    with warnings.catch_warnings(action="error"):
        model = fit(teacher, KITCHEN.X_train, defer=0.3)
    assert codes(model) == ["teacher_dropped"]
    assert teacher.asked.keys() <= set(X)


@pytest.mark.parametrize("target", [KITCHEN.X_train, TARGET], ids=["familiar", "foreign"])
def test_a_teacher_of_pure_noise_changes_nothing(kind, target):
    model = fit(knowing(noise=50), target, kind, defer=0.3)
    assert "teacher_dropped" in codes(model)
    assert_array_equal(model.predict_proba(target), fit(None, target, kind).predict_proba(target))


def test_a_weaker_teacher_is_blended_and_does_no_harm():
    model = fit(knowing(noise=1), KITCHEN.X_train)
    assert codes(model) == ["teacher_blended"]
    untaught = fit(None, KITCHEN.X_train).score(KITCHEN.X_test, KITCHEN.y_test)
    assert model.score(KITCHEN.X_test, KITCHEN.y_test) > untaught - 0.02
    assert model.set_params(defer=0.5).score(KITCHEN.X_test, KITCHEN.y_test) > untaught
    # The teacher alone is right 76% of the time.
    assert model.set_params(defer=1).score(KITCHEN.X_test, KITCHEN.y_test) > 0.82


def test_a_weaker_teacher_is_all_that_a_foreign_target_has(kind):
    with pytest.warns(TransferWarning, match="knows both languages"):
        model = fit(knowing(noise=1), kind=kind)
    assert not {"teacher_blended", "teacher_dropped"} & set(codes(model))
    assert accuracy(model, kind) > 0.65


def test_a_good_teacher_leaves_no_diagnostic(kind):
    assert fit(knowing(), KITCHEN.X_train, kind).diagnostics_ == []


def test_a_fitted_transformer_may_teach_with_sparse_rows_and_survives_cloning_if_frozen():
    teacher = knowing()

    class Sparse(TfidfVectorizer):
        def transform(self, texts):
            return sp.csr_matrix(teacher.encode(texts))

    model = clone(TransferClassifier(teacher=FrozenEstimator(Sparse().fit(X)), defer=1, random_state=0))
    assert model.fit(X, Y, X_target=TARGET).score(TEST, KITCHEN.y_test) > 0.95


def test_progress_shows_the_time_left(capsys):
    fit(knowing(), n_taught=300, verbose=True)
    last = [line for line in capsys.readouterr().err.splitlines() if "300 target texts" in line][-1]
    assert "100%" in last
    assert "left" in last


class Giving:
    def __init__(self, encode):
        self.encode = encode


def interrupt(texts):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("options", "arguments", "error", "words"),
    [
        ({"teacher": 3}, {}, ValueError, "teacher must be"),
        ({"teacher": ""}, {}, ValueError, "teacher must be"),
        ({"teacher": TfidfVectorizer()}, {}, ValueError, "not fitted"),
        ({"n_taught": 0}, {}, ValueError, "n_taught"),
        ({"defer": 1.5}, {}, ValueError, "from 0 to 1"),
        ({"defer": np.nan}, {}, ValueError, "from 0 to 1"),
        ({"defer": 0.3, "teacher": None}, {}, ValueError, "needs a model that is fitted with a teacher"),
        ({}, {"X_target": None}, ValueError, "Pass X_target"),
        ({}, {"X_target": ["", " "]}, ValueError, "blank"),
        ({}, {"X": np.eye(600), "X_target": np.eye(600)}, ValueError, "reads texts, and X holds a matrix"),
        ({}, {"X": [{"a": 1}] * 600, "X_target": [{"a": 1}]}, ValueError, "reads texts"),
        ({"teacher": Giving(lambda texts: np.full((len(texts), 3), np.nan))}, {}, ValueError, "NaN"),
        ({"teacher": Giving(lambda texts: np.full((len(texts), 3), 1e300))}, {}, ValueError, "infinity"),
        ({"teacher": Giving(lambda texts: np.ones((len(texts) - 1, 3)))}, {}, ValueError, "one row"),
        ({"teacher": Giving(lambda texts: np.ones(len(texts)))}, {}, ValueError, "one row"),
        ({"teacher": Giving(lambda texts: texts)}, {}, ValueError, "row of numbers"),
        ({"teacher": Giving(interrupt)}, {}, KeyboardInterrupt, None),
    ],
)
@pytest.mark.slow
def test_a_mistake_is_named_and_leaves_the_model_as_it_was(options, arguments, error, words):
    model = fit(knowing(), n_taught=100)
    settings, before = model.get_params(deep=False), model.predict_proba(TEST)
    with pytest.raises(error, match=words):
        model.set_params(**options).fit(**{"X": X, "y": 1 - Y, "X_target": TARGET} | arguments)
    assert_array_equal(model.set_params(**settings).predict_proba(TEST), before)


@pytest.mark.parametrize("version", ["2.7.0", "5.7.0", "5.10.0.dev0"])
def test_a_library_that_would_run_a_folders_code_loads_nothing(monkeypatch, version):
    old = Mock(__version__=version)
    monkeypatch.setitem(sys.modules, "sentence_transformers", old)
    with pytest.raises(ImportError, match=rf'6 or later.* {version} .*--upgrade "sentence-transformers>=6"'):
        fit("intfloat/e5-small-v2")
    old.SentenceTransformer.assert_not_called()


def test_without_the_extra_a_name_gets_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ImportError, match=r'pip install "sentence-transformers>=6"'):
        fit("intfloat/e5-small-v2")
