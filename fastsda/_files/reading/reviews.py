"""A whole file of reviews, in memory."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fastsda._files.reading.file import ReviewFile
from fastsda._files.reading.tally import LabelTally
from fastsda._files.reading.wording import counted


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reviews:
    """The usable rows of a file, in order, as `read_reviews` returns them.

    Attributes
    ----------
    X : list of str, csr_array or list of dict
        The texts; for svmlight a matrix; for ``term:count`` files a ``{term: count}`` for each review.
    y : ndarray or None
        The labels, or None if the file has none.
    notes : list of str
        A sentence for each guess that was made, and for each kind of row that was left out.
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
        return f"Reviews({counted(len(self.y), 'row')}, {counted(len(np.unique(self.y)), 'label')})"


def read_reviews(
    path: str | os.PathLike[str],
    *,
    text: str | Sequence[str] | None = None,
    label: str | None = None,
    stars: bool | Literal["auto"] = "auto",
    encoding: str | None = None,
) -> Reviews:
    """Read documents and their labels from a file.

    The format is recognised from the contents: CSV, TSV, xlsx, JSON, JSON Lines, one document a line,
    svmlight or either of Blitzer's formats, each plain or inside gzip or zip.

    Parameters
    ----------
    path : str or path
        The file.
    text : str or sequence of str, optional
        The column that holds the text, or several to join with line breaks. ``"2"`` is the second
        column and ``"review.text"`` a nested JSON field. Guessed by default.
    label : str, optional
        The column that holds the labels. Guessed by default.
    stars : bool or "auto", default "auto"
        If True, the labels are ratings of 1 to 5 stars: they become ``"negative"`` and ``"positive"``,
        and rows with 3 stars are left out. If False, they are classes. "auto" decides from the values
        and the column's name, and never takes 0/1 or -1/1 for stars.
    encoding : str, optional
        The encoding of a text file. Guessed by default.

    Returns
    -------
    Reviews
        The documents `X`, the labels `y`, the guesses in `notes`, and counts of the rows left out.

    Raises
    ------
    ValueError
        If the file is malformed or beyond a limit, or if two columns fit a guess. The message spells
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
    if stars not in ("auto", True, False):
        raise ValueError(f"stars must be 'auto', True or False, got {stars!r}.")
    return collect(LabelTally(ReviewFile(path, text=text, label=label, encoding=encoding), stars=stars))


def collect(labels: LabelTally, *, n_features: int | None = None) -> Reviews:
    """Read the tally's file to its end. `n_features` is as for `ReviewFile.stack`."""
    documents, spellings = [], []
    for row in labels.file:
        labels.add(row)
        # Rows without a label are wanted only if it turns out that no row has one.
        if row.document is not None and (row.label is not None or not labels.spellings):
            documents.append(row.document)
            spellings.append(row.label)
    labels.settle()

    y = None
    if labels.classes:
        classes = [labels.classes[spelling] if spelling else None for spelling in spellings]
        documents = [doc for doc, label in zip(documents, classes, strict=True) if label is not None]
        y = np.array([label for label in classes if label is not None])
    return Reviews(
        X=labels.file.stack(documents, n_features),
        y=y,
        notes=labels.notes,
        n_no_text=labels.n_no_text,
        n_no_label=labels.n_no_label,
        n_three_stars=labels.n_three_stars,
    )
