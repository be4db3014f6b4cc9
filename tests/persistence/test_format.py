"""Format 4 is what its page says, and neither it nor a pickle depends on a private name."""

import copy
import io
import pickle
import re
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import pytest
from documented_reader import Reader
from label_kinds import KINDS as LABEL_KINDS
from models.make import FOLDER, KINDS, on_texts, outputs
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from support import doubted, run_python

from fastsda import TransferClassifier, TransferRegressor, save
from fastsda._persistence import tree
from fastsda._persistence.legacy import names, old_class
from fastsda.datasets import make_reviews

pytestmark = doubted("few_labelled_rows", "near_chance", "small_class", "weak_transfer")

PAGE = (Path(__file__).parents[2] / "docs" / "model-files.md").read_text("utf-8")
BOOKS, KITCHEN = make_reviews(300, domains=["books", "kitchen"], positive_share=0.7, random_state=0).values()
TEXTS = [
    *KITCHEN.X_test[:12],
    "I don't find it great, but it is NOT very poor!",
    "It cannot be awful",
    "qwzx",
    ".",
]
NAMES = ["bad", "good", "middling"]

#: The texts that are checked, and their classes.
CHECKED = {
    "fitted": None,
    "calibrated": (KITCHEN.X_train[:40], KITCHEN.y_train[:40]),
    "a new class": (KITCHEN.X_train[:40], [*KITCHEN.y_train[:30], *[2] * 10]),
    "a new class without a known word": (["qwzx"] * 9, [0, 1, 2] * 3),
}


@cache
def fitted(kind):
    labels = kind.given([NAMES[k] for k in BOOKS.y_train])
    model = TransferClassifier(class_weight=None, random_state=0).set_params(vectorizer__max_features=400)
    return model.fit(BOOKS.X_train, labels, X_target=KITCHEN.X_train)


def assert_read_alike(model, path):
    save(model, path)
    reader = Reader(path.read_bytes())
    assert_allclose(list(map(reader.probabilities, TEXTS)), model.predict_proba(TEXTS), atol=1e-5)
    assert list(map(reader.labels, TEXTS[:-2])) == list(model.predict(TEXTS[:-2]))  # the last two may tie
    return reader


@pytest.mark.parametrize("decision", ["likeliest", "balanced"])
@pytest.mark.parametrize("checked", CHECKED)
@pytest.mark.parametrize("kind", LABEL_KINDS, ids=repr)
def test_a_reader_that_follows_the_page_gives_the_models_answers(kind, checked, decision, tmp_path):
    model = copy.copy(fitted(kind)).set_params(decision=decision)
    if CHECKED[checked] is not None:
        texts, classes = CHECKED[checked]
        model.calibrate(texts, kind.given([NAMES[k] for k in classes]))
    assert_read_alike(model, tmp_path / "model.fsda")


def test_a_reader_that_follows_the_page_gives_a_regressors_answers(tmp_path):
    model = TransferRegressor(random_state=0).set_params(vectorizer__max_features=400)
    save(model.fit(BOOKS.X_train, 1 + 4 * BOOKS.y_train), tmp_path / "model.fsda")
    reader = Reader((tmp_path / "model.fsda").read_bytes())
    assert_allclose(list(map(reader.number, TEXTS)), model.predict(TEXTS), atol=1e-5)


def test_it_reads_weights_without_their_zeros(monkeypatch, tmp_path):
    monkeypatch.setattr("fastsda._classifier.fit.scorer._MAX_WEIGHTS", 100)
    monkeypatch.setattr("fastsda._classifier.fit.scorer._MIN_WEIGHT", 0.2)
    monkeypatch.setattr(tree, "_MIN_SPARSE", 100)
    reader = assert_read_alike(fitted.__wrapped__(LABEL_KINDS[0]), tmp_path / "model.fsda")
    assert reader.state["weights"]["kind"] == "sparse"


def test_the_page_lists_every_value():
    table = PAGE.partition("### The values")[2].partition("###")[0]
    listed = [
        name for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE) for name in cell.split("`")[1::2]
    ]
    files = [*FOLDER.glob("format4-classifier-*.fsda"), *FOLDER.glob("format4-regressor-*.fsda")]
    saved = {name for file in files for name in Reader(file.read_bytes()).state}
    assert [name for name in saved if not any(fnmatch(name, pattern) for pattern in listed)] == []
    assert [pattern for pattern in listed if not any(fnmatch(name, pattern) for name in saved)] == []


def our_classes_in(model):
    found = set()

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            found.update([name] if module.startswith("fastsda") else [])
            return super().find_class(module, name)

    return Unpickler(io.BytesIO(pickle.dumps(model))).load(), found


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind.startswith("classifier")])
def test_a_pickle_names_only_public_classes(kind):
    model, X = KINDS[kind]()
    again, classes = our_classes_in(model)
    assert classes == (
        {"TransferClassifier", "MSDA"} if kind.endswith(("svm", "frozen")) else {"TransferClassifier"}
    )
    assert (outputs(again, X), repr(again)) == (outputs(model, X), repr(model))


class Annotated(TransferClassifier):
    pass


def test_a_pickle_keeps_a_subclass_and_the_users_own_attributes():
    model, X = on_texts(classifier=LogisticRegression())
    model.__class__, model.note = Annotated, {"kind": "mine"}
    again = pickle.loads(pickle.dumps(model))
    assert (type(again), again.note, outputs(again, X)) == (Annotated, {"kind": "mine"}, outputs(model, X))


def test_a_pickle_of_a_later_format_is_refused():
    state = fitted(LABEL_KINDS[0]).__getstate__() | {"format": 99}
    with pytest.raises(ValueError, match=r"format version 99.*Upgrade fastsda"):
        TransferClassifier().__setstate__(state)


def test_every_class_that_an_old_pickle_may_name_has_an_heir():
    wanted = [(module, name) for module, classes in names._PICKLED.items() for name in classes]
    assert [each for each in wanted if not isinstance(old_class(*each), type)] == []


@pytest.mark.slow
def test_old_pickles_need_no_private_class_to_keep_its_name():
    files = sorted(map(str, FOLDER.glob("pickles/*-classifier-*.joblib")))
    result = run_python(f"""
        import importlib, joblib
        import fastsda._persistence.classifier
        from fastsda._persistence.legacy import names

        for module, classes in names._PICKLED.items():
            for name in filter(names.retired_class, classes):
                vars(importlib.import_module(module)).pop(name, None)
        for file in {files}:
            print(len(joblib.load(file).classes_))
    """)
    assert len(result.stdout.split()) == len(files), result.stderr
