"""The labels or scores of one pass over a file. What labels mean is settled at its end, on all of them."""

import operator
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import compress, islice, takewhile
from typing import Any

import numpy as np

from fastsda._files.reading.file import ReviewFile
from fastsda._files.reading.labels import (
    MARKS,
    NO_LABEL_KEYS,
    Label,
    Spelt,
    blank_marks,
    is_number,
    is_on_another_scale,
    joiner_of,
    label_key,
    rating,
)
from fastsda._files.reading.names import RATING, fit
from fastsda._files.reading.notes import counted, listed, shown
from fastsda._files.reading.table import Batch
from fastsda._input.checked_labels import UnknownLabelError, new_classes
from fastsda._input.label_values import StrayValueError, are_indicators, hold_names, listed_values, tick

_NEUTRAL_STARS = 3
_MAX_STRAYS = 0.05  # With more cells than this that are no rating, the column is something else.
_MIN_CHANCE = 1e-4  # Of a run of rows to which no label applies. A less likely one was not labelled.
_QUOTED_CHARS = 100
_PART = re.compile(r"""[^#|;,\s\[\]'"][^#|;,\[\]'"]*""")

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")  # or else a decimal comma


class LabelTally:
    """Give it every batch with `add`, and then call `settle`.

    If a model's classes are `known`, each label must be one of them in any spelling, unless the file is a
    checked sample. Once settled,
    `classes` has each spelling's class, or None for three stars, and lacks those that are no label.
    If a row may have several labels, `is_multilabel`, and `sets` has those of each row that is labelled.
    Only the documents in `reached` count as labelled. The counts and `notes` are then as for `Reviews`.
    """

    def __init__(
        self, file: ReviewFile, known: Sequence[Label] | None = None, *, is_partial: bool = False
    ) -> None:
        """`is_partial` says that the file has rows which are still to be labelled."""
        self.file = file
        self._known = known
        self._stars = file.reading.stars
        self.is_multilabel = file.promises_several
        self.is_partial = is_partial
        self.sets: dict[Spelt, frozenset[Label]] = {}
        self.cells: Counter[Spelt] = Counter()
        if (
            known is not None
            and self._stars == "auto"
            and (file.reading.matches or not {"negative", "positive"} <= {*map(label_key, known)})
        ):
            self._stars = False  # The model keeps ratings as classes, or knows nothing of them.
        self.spellings: Counter[str] = Counter()
        self.classes: dict[str, Label | None] = {}
        self.notes: list[str] = []
        self.n_no_text = self.n_no_label = self.n_three_stars = 0
        self.reached = range(0)
        self._first_rows: dict[Spelt, tuple[int, str | None]] = {}
        self._labels: dict[Spelt, tuple[str, ...]] = {}  # The spellings in each cell.
        self._head: Counter[Spelt] = Counter()  # The empty cells before the first label,
        self._tail: Counter[Spelt] = Counter()  # and those after the last.

    def add(self, batch: Batch) -> None:
        self.n_no_text += len(batch) - len(batch.positions)
        cells = batch.labels_of_documents
        if not any(self.cells):
            self._head.update(takewhile(operator.not_, cells))
        if any(cells):
            self._tail.clear()
        self._tail.update(takewhile(operator.not_, reversed(cells)))
        first_of = dict(zip(reversed(cells), reversed(range(len(cells))), strict=True))
        for cell, n_rows in Counter(cells).items():
            if cell not in self.cells:
                document = batch.document(first_of[cell])
                text = document[:_QUOTED_CHARS] if isinstance(document, str) else None
                self._first_rows[cell] = batch.number(first_of[cell]), text
            self.cells[cell] += n_rows

    def settle(self) -> None:
        file = self.file
        self.notes = self.file.notes
        self.reached = range(self.cells.total())
        with file.naming_errors():
            self._count_spellings()
            if self.is_multilabel and any(cell is not None for cell in self.cells):
                return self._settle_sets()
        self._settle_marks()
        n_blank = self.n_no_label
        with file.naming_errors():
            if self.spellings:
                self._settle_classes()
            elif not n_blank:
                raise ValueError(f"no row has any text. {file.choose(file.reading.text_option)}")
            else:
                self.n_no_label = n_blank = 0  # An unlabelled file loses no row for that.
                if file.label_column is not None and file.kind == "text":
                    self.notes.append(
                        f"The column {shown(file.label_column)} is empty, so the file is unlabelled."
                    )
        left_out = {"no text": self.n_no_text, "no label": n_blank, "3 stars": self.n_three_stars}
        if file.reading.checked:  # where `collect` decides what the rest are
            left_out = {"no text": self.n_no_text}
        self.notes += [f"Left out {counted(n, 'row')} with {reason}." for reason, n in left_out.items() if n]

    def labels_by_cell(self) -> dict[Spelt, frozenset[Label]]:
        """The labels of each cell that is labelled, whether a row has one or several."""
        if self.is_multilabel:
            return self.sets
        return {cell: frozenset([label]) for cell, label in self.classes.items() if label is not None}

    def _count_spellings(self) -> None:
        lists = [cell for cell in self.cells if cell and isinstance(cell, tuple)]
        if lists and not self.is_multilabel and self._known is not None:
            raise ValueError(
                f"{self.file.place(self._first_rows[lists[0]][0])} has several labels, "
                f"{listed(lists[0])}, and the model gives one. Keep one in each row."
            )
        self.is_multilabel |= bool(lists)
        cells = list(filter(None, self.cells))
        try:
            self._labels = dict(zip(cells, self._labels_in(cells), strict=True))
        except StrayValueError as error:
            raise ValueError(
                f"on {self.file.place(self._first_rows[cells[error.row]][0])}, {error}"
            ) from None
        for cell, n_rows in self.cells.items():
            if not self._labels.setdefault(cell, ()):
                self.n_no_label += n_rows
            for label in self._labels[cell]:
                self.spellings[label] += n_rows
                self._first_rows.setdefault(label, self._first_rows[cell])

    def _labels_in(self, cells: list[str | tuple[str, ...]]) -> list[tuple[str, ...]]:
        """Only all the cells together show whether they hold names, or a 0 or a 1 for each label."""
        rows = [cell if isinstance(cell, tuple) else self._in_lone_cell(cell) for cell in cells]
        if names := self.file.label_columns:
            if hold_names(names, [[value or None for value in row] for row in rows]):
                return [tuple(dict.fromkeys(filter(None, row))) for row in rows]
        elif self.is_multilabel and are_indicators(rows):
            names = list(map(str, self._known or range(len(rows[0]))))
            if len(names) != len(rows[0]):
                raise ValueError(
                    f"each list needs a 0 or a 1 for each of the model's labels, {listed(names)}."
                )
        else:
            return [tuple(dict.fromkeys(row)) for row in rows]
        return [tuple(compress(names, map(tick, row))) for row in rows]

    def _in_lone_cell(self, cell: str) -> tuple[str, ...]:
        """Among lists, [a] is one too."""
        return (_unbracketed(cell) if self.is_multilabel and cell not in (self._known or ()) else cell,)

    def _settle_sets(self) -> None:
        marks = (MARKS | NO_LABEL_KEYS) - {*map(label_key, self._known or self.file.label_columns)}
        lone = {labels[0] for labels in self._labels.values() if len(labels) == 1}
        written = [
            spelling for spelling in self.spellings if label_key(spelling) in marks and spelling in lone
        ]
        for spelling in written:
            del self.spellings[spelling]
        if self._known is not None and self.file.reading.joiner is None:
            known = {*map(label_key, self._known)}
            self._refuse_joined(
                [s for s in self.spellings if s in self.cells and label_key(s) not in known], known
            )
        self._take_as_classes()
        if self._known is not None:
            self._spell_as(self._known)
        elif not self.classes:
            raise ValueError(f"no row has a label. {self.file.choose(self.file.reading.label_option)}")
        # Where a file has a way to say that no label applies, a blank says that the row was not labelled.
        is_empty = any(cell is not None and not labels for cell, labels in self._labels.items())
        is_said = bool(written) or is_empty or self.file.marks_no_label
        unlabelled: set[Spelt] = {None} if is_said or self.is_partial or self.file.reading.checked else set()
        if self.is_partial and not (written or None in self.cells):
            unlabelled = {()}
        for cell in self.cells.keys() - unlabelled:
            self.sets[cell] = frozenset({self.classes.get(each) for each in self._labels[cell]} - {None})  # type: ignore[arg-type]
        n_blank = sum(self.cells[cell] for cell in unlabelled)
        n_unreached = 0
        if not (written or self.is_partial or self.file.reading.checked or self.file.marks_no_label):
            n_unreached = self._leave_out_unreached()
        self.n_no_label = n_blank + n_unreached
        notes = {
            "Took each row to have any number of labels, and {} to have none.": sum(
                self.cells[cell] for cell, labels in self.sets.items() if not labels
            ),
            "Left out {} with no text.": self.n_no_text or None,
            "Left out {} with a blank, as not labelled. Write 'none' where no label applies.": (
                None if self.file.reading.checked else n_blank or None
            ),
            "Left out {} before the first label or after the last, as not labelled. Write 'none' where no "
            "label applies.": n_unreached or None,
        }
        self.notes += [note.format(counted(n, "row")) for note, n in notes.items() if n is not None]

    def _leave_out_unreached(self) -> int:
        """A run of empty cells at either end is not labelled, if it is too long to come by chance."""
        runs = [run for run in (self._head, self._tail) if run.keys() & self.sets.keys()]
        n_at_ends = sum(run[cell] for run in runs for cell in self.sets.keys() & run.keys())
        n_empty = sum(self.cells[cell] for cell in self.sets if not cell)
        n_rows = sum(self.cells[cell] for cell in self.sets)
        rate = (n_empty - n_at_ends + 1) / (n_rows - n_at_ends + 2)
        for run in runs:
            counted_in = Counter({cell: n for cell, n in run.items() if cell in self.sets})
            if rate ** counted_in.total() < _MIN_CHANCE:
                self.cells.subtract(counted_in)
                self.reached = (
                    self.reached[run.total() :] if run is self._head else self.reached[: -run.total()]
                )
        self.sets = {cell: labels for cell, labels in self.sets.items() if self.cells[cell]}
        return n_rows - sum(self.cells[cell] for cell in self.sets)

    def _settle_marks(self) -> None:
        known = self._known
        blanks = blank_marks(self.spellings) if known is None else MARKS - {*map(label_key, known)}
        for mark in sorted(MARKS):
            if not (found := [spelling for spelling in self.spellings if label_key(spelling) == mark]):
                continue
            if mark in blanks:
                self.notes.append(f"Took {self._where(found)} for a blank. If it is a class, rename it.")
                self._drop(found)
            elif mark == "na" and known is None:
                self.notes.append(f"Took {self._where(found)} for a class. If it is none, empty those cells.")

    def _settle_classes(self) -> None:
        ratings = {
            spelling: number for spelling in self.spellings if (number := rating(spelling)) is not None
        }
        is_named = bool(fit(self.file.label_column or "", RATING))
        is_stars = self._look_like_stars(ratings, is_named) if self._stars == "auto" else self._stars
        if self._stars == "auto" and (is_stars or is_named):
            self._refuse_measurements(ratings)
        if is_stars or is_named:
            strays = [s for s in self.spellings if s not in ratings or (is_stars and not 0 < ratings[s] <= 5)]
            n_strays = sum(self.spellings[spelling] for spelling in strays)
            total = self.spellings.total()
            is_few = 0 < n_strays <= max(_MAX_STRAYS * total, 1 if total >= 5 else 0)
            if is_few and not (is_stars and self._show_another_scale(strays, ratings)):
                self.notes.append(
                    f"Left out {counted(n_strays, 'row')} with no rating: {self._where(strays)}."
                )
                self._drop(strays)
            elif strays and is_stars:
                place = self.file.place(self._first_rows[strays[0]][0])
                raise ValueError(
                    f"{place} has the label {shown(strays[0])}, which is not a rating of 1 to 5 stars. "
                    "Correct it, write ratings out of ten as 8/10, or pass --stars no to keep the labels "
                    "as classes. To learn numbers, name the column with --score."
                )
        if is_stars:
            self._take_as_stars(ratings)
        else:
            self._take_as_classes()
            if self._known is None and self.file.reading.joiner is None:
                self._refuse_joined(list(self.spellings), {*map(label_key, self.spellings)})
            is_in_range = len(self.classes) > 1 and all(
                label in range(1, 6) for label in self.classes.values()
            )
            if self._stars == "auto" and is_in_range:
                self.notes.append(
                    "Kept the numeric labels as classes. Pass --stars yes if they are star ratings."
                )
        if self._known is not None:
            self._spell_as(self._known)

    def _refuse_measurements(self, ratings: dict[str, float]) -> None:
        """Stars come in halves. To call 2.97 negative and 3.02 positive would lose what such numbers say."""
        found = [spelling for spelling, number in ratings.items() if is_number(spelling) and 2 * number % 1]
        if sum(self.spellings[spelling] for spelling in found) > _MAX_STRAYS * self.spellings.total():
            raise ValueError(
                f"there are labels such as {self._where(found[:1])}, which are scores and not stars. To "
                "learn such numbers, name the column with --score. Or pass --stars yes to make them negative "
                "and positive, or --stars no to keep them as classes."
            )

    def _show_another_scale(self, strays: list[str], ratings: dict[str, float]) -> bool:
        """One 10 is a slip of the finger, but more are ratings out of ten. A high `score` counts votes."""
        high = [spelling for spelling in strays if is_number(spelling) and ratings[spelling] > 5]
        if fit(self.file.label_column or "", {"score"}):
            return bool(high)
        return sum(self.spellings[spelling] for spelling in high if ratings[spelling] <= 10) > 1

    def _look_like_stars(self, ratings: dict[str, float], is_named: bool) -> bool:
        if 2 * sum(self.spellings[spelling] for spelling in ratings) <= self.spellings.total():
            return False
        if not all(map(is_number, ratings)):  # Written as "4 stars".
            return True
        # 0/1, -1/1, 1/2, 1 to 3, 0 to 4 and 1 to 4 are all common ways to number classes.
        if is_named:
            return max(ratings.values()) > _NEUTRAL_STARS
        is_code = any(
            spelling.strip().startswith("0") or 2 * number % 1 for spelling, number in ratings.items()
        )
        return min(ratings.values()) >= 1 and max(ratings.values()) == 5 and not is_code

    def _take_as_stars(self, ratings: dict[str, float]) -> None:
        for spelling, n_rows in self.spellings.items():
            if ratings[spelling] == _NEUTRAL_STARS:
                self.classes[spelling] = None
                self.n_three_stars = self.n_three_stars + n_rows
            else:
                self.classes[spelling] = "negative" if ratings[spelling] < _NEUTRAL_STARS else "positive"
        if self.n_three_stars == self.spellings.total():
            raise ValueError("every rating is 3 stars, so no row is left. Pass --stars no to keep them.")
        self.notes.append(
            "Took the labels for star ratings: under 3 is negative and over 3 is positive. "
            "Pass --stars no to keep them as classes."
        )
        if any(map(is_on_another_scale, self.spellings)):
            self.notes.append("Took each fifth of a longer scale for a star, so 5/10 and 6/10 are 3 stars.")

    def _take_as_classes(self) -> None:
        groups: defaultdict[Any, list[str]] = defaultdict(list)
        for spelling, _ in self.spellings.most_common():
            groups[label_key(spelling)].append(spelling)
        is_numeric = all(isinstance(key, int) for key in groups)
        for key, group in groups.items():
            self.classes |= dict.fromkeys(group, key if is_numeric else " ".join(group[0].split()))
        if not is_numeric and (merged := [s for group in groups.values() if len(group) > 1 for s in group]):
            self.notes.append(
                f"Merged labels that differ only in case, spaces or a full stop: {listed(merged)}."
            )

    def _refuse_joined(self, spellings: list[str], alone: set[Any]) -> None:
        """Cells look joined if their parts also stand `alone`, or if one recurs between the usual marks."""
        alone = alone | {label_key(_unbracketed(str(key))) for key in alone}
        marks = {spelling: joiner_of(_unbracketed(spelling), alone) for spelling in spellings}
        if not any(marks.values()):
            parts = {label_key(s): (s, _PART.findall(s)) for s in spellings if not is_number(s)}
            uses = Counter(key for _, found in parts.values() for key in set(map(label_key, found)))
            marks = {
                spelling: mark[0]
                for spelling, found in parts.values()
                if found[1:] and (mark := re.search("[#|;,]", spelling))
                if mark[0] == "#" or max(uses[label_key(part)] for part in found) > 1
            }
        if joined := [spelling for spelling, mark in marks.items() if mark]:
            [(separator, _)] = Counter(filter(None, marks.values())).most_common(1)
            raise ValueError(
                f"some rows seem to have several labels, such as {self._where(joined)}. If so, pass "
                f"--label-separator {separator!r}. If each is one class, pass --label-separator none."
            )

    def _spell_as(self, known: Sequence[Label]) -> None:
        by_spelling, by_key = ({spell(label): label for label in known} for spell in (str, label_key))
        labels = {s: label for s, _ in self.spellings.most_common() if (label := self.classes[s]) is not None}
        matches = {label_key(label): meant for label, meant in self.file.reading.matches.items()}
        if unknown := [meant for meant in matches.values() if label_key(meant) not in by_key]:
            raise ValueError(f"--match names {listed(unknown)}, and the model's classes are {listed(known)}.")
        labels = {spelling: matches.get(label_key(spelling), label) for spelling, label in labels.items()}
        strangers = [spelling for spelling, label in labels.items() if label_key(label) not in by_key]
        for spelling, label in labels.items():
            is_exact = spelling in by_spelling and label_key(spelling) == label_key(label)
            labels[spelling] = by_spelling[spelling] if is_exact else by_key.get(label_key(label), label)
        self.classes |= labels
        # A checked sample may add classes, but not one such as "good;bad", which joins those that there are.
        refused = [
            spelling
            for spelling in strangers
            if not self.file.reading.checked or by_key.keys() & map(label_key, _PART.findall(spelling))
        ]
        if refused:
            raise self._lacking(refused, known)
        if strangers:
            self._add_classes(labels, known)

    def _add_classes(self, labels: dict[str, Label], known: Sequence[Label]) -> None:
        """Ask now what `calibrate` will make of the labels, while their lines are at hand."""
        counts: Counter[Label] = Counter()
        spelling_of: dict[Label, str] = {}
        for spelling, label in labels.items():
            if label not in known and is_number(spelling):  # it is no name, though the file holds text
                label = float(str(label_key(spelling)).replace(",", "."))
            counts[label] += self.spellings[spelling]
            spelling_of.setdefault(label, spelling)
        try:
            new = new_classes(counts, known, lambda label: self._first_rows[spelling_of[label]][0])
        except UnknownLabelError as error:
            spellings = [spelling_of[label] for label in error.rows]
            if not error.meant:
                raise self._lacking(spellings, known) from None
            raise ValueError(
                f"there are labels very like {listed(error.meant)}: {self._where(spellings)}. "
                "Correct them or, for a class of its own, choose a name that differs more."
            ) from None
        self.notes += [f"Took {self._where([spelling_of[label]])} for a new class." for label in new]

    def _lacking(self, spellings: list[str], known: Sequence[Label]) -> ValueError:
        cure = "Correct the labels, or check --label and --stars."
        if not self.file.reading.checked:
            start = spellings[0].strip().casefold()
            meant = next((label for label in known if str(label).casefold().startswith(start)), "CLASS")
            example = shlex.quote(f"{spellings[0].strip()[:_QUOTED_CHARS]}={meant}")
            cure = f"Say which class each stands for, as in --match {example}, or check --label and --stars."
        return ValueError(
            f"there are labels that the model lacks, such as {self._where(spellings)}. Its classes "
            f"are {listed(known)}. {cure}"
        )

    def _drop(self, spellings: list[str]) -> None:
        self.n_no_label += sum(self.spellings.pop(spelling) for spelling in spellings)

    def _where(self, spellings: Iterable[str]) -> str:
        """Where the first few occur. In a spreadsheet, a text is a surer guide than a line's number."""
        places = []
        for spelling in islice(spellings, 3):
            number, text = self._first_rows[spelling]
            beside = "" if text is None else f" (beside {shown(text)})"
            places.append(f"{shown(spelling)} on {self.file.place(number)}{beside}")
        return ", and ".join(places)


