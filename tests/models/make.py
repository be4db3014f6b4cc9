"""Write a small model file of each kind, with the outputs that every later release must get from it.

    python tests/models/make.py

It replaces the files of the present format version. Once a release has shipped them they are a promise:
from then on add a kind under a new name, and run `make.py NAME` to write only that.
"""

import contextlib
import csv
import json
import sys
import tempfile
import warnings
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer

from fastsda import MSDA, SDA, TransferClassifier, TransferRegressor, TransferWarning, load, save
from fastsda._cli import main
from fastsda._persistence.container import FORMAT_VERSION
from fastsda._pretrained.sentence_model import Origin
from fastsda.datasets import make_reviews

FOLDER = Path(__file__).parent

_rng = np.random.default_rng(0)
MATRIX = (_rng.random((120, 16)) < 0.15).astype(np.float32)
MEASUREMENTS = _rng.normal(size=(120, 5)).round(2)
OPINIONS = {"bad": ["awful", "poor", "not good"], "fine": ["fair", "so-so"], "good": ["great", "naïve 好"]}


def reviews(things, labels):
    chosen = [labels[row % len(labels)] for row in range(60)]
    texts = [
        f"The {_rng.choice(things)} is {_rng.choice(OPINIONS[label])}, {_rng.choice(OPINIONS[label])}."
        for label in chosen
    ]
    return texts, chosen


BOOKS, KITCHEN = (reviews(things, ["bad", "good"]) for things in (["plot", "book"], ["pan", "lid"]))
THREE_BOOKS, THREE_KITCHEN = (reviews(things, list(OPINIONS)) for things in (["plot"], ["pan"]))


def transformer(model, n_rows=120):
    return model.fit(sp.csr_array(MATRIX[:n_rows])), MATRIX[:4].tolist()


def fast(**options):
    """In bytes, although it is small and whatever the processor."""
    anyhow = {"_MIN_QUANTIZED_WIDTH": 1, "_MIN_QUANTIZED_ROWS": 1, "has_fast_bytes": lambda backend: True}
    with patch.multiple("fastsda._msda.estimator", **anyhow):
        return transformer(MSDA(precision="fast", random_state=0, **options))


def on_texts(source=BOOKS, target=KITCHEN, **options):
    return TransferClassifier(random_state=0, **options).fit(*source, X_target=target[0]), target[0][:4]


def on_matrix(X, **options):
    y = np.where(X[:80, :3].sum(axis=1) > 0, 7, -1)
    return TransferClassifier(random_state=0, **options).fit(X[:80], y, X_target=X[80:]), X[-4:].tolist()


def on_term_counts():
    source, target = ([dict.fromkeys(text.split(), 2) for text in texts] for texts, _ in (BOOKS, KITCHEN))
    return on_texts((source, BOOKS[1]), (target,))


def with_frozen_parts():
    vectorizer = TfidfVectorizer().fit(BOOKS[0] + KITCHEN[0])
    msda = MSDA(n_layers=1).fit(vectorizer.transform(BOOKS[0] + KITCHEN[0]))
    return on_texts(vectorizer=FrozenEstimator(vectorizer), representation=FrozenEstimator(msda))


def calibrated():
    model, X = on_texts()
    return model.calibrate(KITCHEN[0][:9], KITCHEN[1][:9]), [*X, "qwzx"]


def several_labels(n_checked=0):
    def sets_of(texts, labels):
        return [
            [label] * (label == "good") + ["long"] * (len(text) > 22)
            for text, label in zip(texts, labels, strict=True)
        ]

    given = MultiLabelBinarizer().fit_transform(sets_of(*BOOKS))
    model, X = on_texts((BOOKS[0], given))
    if n_checked:
        model.calibrate(
            KITCHEN[0][:n_checked],
            MultiLabelBinarizer(classes=["good", "long"]).fit_transform(sets_of(*KITCHEN))[:n_checked],
        )
    return model, X


