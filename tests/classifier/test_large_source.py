"""A source of more rows than a fit holds in memory. The bounds are lowered, so that a few thousand do."""

import numpy as np
import pyarrow as pa
import pytest
from scored_support import scored_texts
from several_support import tickets
from sklearn.svm import LinearSVC
from support import doubted
from teachers import Knowing

from fastsda import TransferClassifier, TransferRegressor, load, save
from fastsda.datasets import make_reviews

BOOKS, KITCHEN = make_reviews(4000, domains=["books", "kitchen"], n_test=1500, random_state=0).values()


@pytest.fixture
def streaming(monkeypatch):
    """Call it to lower the bounds."""

    def lower():
        monkeypatch.setattr("fastsda._classifier.fit.large.MAX_ROWS_IN_MEMORY", 1000)
        monkeypatch.setattr("fastsda._classifier.fit.large._SAMPLE_ROWS", 500)
        monkeypatch.setattr("fastsda._input.batches._MAX_ROWS_AT_ONCE", 700)
        monkeypatch.setattr("fastsda._linear.streamed._MAX_CHUNK_ROWS", 4)
        monkeypatch.setattr("fastsda._utils.stored.MAX_BYTES_IN_MEMORY", 1000)

    return lower


def fitted(X=BOOKS.X_train, y=BOOKS.y_train, parameters=None, **data):
    return TransferClassifier(random_state=0, **parameters or {}).fit(X, y, **data)


def topics(n_rows, n_topics):
    """Each of a topic's 40 words is in few rows, so that a sample cannot teach them all."""
    rng = np.random.default_rng(n_rows)
    labels = np.sort(rng.integers(n_topics, size=n_rows))
    return [f"about w{40 * k + rng.integers(40)} x{rng.integers(50)}" for k in labels], labels


@pytest.mark.parametrize("is_sorted", [False, True])
def test_it_scores_as_a_fit_in_memory_does(streaming, is_sorted):
    rows = np.argsort(BOOKS.y_train, kind="stable") if is_sorted else np.arange(len(BOOKS.y_train))
    X, y = [BOOKS.X_train[row] for row in rows], BOOKS.y_train[rows]
    expected = fitted(X, y).decision_function(BOOKS.X_test)
    streaming()
    scores = fitted(X, y).decision_function(BOOKS.X_test)
    assert not np.array_equal(scores, expected)
    assert np.corrcoef(scores, expected)[0, 1] > 0.99
    assert abs(np.mean(scores - expected)) < 0.05 * expected.std()


@doubted("near_chance")
@pytest.mark.parametrize("n_topics", [2, 5, 20])
def test_every_row_of_a_sorted_source_teaches(streaming, n_topics):
    streaming()
    assert fitted(*topics(12_000, n_topics)).score(*topics(500, n_topics)) > 0.98


def test_the_result_is_the_same_from_a_mapped_column_and_on_any_threads(streaming, tmp_path):
    streaming()
    table = pa.table({"text": BOOKS.X_train, "label": BOOKS.y_train})
    with pa.ipc.new_file(tmp_path / "rows.arrow", table.schema) as writer:
        writer.write_table(table, max_chunksize=900)
    mapped = pa.ipc.open_file(pa.memory_map(str(tmp_path / "rows.arrow"))).read_all()
    save(fitted(mapped["text"], mapped["label"], {"n_threads": 2}), tmp_path / "model.fsda")
    np.testing.assert_array_equal(
        load(tmp_path / "model.fsda").predict_proba(BOOKS.X_test),
        fitted(parameters={"n_threads": 1}).predict_proba(BOOKS.X_test),
    )


@doubted("small_class")
def test_a_rare_class_is_learned_and_a_stray_one_is_named(streaming):
    streaming()
    rare = [f"where is my refund number {k}" for k in range(12)]
    model = fitted([*BOOKS.X_train, *rare, "oops"], [*BOOKS.y_train, *[2] * 12, 3])
    assert model.predict(["where is my refund"]).tolist() == [2]
    assert 3 not in model.predict(["oops"])
    assert model.score(BOOKS.X_test, BOOKS.y_test) > fitted().score(BOOKS.X_test, BOOKS.y_test) - 0.02
    assert [": 3 (1)." in message for _, message in model.diagnostics_] == [True]


def test_rows_without_weight_teach_nothing(streaming):
    streaming()
    weights = np.repeat([1, 0], len(BOOKS.y_train))
    model = fitted(BOOKS.X_train * 2, np.r_[BOOKS.y_train, 1 - BOOKS.y_train], sample_weight=weights)
    assert model.score(BOOKS.X_test, BOOKS.y_test) > fitted().score(BOOKS.X_test, BOOKS.y_test) - 0.02


def test_it_adapts_to_a_target(streaming):
    streaming()
    plain = fitted()
    adapted = fitted(X_target=KITCHEN.X_train)
    assert adapted.self_trained_
    assert adapted.score(KITCHEN.X_test, KITCHEN.y_test) > plain.score(KITCHEN.X_test, KITCHEN.y_test) + 0.02


@doubted("near_chance", "weak_transfer")  # the sample alone teaches little
def test_self_training_keeps_what_the_rows_outside_the_sample_taught(streaming):
    streaming()
    X, y = topics(12_000, 5)
    few_words = [text for text in topics(3000, 5)[0] if text.split()[1].endswith("0")]
    model = fitted(X, y, {"self_training": True}, X_target=few_words)
    assert model.self_trained_
    assert model.score(*topics(500, 5)) > 0.98


def test_a_teacher_and_word_vectors_work_on_it(streaming):
    streaming()
    teacher = Knowing(BOOKS.X_train + KITCHEN.X_train, [*BOOKS.y_train, *KITCHEN.y_train])
    taught = fitted(parameters={"teacher": teacher, "n_taught": 500}, X_target=KITCHEN.X_train)
    assert taught.n_taught_ == 500
    assert taught.score(KITCHEN.X_test, KITCHEN.y_test) > fitted().score(KITCHEN.X_test, KITCHEN.y_test)

    vectors = {f"w{k}": np.array([k // 40 - 0.5, k % 3]) for k in range(80)}
    vectors |= {"first": np.array([-0.5, 1]), "second": np.array([0.5, 1])}
    model = fitted(*topics(3000, 2), {"vectors": vectors})
    assert model.predict(["about first", "about second"]).tolist() == [0, 1]


def test_several_labels(streaming):
    streaming()
    assert fitted(*tickets(3000, seed=0)).score(*tickets(300, seed=1)) > 0.9


def test_scores_are_on_the_scale_of_a_fit_in_memory(streaming):
    source, test = scored_texts(3000, "books", seed=0), scored_texts(500, "books", seed=1)
    in_memory = TransferRegressor(random_state=0).fit(*source)
    streaming()
    assert TransferRegressor(random_state=0).fit(*source).score(*test) > in_memory.score(*test) - 0.01


def test_a_classifier_of_your_own_gets_every_row(streaming):
    own = {"classifier": LinearSVC(), "representation": None}
    expected = fitted(parameters=own).decision_function(BOOKS.X_test)
    streaming()
    np.testing.assert_array_equal(fitted(parameters=own).decision_function(BOOKS.X_test), expected)
