"""Word vectors: what they teach, where they may come from, and what is refused."""

import gzip
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from cli_support import fastsda, read_csv, write_csv
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from support import doubted
from teachers import Hub

from fastsda import Predictor, TransferClassifier, load, save
from fastsda._pretrained import RunSettings
from fastsda._pretrained.vector_cache import CachedVectors
from fastsda.datasets import make_reviews

pytestmark = doubted("little_shared_vocabulary", "weak_transfer")

RNG = np.random.default_rng(0)
WORDS = [f"{a}{b}{c}" for a in "stuz" for b in "abcdefghij" for c in "abcdefghij"]


def meaning(word):
    """Its last letter tells the class."""
    vector = np.random.default_rng(zlib.crc32(word.encode())).normal(size=8)
    vector[0] += 3 if word[-1:] in "abcde" else -3
    return vector.round(3)


def rows(letter, n):
    labels, words = RNG.integers(2, size=n), [word for word in WORDS if word[0] == letter]
    by_class = [[word for word in words if (word[-1] in "abcde") == k] for k in (0, 1)]
    return [" ".join(RNG.choice(by_class[k], 2)) for k in labels], labels


VECTORS = {word: meaning(word) for word in WORDS}
(X, Y), (TARGET, TRUTH), (UNSEEN, UNSEEN_TRUTH) = rows("s", 200), rows("t", 300), rows("u", 100)
LINES = [f"{word} {' '.join(map(str, vector))}" for word, vector in VECTORS.items()]


class Encoder:
    def __init__(self):
        self.asked = []

    def encode(self, texts):
        self.asked += texts
        return np.array([np.mean([meaning(word) for word in text.split()], axis=0) for text in texts])

    def _embedding(self, text):
        return meaning(text)


class Keyed:
    """As gensim's KeyedVectors, which has no `keys`."""

    index_to_key = WORDS

    def __getitem__(self, word):
        return VECTORS[word]


def fit(vectors, X=X, y=Y, target=TARGET, **options):
    return TransferClassifier(vectors=vectors, random_state=0, **options).fit(X, y, X_target=target)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FASTSDA_CACHE", str(tmp_path / "cache"))


def test_labels_reach_words_that_the_source_lacks_and_common_ones_that_no_text_holds():
    model = fit(VECTORS)
    assert fit(None, target=None).score(TARGET, TRUTH) < 0.65 < 0.95 < model.score(TARGET, TRUTH)
    assert model.score(UNSEEN, UNSEEN_TRUTH) > 0.95


def test_the_saved_model_needs_no_vectors_and_can_be_calibrated():
    save(model := fit(VECTORS).calibrate(TARGET[:20], TRUTH[:20]), "model.fsda")
    assert load("model.fsda").vectors is None
    assert_array_equal(Predictor("model.fsda").predict_proba(UNSEEN), model.predict_proba(UNSEEN))
    assert model.score(UNSEEN, UNSEEN_TRUTH) > 0.95


