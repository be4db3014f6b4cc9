"""save and load: what comes back, and what is refused."""

import errno
import json
import mmap
import os
import pickle
import signal
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from models.make import BOOKS, KINDS, KITCHEN, MATRIX, on_matrix, on_texts, outputs
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, MaxAbsScaler, Normalizer, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support import doubted, run_python, write_model

from fastsda import MSDA, SDA, TransferClassifier, load, save
from fastsda._layer import FactoredWeights, Layer
from fastsda._persistence import container, legacy
from fastsda._persistence.parts import PARTS

pytestmark = doubted("few_labelled_rows", "near_chance", "small_class", "weak_transfer")

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@cache
def fitted(kind):
    return KINDS[kind]()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fsda"


@pytest.fixture
def saved(path):
    save(fitted("msda-exact")[0], path)
    return path


@pytest.fixture
def reloaded(path):
    def reloaded(model, **options):
        save(model, path)
        return load(path, **options)

    return reloaded


def lost_attributes(before, after):
    """Those of our own classes, at any depth."""
    if isinstance(before, list | tuple):
        return [name for pair in zip(before, after, strict=True) for name in lost_attributes(*pair)]
    is_ours = type(before).__module__.startswith("fastsda.")
    if not (is_ours or type(before).__name__ in PARTS):
        return []
    lost = []
    for key, value in vars(before).items():
        if key in ("_compiled", "kernel", "_kernel", "curves", "_column_names", "_teacher_cache"):  # caches
            continue
        if key in vars(after):
            assert (value is None) == (vars(after)[key] is None) or key == "vectors", key
            lost += lost_attributes(value, vars(after)[key])
        elif is_ours:
            lost.append(f"{type(before).__name__}.{key}")
    return lost


