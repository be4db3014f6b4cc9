"""Terms as a reader would recognise them."""

import random

import pytest
from text_oracle import TOKENIZERS, fitted

from fastsda._text import ReviewVectorizer


def spelled(text):
    vectorizer = ReviewVectorizer().fit([text])
    names = vectorizer.get_feature_names_out()
    return {names[column]: spelling for column, spelling in vectorizer.compiled().spellings(text).items()}


@pytest.mark.parametrize(
    ("text", "term", "spelling"),
    [
        ("It is not cheap and nasty", "not and", "not cheap and"),
        ("Never  very\nGOOD", "not good", "never very good"),
        ("I don't like it", "not like", "don't like"),
        ("I don’t like it", "do not", "don’t"),
        ("I dont like it", "i do", "i dont"),
        ("We cannot say", "not say", "cannot say"),
        ("Très déçu", "tres decu", "très déçu"),
        ("Tre\u0300s bon", "tres", "tre\u0300s"),
        ("Die Straße ist", "strasse ist", "straße ist"),
        ("很好用", "好 用", "好用"),
        ("fine :-))) yes", "fine :)", "fine :-)))"),
        ("fine :D", ":D", ":D"),
        ("Good, yes", "good ,", "good,"),
        ("good<br />knife", "good knife", "good knife"),
        ("İYİ", "iyi", "iyi"),
        ("good " + "-" * 500 + " knife", "good knife", "good --- knife"),
    ],
)
def test_a_term_is_shown_as_it_is_written(text, term, spelling):
    assert spelled(text)[term] == spelling


@pytest.mark.parametrize("version", TOKENIZERS)
def test_each_term_of_the_row_has_a_spelling_that_holds_it(version):
    rng = random.Random(0)
    pieces = [
        "not",
        "no",
        "don't",
        "Cannot",
        "good",
        "É",
        "ß",
        "e\u0301",
        "好",
        "\u1100\u1161",
        "😀",
        ",",
        ":)",
    ]
    texts = ["".join(rng.choices([*pieces, *" " * 8], k=rng.randrange(12))) for _ in range(300)]
    vectorizer = fitted(list(map(TOKENIZERS[version], texts)), version)
    for text in texts:
        spellings = vectorizer.compiled().spellings(text)
        assert sorted(spellings) == vectorizer.transform([text]).indices.tolist()
        for column, spelling in spellings.items():
            assert spelling in " ".join(text.lower().split())
            assert column in vectorizer.transform([spelling]).indices, (text, spelling)
