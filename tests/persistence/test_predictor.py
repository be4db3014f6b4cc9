"""Predictor, and what pipelines hand over to it and to the estimator."""

import json
import multiprocessing
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from models.make import FOLDER, outputs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from support import run_python, write_model

from fastsda import Predictor, TransferClassifier, load, save
from fastsda._persistence.container import read_arrays
from fastsda.datasets import make_reviews

BOOKS, KITCHEN = make_reviews(300, domains=["books", "kitchen"], random_state=0).values()
NAMES, TEXTS = np.array(["bad", "good"]), KITCHEN.X_test

#: The kinds of released file that are no default model for texts.
OTHERS = ("sda", "pipeline", "matrix", "term-counts", "svm", "foreign-head", "frozen", "own-vectorizer")


def fit(X=BOOKS.X_train, target=KITCHEN.X_train, **options):
    return TransferClassifier(random_state=0, **options).fit(X, NAMES[BOOKS.y_train], X_target=target)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.fsda"
    save(fit().calibrate(KITCHEN.X_train[:30], NAMES[KITCHEN.y_train[:30]]), path)
    return path


@pytest.fixture(params=[Predictor, load])
def served(request, path):
    return request.param(path)


def test_it_gives_what_the_estimator_gives_to_the_bit(path):
    predictor, model = Predictor(path), load(path)
    assert outputs(predictor, TEXTS) == outputs(model, TEXTS)
    assert predictor.explain(TEXTS, top=5) == model.explain(TEXTS, top=5)
    assert (predictor.classes_.tolist(), predictor.diagnostics_) == (["bad", "good"], [])


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.fsda")), ids=lambda file: file.stem)
def test_a_released_file_is_served_or_pointed_to_load(file):
    if any(kind in file.stem for kind in OTHERS):
        with pytest.raises(ValueError, match=r"Use fastsda\.load"):
            Predictor(file)
        return
    predictor, model = Predictor(file), load(file)
    texts = [*json.loads(file.with_suffix(".json").read_text())["X"], "", "qwzx", "the", "great " + TEXTS[0]]
    assert_array_equal(predictor.predict(texts), model.predict(texts))
    assert list(map(dict, predictor.explain(texts, top=1000))) == [
        pytest.approx(dict(terms), abs=1e-4) for terms in model.explain(texts, top=1000)
    ]
    if isinstance(model, TransferClassifier):
        assert_allclose(predictor.decision_function(texts), model.decision_function(texts), atol=1e-4)
        assert predictor.predict_proba([]).shape == (0, len(model.classes_))


def test_a_frozen_default_vectorizer_is_served(tmp_path):
    save(model := fit(vectorizer=FrozenEstimator(fit().vectorizer_)), tmp_path / "model.fsda")
    assert outputs(Predictor(tmp_path / "model.fsda"), TEXTS) == outputs(model, TEXTS)


def test_a_model_that_defers_is_pointed_to_load(tmp_path):
    save(load(FOLDER / "format3-classifier-taught.fsda").set_params(defer=0.3), tmp_path / "model.fsda")
    with pytest.raises(ValueError, match="defers to a teacher"):
        Predictor(tmp_path / "model.fsda")


def test_a_value_of_a_newer_release_is_refused(served, path, tmp_path):
    arrays = read_arrays(path, mmap=False)
    tree = json.loads(arrays["model"].tobytes())
    tree["state"]["mood"] = "bold"
    write_model(tmp_path / "newer.fsda", tree, arrays)
    with pytest.raises(ValueError, match="Upgrade fastsda"):
        (Predictor if isinstance(served, Predictor) else load)(tmp_path / "newer.fsda")


def test_it_imports_nothing_heavier_than_numpy(path):
    files = [str(path), *(str(FOLDER / f"format3-classifier-{kind}.fsda") for kind in ("refined", "taught"))]
    result = run_python(f"""
        import sys, numpy
        numpy_loads_it = "numpy.random" in sys.modules
        sys.modules.update(dict.fromkeys(["sklearn", "scipy", "joblib", "threadpoolctl", "psutil", "tqdm"]))
        from fastsda import Predictor
        Predictor({files[0]!r})
        assert "numpy.random" not in sys.modules or numpy_loads_it  # it would add a fifth to the start
        for file in {files}:
            predictor = Predictor(file)
            print(len(predictor.predict(["a great pan " * 500] * 50)), len(predictor.explain(["a"])))
        Predictor({str(FOLDER / "format2-classifier-texts.fsda")!r})
    """)
    assert "Install fastsda again with its dependencies" in result.stderr
    assert result.stdout.split() == ["50", "1"] * 3, result.stderr


