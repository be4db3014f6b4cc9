"""A whole file of reviews, in memory."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fastsda._files.reading.labels import Label, Spelt
from fastsda._files.reading.notes import counted, shown
from fastsda._input.checked_labels import UNNAMED

if TYPE_CHECKING:
    from fastsda._files.reading.tally import LabelTally


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reviews:
    """The usable rows of a file, in order, as `read_reviews` returns them.

    Attributes
    ----------
    X : list of str, csr_array or list of dict
        The texts as they are written; for svmlight a matrix; for ``term:count`` files a ``{term: count}``
        for each review.
    y : ndarray or None
        The labels, or None if the file has none. Where a row may have several, each row has a frozenset.
    notes : list of str
        A sentence for each guess, for each kind of repair, and for each kind of row that was left out.
    n_no_text, n_no_label, n_three_stars : int
        The rows left out for each reason. A row counts once, under the first that applies.

    Examples
    --------
    >>> from pathlib import Path
    >>> from fastsda.datasets import read_reviews
    >>> _ = Path("ratings.csv").write_text("review,stars\\nA gripping read,5\\nDull plot,1\\nIt will do,3")
    >>> books = read_reviews("ratings.csv")
    >>> books, books.n_three_stars
    (Reviews(2 rows, 2 labels), 1)
    >>> books.notes[-1]
    'Left out 1 row with 3 stars.'
    """

    X: Any
    y: np.ndarray | None
    notes: list[str]
    n_no_text: int
    n_no_label: int
    n_three_stars: int

    def __repr__(self) -> str:
        if self.y is None:
            size = len(self.X) if isinstance(self.X, list) else self.X.shape[0]
            return f"Reviews({counted(size, 'row')}, unlabelled)"
        return f"Reviews({counted(len(self.y), 'row')}, {counted(len(count_labels(self.y)), 'label')})"


def count_labels(y: np.ndarray, repeats: np.ndarray | None = None) -> dict[Label, int]:
    """`repeats` says how many rows each entry stands for."""
    entries = (
        Counter(y.tolist()).items() if repeats is None else zip(y.tolist(), repeats.tolist(), strict=True)
    )
    counts: Counter[Label] = Counter()
    for row, n_rows in entries:
        counts.update(dict.fromkeys(row if isinstance(row, frozenset) else [row], n_rows))
    return dict(sorted(counts.items(), key=lambda item: (isinstance(item[0], str), item[0])))


def read_reviews(
    path: str | os.PathLike[str],
    *,
    text: str | Sequence[str] | None = None,
    label: str | Sequence[str] | None = None,
    label_separator: str | None = None,
    stars: bool | Literal["auto"] = "auto",
    encoding: str | None = None,
    separator: str | None = None,
    quote: str | None = None,
    header: bool | Literal["auto"] = "auto",
) -> Reviews:
    """Read documents and their labels from a file.

    The format is recognised from the contents: CSV, TSV, a workbook, Parquet, Arrow, JSON, JSON Lines, one
    document a line, fastText, svmlight, either of Blitzer's formats, or the export of a labelling tool,
    each plain or compressed.

    Parameters
    ----------
    path : str or path
        The file; a folder of part files, or a pattern such as ``"data/*.csv"``; or a folder that holds a
        folder of texts for each class.
    text : str or sequence of str, optional
        The column that holds the text, or several to join with line breaks. ``"2"`` is the second
        column and ``"review.text"`` a nested JSON field. Guessed by default.
    label : str or sequence of str, optional
        The column that holds the labels, or several: one of 0 and 1 for each label, or some that hold
        their names. Guessed by default.
    label_separator : str, optional
        What stands between several labels in a cell, or ``"none"`` if each cell is one class.
    stars : bool or "auto", default "auto"
        If True, the labels are ratings of 1 to 5 stars: they become ``"negative"`` and ``"positive"``,
        and rows with 3 stars are left out. If False, they are classes. "auto" decides from the values
        and the column's name, and never takes 0/1 or -1/1 for stars.
    encoding : str, optional
        The encoding of a text file. Guessed by default.
    separator : str, optional
        The character between cells, or ``"none"`` for one document a line. Guessed by default.
    quote : str, optional
        The character around quoted cells, or ``"none"``. The default is the double quote.
    header : bool or "auto", default "auto"
        Whether a row names the columns.

    Returns
    -------
    Reviews
        The documents `X`, the labels `y`, the guesses in `notes`, and counts of the rows left out.

    Raises
    ------
    ValueError
        If the file is malformed or beyond a limit, or can be read in two ways. The message spells
        options as the command line does: ``--text`` is `text`, and ``--stars no`` is ``stars=False``.
    OSError
        If the file cannot be opened.

    Examples
    --------
    >>> from pathlib import Path
    >>> from fastsda.datasets import read_reviews
    >>> _ = Path("ratings.csv").write_text("review,stars\\nA gripping read,5\\nDull plot,1\\nIt will do,3")
    >>> books = read_reviews("ratings.csv")
    >>> books.X, books.y.tolist()
    (['A gripping read', 'Dull plot'], ['positive', 'negative'])
    >>> read_reviews("ratings.csv", stars=False).y.tolist()
    [5, 1, 3]
    """
    from fastsda._files.reading.file import ReviewFile
    from fastsda._files.reading.tally import LabelTally

    layout = {"encoding": encoding, "separator": separator, "quote": quote, "header": header}
    labelling = {"label": label, "label_separator": label_separator, "stars": stars}
    return collect(LabelTally(ReviewFile(path, None, text=text, **labelling, **layout)))


def collect(labels: "LabelTally", *, n_features: int | None = None) -> Reviews:
    """Read the tally's file to its end. `n_features` is as for `ReviewFile.stack`."""
    rows: list[tuple[Any, Spelt]] = []
    for batch in labels.file.batches():
        labels.add(batch)
        pairs = zip(batch.documents(), batch.labels_of_documents, strict=True)
        # The rows still to be labelled may be most of a large file.
        rows += [(document, cell) for document, cell in pairs if cell is not None or not labels.is_partial]
    labels.settle()

    y = None
    classes = labels.classes
    is_checked = labels.file.reading.checked
    if labels.sets:
        if is_checked:
            _refuse_gaps(rows, labels)
        reached = rows[labels.reached.start : labels.reached.stop]
        rows = [(document, cell) for document, cell in reached if cell in labels.sets]
        y = np.array([labels.sets[cell] for _, cell in rows])
    elif classes and is_checked:
        y = _checked_classes([cell if isinstance(cell, str) else None for _, cell in rows], labels)
        rows = rows[: len(y)]
    elif classes:
        rows = [
            (document, cell)
            for document, cell in rows
            if isinstance(cell, str) and classes.get(cell) is not None
        ]
        y = np.array([classes[str(cell)] for _, cell in rows])
    return Reviews(
        X=labels.file.stack([document for document, _ in rows], n_features),
        y=y,
        notes=labels.notes,
        n_no_text=labels.n_no_text,
        n_no_label=labels.n_no_label,
        n_three_stars=labels.n_three_stars,
    )


