"""What a label cell means."""

import math
import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from fastsda._files.reading.notes import shown
from fastsda._files.reading.options import NONE
from fastsda._input.label_values import listed_values, tick

Label = str | int | float

#: The keys of what stands for a blank in one file, and is a class in another.
MARKS = frozenset({"-", "na"})
POLES = {"positive", "negative", "neutral", "pos", "neg"}

_MISSING = {"", "?", "n/a", "#n/a", "<na>", "nan", "null", "\\n"}
_SENTIMENTS = {*POLES, "mixed", "good", "bad", "true", "false", "yes", "no"}
_NUMBER = re.compile(r"[+-]?(?:\d{1,15}(?:[.,]\d*)?|\.\d+)(?:e[+-]?\d{1,2})?")
# As a person or NumPy writes one, and not as a code such as 01 or 1E3 is written.
_WHOLE_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9]\d{0,14})(?:\.0*|,00?)?|\d\.\d+e\+\d\d)")
_WRITTEN_STARS = re.compile(r"(\d(?:[.,]\d+)?) ?(?:(?:/|out of|of) ?5(?:\.0)?(?: stars?)?|-?stars?|[*★])")
_OTHER_SCALE = re.compile(r"(\d{1,3}(?:[.,]\d+)?) ?(?:/|out of|of) ?(10|20|100)(?:\.0)?(?: stars?)?")
_CODE = re.compile(r"[A-Z&]{2,5}")
_JOINERS = re.compile(r"(?=( [^\W_]+ )?)([\W_]+)")  # A word such as "and", or marks.
_DRAWN_STARS = re.compile("([★⭐]{1,5})☆{0,4}")
_MAX_LABEL_CHARS = 200

#: One spelling, the values of a list, or the cells of several columns, with "" for a blank among those.
#: An empty tuple says that no label applies, and None says nothing.
Spelt: TypeAlias = str | tuple[str, ...] | None

#: How joined text says that no label applies.
NO_LABEL = "(none)"
NO_LABEL_KEYS = frozenset({NO_LABEL, "none"})


def label_key(cell: Any) -> str | int | None:
    """Return what the spellings of one label have in common, or None for no label.

    ``"Good. "`` and ``"good"`` share a key, as do ``1``, ``"+1"`` and ``"1.0"``, but not ``"01"``.
    """
    return (
        None if cell is None else _key(text) if len(text := str(cell)) <= _MAX_LABEL_CHARS else text.strip()
    )


@lru_cache(4096)
def _key(spelling: str) -> str | int | None:
    text = unicodedata.normalize("NFKC", spelling).casefold()
    # The minus sign of typeset text, and two invisible characters that come with pasted text.
    text = " ".join(text.translate({0x2212: "-", 0x200B: None, 0xFE0F: None}).split()).removesuffix(".")
    if _WHOLE_NUMBER.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return int(number)
    return None if text in _MISSING else text


def labels_in(cell: Any) -> list[Any]:
    """Those that are no blanks, however deep a cell lists or wraps them."""
    if isinstance(cell, list | dict):
        return [label for value in listed_values(cell) or () for label in labels_in(value)]
    if label_key(cell) is None or (isinstance(cell, float) and not math.isfinite(cell)):
        return []
    return [cell.decode(errors="replace") if isinstance(cell, bytes) else cell]


def rating(cell: Any) -> float | None:
    """Read ``4``, ``4,5``, ``4 stars``, ``4/5``, ``4.0 out of 5 stars`` or four drawn stars.

    On a longer scale each star is a fifth of it, so that ``7/10`` and ``8/10`` are four stars.
    """
    if not isinstance(key := label_key(cell), str):
        return key
    if number := _NUMBER.fullmatch(key) or _WRITTEN_STARS.fullmatch(key):
        return float(number[number.lastindex or 0].replace(",", "."))
    if scaled := _OTHER_SCALE.fullmatch(key):
        return max(1, math.ceil(5 * float(scaled[1].replace(",", ".")) / int(scaled[2])))
    return len(drawn[1]) if (drawn := _DRAWN_STARS.fullmatch(key)) else None


def is_number(cell: Any) -> bool:
    return bool(_NUMBER.fullmatch(str(label_key(cell))))


def is_on_another_scale(cell: Any) -> bool:
    return bool(_OTHER_SCALE.fullmatch(str(label_key(cell))))


def is_typical_label(cell: Any) -> bool:
    """Whether a cell is a number, a rating or a sentiment, and so neither a name nor prose."""
    return rating(cell) is not None or label_key(cell) in _SENTIMENTS or label_key(cell) in ("+", "-")


def blank_marks(spellings: Iterable[Any]) -> frozenset[str]:
    """Which of `MARKS` are blanks among these labels.

    A dash is a class beside ``+``, or opposite one tag such as ``spam``. ``NA`` is one among other codes,
    such as ``EMEA`` and ``APAC``.
    """
    others = {
        label_key(cell): str(cell).strip() for cell in spellings if label_key(cell) not in {None, *MARKS}
    }
    are_words = bool(others) and not any(map(is_typical_label, others))
    has_plus = any(re.fullmatch("[-+±/]+", str(key)) and "+" in str(key) for key in others)
    is_class = {
        "-": has_plus or (are_words and len(others) == 1),
        "na": are_words and all(map(_CODE.fullmatch, others.values())),
    }
    return frozenset(mark for mark in MARKS if not is_class[mark])


def spelt(cell: Any, separators: Sequence[str] = (), known: Container[Any] = ()) -> Spelt:
    """A cell may be a list, the text of one, or joined by a separator, unless its key is `known`."""
    is_whole = isinstance(cell, str) and (NONE in separators or label_key(cell) in known)
    values = listed_values(cell) if isinstance(cell, str) and not is_whole else None
    if values is not None and (len(values) != 1 or re.search("['\"]", cell)):  # [Other] may be a class.
        cell = values
    elif isinstance(cell, str) and not is_whole and label_key(cell) is not None:
        text = cell if values is None else str(values[0])
        splits = [[part.strip() for part in text.split(mark)] for mark in separators if mark in text]
        cell = max(splits, key=lambda parts: all(label_key(part) in known for part in parts), default=cell)
    if isinstance(cell, list) and any(isinstance(value, float) and value % 1 > 0 for value in cell):
        raise ValueError(f"{shown(cell)} lists scores. Give the labels' names, or a 0 or a 1 for each.")
    found = tuple(map(str, labels_in(cell)))
    if any(tick(value) is None for value in found):  # Or their positions may count.
        found = tuple(dict.fromkeys(found))
    return found[0] if len(found) == 1 else found if found or isinstance(cell, list) else None


def joiner_of(spelling: str, alone: Container[Any]) -> str | None:
    """What joins the parts of a cell, if the key of each is among those that stand `alone`, or is 0 or 1."""
    if len(spelling) > _MAX_LABEL_CHARS or (is_number(spelling) and "," not in spelling):
        return None
    for found in _JOINERS.findall(spelling.strip()):
        for mark in filter(None, found):
            keys = [label_key(part) for part in spelling.split(mark) if part.strip()]
            if (keys[1:] and all(key in alone for key in keys)) or (keys[2:] and {*keys} <= {0, 1}):
                return mark if mark.strip().isalpha() or mark.isspace() else mark.strip()
    return None
