"""Splitting a text into words. Saved models depend on these rules: a change needs a new format version."""

import re
import unicodedata

# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words. Each character is a token, so the
# bigrams that are counted anyway stand in for words.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
_VOWEL_SIGNS = "\u0900-\u0963\u0966-\u0dff"  # of the Indic scripts, whose words \w would cut in pieces
_PICTURES = "\u2600-\u27bf\u2b50\U0001f300-\U0001faff"
PUNCTUATION = ".,;!?"

_ASCII_TOKEN = re.compile(f"[a-z0-9]+|[{PUNCTUATION}]")
_TOKEN = re.compile(f"[{_UNSPACED}{_PICTURES}{PUNCTUATION}]|(?:[^\\W_{_UNSPACED}]|[{_VOWEL_SIGNS}])+")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad]")  # Hebrew and Arabic points too
_LINE_BREAK_TAG = re.compile(r"<br ?/?>")

#: Spellings that lose their apostrophe, and the stems that "n't" leaves behind.
_NEGATED = "do does did is was are were has have had would could should ca wo".split()  # noqa: SIM905
_RUN_TOGETHER = {f"{stem}nt": (stem, "not") for stem in _NEGATED} | {"cannot": ("ca", "not")}


def tokenize(text: str) -> list[str]:
    """Lower-case words without accents. "don't", "do n't" and "dont" all become "do", "not"."""
    if text.isascii():
        text, pattern = text.lower(), _ASCII_TOKEN
    else:
        text = text.replace("\u2019", "'").replace("\u00b4", "'").replace("\u3002", ".")
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))
        pattern = _TOKEN
    if "<br" in text:
        text = _LINE_BREAK_TAG.sub(" ", text)
    tokens = pattern.findall(text.replace("n't", " not"))
    if _RUN_TOGETHER.keys().isdisjoint(tokens):
        return tokens
    return [part for token in tokens for part in _RUN_TOGETHER.get(token, (token,))]
