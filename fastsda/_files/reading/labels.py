"""What a label cell means."""

import ast
import json
import math
import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeAlias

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
_DRAWN_STARS = re.compile("([★⭐]{1,5})☆{0,4}")
_MAX_LABEL_CHARS = 200

#: One spelling or several. An empty tuple says that no label applies, and None says nothing.
Spelt: TypeAlias = str | tuple[str, ...] | None

#: How joined text says that no label applies.
NO_LABEL = "(none)"
NO_LABEL_KEYS = frozenset({NO_LABEL, "none"})

_TICKS = {
    **dict.fromkeys([1, "true", "yes", "y", "x"], True),
    **dict.fromkeys([0, "false", "no", "n"], False),
}
_WRITTEN_LIST = re.compile(r"""\s*(\[\s*\]|set\(\)|[\[{]\s*['"].{0,20000}['"]\s*[\]}])\s*""", re.DOTALL)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")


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
    """A cell may list its labels, or wrap them as Label Studio does, even as JSON inside CSV."""
    if isinstance(cell, str) and cell.startswith(('{"choices"', '[{"choices"', '[{"rating"', '[{"taxonomy"')):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if isinstance(cell, dict) and isinstance(paths := cell.get("taxonomy"), list):
        return [" > ".join(map(str, labels_in(path))) for path in paths]
    if isinstance(cell, dict) and cell.keys() & {"choices", "rating"}:
        return labels_in(cell.get("choices", cell.get("rating")))
    if isinstance(cell, list):
        return [label for part in cell for label in labels_in(part)]
    return (
        []
        if label_key(cell) is None
        else [cell.decode(errors="replace") if isinstance(cell, bytes) else cell]
    )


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


def spelt(cell: Any, separators: str = "", whole: Container[Any] = ()) -> Spelt:
    """A cell may be a list, the text of one, or joined by a separator, unless its key is in `whole`."""
    if isinstance(cell, str) and _WRITTEN_LIST.fullmatch(cell) and not cell.startswith(('{"', "[{")):
        with suppress(ValueError, SyntaxError):  # JSON, Python and NumPy all quote each label
            cell = list(map(ast.literal_eval, _QUOTED.findall(cell)))
    elif isinstance(cell, str) and separators and (key := label_key(cell)) is not None and key not in whole:
        mark = next((mark for mark in separators if mark in cell), None)
        cell = cell if mark is None else [part.strip() for part in cell.split(mark)]
    found = tuple(dict.fromkeys(map(str, labels_in(cell))))
    return found[0] if len(found) == 1 else found if found or isinstance(cell, list) else None


def ticked(names: Sequence[str], cells: Sequence[Any]) -> Spelt:
    """The names of the columns that have a 1. A row of blanks is not labelled."""
    keys = list(map(label_key, cells))
    for name, key, cell in zip(names, keys, cells, strict=True):
        if key is not None and key not in _TICKS:
            raise ValueError(f"{name!r:.40} has {cell!r:.40}. With a column for each label, write 1 or 0.")
    if all(key is None for key in keys):
        return None
    return tuple(name for name, key in zip(names, keys, strict=True) if key is not None and _TICKS[key])


def spellings_of(label: Spelt) -> tuple[str, ...]:
    return (label,) if isinstance(label, str) else label or ()