def refined():
    model, X = on_texts()
    texts, labels = (list(column) * 10 for column in KITCHEN)
    labels[:: len(KITCHEN[1])] = [labels[1]] * 10  # a text that the model has wrong
    weights = model.classifier_.coef_
    assert (model.calibrate(texts, labels).classifier_.coef_ != weights).any()
    return model, X


def calibrated_three_classes(**options):
    model, X = on_texts(THREE_BOOKS, THREE_KITCHEN, **options)
    return model.calibrate(THREE_KITCHEN[0][:10], THREE_KITCHEN[1][:10]), [*X, "qwzx", ", ."]


def on_reviews(n_checked=0):
    """Large enough to be self-trained, and with texts that the model is unsure of."""
    books, kitchen = make_reviews(220, domains=["books", "kitchen"], random_state=0).values()
    model = TransferClassifier(random_state=0).set_params(
        vectorizer__max_features=150, representation__rank=8
    )
    model.fit(books.X_train, books.y_train, X_target=kitchen.X_train)
    if n_checked:
        model.calibrate(kitchen.X_train[:n_checked], kitchen.y_train[:n_checked])
    return model, [*kitchen.X_test[:5], "Привет, мир!"]


def with_settings():
    model = TransferClassifier(random_state=0).set_params(representation__rank=3, vectorizer__max_features=30)
    return model.fit(*BOOKS, X_target=KITCHEN[0]), KITCHEN[0][:4]


def taught():
    """The teacher has a name, so that the file holds a fingerprint. With defer=0 it is never loaded."""
    teacher = SimpleNamespace(fingerprint=np.array([0.6, 0.8]), encode=lambda texts, *_: opinions_in(texts))
    teacher.origin = Origin("a/teacher", None, "0" * 40)
    with patch("fastsda._pretrained.embedders.SentenceModel", lambda name, device: teacher):
        return on_texts(teacher="a/teacher", n_taught=20, vectors=WORD_VECTORS)


WORD_VECTORS = {"awful": [-1, 0], "poor": [-1, 0.5], "dire": [-1, 0.2], "great": [1, 0], "superb": [1, 0.5]}


def opinions_in(texts):
    return np.array([[sum(map(text.count, OPINIONS[k])) for k in ("bad", "good")] for text in texts], float)


def on_stars(**options):
    stars = [{"bad": 1, "fine": 3.5, "good": 5}[label] for label in THREE_BOOKS[1]]
    model = TransferRegressor(self_training=True, random_state=0, **options)
    with warnings.catch_warnings(action="ignore", category=TransferWarning):
        model.fit(THREE_BOOKS[0], stars, X_target=THREE_KITCHEN[0])
    return model, [*THREE_KITCHEN[0][:4], "Great, great, naïve 好.", "qwzx"]


