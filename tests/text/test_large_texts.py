"""Threads, Ctrl-C, and input at sizes where a quadratic step would take hours."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import run_python, stopped_by_ctrl_c
from text_oracle import TOKENIZERS, fitted, listed, rows_of

from fastsda._text import ReviewVectorizer
from fastsda._text.alphabet import alphabet

pytestmark = pytest.mark.slow


def corpus(n_texts, first_character=0x4E00):
    rng = random.Random(0)
    words = [f"w{number}" for number in range(2000)] + ["not", ",", ":)", "e\u0301", "\u1100\u1161"] * 40
    words += map(chr, range(first_character, first_character + 200))
    return [" ".join(rng.choices(words, k=rng.randrange(120))) for _ in range(n_texts)]


def test_the_number_of_threads_changes_nothing():
    texts = corpus(1200)
    documents = list(map(TOKENIZERS[2], texts))
    expected = fitted(documents, 2, max_features=3000, min_df=2)
    rows = rows_of(expected, documents)
    for n_threads in (4, 3, 2, 1):
        vectorizer = ReviewVectorizer(max_features=3000, n_threads=n_threads)
        assert listed(vectorizer.fit_transform(texts)) == rows
        assert list(vectorizer.words_) == list(expected.words_)
        assert_array_equal(vectorizer.terms_, expected.terms_)


def test_threads_share_a_vectorizer_while_it_learns_new_characters():
    texts = corpus(600, first_character=0x5E00)
    documents = list(map(TOKENIZERS[2], texts))
    vectorizer = fitted(documents, 2, min_df=2).set_params(n_threads=2)
    alphabet.cache_clear()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(vectorizer.transform, [texts] * 4))
    assert list(map(listed, results)) == [rows_of(vectorizer, documents)] * 4


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_reads_after_its_parent_has():
    result = run_python("""
        import os, signal
        from fastsda._text import ReviewVectorizer

        texts = [f"review {number % 50} is not good" for number in range(20_000)]
        expected = ReviewVectorizer(n_threads=2).fit_transform(texts)
        if os.fork() == 0:
            signal.alarm(30)  # ends a hang
            os._exit((ReviewVectorizer(n_threads=2).fit_transform(texts) != expected).nnz > 0)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """)
    assert result.stdout.strip() == "0", result.stderr


@pytest.mark.parametrize("method", ["fit", "transform"])
def test_ctrl_c_stops_a_terabyte(method):
    vectorizer = ReviewVectorizer(n_threads=2).fit(["old words"])
    with stopped_by_ctrl_c():
        getattr(vectorizer, method)(["new" + " " * 10**7] * 10**5)
    assert vectorizer.transform(["old words"]).nnz == 3


LONG_TEXTS = {
    "one word": ("ab", 5_000_000),
    "one word that is not ASCII": ("жé", 1_000_000),
    "accents": ("\u0301\u0316", 500_000),
    "marks that must be sorted": ("\u1dc0\u1dc2", 500_000),
    "marks that only unfold to that": ("\u0f73", 300_000),
    "one mouth": (")", 2_000_000),
    "a mouth that proves to be a word": ("d", 2_000_000),
    "eyes": (":=^_<", 100_000),
    "tags that never close": ("<br ", 300_000),
    "negations": ("n't", 500_000),
    "surrogates": ("\ud800", 1_000_000),
}


@pytest.mark.parametrize("kind", LONG_TEXTS)
def test_one_long_text(kind):
    piece, n = LONG_TEXTS[kind]
    vectorizer, short = ReviewVectorizer(), ReviewVectorizer().fit([f"good :{piece * 9}x bad"])
    rows = vectorizer.fit_transform([f"good :{piece * n}x bad"])
    assert rows.nnz == len(vectorizer.terms_) == len(short.terms_)
    assert {"good", "bad"} < set(vectorizer.words_)


@pytest.mark.parametrize("kind", ["one word", "accents", "marks that only unfold to that"])
def test_spellings_in_one_long_text(kind):
    piece, n = LONG_TEXTS[kind]
    terms = ReviewVectorizer().fit(["good", "bad"]).compiled()
    assert terms.spellings(f"good a{piece * min(n, 200_000)} bad") == {0: "bad", 1: "good"}


#: Each family has one value, or a few, under some common hash function or a part of ours.
COLLIDING = {
    "the same start and end": lambda: [f"samestart{number:06}sameending" for number in range(2**17)],
    "the same first eight bytes": lambda: [f"samehead{number:04x}" for number in range(2**16)],
    "the same sum of blocks": lambda: [
        "".join(blocks) for blocks in product(["aaaaaaaabbbbbbbb", "bbbbbbbbaaaaaaaa"], repeat=15)
    ],
    "the same polynomial in 31": lambda: ["".join(blocks) for blocks in product(["2p", "41"], repeat=17)],
}


@pytest.mark.parametrize("family", COLLIDING)
def test_words_that_were_made_to_collide(family):
    words = COLLIDING[family]()
    vectorizer = ReviewVectorizer(max_features=10**6, min_df=1)
    assert_array_equal(vectorizer.fit_transform(words).indices, np.arange(len(words)))
    assert vectorizer.transform([" ".join(words)] * 4).nnz == 4 * len(words)


def test_long_texts_that_each_share_a_rare_word_with_every_other():
    n_texts = 500
    texts = [" ".join(f"w{min(i, j)}x{max(i, j)}" for j in range(n_texts) if j != i) for i in range(n_texts)]
    copied = f"{texts[0]} secret"
    vectorizer = ReviewVectorizer(max_features=10**6).fit([copied, f"RT {copied}", *texts[1:]])
    assert np.count_nonzero(~vectorizer.compiled().is_pair()) == n_texts * (n_texts - 1) // 2
    assert "secret" not in vectorizer.words_


def test_near_copies_are_found_alike_in_any_order_and_on_any_number_of_threads():
    rng = random.Random(0)
    originals = [text.split() for text in corpus(500)]
    copies = [[word for word in words if rng.random() < 0.8] for words in originals * 2]
    texts = [" ".join(words) for words in originals + copies]
    expected = fitted(list(map(TOKENIZERS[3], texts)), 3, min_df=2).get_feature_names_out().tolist()
    for n_threads in (1, 2, 3):
        rng.shuffle(texts)
        assert ReviewVectorizer(n_threads=n_threads).fit(texts).get_feature_names_out().tolist() == expected


def test_every_pair_of_a_few_words():
    texts = [f"w{first:03} w{second:03}" for first, second in product(range(400), repeat=2)]
    rows = ReviewVectorizer(max_features=10**6, min_df=1).fit_transform(texts)
    assert_array_equal(rows.indices[rows.indptr[1:] - 1], 400 + np.arange(len(texts)))