def _refuse_gaps(rows: list[tuple[Any, Spelt]], labels: "LabelTally") -> None:
    """A blank may be a skipped row or one with no label, and either guess could bias every share."""
    n_reached = 1 + max(row for row, (_, cell) in enumerate(rows) if cell in labels.sets)
    if skipped := [document for document, cell in rows[:n_reached] if cell not in labels.sets]:
        raise ValueError(
            f"{labels.file.name} has {counted(len(skipped), 'blank')} among labelled rows, the first beside "
            f"{shown(str(skipped[0]))}. Type the labels of those rows, or 'none' where no label applies."
        )
    if n_reached < len(rows):
        labels.notes.append(
            f"Left out {counted(len(rows) - n_reached, 'row')} after the last label, as not reached."
        )


def _checked_classes(cells: list[str | None], labels: "LabelTally") -> np.ndarray:
    """Up to the last row with a label. To leave out any before it would inflate the other classes' shares."""
    n_reached = 1 + max(row for row, cell in enumerate(cells) if cell in labels.classes)
    found = [labels.classes.get(cell or "", UNNAMED) for cell in cells[:n_reached]]
    notes = {
        "Left out {} after the last label, as not reached.": len(cells) - n_reached,
        f"Counted {{}} with no label, among labelled ones, as the class {UNNAMED!r}.": found.count(UNNAMED),
        "Counted {} with 3 stars as the class 'neutral'.": found.count(None),
    }
    labels.notes += [note.format(counted(n_rows, "row")) for note, n_rows in notes.items() if n_rows]
    return np.array(["neutral" if label is None else label for label in found], dtype=object)
