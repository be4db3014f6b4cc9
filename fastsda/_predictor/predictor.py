"""Predictor: the door between a pipeline and a saved `Model`."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from fastsda._input.parameters import check_count, check_threads
from fastsda._input.texts import read_texts
from fastsda._model import Diagnostic, Explainer, LeadingTerm, Model, Scored, TermTable, TextSteps
from fastsda._persistence import read_content, read_plain
from fastsda._persistence.plain import kind_of, thawed
from fastsda._predictor.older import CodedScorer


class NeedsEstimatorError(ValueError):
    """The file may be sound, but only `load` can serve it."""


class Predictor:
    """A saved default model for texts, which starts at once and needs nothing but NumPy.

    It gives what `load(path)` gives. Threads may share it, it works after `fork`, and its pickle holds the
    model, so that a worker needs no file.

    Every method takes a list, an array, a Series or an Arrow column of texts. Arrow's strings, which include
    those of Polars and pandas, are read where they lie. A missing value is an empty text, and there may be
    no rows.

    Parameters
    ----------
    path : str or path
        A file from `save` or from the command line. It is read once, and checked as `load` checks it.
    n_threads : int or None, default=None
        None uses every core that OpenMP may. Give 1 where there is a worker for each core.

    Attributes
    ----------
    classes_ : ndarray
    decision : "likeliest" or "balanced"
        That of the saved model. You may change it.
    diagnostics_ : list of Diagnostic
    text_columns_ : tuple of str
    teacher : str or None
        The name that the model was fitted with. It is never loaded.

    Raises
    ------
    ValueError
        If the file is damaged, or holds another kind of model, such as one with parts of your own or one that
        defers to a teacher. `load` opens those.

    Examples
    --------
    >>> from fastsda import Predictor, TransferClassifier, save
    >>> from fastsda.datasets import make_reviews
    >>> books = make_reviews(300, domains=["books"], random_state=0)["books"]
    >>> save(TransferClassifier(random_state=0).fit(books.X_train, books.y_train), "books.fsda")
    >>> Predictor("books.fsda").predict(["Great, excellent.", "Awful, terrible."]).tolist()
    [1, 0]
    """

    def __init__(self, path: str | os.PathLike[str], *, n_threads: int | None = None) -> None:
        check_threads(n_threads)
        self.__setstate__((read_content(path, mmap=False), os.fspath(path), n_threads, None))

    def predict(self, X: Any) -> Any:
        """The class or the labels of each text, as `TransferClassifier.predict` gives them."""
        model = self._model.deciding(self.decision)
        return model.predict(read_texts(X), lambda texts: model.score(texts, self.n_threads))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each text's probability of each class, in the order of `classes_`."""
        model, scored = self._judge(X)
        return model.probabilities(scored.scores)

    def decision_function(self, X: Any) -> np.ndarray:
        """For two classes, one score that is positive for `classes_[1]`; else a score for each class."""
        model, scored = self._judge(X)
        return model.decision_values(scored.scores)

    def explain(self, X: Any, top: int = 10) -> list[list[tuple[str, float]]]:
        """For each text, the terms that moved its score most, as `TransferClassifier.explain` gives them."""
        check_count("top", top)
        return Explainer(self._model.deciding(self.decision)).explain(read_texts(X), top)

    def __repr__(self) -> str:
        return f"Predictor({self._name!r})"

    def __getstate__(self) -> tuple[bytes, str, int | None, str]:
        """The file itself, which every later release can read."""
        return self._content.tobytes(), os.path.basename(self._name), self.n_threads, self.decision

    def __setstate__(self, state: tuple[Any, str, int | None, str | None]) -> None:
        content, self._name, self.n_threads, decision = state
        self._content = np.frombuffer(content, np.uint8)
        saved = read_plain(self._content, self._name, self._refuse_others)
        model, steps = saved._model, saved._model.steps
        scorer = model.scorer if isinstance(model.scorer, TermTable) else CodedScorer(steps, model.scorer)
        steps, checked = TextSteps(thawed(steps.vectorizer).compiled()), model.checked
        if checked and checked.scorer:
            checked = replace(checked, scorer=scorer)
        self._model: Model = replace(model, steps=steps, fitted_scorer=scorer, checked=checked)
        self.decision = decision or saved.decision
        self.classes_: np.ndarray = model.classes
        self.diagnostics_ = [Diagnostic(*found) for found in model.record.diagnostics]
        self.text_columns_, self.teacher = tuple(saved.text_columns_), saved.teacher

    def _refuse_others(self, saved: Any) -> None:
        if kind_of(saved) != "TransferClassifier":
            reason = f"holds {kind_of(saved)}, not TransferClassifier"
        elif kind_of(thawed((model := saved._model).steps.vectorizer)) != "ReviewVectorizer":
            reason = "does not read texts with the default vectoriser"
        elif not (isinstance(model.scorer, TermTable) or CodedScorer.suits(model.steps, model.scorer)):
            reason = "has a representation or a classifier other than the default"
        elif (saved.defer and model.deferral) or (model.checked and model.checked.defer):
            reason = "defers to a teacher, or was calibrated while it did"
        else:
            return
        raise NeedsEstimatorError(f"{self._name} {reason}, so a Predictor cannot serve it. Use fastsda.load.")

    def _judge(self, X: Any) -> tuple[Model, Scored]:
        return self._model.deciding(self.decision), self._model.score(read_texts(X), self.n_threads)

    def _leading_terms(self, X: Any, top: int) -> list[list[LeadingTerm]]:
        texts = read_texts(X)
        rows = np.random.default_rng(0).permutation(len(texts))[: self._model.scorer.n_quick]
        return Explainer(self._model).leading_terms(texts[np.sort(rows)], top)
