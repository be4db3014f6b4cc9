"""Pickle a small model of each kind, and each public result, with what later releases must get from them.

    cd tests && python -m models.make_pickles

Run it on a release, from an environment that holds just that release. Files that exist are left alone.
"""

import json
import tempfile
from dataclasses import fields
from pathlib import Path

import joblib
import numpy as np
from models.make import (
    BOOKS,
    KINDS,
    KITCHEN,
    MATRIX,
    MEASUREMENTS,
    THREE_BOOKS,
    THREE_KITCHEN,
    on_matrix,
    on_texts,
    record_of,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from fastsda import (
    MSDA,
    SDA,
    Diagnostic,
    Share,
    Theme,
    TransferClassifier,
    TransferWarning,
    Unlabeled,
    __version__,
    baselines,
    datasets,
)
from fastsda.evaluation import transfer_matrix

FOLDER = Path(__file__).parent / "pickles"

#: Where a change to the token rules would show.
ODD_TEXTS = ["The pan is great :) KIRIK ırmak", "I don't like the LID, it's poor<br/>naïve 好", "zzz", ""]


def baseline(model, source=BOOKS, target=KITCHEN):
    return model.set_params(random_state=0).fit(*source, X_target=target[0]), target[0][:4]


def tuned():
    model = TransferClassifier(random_state=0).set_params(representation__noise=0.7, vectorizer__min_df=1)
    return model.fit(*BOOKS, X_target=KITCHEN[0]), ODD_TEXTS


def deferring():
    """To a teacher of the user's own, which only a pickle can hold."""
    teacher = FrozenEstimator(TfidfVectorizer().fit(BOOKS[0] + KITCHEN[0]))
    model, X = on_texts(teacher=teacher, defer=0.5)
    return model.calibrate(KITCHEN[0][:9], KITCHEN[1][:9]), X


def reviews():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "few.csv").write_text("text,label\na great read,good\n,good\nan awful read,bad\n")
        return datasets.read_reviews(Path(folder, "few.csv"))


def domains():
    return datasets.make_reviews(20, domains=["books", "kitchen"], n_test=4, n_unlabeled=2, random_state=0)


MODELS = KINDS | {
    "msda-rank-pivots": lambda: (MSDA(rank=3, n_pivots=6, random_state=0).fit(MATRIX), MATRIX[:4].tolist()),
    "classifier-tuned": tuned,
    "classifier-deferring": deferring,
    "classifier-on-sda": lambda: on_matrix(
        MATRIX, representation=SDA(hidden_layer_sizes=(8,), max_epochs=2, random_state=0)
    ),
    "classifier-foreign-three-classes": lambda: on_texts(
        THREE_BOOKS, THREE_KITCHEN, classifier=SVC(), representation=None
    ),
    "classifier-foreign-self-trained": lambda: on_texts(classifier=LogisticRegression(), self_training=True),
    "classifier-foreign-probabilities": lambda: on_matrix(
        MEASUREMENTS, classifier=GaussianNB(), target_prior={-1: 0.2, 7: 0.8}
    ),
    **{name.lower(): lambda name=name: baseline(getattr(baselines, name)()) for name in baselines.__all__},
    "scl-three-classes": lambda: baseline(baselines.SCL(), THREE_BOOKS, THREE_KITCHEN),
}

RESULTS = {
    "domain": lambda: domains()["books"],
    "reviews": reviews,
    "transfer-matrix": lambda: transfer_matrix(domains()),
    "share": lambda: Share(0.2, 0.1, 0.3),
    "diagnostic": lambda: Diagnostic("near_chance", "Label more."),
    "theme": lambda: Theme(["late", "parcel"], np.array([0, 2]), ["It came late.", "A late parcel."]),
    "warning": lambda: TransferWarning("Label more."),
    "unlabeled": lambda: Unlabeled(KITCHEN[0][:2]),
}


def contents(result):
    if isinstance(result, tuple | Warning):
        return {
            type(result).__name__: [np.asarray(each).tolist() for each in getattr(result, "args", result)]
        }
    names = ["X"] if isinstance(result, Unlabeled) else [field.name for field in fields(result)]
    return {name: np.asarray(getattr(result, name)).tolist() for name in names}


def write(kind, thing, record):
    path = FOLDER / f"{__version__}-{kind}.joblib"
    if not path.exists():
        joblib.dump(thing, path)
        path.with_suffix(".json").write_text(json.dumps(record) + "\n")
        print(f"{path.name}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    for kind, make in MODELS.items():
        model, X = make()
        X = list(dict.fromkeys(X + ODD_TEXTS)) if isinstance(X[0], str) else X
        write(kind, model, record_of(model, X))
    for kind, make in RESULTS.items():
        write(kind, result := make(), {"contents": contents(result)})
