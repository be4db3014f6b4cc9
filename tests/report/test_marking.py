"""Finding a text's deciding terms in it."""

import pytest

from fastsda._report.marking import marked


def drawn(text, terms):
    forms = {"for": "[{}]", "against": "<{}>", None: "{}"}
    return "".join(forms[side].format(piece) for piece, side in marked(text, terms))


@pytest.mark.parametrize(
    ("text", "terms", "expected"),
    [
        ("GOOD goods, good", [("good", 1)], "[GOOD] goods, [good]"),
        ("Not\n good, but good", [("not good", 2), ("good", -1)], "[Not good], but <good>"),
        ("a (b :) c", [(":)", 1), ("(b", -1)], "a <(b> [:)] c"),
        ("这个很好用", [("很好", 1)], "这个[很好]用"),
        ("هذا رائع جدا", [("رائع", 1)], "هذا [رائع] جدا"),
        ("İYİ ama KIRIK", [("İYİ".lower(), 1), ("kırık", -1)], "[İYİ] ama <KIRIK>"),
        ("Fine. Greater. Great", [(". great", 1)], "Fine. Greater[. Great]"),
        ("nothing here", [("absent", 1)], "nothing here"),
    ],
)
def test_terms_are_marked_where_they_stand(text, terms, expected):
    assert drawn(text, terms) == expected


def test_a_long_text_is_shown_around_its_terms():
    padding = "word " * 10_000
    excerpt = drawn(f"{padding}great {padding}awful {padding}", [("great", 1), ("awful", -1)])
    assert len(excerpt) < 300
    assert excerpt.replace("word ", "") == "… [great] … <awful> …"


def test_a_long_text_without_terms_or_spaces_is_cut():
    assert drawn("x" * 100_000, []) == "x" * 420 + " …"
