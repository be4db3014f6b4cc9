"""The token rules, and the kernel's agreement with them."""

import random
import sys
import unicodedata
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from text_oracle import STEMS, TOKENIZERS, fitted, released_tokens

from fastsda._text.emoticons import SPELLINGS
from fastsda._text.rules import RULES

each_version = pytest.mark.parametrize("version", RULES)


def assert_kernel_gives(documents, texts, version):
    vectorizer = fitted([["a"], *documents], version)
    words, vocabulary = list(vectorizer.words_), vectorizer.compiled().kernel
    for text, tokens in zip(texts, documents, strict=True):
        assert [words[number] for _, _, number, _, _ in vocabulary.locate(text)] == tokens, ascii(text)


def assert_kernel_agrees(texts, version):
    assert_kernel_gives(list(map(TOKENIZERS[version], texts)), texts, version)


@each_version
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
        ("a\ud800b\0c", "a b c"),
        ("", ""),
    ],
)
def test_tokens(text, tokens, version):
    assert RULES[version].tokenize(text) == tokens.split()
    assert_kernel_gives([tokens.split()], [text], version)


@pytest.mark.parametrize(
    ("text", "before", "now"),
    [
        ("KIRIK kırık İYİ iyi", "kirik kırık iyi iyi", "kirik kirik iyi iyi"),
        ("fine:) :-))) =] (:", "fine", "fine :) :) :) :)"),
        ("sad :( :-( :'( :/", "sad", "sad :( :( :'( :/"),
        (":D :P ;) <33 </3", "d p ; 33 3", ":D :P ;) <3 </3"),
        ("don`t", "don t", "do not"),
        ("جيد؟ अच्छा।", "جيد अच्छा", "جيد ? अच्छा ."),
        ("⬆ 🆗", "", "⬆ 🆗"),
    ],
)
def test_what_rules_2_changed(text, before, now):
    assert_kernel_gives([before.split()], [text], 1)
    assert_kernel_gives([now.split()], [text], 2)


@pytest.mark.parametrize(
    "text",
    [
        "http://a.com",
        "C:/temp",
        "2<3",
        "price <30",
        "note:don't",
        "(see: a)",
        "a=(b)",
        "(&quot;a&quot;)",
        "at 3:0",
    ],
)
def test_addresses_and_formulas_hold_no_emoticon(text):
    assert_kernel_gives([released_tokens(text)], [text], 2)


@pytest.mark.parametrize("spelling", SPELLINGS, ids=lambda spelling: spelling.text)
def test_every_spelling_of_an_emoticon_is_found(spelling):
    assert_kernel_gives([["so", "so", spelling.token]], [f"so so {spelling.text}"], 2)


@cache
def assigned():
    every = map(chr, range(sys.maxunicode + 1))
    return [character for character in every if unicodedata.category(character) not in ("Cn", "Co")]


@cache
def sociable():
    """The characters that fold to something else, compose, or change places."""
    found = {character for character in assigned() if unicodedata.combining(character)}
    for character in assigned():
        if unicodedata.decomposition(character) or character.casefold() != character:
            found |= {character, *unicodedata.normalize("NFKD", character)}
    return sorted(found | set(map(chr, range(0x1100, 0x1200))) | set("가각"))


def in_company(characters):
    """Short texts, so that a character that is left to Python takes few others with it."""
    groups = (characters[start : start + 8] for start in range(0, len(characters), 8))
    return [" ".join(f"a{character}b {character}" for character in group) for group in groups]


@each_version
def test_a_sample_of_all_characters(version):
    every = range(sys.maxunicode + 1)
    assert_kernel_agrees(in_company([*map(chr, [*every[:0x400], *every[::499]]), *assigned()[::53]]), version)


@pytest.mark.slow
@each_version
def test_every_character(version):
    pages = ["a".join(map(chr, range(start, start + 256))) for start in range(0, sys.maxunicode, 256)]
    assert_kernel_agrees(in_company(assigned()) + pages, version)


@each_version
def test_every_pair_that_composes(version):
    parts = map(str.split, map(unicodedata.decomposition, assigned()))
    pairs = [[chr(int(part, 16)) for part in pair] for pair in parts if len(pair) == 2 and "<" not in pair[0]]
    pairs += [["\u1100", "\u1161"], ["가", "\u11a8"], ["ㄱ", "ㅏ"], ["ｶ", "ﾞ"]]
    assert_kernel_agrees(
        [gap.join(pair) for pair in pairs for gap in ("", "\u00ad", "\u0316", "\u1dc2")], version
    )


@each_version
@pytest.mark.parametrize("n_texts", [3000, pytest.param(50_000, marks=pytest.mark.slow)])
def test_neighbours_that_change_each_other(version, n_texts):
    rng, characters = random.Random(0), sociable()
    marks = [character for character in characters if unicodedata.combining(character)]
    texts = []
    for _ in range(n_texts):
        start = rng.randrange(len(characters))
        pools = characters[start : start + 100], characters, marks, "an't:)\u0345\u00ad"
        texts.append("".join(rng.choice(pool) for pool in rng.choices(pools, [4, 1, 1, 1], k=4)))
    assert_kernel_agrees(texts, version)
    assert list(map(RULES[1].tokenize, texts)) == list(map(released_tokens, texts))


PIECES = [
    *STEMS,
    *(spelling.text for spelling in SPELLINGS),
    *["n't", "nt", "nnot", "<br", "<br>", "<br />", "/>", "not", "but", "x" * 11, "y" * 70, " " * 60] * 3,
    *map(chr, range(128)),
    *" " * 60,
]


@each_version
@pytest.mark.parametrize("others", ["", "é好’ı：）😀\udc80"])
def test_mixtures_of_what_the_rules_look_for(version, others):
    """The long ones put every piece across the edges of the kernel's blocks and windows."""
    rng, pieces = random.Random(0), PIECES + 4 * list(others)
    lengths = [*[4] * 2000, *range(300, 330)]
    assert_kernel_agrees(["".join(rng.choices(pieces, k=length)) for length in lengths], version)


@each_version
@pytest.mark.parametrize("piece", ["don't", "cannot", "<br />", ":-))", "a.", "extraordinarily", "好é"])
@pytest.mark.slow
def test_a_piece_at_each_place_near_an_edge(piece, version):
    places = [*range(48, 66), *range(1008, 1026)]
    assert_kernel_agrees([filler * place + piece for place in places for filler in " .a"], version)


@each_version
def test_the_most_tokens_that_a_window_can_hold(version):
    assert_kernel_agrees(
        ["!" * 3000, "a." * 1500, "dont" + "." * 3000, " " * 1020 + "dont" + "." * 1024], version
    )


@each_version
@given(texts=st.lists(st.text(st.characters(exclude_categories=[])), max_size=10))
def test_any_text(texts, version):
    assert_kernel_agrees(texts, version)
