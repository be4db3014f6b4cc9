"""A file with the right checksum, whose arrays or parts do not fit together, is refused on loading."""

import copy
import json
import tempfile
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from models.make import (
    BOOKS,
    FOLDER,
    KINDS,
    MATRIX,
    MEASUREMENTS,
    THREE_BOOKS,
    THREE_KITCHEN,
    on_matrix,
    on_texts,
    outputs,
)
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, MaxAbsScaler, Normalizer, StandardScaler
from sklearn.svm import LinearSVC
from support import doubted, write_model

from fastsda import MSDA, Predictor, load, save
from fastsda._persistence.container import read_arrays
from fastsda._persistence.parts import PARTS, part_class

pytestmark = doubted("few_labelled_rows", "near_chance", "small_class", "weak_transfer")

BAGS = [dict.fromkeys(text.split(), 1) for text in BOOKS[0]]

MODELS = KINDS | {
    "msda-rank-pivots": lambda: (MSDA(rank=3, n_pivots=6, random_state=0).fit(MATRIX), MATRIX[:4]),
    "low-rank-and-svm": lambda: on_matrix(MATRIX, classifier="svm"),
    "counts-and-bayes": lambda: on_texts(
        THREE_BOOKS,
        THREE_KITCHEN,
        vectorizer=make_pipeline(CountVectorizer(), TfidfTransformer()),
        representation=make_pipeline(Binarizer(), MaxAbsScaler(), "passthrough", Normalizer()),
        classifier=MultinomialNB(),
    ),
    "hashing-and-components": lambda: on_texts(
        vectorizer=HashingVectorizer(n_features=32),
        representation=make_pipeline(TruncatedSVD(6), StandardScaler(), PCA(4)),
        classifier=LinearSVC(),
    ),
    "dicts-and-sgd": lambda: on_texts(
        (BAGS, BOOKS[1]),
        (BAGS,),
        vectorizer=DictVectorizer(),
        representation=MSDA(n_layers=1),
        classifier=SGDClassifier(),
    ),
}

#: A part works as well without these: records of a fit, second copies, and attributes with a default.
MAY_BE_MISSING = {
    *("fixed_vocabulary_", "n_samples_", "noise_variance_", "t_", "_code_scale", "_quantization"),
    *("MaxAbsScaler.n_samples_seen_", "TfidfVectorizer._tfidf", "TfidfVectorizer.idf_"),
    *("LogisticRegression.solver_", "LinearClassifier.is_multilabel"),
    *(f"TransferClassifier.info.{name}" for name in ("source_checksums", "label_separator")),
    "TransferClassifier.calibration.files",
    *(f"{name}.n_iter_" for name in ("LogisticRegression", "SGDClassifier", "LinearSVC")),
    *(f"{name}.n_features_in_" for name in ("Binarizer", "Normalizer", "TfidfTransformer")),
}

#: Lists that no score depends on.
OF_ANY_LENGTH = ("diagnostics", "info.text_columns", "calibration.files")

#: A sound fit can leave NaN in these parts' arrays.
MAY_HOLD_NAN = ("MaxAbsScaler", "StandardScaler", "MultinomialNB", "explained_variance", "singular_values_")


def contents(path):
    arrays = read_arrays(path, mmap=False)
    return json.loads(arrays.pop("model").tobytes()), arrays


@cache
def encoded(kind):
    with tempfile.TemporaryDirectory() as folder:
        save(MODELS[kind]()[0], Path(folder, "model.fsda"))
        return contents(Path(folder, "model.fsda"))


def places(node, route=(), name=None):
    """The route to each value of the fitted state, and the `Class.attribute` that it lies in."""
    if name is not None:
        yield route, name, node
    if isinstance(node, list):
        for position, item in enumerate(node):
            if isinstance(item, list | dict):
                yield from places(item, (*route, position), name)
    elif isinstance(node, dict) and node["kind"] == "part":
        for key, value in node["state"].items():
            yield from places(value, (*route, "state", key), f"{node['class']}.{key}")
        for key, value in node["arguments"].items():
            if is_dataclass(part_class(node["class"])):
                yield from places(value, (*route, "arguments", key), f"{node['class']}.{key}")
            elif key in ("steps", "estimator"):  # the wrappers' arguments are their fitted parts
                yield from places(value, (*route, "arguments", key))
    elif isinstance(node, dict) and node["kind"] == "tuple":
        yield from places(node["items"], (*route, "items"), name)