class TestRoundTrip:
    @pytest.mark.parametrize("mapped", [True, False])
    @pytest.mark.parametrize("kind", KINDS)
    def test_outputs_are_the_same_to_the_bit(self, kind, mapped, reloaded):
        model, X = fitted(kind)
        copy = reloaded(model, mmap=mapped)
        assert outputs(copy, X) == outputs(model, X)
        if isinstance(getattr(model, "vectors", None), dict):  # of which a file holds only what was learned
            model = clone(model).set_params(vectors=None)
        assert repr(copy) == repr(model)

    @pytest.mark.parametrize("kind", KINDS)
    def test_no_attribute_is_lost(self, kind, reloaded):
        model = fitted(kind)[0]
        lost = lost_attributes(model, reloaded(model))
        assert not lost, f"Give {lost} a rule in fastsda/_persistence/parts.py."

    def test_the_kinds_are_what_their_names_say(self):
        assert isinstance(fitted("msda-exact")[0].coefs_[0], np.ndarray)
        assert len(fitted("msda-pivots")[0].blocks_) > 1
        assert isinstance(fitted("msda-rank")[0].coefs_[0], FactoredWeights)
        assert isinstance(fitted("msda-dual")[0].coefs_[0], FactoredWeights)

    @pytest.mark.parametrize("labels", [("no", "sí"), (-1, 7), (False, True), (0.0, 2.0), (0, 2**62)])
    def test_labels_keep_their_type(self, labels, reloaded):
        model = TransferClassifier(representation=None).fit(BOOKS[0], list(labels) * 30)
        predictions = reloaded(model).predict(BOOKS[0][:2])
        assert predictions.dtype == model.classes_.dtype
        assert tuple(predictions) == labels

    def test_the_vocabulary_explains(self, reloaded):
        model, X = fitted("classifier-texts")
        assert reloaded(model).explain(X) == model.explain(X)

    @pytest.mark.parametrize(
        "options",
        [
            {"vectorizer": make_pipeline(CountVectorizer(stop_words=["the"]), TfidfTransformer())},
            {"vectorizer": TfidfVectorizer(use_idf=False, ngram_range=(1, 2))},
            {"vectorizer": HashingVectorizer(n_features=32)},
            {"representation": make_pipeline(Binarizer(), MaxAbsScaler(), Normalizer(), TruncatedSVD(3))},
            {"representation": make_pipeline(MSDA(n_layers=1), "passthrough", StandardScaler(), PCA(3))},
            {"representation": SDA(hidden_layer_sizes=(8,), max_epochs=1, sparse_output=True)},
            {"representation": None, "classifier": MultinomialNB()},
            {"representation": None, "classifier": LinearSVC(), "C": np.array([0.1, 1])},
            {"representation": None, "classifier": SGDClassifier(), "class_weight": {"bad": 2}},
        ],
    )
    def test_each_supported_part(self, options, reloaded):
        model, X = on_texts(**options)
        assert outputs(reloaded(model), X) == outputs(model, X)

    def test_a_dict_vectorizer(self, reloaded):
        bags = [dict.fromkeys(text.split(), 1) for text in BOOKS[0]]
        model, X = on_texts((bags, BOOKS[1]), (bags,), vectorizer=DictVectorizer())
        assert outputs(reloaded(model), X) == outputs(model, X)

    def test_column_names_and_the_output_setting(self, reloaded):
        pd = pytest.importorskip("pandas")
        frame = pd.DataFrame(MATRIX).add_prefix("term ")
        model = MSDA(n_layers=1, output_layers=[0, 1]).set_output(transform="pandas").fit(frame)
        pd.testing.assert_frame_equal(reloaded(model).transform(frame), model.transform(frame))

    @pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
    def test_a_generator_goes_on_where_it_was(self, generator, reloaded):
        model = MSDA(n_layers=1, rank=3, random_state=generator(0)).fit(MATRIX)
        assert reloaded(model).random_state.random() == model.random_state.random()

    @pytest.mark.parametrize("kind", ["sda", "sda-pivots"])
    def test_training_goes_on_from_a_mapped_file(self, kind, reloaded, path):
        model = KINDS[kind]()[0]
        copy, content = reloaded(model, mmap=True), path.read_bytes()
        X = sp.csr_array(MATRIX)
        assert_array_equal(copy.partial_fit(X).transform(X), model.partial_fit(X).transform(X))
        assert path.read_bytes() == content

    def test_a_loaded_model_can_be_refitted_pickled_and_saved_over_its_own_file(self, reloaded):
        model, X = fitted("classifier-texts")
        copy = reloaded(model, mmap=True)
        refitted = clone(copy).fit(*BOOKS, X_target=KITCHEN[0])
        others = [
            refitted,
            pickle.loads(pickle.dumps(copy)),
            *([reloaded(copy)] if os.name == "posix" else []),
        ]
        for other in [copy, *others]:
            assert outputs(other, X) == outputs(model, X)

    def test_an_argument_that_is_newer_than_the_file_takes_the_value_that_legacy_gives(
        self, path, monkeypatch
    ):
        monkeypatch.setitem(legacy._ADDED, "MSDA", {"combine": "sum"})
        save(KINDS["msda-exact"]()[0], path)
        assert load(path).combine == "mean"

        arrays = container.read_arrays(path, mmap=False)
        tree = json.loads(arrays["model"].tobytes())
        del tree["arguments"]["combine"]  # as in a file from before it existed
        write_model(path, tree, arrays)
        assert load(path).combine == "sum"

    def test_fortran_order_is_not_scrambled(self, reloaded):
        model = KINDS["msda-exact"]()[0]
        model.coefs_[0] = np.asfortranarray(model.coefs_[0])
        assert_array_equal(reloaded(model).coefs_[0], model.coefs_[0])

    def test_the_device_is_chosen_on_loading(self, reloaded, path):
        model, X = on_matrix(MATRIX, representation=MSDA(n_layers=1))
        expected = outputs(model, X)
        model.device = model.representation_.device = "cuda:3"
        assert outputs(reloaded(model), X) == expected
        with pytest.raises(ValueError, match="device must be"):
            load(path, device="gpu")


class TestLayout:
    def test_a_copy_over_the_file_leaves_a_loaded_model_as_it_was(self, path):
        model, X = fitted("classifier-three-classes")
        save(model, path)
        loaded = load(path)
        with path.open("r+b") as file:  # in place, as cp writes
            file.write(bytes(path.stat().st_size))
        assert outputs(loaded, X) == outputs(model, X)

    @pytest.mark.parametrize("mapped", [True, False])
    def test_weights_are_mapped_only_on_request(self, saved, mapped):
        weights = owner = (load(saved, mmap=True) if mapped else load(saved)).coefs_[0]
        while isinstance(owner, np.ndarray):
            owner = owner.base
        assert isinstance(owner, mmap.mmap) == mapped
        assert weights.flags.writeable != mapped
        assert weights.flags.aligned

    def test_safetensors_reads_it(self, saved):
        arrays = pytest.importorskip("safetensors.numpy").load_file(saved)
        tree = json.loads(arrays["model"].tobytes())
        assert_array_equal(arrays[tree["state"]["coefs_"][0]["name"]], fitted("msda-exact")[0].coefs_[0])

    def test_one_model_gives_one_file_with_the_same_bytes(self, saved, tmp_path):
        content = saved.read_bytes()
        save(load(saved, mmap=False), saved)
        assert saved.read_bytes() == content
        assert list(tmp_path.iterdir()) == [saved]


