"""Find the text and the label among a table's columns, by name first and then by contents."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from fastsda._files.reading.header import is_short
from fastsda._files.reading.labels import MARKS, POLES, is_number, is_typical_label, label_key, rating
from fastsda._files.reading.names import LABEL, RATING, REPLIES, TEXT, TITLES, Fit, fit, name_key, words_of
from fastsda._files.reading.notes import listed, shown
from fastsda._files.reading.table import Cells, flattened, is_blank, names_in

_WORDING = re.compile(r"(?!\w++://|www\.).*?[^\W\d_]", re.DOTALL)  # A letter, in what is not a link.
_ADDED_LABEL = re.compile(r"label(\d{0,5})")
_PARENTS = re.compile(r"^.*\.(?!(\d+|x|y)$)", re.DOTALL)
_UNNAMED = re.compile(r"(column|Unnamed:) \d+")
_MIN_PROSE_CHARS = 10
_MAX_CLASSES = 50
_MAX_VERDICTS = 10
_MAX_LABEL_CHARS = 40
_NEARLY_EMPTY = 0.2
_SENTENCE_CHARS = 25
_VOTES = {"vote", "votes", "upvote", "helpful", "helpfulness", "like", "likes", "karma", "confidence"}


class Columns:
    """The names of a table's columns, and the filled cells of its first rows."""

    def __init__(
        self, names: list[str] | None, sample: list[Cells], has_header: bool, written: Sequence[Any]
    ) -> None:
        self._written = {
            name: own for name, own in zip(names or (), written, strict=False) if not is_blank(own)
        }
        rows = list(map(flattened, sample))
        self._has_header = has_header
        self._n_rows = len(sample)
        self.names = names_in(rows) or names or []
        self._values = {
            name: [row[name] for row in rows if not is_blank(row.get(name))] for name in self.names
        }

    def choose(self, option: str) -> str:
        return f"Give {option} one of {listed(self.names)}."

    def named(self, name: str, option: str) -> str:
        """Return the column that the user means by a name, or by a position counted from 1."""
        if matches := self._matching(name) or self._matching(f"data.{name}"):  # As Label Studio nests them.
            return self._only(matches, shown(name), option)
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return self.names[int(name) - 1]
        raise ValueError(f"there is no column {shown(name)}. {self.choose(option)}")

    def hinted(self, names: Sequence[str]) -> list[str]:
        """Return the columns that another file's text came from, if this one has them all."""
        matches = [self._matching(name) for name in names]
        is_found = self._has_header and all(len(match) == 1 and self._values[match[0]] for match in matches)
        return [match[0] for match in matches] if is_found else []

    def twins(self, name: str) -> list[str]:
        """Return all the columns that have its name in the header, as Jira repeats `Labels`."""
        own = self._written.get(name)
        return [other for other, its in self._written.items() if its == own] if own == name else [name]

    def is_filled(self, name: str) -> bool:
        return bool(self._values[name])

    def added_label(self) -> str | None:
        """Find what `fastsda sample` added: `label`, numbered if that was taken, and last unless moved."""
        numbers = {
            name: int(m[1] or 1) for name in self.names if (m := _ADDED_LABEL.fullmatch(name_key(name)))
        }
        return max(numbers, key=lambda name: (name == self.names[-1], numbers[name]), default=None)

    def guess_text(self, names: list[str], option: str) -> str:
        if len(names) == 1:
            return names[0]
        worded = [name for name in names if any(map(_is_wording, self._values[name]))]
        sentences = [name for name in worded if self._holds_sentences(name)]
        if sentences:  # Then a `review` that is "fresh" or "rotten" is no text.
            worded = [name for name in worded if not self._holds_codes(name)]
        unlike_replies = [name for name in worded if sentences == [name] or not REPLIES & {*words_of(name)}]
        candidates = (
            _with_fit(worded, TEXT, Fit.PLAIN)
            or _with_fit([name for name in names if not self._values[name]], TEXT, Fit.PLAIN)
            or _with_fit([name for name in unlike_replies if self._is_prose(name)], TEXT, Fit.QUALIFIED)
            or self._wordiest([name for name in worded if fit(name, LABEL) != Fit.PLAIN])
            or _with_fit(names, TEXT, Fit.PLAIN)
        )
        if not candidates:
            raise ValueError(f"no column seems to hold text. {self.choose(option)}")
        # A name is not enough for a column that few rows fill, as a ticket's comment is.
        n_filled = len(self._values[candidates[0]])
        fuller = [n for n in sentences if 0 < 2 * n_filled < len(self._values[n]) and n not in candidates]
        nested = [field for name in names for field in self._listed_texts(name)]
        if nested and not _with_fit(candidates, TEXT, Fit.PLAIN):
            raise ValueError(
                f"the texts may be those in the lists of objects, {shown(nested[0])}. In a .json file, give "
                f"{option} that name for a row for each. Or else name a column. {self.choose(option)}"
            )
        return self._only(candidates + fuller, "the text", option)

    def guess_label(self, names: list[str], questions: list[str], option: str) -> str | None:
        """`questions` are the columns in which a labelling tool has put answers."""
        filled = [name for name in names if self._keys(name)]
        classes = [name for name in filled if self._holds_classes(name)]
        # Among many named columns, one with few values is more often a brand or a country.
        rivals = {name for name in filled if not self._is_sparse(name)} or set(filled)
        names, filled, classes = (
            [name for name in some if not self._holds_votes(name)] for some in (names, filled, classes)
        )
        candidates = (
            questions
            or _with_fit(filled, LABEL, Fit.PLAIN)
            or _with_fit(names, LABEL, Fit.PLAIN)
            or _with_fit(classes, LABEL, Fit.QUALIFIED)
            or [name for name in classes if self._holds_sentiments(name)]
            or [name for name in classes if name in rivals and (len(rivals) == 1 or not self._has_header)]
        )
        if (
            candidates
            and set(candidates) <= set(self.twins(candidates[0]))
            and not fit(candidates[0], RATING)
        ):
            return candidates[0]
        return self._only(candidates, "the label", option) if candidates else None

    def _only(self, candidates: list[str], role: str, option: str) -> str:
        if len(candidates) > 1:
            raise ValueError(
                f"the columns {listed(candidates)} could each be {role}. Choose with {option}, from "
                f"{listed(self.names)}."
            )
        return candidates[0]

    def _matching(self, name: str) -> list[str]:
        return [name] if name in self.names else [n for n in self.names if name_key(n) == name_key(name)]

    def _is_sparse(self, name: str) -> bool:
        return len(self._values[name]) < _NEARLY_EMPTY * self._n_rows

    def _wordiest(self, names: list[str]) -> list[str]:
        """Return the column with the most prose, and any that rival it. Length alone settles nothing."""
        names = [name for name in names if self._is_prose(name)] or names
        if self._has_header:  # A text may have spilled into a column without a name.
            names = [n for n in names if not (_UNNAMED.fullmatch(n) and self._is_sparse(n))] or names
        most = max(map(self._size, names), default=0)
        return [
            name
            for name in names
            if 2 * self._size(name) >= most
            or (self._holds_sentences(name) and not self._is_sparse(name) and not fit(name, TITLES))
        ]

    def _size(self, name: str) -> int:
        return sum(len(str(cell)) for cell in self._values[name])

    def _is_prose(self, name: str) -> bool:
        # Identifiers are long too, but they have neither spaces nor another script.
        cells = [str(cell).strip() for cell in self._values[name]]
        return self._size(name) >= _MIN_PROSE_CHARS * len(cells) and any(
            " " in c or not c.isascii() for c in cells
        )

    def _holds_sentences(self, name: str) -> bool:
        cells = [str(cell) for cell in self._values[name]]
        is_long = self._size(name) >= _SENTENCE_CHARS * len(cells) or any(len(c.split()) > 5 for c in cells)
        return is_long and self._is_prose(name) and 2 * len(set(cells)) > min(len(cells), _MAX_CLASSES)

    def _listed_texts(self, name: str) -> list[str]:
        """The fields with a text in the objects that its cells list."""
        firsts = [cell[0] for cell in self._values[name] if isinstance(cell, list) and cell]
        keys = names_in(first for first in firsts if isinstance(first, dict))
        return [f"{name}.{key}" for key in keys if fit(key, TEXT) == Fit.PLAIN]

    def _holds_codes(self, name: str) -> bool:
        """Whether a column has a few verdicts, or identifiers."""
        keys = [str(key) for key in self._keys(name)]
        if all(" " not in key and key.isascii() and any(map(str.isdigit, key)) for key in keys):
            return True
        return all(map(is_short, keys)) and len(set(keys)) <= min(_MAX_VERDICTS, len(keys) / 2)

    def _holds_votes(self, name: str) -> bool:
        """A `score` is a rating in some exports, and in others a count of votes, which has no ceiling."""
        if (words := words_of(name))[-1:] != ["score"]:
            return False
        numbers = [rating(cell) or 0 for cell in self._values[name] if is_number(cell)]
        return bool(_VOTES & set(words)) or any(not -2 <= number <= 5 for number in numbers)

    def _keys(self, name: str) -> list[Any]:
        return [key for key in map(label_key, self._values[name]) if key not in {None, *MARKS}]

    def _holds_classes(self, name: str) -> bool:
        keys = self._keys(name)
        is_long = self._size(name) > _MAX_LABEL_CHARS * len(self._values[name])
        if is_long or words_of(name)[-1:] in (["id"], ["index"], ["date"], ["time"], ["file"]):
            return False
        if len(set(keys)) < len(keys):
            return len(set(keys)) <= min(max(5, len(keys) / 2), _MAX_CLASSES)
        # In a very short file no label repeats. Row numbers do not either, but they count upwards.
        counts_up = len(keys) > 2 and keys in (list(range(len(keys))), list(range(1, len(keys) + 1)))
        return len(keys) <= 5 and not counts_up and not self._is_prose(name)

    def _holds_sentiments(self, name: str) -> bool:
        keys = set(self._keys(name))
        return bool(keys & POLES) and all(map(is_typical_label, keys))


def _with_fit(names: list[str], vocabulary: Collection[str], level: Fit) -> list[str]:
    # The names of the objects around a nested field, as in `data.item.text`, do not qualify it.
    return [name for name in names if fit(_PARENTS.sub("", name), vocabulary) == level]


def _is_wording(cell: Any) -> bool:
    return any(isinstance(p, str) and _WORDING.match(p) for p in (cell if isinstance(cell, list) else [cell]))
