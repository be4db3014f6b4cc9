"""The default vectorisers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastsda._text import ReviewVectorizer, TermVectorizer
from fastsda._text.tokens import LATEST_RULES, RULES


def terms(text):
    return set(ReviewVectorizer(min_df=1).fit([text]).get_feature_names_out())


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't BUY it!", "do not buy it !"),
        ("do n't , dont, don’t", "do not , do not , do not"),
        ("can't cannot", "ca not ca not"),
        ("Très déçu, Straße", "tres decu , strasse"),
        ("Tre\u0300s", "tres"),
        ("很好用。", "很 好 用 ."),
        ("Отличный нож", "отличныи нож"),
        ("बहुत अच्छा", "बहुत अच्छा"),
        ("좋은 제품", "좋은 제품"),
        ("fine<br />good 👍", "fine good 👍"),
        ("", ""),
    ],
)
def test_tokens(text, tokens):
    assert RULES[LATEST_RULES].tokenize(text) == tokens.split()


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
    texts = ["a b", "a c", "b a", "d"]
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


def test_bags_of_terms():
    vectorizer = TermVectorizer().fit([{"a": 2, "b": 1}, {"a": 1, "b": 0, "c": 1}, {"c": 3}])
    assert vectorizer.get_feature_names_out().tolist() == ["a", "c"]
    assert vectorizer.transform([{"c": 5, "z": 1}, {}]).toarray().tolist() == [[0, 1], [0, 0]]
