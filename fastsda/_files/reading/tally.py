"""The label cells of one pass over a file. What they mean is settled at its end, on all of them."""

from collections import Counter
from collections.abc import Sequence

from fastsda._files.reading.file import ReviewFile, Row
from fastsda._files.reading.labels import Label, Stars, label_key, parse_labels
from fastsda._files.reading.names import RATING, fit
from fastsda._files.reading.wording import counted, listed, shown

_NAMED_MISTAKES = 3


class LabelTally:
    """Give it every row with `add`, and then call `settle`.

    Parameters
    ----------
    file : ReviewFile
    stars : bool or "auto"
        As for `read_reviews`.
    known : sequence of labels, optional
        A model's classes. Each label must then be one of them, in any spelling.

    Attributes
    ----------
    spellings : Counter
        The rows with text that have each spelling.
    classes : dict
        Once settled, each spelling's class, or None for three stars. It is empty if there is no label.
    notes : list of str
        The file's notes and, once settled, those on its labels.
    n_no_text, n_no_label, n_three_stars : int
        As for `Reviews`.
    """

    def __init__(
        self, file: ReviewFile, *, stars: Stars = "auto", known: Sequence[Label] | None = None
    ) -> None:
        self.file, self._stars, self._known = file, stars, known
        if known is not None and stars == "auto" and not {"negative", "positive"} <= {*map(label_key, known)}:
            self._stars = False  # the model keeps ratings as classes, or knows nothing of them
        self.spellings: Counter[str] = Counter()
        self.classes: dict[str, Label | None] = {}
        self.notes = list(file.notes)
        self.n_no_text = self.n_no_label = self.n_three_stars = 0
        self._first_rows: dict[str, Row] = {}

    def add(self, row: Row) -> None:
        if row.document is None:
            self.n_no_text += 1
        elif row.label is None:
            self.n_no_label += 1
        else:
            self.spellings[row.label] += 1
            self._first_rows.setdefault(row.label, row)

    def settle(self) -> None:
        with self.file.naming_errors():
            if self.spellings:
                self._settle_classes()
            elif not self.n_no_label:
                raise ValueError("no row has any text. Check the choice of the text column.")
            else:
                self.n_no_label = 0  # an unlabelled file loses no row for that
                if (column := self.file.label_column) is not None and self.file.kind == "text":
                    self.notes.append(f"The column {shown(column)} is empty, so the file is unlabelled.")
        left_out = {"no text": self.n_no_text, "no label": self.n_no_label, "3 stars": self.n_three_stars}
        self.notes += [f"Left out {counted(n, 'row')} with {reason}." for reason, n in left_out.items() if n]

    def _settle_classes(self) -> None:
        self.classes = parse_labels(
            self.spellings,
            stars=self._stars,
            named_rating=bool(fit(self.file.label_column or "", RATING)),
            place=self._place,
            notes=self.notes,
        )
        self.n_three_stars = sum(n for cell, n in self.spellings.items() if self.classes[cell] is None)
        if self.n_three_stars == self.spellings.total():
            raise ValueError("every rating is 3 stars, so no row is left. Pass --stars no to keep them.")
        if self._known is not None:
            self._spell_as(self._known)

    def _spell_as(self, known: Sequence[Label]) -> None:
        by_spelling, by_key = ({spell(label): label for label in known} for spell in (str, label_key))
        labels = {spelling: label for spelling, label in self.classes.items() if label is not None}
        if strangers := [s for s in self._first_rows if s in labels and label_key(labels[s]) not in by_key]:
            raise ValueError(
                f"there are labels that the model lacks, such as {self._whereabouts(strangers)}. Its classes "
                f"are {listed(known)}. Correct the labels, or check --label and --stars."
            )
        for spelling, label in labels.items():
            is_exact = spelling in by_spelling and label_key(spelling) == label_key(label)
            self.classes[spelling] = by_spelling[spelling] if is_exact else by_key[label_key(label)]

    def _whereabouts(self, spellings: list[str]) -> str:
        """Where the first few occur. In a spreadsheet, a text is a surer guide than a line's number."""
        places = []
        for spelling in spellings[:_NAMED_MISTAKES]:
            text = self._first_rows[spelling].document
            beside = f" (beside {shown(text)})" if isinstance(text, str) else ""
            places.append(f"{shown(spelling)} on {self._place(spelling)}{beside}")
        return ", and ".join(places)

    def _place(self, spelling: str) -> str:
        return self.file.place(self._first_rows[spelling].number)