def test_a_word_of_one_text_is_not_kept():
    model = fit(Encoder(), target=[*TARGET, "ask for annabel"])
    assert "annabel" not in model.vectorizer_.words_


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("header.vec", "400 8\n" + " \n".join(LINES) + " \n"),
        ("glove.txt", "\n".join([*LINES[:5], ". . . 1 2 3 4 5 6 7 8", *LINES[5:]])),
        ("windows.vec", "\ufeff400 8\r\n" + "\r\n".join(LINES) + "\r\n\r\n"),
        ("tabs", "\n".join(LINES).replace(" ", "\t")),
        ("capitals.vec", "\n".join(LINES).upper().replace("A", "Á")),
        ("packed.vec.gz", gzip.compress("\n".join(LINES).encode())),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_file_gives_what_its_mapping_gives(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert_allclose(
        fit(Path(name)).decision_function(UNSEEN), fit(VECTORS).decision_function(UNSEEN), atol=1e-5
    )


def test_keyed_vectors_an_encoder_and_a_frozen_vectorizer():
    assert_array_equal(fit(Keyed()).decision_function(UNSEEN), fit(VECTORS).decision_function(UNSEEN))
    assert fit(Encoder()).score(TARGET, TRUTH) > 0.95
    frozen = fit(None).vectorizer_
    words = dict(frozen.words_)
    assert fit(VECTORS, vectorizer=FrozenEstimator(frozen)).score(TARGET, TRUTH) > 0.95
    assert frozen.words_ == words


def test_an_encoder_is_asked_about_negations_and_about_pairs_of_chinese_characters():
    fit(encoder := Encoder(), target=[*TARGET, "not taa. 好用 tab tac", "好用, not taa tad tae!"])
    assert {"not taa", "好用", "好"} <= set(encoder.asked)
    assert not {",", "sab sac"} & set(encoder.asked)


def test_random_vectors_do_no_harm():
    books, kitchen = make_reviews(600, domains=["books", "kitchen"], random_state=0).values()
    data = books.X_train, books.y_train, kitchen.X_train
    plain = fit(None, *data)
    noise = {word: RNG.normal(size=100) for word in plain.vectorizer_.words_}
    test = kitchen.X_test, kitchen.y_test
    assert fit(noise, *data).score(*test) > plain.score(*test) - 0.01


@doubted("few_labelled_rows", "near_chance")
@pytest.mark.parametrize("vectors", [VECTORS, Encoder()], ids=["words alone", "whole texts too"])
def test_one_line_for_each_class_is_enough(vectors):
    model = fit(vectors, ["zaa zba", "zaj zbj"], ["yes", "no"])
    assert model.score(TARGET, np.array(["no", "yes"])[TRUTH]) > 0.9
    assert (model.n_taught_ > 0) == isinstance(vectors, Encoder)


class Giving:
    def __init__(self, encode):
        self.encode = encode


@pytest.mark.parametrize(
    ("vectors", "words"),
    [
        (3, "vectors must be"),
        ("", "vectors must be"),
        ({"other": [1.0], "words": [2.0]}, "know hardly any"),
        (VECTORS | {"taa": [1.0]}, r"shape \(1,\) for 'taa'"),
        (VECTORS | {"taa": [np.nan] * 8}, "NaN or infinity for 'taa'"),
        (VECTORS | {"taa": "text"}, "other than numbers for 'taa'"),
        (Giving(lambda texts: np.full((len(texts), 3), np.nan)), "encoder gave NaN"),
        (Giving(lambda texts: np.ones(len(texts))), "encoder must give one row"),
    ],
)
def test_bad_vectors_are_named(vectors, words):
    with pytest.raises(ValueError, match=words):
        fit(vectors)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (("400 8\n" + "\n".join(LINES[:300])).encode(), "300 words, and its first line promises 400"),
        ("\n".join(LINES).encode()[:-20], "numbers on line 400, where 8"),
        ("\n".join([*LINES[:9], LINES[9] + " 0.5", *LINES[10:]]).encode(), "9 numbers on line 10"),
        ("\n".join([*LINES[:9], "taa 1 2 3 4 5 6 7 x"]).encode(), "other than numbers after 'taa'"),
        (gzip.compress("\n".join(LINES).encode())[:2000], "cannot be unpacked"),
        (b"400 8\nsaa " + RNG.bytes(10_000), "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named(content, words):
    Path("bad.vec").write_bytes(content)
    with pytest.raises(ValueError, match=rf"bad\.vec .*{words}"):
        fit("bad.vec")


def test_a_missing_file_is_no_name_on_the_hub():
    with pytest.raises(FileNotFoundError, match=r"wiki\.vec\.gz does not exist"):
        fit("wiki.vec.gz")


def test_parts_that_cannot_take_vectors_are_refused():
    with pytest.raises(ValueError, match="vectors need texts"):
        fit(VECTORS, vectorizer=CountVectorizer())


@pytest.fixture
def hub(monkeypatch):
    hub = Hub(monkeypatch, wise=Encoder())
    monkeypatch.setattr("fastsda._pretrained.vector_cache.cached_revision", lambda name: hub.revision)
    hub.revision, hub.asked = "first", hub.teachers["wise"].asked
    return hub


def test_a_second_fit_loads_no_model_until_there_are_new_words_or_a_new_revision(hub):
    assert_array_equal(fit("wise").decision_function(TARGET), fit("wise").decision_function(TARGET))
    assert len(hub.loaded) == 1
    hub.asked.clear()
    fit("wise", target=[*TARGET, "zaa taa", "zaa tab"])
    assert hub.asked == ["zaa"]
    hub.revision = "second"
    fit("wise")
    assert len(hub.asked) > 150
    assert not any(b"zaa" in file.read_bytes() for file in Path("cache").rglob("*.*"))


def test_the_cache_survives_races_damage_and_many_fits(hub):
    def find(words):
        found = CachedVectors("wise", RunSettings("cpu", 1, False)).find(words, 0)
        assert_allclose(list(found.values()), [VECTORS[word] for word in words], atol=1e-6)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(find, [WORDS[start : start + 20] for start in range(0, 390, 5)]))
    files = list(Path("cache").rglob("*.npy"))
    assert len(files) < 30
    files[0].write_bytes(files[0].read_bytes()[:-9])
    find(WORDS)


def test_a_cache_that_cannot_be_written_costs_only_time(hub):
    Path("cache").write_text("a file in the way")
    with pytest.warns(UserWarning, match="FASTSDA_CACHE"):
        assert fit("wise").score(TARGET, TRUTH) > 0.95


def test_a_named_teacher_serves_as_vectors_and_is_loaded_once(hub):
    options = {"n_taught": 5, "self_training": False, "representation": None}
    own, named = (fit(None, teacher=each, **options).score(TARGET, TRUTH) for each in (Encoder(), "wise"))
    assert own < 0.8 < 0.9 < named
    assert len(hub.loaded) == 1


def test_a_pretrained_model_gets_the_gpu_without_cupy(hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    save(model := fit(None, teacher="wise", defer=0.5, device="cuda"), "model.fsda")
    assert (hub.loaded, model.representation_.device) == ([("wise", "cuda")], "cpu")
    load("model.fsda", device="cuda:1").predict(["qwzx"])
    assert hub.loaded[-1] == ("wise", "cuda:1")
    save(fit(None), "plain.fsda")
    with pytest.raises(ImportError, match="CuPy"):
        load("plain.fsda", device="cuda")


def test_the_command_line_shows_progress_and_protects_the_file(hub):
    write_csv("source.csv", ["text", "label"], list(zip(X, Y, strict=True)))
    write_csv("target.csv", ["text"], [[text] for text in TARGET])
    assert "vectors, " in fastsda("adapt source.csv target.csv -o out.csv --vectors wise", terminal=True).err
    assert np.mean([int(row["prediction"]) for row in read_csv("out.csv")] == TRUTH) > 0.95
    Path("words.csv").write_text("\n".join(LINES))
    assert (
        "also an input"
        in fastsda("adapt source.csv target.csv -o words.csv --vectors words.csv", status=1).err
    )
