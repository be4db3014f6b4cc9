"""What the user is told about a file, and phrases for it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

_MAX_LISTED = 30
_MAX_SHOWN_CHARS = 50


class NoRowsError(ValueError):
    """A fault in a file, though not in one part of many."""


@dataclass
class Notes:
    """The guesses, which are made on the first rows, and the repairs, which are counted as rows go by."""

    guesses: list[str] = field(default_factory=list)
    late: list[str] = field(default_factory=list)  # Guesses that only a later row called for.
    place: Callable[[int], str] = "line {}".format
    #: For each repair, its count and the numbers of its first and last rows.
    counts: dict[tuple[str, str], tuple[int, int, int]] = field(default_factory=dict)

    def guess(self, note: str) -> None:
        if note not in self.guesses:
            self.guesses.append(note)

    def include(self, other: "Notes", first_number: int) -> None:
        """Take over the notes on a part of the table, whose numbers count from `first_number`."""
        self.late += [note for note in other.guesses + other.late if note not in self.guesses + self.late]
        for (note, noun), (count, first, _) in other.counts.items():
            self.repair(note, first_number + first, count, noun)

    def repair(self, note: str, number: int, count: int = 1, noun: str = "row") -> None:
        """`note` has {} for the count. A row counts once, however often the file is read."""
        total, first, last = self.counts.get((note, noun), (0, number, 0))
        if number > last:
            self.counts[note, noun] = total + count, first, number

    @property
    def repairs(self) -> list[str]:
        return self.late + [
            f"{note.format(counted(total, noun))} The first is at {self.place(first)}."
            for (note, noun), (total, first, _) in self.counts.items()
        ]


def shown(value: object) -> str:
    """Quote a value from a file, cut short and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= _MAX_SHOWN_CHARS else text[:_MAX_SHOWN_CHARS] + "...")


def listed(values: Iterable[object]) -> str:
    """Give ``'a', 'b' and 'c'``."""
    items = [shown(value) for value in values]
    if len(items) > _MAX_LISTED:
        items[_MAX_LISTED:] = [f"{len(items) - _MAX_LISTED:,} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def counted(count: int, noun: str) -> str:
    """Give ``1 row`` or ``2,000 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
