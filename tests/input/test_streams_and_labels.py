"""Texts that can be read only once, and labels that the source lacks."""

import copy
import pickle
from collections import deque

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from support import doubted

from fastsda import TransferClassifier, load, save

pytestmark = doubted("checked_rows_in_source")

WORDS = {"ham": "lunch", "spam": "winner", "scam": "prince"}
X = [f"dear {WORDS[label]} on day {day}" for day in range(60) for label in ("ham", "spam")]
Y = ["ham", "spam"] * 60


def fit(y=Y, **data):
    return TransferClassifier(random_state=0).fit(X, y, **data)


@pytest.fixture(scope="module")
def calibrated():
    return fit().calibrate(X[::3], Y[::3])


def in_lists(texts):
    return [texts[:1], texts[1:50], texts[50:]]


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
@pytest.mark.parametrize("container", [iter, deque, in_lists])
def test_a_missing_text_may_begin_a_batch_or_fill_it(calibrated, container, missing, monkeypatch):
    monkeypatch.setattr("fastsda._classifier.unlabeled._DOCUMENTS_AT_ONCE", 61)
    holed, filled = ([blank, blank, *X, blank] for blank in (missing, ""))
    assert calibrated.shares(container(holed)) == calibrated.shares(filled)
    assert_array_equal(fit(X_target=container(holed)).predict_proba(X), fit(X_target=filled).predict_proba(X))


def reader(texts=X):
    return pa.table({"text": texts}).to_reader(max_chunksize=50)


def test_a_record_batch_reader_is_a_column_of_texts(calibrated):
    assert_array_equal(calibrated.predict_proba(reader()), calibrated.predict_proba(X))
    assert calibrated.explain(reader()) == calibrated.explain(X)
    assert calibrated.shares(reader()) == calibrated.shares(X)
    model = TransferClassifier(random_state=0).fit(reader(), Y, X_target=reader())
    assert_array_equal(model.predict_proba(X), fit(X_target=X).predict_proba(X))
    assert model.calibrate(reader(X[:40]), Y[:40]).score(reader(), Y) == 1


@pytest.mark.parametrize("wrap", [str, lambda label: {label}], ids=["one label", "several"])
class TestNewClasses:
    def calibrate(self, wrap, n_scams):
        labels = [*Y[:40], *["scam"] * n_scams]
        texts = [f"dear {WORDS[label]} on day {day}" for day, label in enumerate(labels)]
        return fit(list(map(wrap, Y))).calibrate(texts, list(map(wrap, labels)))

    def test_a_common_lookalike_is_a_class_in_its_sorted_place(self, wrap, tmp_path):
        save(self.calibrate(wrap, 10), tmp_path / "model.fsda")
        model = load(tmp_path / "model.fsda")
        assert model.classes_.tolist() == ["ham", "scam", "spam"]
        texts = [f"dear {word} on day 3" for word in WORDS.values()]
        assert list(model.predict(texts)) == list(map(wrap, WORDS))

    def test_a_rare_one_is_a_slip(self, wrap):
        with pytest.raises(
            ValueError, match="Row 40 has the label 'scam', which is very like 'spam'"
        ) as info:
            self.calibrate(wrap, 2)
        assert str(pickle.loads(pickle.dumps(info.value))) == str(info.value)  # as a worker would send it


@pytest.mark.parametrize("spelling", ["Spam", "sp"])
def test_a_class_that_is_always_written_another_way_is_no_new_one(calibrated, spelling):
    with pytest.raises(ValueError, match="very like 'spam'"):
        copy.deepcopy(calibrated).calibrate(X[:40], ["ham", spelling] * 20)


@pytest.mark.parametrize("sparse", [sp.csr_array, sp.coo_matrix])
def test_sparse_labels_with_sample_domain(sparse):
    y, domains = np.eye(2, dtype=int)[[0, 1] * 60], np.repeat([1, -1], 60)
    model = fit(sparse(y), sample_domain=domains)
    assert_array_equal(model.predict_proba(X), fit(y, sample_domain=domains).predict_proba(X))
    assert model.score(X, sparse(y), sample_domain=domains) == 1