def test_its_pickle_is_about_the_file_and_needs_no_file(path, tmp_path):
    (copy := tmp_path / "copy.fsda").write_bytes(path.read_bytes())
    predictor = Predictor(copy, n_threads=1)
    copy.write_bytes(b"gone")
    assert len(pickled := pickle.dumps(predictor)) < path.stat().st_size + 200
    assert outputs(pickle.loads(pickled), TEXTS) == outputs(predictor, TEXTS) == outputs(load(path), TEXTS)
    assert pickle.loads(pickled).n_threads == 1


def test_threads_share_it(path):
    predictor, column = Predictor(path), pa.array(TEXTS * 5)
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(
            list(pool.map(predictor.predict_proba, [column] * 8)), [predictor.predict_proba(column)] * 8
        )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_works_after_a_fork_of_a_process_that_has_used_threads(path):
    predictor, context = Predictor(path, n_threads=2), multiprocessing.get_context("fork")
    expected, answers = predictor.predict(TEXTS * 10).tolist(), context.Queue()
    child = context.Process(target=lambda: answers.put(predictor.predict(TEXTS * 10).tolist()), daemon=True)
    child.start()
    assert answers.get(timeout=60) == expected


@pytest.mark.parametrize(
    "nothing",
    [
        [],
        (),
        np.array([]),
        pd.Series([], dtype=object),
        pl.Series([], dtype=pl.String),
        pa.chunked_array([], "string"),
    ],
    ids=lambda nothing: type(nothing).__name__,
)
def test_no_rows_give_empty_arrays(served, nothing):
    assert (served.predict(nothing).shape, served.predict(nothing).dtype) == ((0,), served.classes_.dtype)
    assert (served.predict_proba(nothing).shape, served.decision_function(nothing).shape) == ((0, 2), (0,))
    assert served.explain(nothing) == []


@pytest.mark.parametrize(
    "column",
    [
        ["great", None, np.nan, pd.NA, "awful"],
        np.array(["great", None, np.float32("nan"), None, "awful"], object),
        *(
            pd.Series(["great", None, None, None, "awful"], dtype=each)
            for each in (object, "string", "category")
        ),
        pd.DataFrame({"text": ["great", None, None, None, "awful"]}),
        pl.Series(["great", None, None, None, "awful"]),
        pa.array(["great", None, None, None, "awful"]),
    ],
    ids=lambda column: type(column).__name__,
)
def test_a_missing_value_is_an_empty_text(served, column):
    assert_array_equal(served.predict_proba(column), served.predict_proba(["great", "", "", "", "awful"]))


@pytest.mark.parametrize(
    ("X", "words"),
    [
        ("great", "Put it in a list"),
        (["great", 3], "Row 1"),
        ([b"great"], "Decode it"),
        (pl.DataFrame({"a": ["x"], "b": ["y"]}), "just the column"),
    ],
)
def test_what_is_no_text_is_named(served, X, words):
    with pytest.raises(ValueError, match=words):
        served.predict(X)


@pytest.mark.parametrize("options", [{}, {"vectorizer": CountVectorizer()}], ids=["default", "own"])
def test_the_estimator_takes_arrow_wherever_it_takes_texts(options):
    target, checked = [None, *KITCHEN.X_train], NAMES[KITCHEN.y_test[:30]]
    batches = pa.chunked_array([target[:100], target[100:]]).chunks
    listed, arrow = fit(target=target, **options), fit(pl.Series(BOOKS.X_train), batches, **options)
    listed.calibrate(TEXTS[:30], checked), arrow.calibrate(pa.array(TEXTS)[:30], checked)
    column = pl.Series(TEXTS)
    assert outputs(arrow, column) == outputs(listed, TEXTS)
    assert arrow.score(column, NAMES[KITCHEN.y_test]) == listed.score(TEXTS, NAMES[KITCHEN.y_test])
    assert (arrow.shares(column), arrow.explain(column[:3])) == (
        listed.shares(TEXTS),
        listed.explain(TEXTS[:3]),
    )
    assert arrow.top_terms(column[:20]) == listed.top_terms(TEXTS[:20])
