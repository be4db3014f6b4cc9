"""One pass over a file finds what the whole of it in memory would give."""

import io

import numpy as np
import pytest

from fastsda import TransferClassifier
from fastsda._classifier import current_model
from fastsda._cli.files import DocumentFile
from fastsda._cli.prediction import PredictionRun
from fastsda._files import ReviewFile
from fastsda.datasets import make_reviews


@pytest.fixture(scope="module")
def fitted():
    books, kitchen = make_reviews(150, domains=["books", "kitchen"], n_unlabeled=0, random_state=0).values()
    return TransferClassifier(random_state=0).fit(books.X_train, books.y_train), kitchen.X_train


@pytest.fixture
def findings_of(fitted, monkeypatch):
    def findings(texts):
        file = ReviewFile(io.BytesIO("\n".join(["text", *texts]).encode()), labelled=False)
        return PredictionRun(current_model(fitted[0]), DocumentFile(file), highlights=True).findings()

    monkeypatch.setattr("fastsda._files.reading.file._MAX_ROWS", 16)
    return findings


def test_the_surest_and_the_least_sure_are_those_of_the_whole_file(fitted, findings_of):
    model, texts = fitted
    highlights = findings_of([*texts, "qqq", *texts]).highlights  # neither a guess nor a repeat is shown
    chances = model.predict_proba(texts)
    surest = [row for label in (0, 1) for row in np.argsort(-chances[:, label], kind="stable")[:3]]
    least_sure = np.argsort(chances.max(axis=1), kind="stable")[:6]
    for examples, rows in (highlights.surest, surest), (highlights.least_sure, least_sure):
        assert {place: e.text for place, e in examples.items()} == {f"line {r + 2}": texts[r] for r in rows}
    for example in highlights.surest.values():
        assert sum(effect for _, effect in example.terms) > 0


def test_every_text_is_counted_once(fitted, findings_of):
    model, texts = fitted
    findings = findings_of(texts)
    assert list(findings.predictions.values()) == np.bincount(model.predict(texts)).tolist()
    bands = np.histogram(model.predict_proba(texts).max(axis=1), 20, (0, 1))[0]
    assert findings.highlights.confidence == bands.tolist()


def test_the_terms_come_from_a_bounded_sample(fitted, findings_of, monkeypatch):
    monkeypatch.setattr("fastsda._report.highlights._TEXTS_FOR_TERMS", 40)
    highlights = findings_of(fitted[1]).highlights
    assert highlights.n_texts_for_terms == 40
    assert all(highlights.terms[label] for label in (0, 1))
