"""Opening what a command is given: model files, and files of documents."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from fastsda._classifier import TransferClassifier
from fastsda._files import Batch, Documents, Label, ReviewFile, Stars
from fastsda._persistence import load

Input = str | BinaryIO


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What the user said about a file. The rest is guessed."""

    text: Sequence[str] | None = None
    label: str | None = None
    stars: Stars = "auto"
    encoding: str | None = None
    #: The options that give `text` and `label`, for messages.
    text_option: str = "--text"
    label_option: str = "--label"

    def open(
        self, file: Input, *, labelled: bool, text_hint: Sequence[str] = (), checked: bool = False
    ) -> ReviewFile:
        return ReviewFile(
            file,
            text=self.text,
            label=self.label,
            encoding=self.encoding,
            labelled=labelled,
            checked=checked,
            text_hint=text_hint,
            text_option=self.text_option,
            label_option=self.label_option,
        )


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
                rows = [row if row.label is None else row._replace(document=None) for row in batch.rows]
                documents = [row.document for row in rows if row.document is not None]
                yield Batch(rows, self.file.stack(documents, self.n_features))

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
    opened = reading.open(file, labelled=labelled, text_hint=model._text_columns, checked=checked)
    return Texts(opened, getattr(model, "n_features_in_", None))
