"""Find the text and the label among a table's columns, by name first and then by contents."""

import re
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Any

from fastsda._files.reading.labels import is_typical_label, label_key
from fastsda._files.reading.names import LABEL, TEXT, Fit, fit, name_key, words_of
from fastsda._files.reading.table import Cells, flattened, is_blank, names_in
from fastsda._files.reading.wording import listed, shown

_WORD = re.compile(r"[^\W\d_]")
_LINK = re.compile(r"\w+://|www\.")
_ADDED_LABEL = re.compile(r"label(\d{0,5})")
_MIN_PROSE_CHARS = 10
_MAX_CLASSES = 50
_MAX_LABEL_CHARS = 40


class Columns:
    """The names of a table's columns, and the filled cells of its first rows."""

    def __init__(self, names: list[str] | None, sample: list[Cells], has_header: bool) -> None:
        rows = [flattened(cells) for cells in sample]
        self._has_header = has_header
        self._values = {
            name: [row[name] for row in rows if not is_blank(row.get(name))]
            for name in names or names_in(rows)
        }

    def named(self, name: str, option: str) -> str:
        """Return the column that the user means by a name, or by a position counted from 1."""
        if matches := self._matching(name):
            if len(matches) > 1:
                raise ValueError(f"{shown(name)} could be {listed(matches)}. Give {option} the exact name.")
            return matches[0]
        if name.isdecimal() and 1 <= int(name) <= len(self._values):
            return list(self._values)[int(name) - 1]
        raise ValueError(f"there is no column {shown(name)}. Give {option} one of {listed(self._values)}.")

    def hinted(self, names: Sequence[str]) -> list[str]:
        """Return the columns that another file's text came from, if this one has them all."""
        matches = [self._matching(name) for name in names]
        if self._has_header and all(len(match) == 1 and self._values[match[0]] for match in matches):
            return [match[0] for match in matches]
        return []

    def guess_text(self, label: str | None, option: str) -> str:
        names = [name for name in self._values if name != label]
        if len(names) == 1:
            return names[0]
        worded = [name for name in names if any(_is_wording(cell) for cell in self._values[name])]
        candidates = (
            self._with_fit(worded, TEXT, Fit.PLAIN)
            or self._with_fit([name for name in names if not self._values[name]], TEXT, Fit.PLAIN)
            or self._with_fit([name for name in worded if self._is_prose(name)], TEXT, Fit.QUALIFIED)
            or self._longest([name for name in worded if fit(name, LABEL) != Fit.PLAIN])
            or self._with_fit(names, TEXT, Fit.PLAIN)
        )
        if not candidates:
            raise ValueError(f"no column seems to hold text. Give {option} one of {listed(self._values)}.")
        return _only(candidates, "text", option)

    def guess_label(self, text: Collection[str], option: str) -> str | None:
        names = [name for name in self._values if name not in text]
        filled = [name for name in names if self._keys(name)]
        classes = [name for name in filled if self._holds_classes(name)]
        candidates = (
            self._with_fit(filled, LABEL, Fit.PLAIN)
            or self._with_fit(names, LABEL, Fit.PLAIN)
            or self._with_fit(classes, LABEL, Fit.QUALIFIED)
            or [name for name in classes if self._holds_sentiments(name)]
            # Among many named columns, one with few values is more often a brand or a country.
            or (classes if len(filled) == 1 or not self._has_header else [])
        )
        return _only(candidates, "label", option) if candidates else None

    def _matching(self, name: str) -> list[str]:
        if name in self._values:
            return [name]
        return [column for column in self._values if name_key(column) == name_key(name)]

    def _with_fit(self, names: list[str], vocabulary: Collection[str], level: Fit) -> list[str]:
        # The names of the objects around a nested field, as in `data.item.text`, do not qualify it.
        return [name for name in names if fit(name.rpartition(".")[2], vocabulary) == level]

    def _longest(self, names: list[str]) -> list[str]:
        """Return the columns whose cells are at least half as long as those of the longest."""
        names = [name for name in names if self._is_prose(name)] or names
        longest = max(map(self._length, names), default=0)
        return [name for name in names if 2 * self._length(name) >= longest]

    def _length(self, name: str) -> float:
        return fmean(len(str(cell)) for cell in self._values[name])

    def _is_prose(self, name: str) -> bool:
        # Identifiers are long too, but they have neither spaces nor another script.
        cells = [str(cell).strip() for cell in self._values[name]]
        return self._length(name) >= _MIN_PROSE_CHARS and any(" " in c or not c.isascii() for c in cells)

    def _keys(self, name: str) -> list[Any]:
        return [key for key in map(label_key, self._values[name]) if key is not None]

    def _holds_classes(self, name: str) -> bool:
        if words_of(name)[-1:] in (["id"], ["index"], ["date"], ["time"]):
            return False
        keys = self._keys(name)
        if self._length(name) > _MAX_LABEL_CHARS or len(set(keys)) > _MAX_CLASSES:
            return False
        if len(set(keys)) < len(keys):
            return len(set(keys)) <= max(5, len(keys) / 2)
        # In a very short file no label repeats. Row numbers do not either, but they count upwards.
        counts_up = len(keys) > 2 and keys in (list(range(len(keys))), list(range(1, len(keys) + 1)))
        return len(keys) <= 5 and not counts_up and not self._is_prose(name)

    def _holds_sentiments(self, name: str) -> bool:
        keys = set(self._keys(name))
        return bool(keys & {"positive", "negative", "pos", "neg"}) and all(map(is_typical_label, keys))


def added_label(names: Sequence[str]) -> str | None:
    """Find what `fastsda sample` added: `label`, numbered if that was taken, and last unless it was moved."""
    numbers = {
        name: int(match[1] or 1) for name in names if (match := _ADDED_LABEL.fullmatch(name_key(name)))
    }
    return max(numbers, key=lambda name: (name == names[-1], numbers[name]), default=None)


def _is_wording(cell: Any) -> bool:
    if isinstance(cell, list):
        return any(isinstance(part, str) and _is_wording(part) for part in cell)
    return isinstance(cell, str) and bool(_WORD.search(cell)) and not _LINK.match(cell)


def _only(candidates: list[str], role: str, option: str) -> str:
    if len(candidates) > 1:
        raise ValueError(f"the columns {listed(candidates)} could each be the {role}. Choose with {option}.")
    return candidates[0]
