"""The default vectorisers."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from support import doubted
from text_oracle import TOKENIZERS, fitted, listed, rows_of

from fastsda import TransferClassifier, load, save
from fastsda._text import ReviewVectorizer, TermVectorizer


def terms(text):
    return set(ReviewVectorizer(min_df=1).fit([text]).get_feature_names_out())


def test_unigrams_and_bigrams():
    assert terms("a sharp knife") == {"a", "sharp", "knife", "a sharp", "sharp knife"}


def test_a_negation_reaches_to_the_end_of_its_clause():
    found = terms("not very good, but cheap")
    assert {"not good", "cheap"} <= found
    assert not {"good", "not cheap"} & found


def test_nothing_reaches_from_one_document_into_the_next():
    names = ReviewVectorizer(min_df=1).fit(["it is not", "good"]).get_feature_names_out()
    assert set(names) == {"it", "is", "not", "good", "it is", "is not"}


def test_the_most_common_terms_are_kept():
    texts = ["a b", "a c", "b e", "d"]
    assert ReviewVectorizer().fit(texts).get_feature_names_out().tolist() == ["a", "b"]
    assert ReviewVectorizer(max_features=1).fit(texts).get_feature_names_out().tolist() == ["a"]


@given(
    st.lists(
        st.lists(st.sampled_from(["not", "a", "b", "c", ",", "é", "好"]), min_size=1).map(" ".join),
        min_size=1,
    )
)
def test_a_row_holds_its_own_terms_whatever_the_batch(texts):
    vectorizer = ReviewVectorizer(min_df=1)
    X = vectorizer.fit_transform(texts).toarray()
    assert_array_equal(vectorizer.transform(texts).toarray(), X)
    names = vectorizer.get_feature_names_out()
    assert [set(names[row == 1]) for row in X] == list(map(terms, texts))


def test_unknown_words_count_for_nothing():
    assert ReviewVectorizer(min_df=1).fit(["a b"]).transform(["x y", "", "a x b"]).sum(axis=1).tolist() == [
        0,
        0,
        2,
    ]


def test_documents_without_words_are_refused():
    with pytest.raises(ValueError, match="no words"):
        ReviewVectorizer().fit(["", "---"])


def as_bags(texts):
    return [dict.fromkeys(text.lower().split(), 1) for text in texts]


EITHER_VECTORIZER = pytest.mark.parametrize(
    ("vectorizer", "form"), [(ReviewVectorizer, list), (TermVectorizer, as_bags)]
)
OTHERS = [f"the w{number} of x{number} y{number}" for number in range(30)]


@EITHER_VECTORIZER
def test_near_copies_count_as_one_text_towards_any_min_df(vectorizer, form):
    texts = [*OTHERS, "a kettle that leaks", "RT a kettle that leaks", "my old kettle whistles"]
    assert "kettle" in vectorizer(min_df=2).fit(form(texts)).get_feature_names_out()
    assert "leaks" not in vectorizer(min_df=2).fit(form(texts)).get_feature_names_out()
    assert "kettle" not in vectorizer(min_df=3).fit(form(texts)).get_feature_names_out()


@EITHER_VECTORIZER
def test_a_template_keeps_its_words_but_not_what_is_filled_in(vectorizer, form):
    notices = [f"your parcel {7000 + number} has shipped today" for number in range(21)]
    texts = [*OTHERS, *notices, f"RT {notices[0]}"]
    names = set(vectorizer().fit(form(texts)).get_feature_names_out())
    assert {"parcel", "shipped"} <= names
    assert "7000" not in names


@EITHER_VECTORIZER
def test_stock_answers_keep_their_words_however_they_are_punctuated(vectorizer, form):
    texts = [f"it is w{number} x{number} y{number} {end}" for number in range(12) for end in ".!"] * 3
    names = set(vectorizer().fit(form(texts)).get_feature_names_out())
    assert {f"w{number}" for number in range(12)} <= names


def test_bags_of_terms():
    vectorizer = TermVectorizer().fit([{"a": 2, "b": 1}, {"a": 1, "b": 0, "c": 1}, {"c": 3, "d": 1}])
    assert vectorizer.get_feature_names_out().tolist() == ["a", "c"]
    assert vectorizer.transform([{"c": 5, "z": 1}, {}]).toarray().tolist() == [[0, 1], [0, 0]]


WORDS = ["not", "never", "but", ",", ":)", "dont", "a", "b", "c", "d", "e", "é", "好", "extraordinarily"]
CORPORA = st.lists(st.lists(st.sampled_from(WORDS), max_size=14).map(" ".join), max_size=12)


@given(CORPORA, st.integers(1, 60), st.integers(1, 4))
def test_the_vocabulary_is_the_oracles(texts, max_features, min_df):
    texts = [*texts, "a"]
    expected = fitted(list(map(TOKENIZERS[2], texts)), 2, max_features, min_df)
    vectorizer = ReviewVectorizer(max_features=max_features, min_df=min_df).fit(texts)
    assert list(vectorizer.words_.items()) == list(expected.words_.items())
    assert_array_equal(vectorizer.terms_, expected.terms_)


@pytest.mark.parametrize("version", TOKENIZERS)
@given(seen=CORPORA, unseen=CORPORA, max_features=st.integers(1, 60))
def test_rows_are_the_oracles(seen, unseen, max_features, version):
    vectorizer = fitted(list(map(TOKENIZERS[version], [*seen, "a"])), version, max_features)
    texts = [*seen, *unseen, " ".join(unseen + seen) * 9]
    assert listed(vectorizer.transform(texts)) == rows_of(vectorizer, map(TOKENIZERS[version], texts))


def test_a_vectorizer_from_the_release_keeps_its_rules_until_it_is_fitted_again():
    old = ReviewVectorizer.__new__(ReviewVectorizer)
    state = vars(fitted([["kırık"]], 1))
    old.__setstate__({key: state[key] for key in ("max_features", "min_df", "words_", "terms_")})
    assert listed(old.transform(["kırık :(", "KIRIK"])) == [[0], []]
    assert listed(old.fit(["kırık"]).transform(["kırık :(", "KIRIK"])) == [[0], [0]]


@pytest.mark.parametrize("version", TOKENIZERS)
def test_the_rules_and_the_threads_survive_pickling(version):
    vectorizer = fitted([["kirik"]], version).set_params(n_threads=3)
    expected = listed(vectorizer.transform(["kırık"]))
    copy = pickle.loads(pickle.dumps(vectorizer))
    assert (copy.token_rules_, copy.n_threads) == (version, 3)
    assert listed(copy.transform(["kırık"])) == expected == [[0] * (version > 1)]


@pytest.mark.parametrize(
    ("words", "source", "target"),
    [
        ("today", [":)", ":(", "<3", ":/"], [":-)", ":-(", "<3", ":/"]),
        ("bu otel", ["iyi", "kırık", "kullanışlı", "sıkıcı"], ["İYİ", "KIRIK", "KULLANIŞLI", "SIKICI"]),
    ],
    ids=["emoticons", "turkish"],
)
@doubted("few_labelled_rows", "near_chance", "repeated_target", "weak_transfer")
def test_a_saved_classifier_reads_what_rules_2_added(words, source, target, tmp_path):
    source, target = ([f"{words} {word}" for word in each] * 10 for each in (source, target))
    labels, path = ["good", "bad"] * 20, tmp_path / "model.fsda"
    model = TransferClassifier(random_state=0).fit(source, labels, X_target=target)
    model.vectorizer_.n_threads = 3
    save(model, path)
    copy = load(path)
    assert (copy.vectorizer_.token_rules_, copy.vectorizer_.n_threads) == (3, 3)
    assert copy.predict(target).tolist() == labels


@pytest.mark.parametrize(
    "damage",
    [
        lambda v: {"token_rules_": 99},
        lambda v: {"terms_": v.terms_[::-1]},
        lambda v: {"terms_": v.terms_[:0]},
        lambda v: {"terms_": v.terms_ + 100},
        lambda v: {"terms_": v.terms_ + (100 << 32)},
        lambda v: {"terms_": v.terms_.astype(float)},
        lambda v: {"words_": dict(list(v.words_.items())[:5])},
        lambda v: {"words_": v.words_ | {"z": 0}},
        lambda v: {"words_": v.words_ | {7: len(v.words_)}},
        lambda v: {"words_": v.words_ | {"A": len(v.words_)}},
    ],
)
def test_a_damaged_vocabulary_is_refused(damage):
    vectorizer = ReviewVectorizer()
    vectorizer.fit_transform(["a b"])
    vars(vectorizer).update(damage(vectorizer))
    with pytest.raises(ValueError, match="damaged, or from a later release"):
        vectorizer.transform(["a b"])


def test_texts_come_in_any_iterable_and_nothing_else_does():
    vectorizer = ReviewVectorizer().fit(iter(["a b"]))
    assert listed(vectorizer.transform(np.array(["a", "é b"]))) == [[0], [1]]
    assert vectorizer.transform([]).shape == (0, 3)
    with pytest.raises(TypeError, match="Row 1 is 7"):
        vectorizer.transform(["a", 7])
    with pytest.raises(TypeError, match="Put it in a list"):
        vectorizer.transform("a")


def test_a_failed_fit_leaves_the_last_one():
    vectorizer = ReviewVectorizer().fit(["a b"])
    for texts in ([], ["---"]):
        with pytest.raises(ValueError, match="no words"):
            vectorizer.fit(texts)
    with pytest.raises(ValueError, match="n_threads"):
        vectorizer.set_params(n_threads=0).fit(["c"])
    assert vectorizer.transform(["a b"]).nnz == 3
