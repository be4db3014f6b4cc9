"""The rules for splitting a text into words, in plain Python. The kernel must agree with `tokenize`.

Saved models depend on these rules, so a version never changes once it is released.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Literal

from fastsda._text.emoticons import EMOTICONS, SPELLINGS, Beside, Spelling
from fastsda._text.markup import untagged

# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words. Each character is a token, so the
# bigrams that are counted anyway stand in for words.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
_VOWEL_SIGNS = "\u0900-\u0963\u0966-\u0dff"  # of the Indic scripts, whose words \w would cut in pieces
_PICTURES = "\u2600-\u27bf\u2b50\U0001f300-\U0001faff"
_MORE_PICTURES = "\u2190-\u21ff\u2300-\u23ff\u25a0-\u25ff\u2b00-\u2bff\U0001f000-\U0001f2ff"
PUNCTUATION = ".,;!?"
NEGATIONS = ("not", "no", "never", "nothing", "without", "hardly")

NEGATION_REACH = 5  # words, as text/negation.h has it

_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad]")  # Hebrew and Arabic points too
LINE_BREAK_TAG = re.compile(r"<br ?/?>")
_MARKS_AT_ONCE = 128

#: Spellings that lose their apostrophe, and the stems that "n't" leaves behind.
_NEGATED = "do does did is was are were has have had would could should ca wo".split()  # noqa: SIM905
_RUN_TOGETHER = {f"{stem}nt": (stem, "not") for stem in _NEGATED} | {"cannot": ("ca", "not")}

#: Turkish dotless i, what gets typed for an apostrophe, and other scripts' punctuation.
_VARIANTS = {
    "i": "\u0131",
    "'": "`\u2018\u02bc\u2032\x92",
    ".": "\u3002\u0964\u0965\u06d4\u0589\u1362",
    ",": "\u3001\u060c",
    ";": "\u061b",
    "?": "\u061f",
}


@dataclass(frozen=True, eq=False)
class Rules:
    singles: str  # characters that are tokens by themselves
    not_in_words: str
    variants: dict[str, str]
    emoticons: tuple[str, ...] = ()
    spellings: tuple[Spelling, ...] = ()
    reads_html: bool = False

    @property
    def reserved(self) -> tuple[str, ...]:
        """The words with fixed numbers: none, the negations, and then all that ends a negation's reach."""
        return ("", *NEGATIONS, *PUNCTUATION, "but", *self.emoticons)

    @property
    def word(self) -> str:
        return f"(?:[^\\W_{self.not_in_words}]|[{_VOWEL_SIGNS}])"

    def fold(self, text: str) -> str:
        """In lower case, without accents, and with one form for characters that have several."""
        text = text.replace("\u2019", "'").replace("\u00b4", "'").replace("\u3002", ".")
        text = _ACCENTS.sub("", _decomposed("NFKD", text).casefold())
        for plain, variants in self.variants.items():
            for variant in variants:
                text = text.replace(variant, plain)
        return unicodedata.normalize("NFC", _decomposed("NFD", text))

    def prepare(self, text: str) -> str:
        return untagged(self.fold(text), self.fold) if self.reads_html else self.fold(text)

    def tokenize(self, text: str) -> list[str]:
        """Words, punctuation and emoticons. "don't", "do n't" and "dont" all become "do", "not"."""
        text = self.prepare(text)
        tokens = []
        while self.spellings and (match := self._emoticon.search(text)):
            spelling = next(each for each, found in zip(self.spellings, match.groups(), strict=True) if found)
            tokens += [*self._words(text[: match.start()]), spelling.token]
            text = text[match.end() :]
        return tokens + self._words(text)

    def _words(self, text: str) -> list[str]:
        tokens = self._token.findall(LINE_BREAK_TAG.sub(" ", text).replace("n't", " not"))
        return [part for token in tokens for part in _RUN_TOGETHER.get(token, (token,))]

    @cached_property
    def _token(self) -> re.Pattern[str]:
        return re.compile(f"[{self.singles}{PUNCTUATION}]|{self.word}+")

    @cached_property
    def _emoticon(self) -> re.Pattern[str]:
        before = {
            Beside.ANYTHING: "",
            Beside.NO_SYMBOL: f"(?<![0-9])(?<!(?<!{self.word})[a-z])",
            Beside.NO_WORD: f"(?<!{self.word})",
        }
        after = {
            Beside.ANYTHING: "",
            Beside.NO_WORD: f"(?!{self.word}|[/$%]|[.,][0-9])",
            Beside.SENTENCE_END: r"(?= ?(?:[.!\r\n]|\Z))",
        }
        return re.compile(
            "|".join(
                f"({re.escape(text)}(?<={before[left]}{re.escape(text)})"
                f"{'' if text[-1] in '/:^' else re.escape(text[-1]) + '*+'}{after[right]})"
                for text, _, left, right in self.spellings
            )
        )


def _decomposed(form: Literal["NFD", "NFKD"], text: str) -> str:
    """`unicodedata.normalize`, which would take quadratic time to sort a long run of marks."""
    pieces = (text[start : start + _MARKS_AT_ONCE] for start in range(0, len(text), _MARKS_AT_ONCE))
    text = "".join(unicodedata.normalize(form, piece) for piece in pieces)
    if unicodedata.is_normalized("NFD", text):
        return text
    runs = groupby(text, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)


_SINGLES = _UNSPACED + _PICTURES + _MORE_PICTURES
RULES = {
    1: Rules(_UNSPACED + _PICTURES, _UNSPACED, {}),
    2: Rules(_SINGLES, _SINGLES, _VARIANTS, EMOTICONS, SPELLINGS),
    3: Rules(_SINGLES, _SINGLES, _VARIANTS, EMOTICONS, SPELLINGS, reads_html=True),
}
LATEST_RULES = 3


def fold(word: str) -> str:
    """As the latest rules do."""
    return word.lower() if word.isascii() else RULES[LATEST_RULES].fold(word)


def is_plain_word(word: str, version: int) -> bool:
    """Whether it is letters that these rules would find as one word."""
    if word.isascii():
        return word.isalpha() and word.islower() and word not in _RUN_TOGETHER
    return word.isalpha() and RULES[version].tokenize(word) == [word]


def is_unspaced(characters: str) -> bool:
    return re.fullmatch(f"[{_UNSPACED}]+", characters) is not None