class ScoreReader:
    """Give it every batch of a file, in one pass. It counts the rows that it leaves out."""

    def __init__(self, file: ReviewFile) -> None:
        self.file = file
        self.n_scored = 0
        self.n_no_score = 0
        self.n_no_text = 0

    def read(self, batch: Batch) -> np.ndarray:
        """A score for each document, or NaN for a blank. Any other cell must be a finite number."""
        cells = batch.labels_of_documents
        scores = _numbers(cells)
        if len(missing := np.flatnonzero(~np.isfinite(scores))):
            self._refuse_all_but_blanks(batch, missing.tolist(), cells)
        self.n_scored += len(cells) - len(missing)
        self.n_no_score += len(missing)
        self.n_no_text += len(batch) - len(cells)
        return scores

    def finish(self) -> list[str]:
        """The notes on the file, which must have had a score."""
        if not self.n_scored:
            raise ValueError(f"{self.file.name} has no text with a score. {self.file.choose('--score')}")
        left_out = {"no text": self.n_no_text, "no score": self.n_no_score}
        notes = [f"Left out {counted(n, 'row')} with {reason}." for reason, n in left_out.items() if n]
        return self.file.notes + notes

    def _refuse_all_but_blanks(self, batch: Batch, documents: list[int], cells: list[Spelt]) -> None:
        """As a label, NaN is a blank. As a score it shows that a computation failed."""
        file = self.file
        written = batch.block.written(file.label_column or "")
        for k in documents:
            cell = cells[k] or written[batch.positions[k]]
            if cells[k] or str(cell).strip().lower() in ("nan", "inf", "-inf"):
                raise ValueError(
                    f"{file.name}: {file.place(batch.number(k))} has the score {shown(cell)}, which is not a "
                    "finite number such as 4 or 0.75. Correct it or empty that cell, or check --score."
                )


def _unbracketed(spelling: str) -> str:
    return str(values[0]) if len(values := listed_values(spelling) or []) == 1 else spelling


def _numbers(cells: list[Spelt]) -> np.ndarray:
    with suppress(ValueError):  # plain numbers and blanks need no loop
        if (numbers := np.array(cells, np.float64)).ndim == 1:
            return numbers
    return np.array([_number(cell) for cell in cells])


def _number(cell: Spelt) -> float:
    """A decimal comma, or stars as they are written, are numbers too."""
    if not isinstance(cell, str) or is_on_another_scale(cell) or _THOUSANDS.fullmatch(cell.strip()):
        return np.nan
    with suppress(ValueError):
        return float(cell)
    return np.nan if (stars := rating(cell)) is None else stars