def with_last(array, value):
    changed = array.copy()
    changed.flat[-1] = value
    return changed


def damaged_arrays(array, name):
    if name.endswith("source_checksums"):  # any number of any values is sound
        yield from [("another axis", array[None]), ("floats", array.astype(np.float64))]
        return
    for axis, length in enumerate(array.shape):
        yield f"half of axis {axis}", array.take(range(length // 2), axis)
    yield "another axis", array[None]
    if name.endswith(("classes_", "classes")):  # labels can be anything
        return
    if array.dtype.kind == "f":
        yield "integers", np.ones(array.shape, np.int32)
        if not any(word in name for word in MAY_HOLD_NAN):
            yield "NaN", with_last(array, np.nan)
        if PARTS[name.partition(".")[0]].is_ours and not name.endswith("input_scale"):
            yield "half precision", array.astype(np.float16)
            yield "infinity", with_last(array, np.inf)
    else:
        yield "floats", array.astype(np.float64)
    if array.dtype.kind in "iu" and not name.endswith(("favoured", "counts")):  # positions, and not counts
        yield "too high", with_last(array, np.iinfo(array.dtype).max)
        yield "negative", with_last(array, -1)
        if array.flat[0] != array.flat[-1]:
            yield "repeated", with_last(array, array.flat[0])


def damaged_values(node, name, arrays):
    if isinstance(node, list) and node:
        yield "no first item", node[1:]
        yield "no last item", node[:-1]
    match node:
        case {"kind": "array"}:
            yield from damaged_arrays(arrays[node["name"]], name)
        case {"kind": "cells"}:
            half = len(node["items"]) // 2
            yield "half", node | {"items": node["items"][:half], "shape": [half]}
        case {"kind": "dict"}:
            half = len(node["keys"]) // 2
            yield "half", node | {"keys": node["keys"][:half], "values": node["values"][:half]}
            yield "too high", node | {"values": [*node["values"][:-1], 10**6]}
        case {"kind": "part"}:
            yield "a number", 1
    if name.endswith("n_features_in_"):
        yield "one more", node + 1
    if name == "SDA._code_scale":
        yield "zero", 0.0


def changed(tree, route, value):
    """A copy of the tree, in which the value at the end of the route is replaced or, for `...`, dropped."""
    tree, step = copy.copy(tree), route[0]
    if len(route) > 1:
        tree[step] = changed(tree[step], route[1:], value)
    elif value is ...:
        del tree[step]
    else:
        tree[step] = value
    return tree


def damaged_files(kind):
    tree, arrays = encoded(kind)
    for route, name, node in places(tree):
        is_optional = bool({name, name.partition(".")[2]} & MAY_BE_MISSING)
        is_copy = route[-3:] == ("_tfidf", "state", "idf_")  # the vectoriser has it too
        if route[-2] == "state" and not is_optional and not is_copy:
            yield f"{name}: missing", changed(tree, route, ...), arrays
        if (name.endswith("n_iter_") and is_optional) or name.endswith(OF_ANY_LENGTH):
            continue
        for damage, value in damaged_values(node, name, arrays):
            if isinstance(value, np.ndarray):  # wherever the file uses this array
                yield f"{name}: {damage}", tree, arrays | {node["name"]: value}
            else:
                yield f"{name}: {damage}", changed(tree, route, value), arrays


@pytest.mark.parametrize("kind", MODELS)
def test_every_damage_is_refused(kind, tmp_path):
    path, accepted, messages = tmp_path / "model.fsda", [], []
    write_model(path, *encoded(kind))
    load(path)
    for damage, tree, arrays in damaged_files(kind):
        path.unlink()
        write_model(path, tree, arrays)
        try:
            load(path)
            accepted.append(damage)
        except ValueError as error:
            messages.append(str(error))
    assert not accepted, "These need a rule in fastsda/_persistence/parts.py."
    assert len(messages) > 20
    assert all(message.startswith(f"{path} does not describe a valid model") for message in messages)


@pytest.mark.parametrize("kind", ["classifier-reviews-checked", "classifier-taught"])
def test_a_predictor_refuses_the_same(kind, tmp_path):
    path = tmp_path / "model.fsda"
    write_model(path, *encoded(kind))
    Predictor(path)
    for damage, tree, arrays in damaged_files(kind):
        if not damage.startswith("TransferClassifier.") or damage.startswith("TransferClassifier.parts."):
            continue  # which only the estimator reads
        write_model(path, tree, arrays)
        with pytest.raises(ValueError, match=r"does not describe a valid model|Use fastsda\.load"):
            Predictor(path)


@pytest.mark.parametrize(
    "file", sorted(FOLDER.glob("format[123]-classifier-*.fsda")), ids=lambda file: file.stem
)
def test_a_damaged_array_of_an_older_format_is_refused_unless_nothing_reads_it(file, tmp_path):
    path, X = tmp_path / "model.fsda", json.loads(file.with_suffix(".json").read_text())["X"]
    tree, arrays = contents(file)
    del arrays["checksum"]
    expected, messages = outputs(load(file), X), []
    for name, array in arrays.items():
        for damaged in (array[: len(array) // 2], array[None]):
            write_model(path, tree, arrays | {name: damaged})
            try:
                model = load(path)
            except ValueError as error:
                messages.append(str(error))
            else:
                assert outputs(model, X) == expected, name
    assert len(messages) >= len(arrays)
    assert all(message.startswith(f"{path} does not describe a valid model") for message in messages)


def test_the_models_above_hold_every_part():
    texts = [json.dumps(encoded(kind)[0]) for kind in MODELS]
    assert [name for name in PARTS if not any(f'"class": "{name}"' in text for text in texts)] == []


@pytest.mark.parametrize(
    ("names", "kind", "donor"),
    [
        (("words", "terms"), "classifier-texts", "classifier-three-classes"),
        (("parts.vectorizer", "parts.representation"), "classifier-term-counts", "classifier-frozen"),
        ("parts.classifier", "classifier-svm", "classifier-dense-matrix"),
        ("parts.classifier", "classifier-foreign-head", "counts-and-bayes"),
        (("weights", "intercept", "empty_scores"), "classifier-texts", "classifier-three-classes"),
        ("calibration.", "classifier-calibrated", "classifier-calibrated-three-classes"),
        ("uncalibrated.", "classifier-calibrated", "classifier-reviews-checked"),
        (("classes", "prior"), "classifier-texts", "classifier-three-classes"),
        (("classes", "prior"), "counts-and-bayes", "classifier-texts"),
    ],
)
def test_a_sound_part_of_another_model_is_refused(names, kind, donor, tmp_path):
    (tree, arrays), (other, its_arrays) = encoded(kind), encoded(donor)
    other = json.loads(json.dumps(other).replace('"array", "name": "', '"array", "name": "donor '))
    taken = {name: value for name, value in other["state"].items() if name.startswith(names)}
    arrays = arrays | {f"donor {name}": array for name, array in its_arrays.items()}
    write_model(tmp_path / "model.fsda", tree | {"state": tree["state"] | taken}, arrays)
    with pytest.raises(ValueError, match=r"model\.fsda does not describe a valid model: \S+ has \d+ "):
        load(tmp_path / "model.fsda")


@pytest.mark.parametrize("read", [load, Predictor])
def test_a_regressor_must_have_a_scale_and_a_classifier_none(read, tmp_path):
    (tree, arrays), (other, its_arrays) = encoded("regressor-texts"), encoded("classifier-texts")
    ends = tree["state"]["classes"]["name"]
    for misfit in (
        (tree | {"state": other["state"]}, its_arrays),
        (other | {"state": tree["state"]}, arrays),
        (tree, arrays | {ends: arrays[ends][::-1].copy()}),
        (tree | {"state": tree["state"] | {"taper": 2.0}}, arrays),
    ):
        write_model(tmp_path / "model.fsda", *misfit)
        with pytest.raises(ValueError, match=r"valid model: \S+\.(link|classes|taper) should be"):
            read(tmp_path / "model.fsda")


@pytest.mark.parametrize("tree", [None, 3, [], {"kind": "dict", "keys": [], "values": []}])
def test_a_file_must_hold_an_estimator(tree, tmp_path):
    write_model(tmp_path / "model.fsda", tree, {})
    with pytest.raises(ValueError, match="should be an estimator"):
        load(tmp_path / "model.fsda")


def test_saving_a_misfit_names_both_arrays_and_keeps_the_old_file(tmp_path):
    model, path = KINDS["msda-exact"]()[0], tmp_path / "model.fsda"
    save(model, path)
    content = path.read_bytes()
    model.intercepts_[1] = model.intercepts_[1][:8]
    message = r"MSDA.intercepts_\[1\] has 8 units in layer 2, and MSDA.coefs_\[1\] has 16"
    with pytest.raises(ValueError, match=message):
        save(model, path)
    assert path.read_bytes() == content


def test_saving_looks_for_nan_even_in_an_array_too_large_for_loading_to(tmp_path):
    model = MSDA(n_layers=1).fit(np.eye(3))
    model.n_features_in_, model.intercepts_ = 1100, [np.zeros(1100, np.float32)]
    model.coefs_ = [with_last(np.zeros((1100, 1100), np.float32), np.nan)]
    with pytest.raises(ValueError, match=r"coefs_\[0\] should be free of NaN"):
        save(model, tmp_path / "model.fsda")


def by_hand(*steps, X=MEASUREMENTS):
    return make_pipeline(*steps).fit(X, np.arange(len(X)) % 3), X[:4]


def with_stateless_steps():
    vectorizer = CountVectorizer(vocabulary=["great", "awful", "plot"])
    msda = MSDA(n_layers=1).fit(np.eye(3))
    return make_pipeline(vectorizer, Binarizer(), msda), BOOKS[0][:4]


def with_other_arguments(kind, **arguments):
    model, X = KINDS[kind]()
    return model.set_params(**arguments), X


ODD_BUT_SOUND = {
    "a constant column": lambda: on_matrix(np.column_stack([MEASUREMENTS, np.ones(120)])),
    "no intercept": lambda: by_hand(LinearSVC(fit_intercept=False)),
    "a logistic head with no intercept": lambda: by_hand(LogisticRegression(fit_intercept=False)),
    "an idle scaler": lambda: by_hand(StandardScaler(with_mean=False, with_std=False), MSDA()),
    "an impossible class": lambda: by_hand(MultinomialNB(class_prior=[0, 0.5, 0.5]), X=MATRIX),
    "no idf": lambda: by_hand(TfidfVectorizer(use_idf=False), MSDA(), X=BOOKS[0]),
    "a rank above the pivots": lambda: by_hand(MSDA(rank=8, n_pivots=6), X=MATRIX),
    "steps that were never fitted": with_stateless_steps,
    "an MSDA with new arguments": lambda: with_other_arguments("msda-rank", n_layers=7, rank=9, n_pivots=2),
    "an SDA with new arguments": lambda: with_other_arguments("sda", hidden_layer_sizes=(3,), max_epochs=9),
}


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("kind", ODD_BUT_SOUND)
def test_an_odd_but_sound_model_is_accepted(kind, tmp_path):
    model, X = ODD_BUT_SOUND[kind]()
    save(model, tmp_path / "model.fsda")
    assert outputs(load(tmp_path / "model.fsda"), X) == outputs(model, X)
