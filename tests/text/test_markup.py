"""HTML's entities and tags, in rules 3."""

import random

import pytest
from test_tokens import assert_kernel_agrees, assert_kernel_gives

from fastsda._text import ReviewVectorizer
from fastsda._text.markup import ENTITIES, TAGS
from fastsda._text.rules import RULES


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("don&#x27;t, DON&#39;T, don&apos;t, don&rsquo;t, don&#146;t", "don't, " * 4 + "don't"),
        ("(&quot;good&quot;) &amp; CAF&Eacute; &lt;3 &#128512;", '("good") & café <3 😀'),
        ("a&amp;amp;lt;3 b&nbsp;c &amp;#39;", "a<3 b c '"),
        ("a<br/>b<BR>c&lt;br /&gt;d<p class='x y'>e</p ><a href=\"h?a=1&amp;b\">f</a>", "a b c d e f"),
        ("&#xfdfa; &#188; &#x4e2d;&#x6587;", "\ufdfa ¼ 中文"),
    ],
)
def test_markup_reads_as_what_it_stands_for(text, plain):
    assert RULES[3].tokenize(text) == RULES[2].tokenize(plain)
    assert_kernel_gives(
        [RULES[2].tokenize(plain)] * 2, [text] * 2, 3
    )  # the second has learned its characters


@pytest.mark.parametrize(
    "text",
    ["AT&T; print&copy", "&#0; &#xd800; &#99999999; &#x;", "<user> List<String>", "a <b and c> d", "<p x=1"],
)
def test_what_only_looks_like_markup_stays(text):
    assert_kernel_gives([RULES[2].tokenize(text)], [text], 3)


def test_every_name():
    texts = [f"a&{name};b &{name.upper()};" for name in ENTITIES] + [f"a<{name}>b</{name}>" for name in TAGS]
    assert_kernel_agrees(texts * 2, 3)


def test_mixtures():
    pieces = [
        *"&&&&<<<>>>;;;#x/= 39a3bpé好:)\0",
        "amp",
        "&amp;",
        "lt",
        "gt",
        "&#38;",
        "&#x26;",
        "br",
        "div",
        "n't",
    ]
    rng = random.Random(0)
    assert_kernel_agrees(["".join(rng.choices(pieces, k=k)) for k in [*[6, 12] * 4000, *range(300, 330)]], 3)


def test_an_explanation_shows_the_characters():
    text = "Caf&eacute; <b>isn&#39;t</b> good"
    assert {"café", "café isn't", "good"} & set(
        ReviewVectorizer().fit([text]).compiled().spellings(text).values()
    ) == {"café", "café isn't"}
