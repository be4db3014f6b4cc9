"""The files of documents that a command is given."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import BinaryIO

from fastsda._files import Batch, Documents, Label, Reading, ReviewFile, Spelt
from fastsda._model import Server, judge
from fastsda._predictor import Predictor

Input = str | BinaryIO


@dataclass
class Texts:
    """The documents of a file that a model is to see. Each pass reads them anew, so they may be many.

    Attributes
    ----------
    file : ReviewFile
    n_features : int or None
        The width of a matrix.
    given : dict or None
        For a partly labelled file, the class of each spelling. Its labelled rows are passed over.
    """

    file: ReviewFile
    n_features: int | None = None
    given: Mapping[Spelt, Label | frozenset[Label] | None] | None = None

    def batches(self, size: int | None = None) -> Iterator[Batch]:
        """Every row. One that is passed over has no document."""
        return self.file.batches(size, n_features=self.n_features, passed_over=self.given or ())

    def __iter__(self) -> Iterator[Documents]:
        return (batch.X for batch in self.batches())


def open_for(model: Server, file: Input, reading: Reading, *, labelled: bool, checked: bool = False) -> Texts:
    """The text is looked for first in the columns that `adapt` took it from."""
    labels = model.classes_.tolist() if labelled and judge(model, [])[0].is_multilabel else []
    opened = ReviewFile(
        file, reading, labelled=labelled, text_hint=model.text_columns_, label_hint=labels, checked=checked
    )
    if opened.kind != "text" and isinstance(model, Predictor):
        raise ValueError(
            f"{opened.name} is {opened.format}, and the model was fitted on texts. Give it texts."
        )
    return Texts(opened, getattr(model, "n_features_in_", None))