class TestBadFiles:
    def test_truncated(self, saved):
        content = saved.read_bytes()
        for size in [*range(45, len(content), 97), len(content) - 1]:
            saved.write_bytes(content[:size])
            with pytest.raises(ValueError, match=r"model\.fsda is truncated.*Copy it again"):
                load(saved, mmap=False)

    def test_a_flipped_bit_anywhere(self, saved):
        content = saved.read_bytes()
        for place in [*range(0, len(content), 13), len(content) - 1]:
            damaged = bytearray(content)
            damaged[place] ^= 1 << place % 8
            saved.write_bytes(damaged)
            with pytest.raises(
                ValueError, match=r"model\.fsda (is .*(corrupted|damaged|truncated)|has format)"
            ):
                load(saved, mmap=False)

    def test_bytes_after_the_end(self, saved):
        saved.write_bytes(saved.read_bytes() + b"\n")
        with pytest.raises(ValueError, match="is corrupted: it has"):
            load(saved)

    @pytest.mark.parametrize(
        ("content", "message"),
        [
            (b"", "is empty"),
            (b"text,label\ngood,1\n", "is not a fastsda model file"),
            (pickle.dumps(MSDA()), "looks like a pickle"),
            (b"\2\0\0\0\0\0\0\0{}", "is not a fastsda model file"),
        ],
        ids=["empty", "csv", "pickle", "safetensors"],
    )
    def test_foreign(self, path, content, message):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            load(path)

    def test_a_newer_format(self, path, monkeypatch):
        with monkeypatch.context() as patch:
            patch.setattr(container, "FORMAT_VERSION", 99)
            save(fitted("msda-exact")[0], path)
        with pytest.raises(ValueError, match=r"format version 99.*Upgrade fastsda"):
            load(path)

    @pytest.mark.parametrize(
        ("change", "name"),
        [
            ({"class": "Future"}, "Future"),
            ({"kind": "tensor"}, "tensor"),
            ({"arguments": {"whiten": True}}, "MSDA.whiten"),
            ({"state": {"_whitening": 1}}, "MSDA._whitening"),
            ({"state": {"transform": 1}}, "MSDA.transform"),
        ],
    )
    def test_a_part_that_this_release_lacks_is_not_ignored(self, saved, change, name):
        arrays = container.read_arrays(saved, mmap=False)
        write_model(saved, json.loads(arrays["model"].tobytes()) | change, arrays)
        with pytest.raises(ValueError, match=f"holds '{name}'.*Upgrade fastsda"):
            load(saved)


class TestRefusedModels:
    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"vectorizer": CountVectorizer(tokenizer=lambda text: text.split(), token_pattern=None)},
             r"TransferClassifier\.vectorizer\.tokenizer: .* a function"),
            ({"classifier": DecisionTreeClassifier()}, r"\.classifier: .* a DecisionTreeClassifier"),
            ({"representation": type("MSDA", (MSDA,), {})(n_layers=1)}, r"\.representation: "),
        ],
        ids=["function", "other class", "subclass"],
    )  # fmt: skip
    def test_a_part_that_the_format_cannot_hold(self, saved, options, message):
        content = saved.read_bytes()
        with pytest.raises(TypeError, match=f"{message}.*joblib"):
            save(on_texts(**options)[0], saved)
        assert saved.read_bytes() == content

    def test_a_dataclass_of_ours_says_where_to_register_it(self, path):
        model = KINDS["msda-exact"]()[0]
        model.layer_ = Layer(MATRIX, MATRIX[0], "tanh")
        with pytest.raises(TypeError, match=r"add Layer to PARTS in fastsda/_persistence/parts\.py"):
            save(model, path)

    @pytest.mark.parametrize("model", [MSDA(), SDA(), TransferClassifier()], ids=repr)
    def test_unfitted(self, model, path):
        with pytest.raises(NotFittedError, match="Call fit before save"):
            save(model, path)
        assert not path.exists()

    def test_swapped_arguments(self, path):
        with pytest.raises(TypeError, match="The estimator comes first"):
            save(path, fitted("msda-exact")[0])


@posix_only
@pytest.mark.slow
def test_a_full_disk_and_then_a_kill_leave_the_old_file_whole(saved, tmp_path):
    content = saved.read_bytes()
    process = run_python(f"""
        import os, resource, signal
        from fastsda import load, save

        model = load({str(saved)!r}).set_params(verbose=True)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try:
            save(model, {str(saved)!r})
        except OSError as error:
            print(error.errno, error.filename, *os.listdir({str(tmp_path)!r}), flush=True)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # now the same write kills the process
        save(model, {str(saved)!r})
    """)
    assert process.stdout == f"{errno.EFBIG} {saved} model.fsda\n"
    assert process.returncode == -signal.SIGXFSZ
    assert saved.read_bytes() == content
