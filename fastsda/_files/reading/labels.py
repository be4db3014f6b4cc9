"""Turn label cells into classes."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Literal

from fastsda._files.reading.wording import listed, shown

Stars = bool | Literal["auto"]
Label = str | int | float

_MISSING = {"", "-", "?", "n/a", "#n/a", "na", "<na>", "nan", "null", "\\n"}
_SENTIMENTS = {"positive", "negative", "neutral", "pos", "neg", "good", "bad", "true", "false", "yes", "no"}
_NUMBER = re.compile(r"[+-]?(?:\d{1,15}(?:[.,]\d*)?|\.\d+)(?:e[+-]?\d{1,2})?")
_WRITTEN_STARS = re.compile(r"(\d(?:[.,]\d+)?) ?(?:(?:/|out of|of) ?5(?:\.0)?(?: stars?)?|-?stars?|[*★])")
_DRAWN_STARS = re.compile("([★⭐]{1,5})☆{0,4}")
_NEUTRAL_STARS = 3


def label_key(cell: Any) -> str | float | None:
    """Return what the spellings of one label have in common, or None for no label.

    ``"Good. "`` and ``"good"`` share a key, as do ``1``, ``"+1"`` and ``"1.0"``.
    """
    if cell is None:
        return None
    text = _folded(cell).removesuffix(".")
    if text in _MISSING:
        return None
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text


def is_typical_label(cell: Any) -> bool:
    """Whether a cell is a number, a rating or a sentiment, and so neither a name nor prose."""
    return _rating(cell) is not None or label_key(cell) in _SENTIMENTS


def parse_labels(
    spellings: Counter[str],
    *,
    stars: Stars,
    named_rating: bool,
    place: Callable[[str], str],
    notes: list[str],
) -> dict[str, Label | None]:
    """Map each spelling to its class, or to None for three stars.

    `named_rating` says that the column's name suggests stars, and `place` where a spelling first occurs.
    """
    ratings = {spelling: _rating(spelling) for spelling in spellings}
    if stars == "auto":
        stars = _look_like_stars(spellings, ratings, named_rating)
        could_be_stars = all(rating is not None and 1 <= rating <= 5 for rating in ratings.values())
        if not stars and could_be_stars and len(set(ratings.values())) > 1:
            notes.append("Kept the numeric labels as classes. Pass --stars yes if they are star ratings.")
    if not stars:
        return _classes(spellings, notes)

    classes: dict[str, Label | None] = {}
    for spelling, rating in ratings.items():
        if rating is None or not 0 < rating <= 5:
            raise ValueError(
                f"{place(spelling)} has the label {shown(spelling)}, which is not a rating of 1 to 5 stars. "
                "Correct it, or pass --stars no to keep the labels as classes."
            )
        sentiment = "negative" if rating < _NEUTRAL_STARS else "positive"
        classes[spelling] = None if rating == _NEUTRAL_STARS else sentiment
    notes.append(
        "Took the labels for star ratings: under 3 is negative and over 3 is positive. "
        "Pass --stars no to keep them as classes."
    )
    return classes


def _folded(cell: Any) -> str:
    text = unicodedata.normalize("NFKC", str(cell)).casefold()
    # The minus sign of typeset text, and two invisible characters that come with pasted text.
    return " ".join(text.translate({0x2212: "-", 0x200B: None, 0xFE0F: None}).split())


def _rating(cell: Any) -> float | None:
    """Read ``4``, ``4 stars``, ``4/5``, ``4.0 out of 5 stars`` or four drawn stars."""
    key = label_key(cell)
    if not isinstance(key, str):
        return key
    if written := _WRITTEN_STARS.fullmatch(key):
        return float(written[1].replace(",", "."))
    if drawn := _DRAWN_STARS.fullmatch(key):
        return len(drawn[1])
    return None


def _look_like_stars(spellings: Counter[str], ratings: dict[str, float | None], named_rating: bool) -> bool:
    numbers = {spelling: rating for spelling, rating in ratings.items() if rating is not None}
    if 2 * sum(spellings[spelling] for spelling in numbers) <= spellings.total():
        return False
    if any(isinstance(label_key(spelling), str) for spelling in numbers):  # Written as "4 stars".
        return True
    low, high = min(numbers.values()), max(numbers.values())
    # 0/1, -1/1, 1/2, 1 to 3, 0 to 4 and 1 to 4 are all common ways to number classes.
    if named_rating:
        return high > _NEUTRAL_STARS
    return low >= 1 and high == 5


def _classes(spellings: Counter[str], notes: list[str]) -> dict[str, Label | None]:
    groups: defaultdict[Any, list[str]] = defaultdict(list)
    for spelling, _ in spellings.most_common():
        groups[label_key(spelling)].append(spelling)

    names: Sequence[Label]
    if all(isinstance(key, float) for key in groups):
        names = [int(key) for key in groups] if all(key.is_integer() for key in groups) else list(groups)
    else:
        names = [" ".join(commonest.split()) for commonest, *_ in groups.values()]
        if merged := [spelling for group in groups.values() if len(group) > 1 for spelling in group]:
            notes.append(f"Merged labels that differ only in case, spaces or a full stop: {listed(merged)}.")
    return {spelling: name for name, group in zip(names, groups.values(), strict=True) for spelling in group}