def from_files():
    """The commands add the labels' separator, and the names of the checked files."""
    books, kitchen = make_reviews(24, domains=["books", "kitchen"], random_state=0).values()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, domain in {"books.csv": books, "kitchen.csv": kitchen}.items():
            tags = [
                ["bad/late", "good", "bad", "good/late"][y + row % 2 * 2]
                for row, y in enumerate(domain.y_train)
            ]
            with open(name, "w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([("text", "label"), *zip(domain.X_train, tags, strict=True)])
        assert main("train books.csv --label-separator / --model trained.fsda".split()) == 0  # noqa: SIM905
        assert main("calibrate trained.fsda kitchen.csv --model checked.fsda".split()) == 0  # noqa: SIM905
        return load("checked.fsda"), kitchen.X_test[:4]


#: Each makes a fitted model, and some input that JSON can hold.
KINDS = {
    "msda-exact": lambda: transformer(MSDA(n_layers=2, output_layers=[0, -1])),
    "msda-pivots": lambda: transformer(MSDA(n_layers=2, n_pivots=6, block_size=5, random_state=0)),
    "msda-rank": lambda: transformer(MSDA(n_layers=2, rank=3, random_state=0)),
    "msda-dual": lambda: transformer(MSDA(n_layers=2, dtype=np.float64), n_rows=3),
    "msda-fast": lambda: fast(n_layers=3),
    "msda-fast-rank": lambda: fast(n_layers=2, rank=3, n_pivots=12),
    "sda": lambda: transformer(SDA(hidden_layer_sizes=(8, 4), max_epochs=2, random_state=0)),
    "sda-pivots": lambda: transformer(
        SDA(hidden_layer_sizes=(8,), max_epochs=2, n_pivots=6, block_size=5, random_state=0)
    ),
    "pipeline": lambda: (make_pipeline(TfidfVectorizer(), MSDA(n_layers=1)).fit(BOOKS[0]), BOOKS[0][:4]),
    "classifier-texts": on_texts,
    "classifier-three-classes": lambda: on_texts(
        THREE_BOOKS, THREE_KITCHEN, target_prior={"bad": 0.3, "fine": 0.3, "good": 0.4}, self_training=True
    ),
    "classifier-term-counts": on_term_counts,
    "classifier-bag-matrix": lambda: on_matrix(MATRIX),
    "classifier-dense-matrix": lambda: on_matrix(MEASUREMENTS),
    "classifier-svm": lambda: on_matrix(MATRIX, classifier="svm", representation=MSDA(n_layers=1)),
    "classifier-foreign-head": lambda: on_texts(classifier=LogisticRegression(), representation=None),
    "classifier-frozen": with_frozen_parts,
    "classifier-calibrated": calibrated,
    "classifier-calibrated-three-classes": calibrated_three_classes,
    "classifier-calibrated-foreign-head": lambda: calibrated_three_classes(
        classifier=LogisticRegression(), representation=None
    ),
    "classifier-reviews": on_reviews,
    "classifier-reviews-checked": lambda: on_reviews(n_checked=220),
    "classifier-several-labels": several_labels,
    "classifier-several-labels-checked": lambda: several_labels(n_checked=9),
    "classifier-refined": refined,
    "classifier-taught": taught,
    "classifier-settings": with_settings,
    "classifier-stray-class": lambda: on_texts((BOOKS[0], ["odd", *BOOKS[1][1:]])),
    "classifier-from-files": from_files,
    "regressor-texts": on_stars,
    "regressor-own-vectorizer": lambda: on_stars(vectorizer=TfidfVectorizer()),
}


def outputs(model, X):
    methods = ("transform", "predict", "predict_proba", "decision_function")
    found = {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}
    # Several labels can come as sets.
    return {
        name: list(map(sorted, each)) if isinstance(each, list) else each.tolist()
        for name, each in found.items()
    }


def answers(model, X):
    """What else a classifier or a regressor tells, as JSON holds it."""
    if not isinstance(model, TransferClassifier | TransferRegressor):
        return {}
    with warnings.catch_warnings(action="ignore", category=TransferWarning):
        shares = list(model.shares(X).values()) if model._model.calibration else None
    found = {
        "shares": shares,
        "explain": [dict(terms) for terms in model.explain(X, top=1000)],
        "diagnostics": model.diagnostics_,
        "attributes": [model.C_, model.validation_score_, bool(model.self_trained_)],
    }
    return json.loads(json.dumps(found))


def record_of(model, X):
    return {"X": X, "outputs": outputs(model, X), "answers": answers(model, X)}


if __name__ == "__main__":
    for kind in sys.argv[1:] or KINDS:
        model, X = KINDS[kind]()
        path = FOLDER / f"format{FORMAT_VERSION}-{kind}.fsda"
        save(model, path)
        path.with_suffix(".json").write_text(json.dumps(record_of(model, X)) + "\n")
        print(f"{path.name}: {path.stat().st_size:,} bytes")
