"""Opening what a command is given: model files, and files of documents."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import BinaryIO

from fastsda._classifier import TransferClassifier
from fastsda._files import Batch, Documents, Label, Reading, ReviewFile
from fastsda._persistence import load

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
    given: Mapping[str, Label | None] | None = None

    def batches(self) -> Iterator[Batch]:
        """Every row. One that is passed over has no document."""
        for batch in self.file.batches(n_features=self.n_features):
            if self.given is None:
                yield batch
            else:
                pairs = zip(batch.documents, batch.labels, strict=True)
                documents = [None if label in self.given else document for document, label in pairs]
                yield replace(batch, documents=documents, X=self.file.stack(documents, self.n_features))

    def __iter__(self) -> Iterator[Documents]:
        return (batch.X for batch in self.batches())


def load_classifier(
    path: str, *, device: str, n_threads: int | None, defer: float | None = None
) -> TransferClassifier:
    """Without `defer`, the model defers as it did when it was saved."""
    model = load(path, device=device)
    if not isinstance(model, TransferClassifier):
        raise ValueError(
            f"{path} holds {type(model).__name__}, not TransferClassifier. "
            "Make a model with `fastsda adapt --model`."
        )
    if defer and model.teacher is None:
        raise ValueError(f"--defer needs a teacher, and {path} names none. Use `fastsda adapt --teacher`.")
    if defer is not None:
        model.set_params(defer=defer)
    return model.set_params(verbose=False, n_threads=n_threads)  # not what suited the machine that fitted it


def open_for(
    model: TransferClassifier, file: Input, reading: Reading, *, labelled: bool, checked: bool = False
) -> Texts:
    """The text is looked for first in the columns that `adapt` took it from."""
    opened = ReviewFile(file, reading, labelled=labelled, text_hint=model.text_columns_, checked=checked)
    return Texts(opened, getattr(model, "n_features_in_", None))
