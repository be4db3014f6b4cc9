"""TransferClassifier: the door between the user and a fitted `Model`."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from fastsda._backends import get_backend
from fastsda._classifier.base import DocumentClassifier
from fastsda._classifier.checking import checked_labels_model, checked_model
from fastsda._classifier.fit import fit_model
from fastsda._classifier.fit.diagnostics import NOTES
from fastsda._classifier.fit.source import ClassWeight, Source
from fastsda._classifier.helpers import Helpers, own_device
from fastsda._classifier.pool import Pool, batches, sample_of
from fastsda._classifier.recipe import Recipe, is_our_representation, takes_as_table
from fastsda._classifier.representation import AutoRepresentation, CommonTerms
from fastsda._classifier.scoring import last_estimator
from fastsda._classifier.steps import plain_settings
from fastsda._classifier.unlabeled import Unlabeled
from fastsda._input.checked_labels import read_checked_labels
from fastsda._input.documents import TABLE, count_documents, is_empty, read_documents, take_documents
from fastsda._input.groups import Groups
from fastsda._input.label_sets import read_checked_sets
from fastsda._input.labels import split_by_domain
from fastsda._input.parameters import check_choice, check_count, draw_seed, is_auto
from fastsda._input.table import Table, read_table
from fastsda._input.texts import NotTextsError, arrow_texts, read_texts
from fastsda._kernels.texts import Texts
from fastsda._model import DECISIONS, Diagnostic, Explainer, LeadingTerm, Model, Scored, TransferWarning
from fastsda._pretrained import (
    DROPPED,
    Consultant,
    Running,
    check_defer,
    check_teacher,
)
from fastsda._shares import ShareTally, check_level
from fastsda._text import ReviewVectorizer
from fastsda._tokens import MOST_TEXTS, Contrast
from fastsda._utils.fitting import all_or_nothing
from fastsda._utils.older import Upgraded
from fastsda._utils.types import CLike, Documents, DocumentsLike, RandomStateLike, UnlabeledLike

_Pooled: TypeAlias = UnlabeledLike | Mapping[str, UnlabeledLike] | Unlabeled


class TransferClassifier(Upgraded, DocumentClassifier):
    """A text classifier that is trained on one domain and adapted to another, without its labels.

    It turns documents into terms, learns from the documents of every domain which terms go together, trains
    a classifier on the labelled documents (the source), and then trains it further on its own labels for the
    unlabelled ones (the target).

    Parameters
    ----------
    representation : "auto", transformer or None, default="auto"
        What is learned without labels. For texts or terms, "auto" is a folded mSDA, which is linear and so
        costs nothing when predicting. With another `classifier` it is a low-rank `MSDA`, and for a matrix
        that is mostly non-zero it is nothing. Pass `MSDA()` for the papers' full method.
    vectorizer : "auto" or transformer, default="auto"
        What turns documents into a matrix. "auto" takes words and pairs of words, and keeps negations.
    classifier : "auto", "svm" or classifier, default="auto"
        "auto" is a linear SVM that sees both the tf-idf of the terms and the representation. "svm" is the
        papers' SVM, which sees the representation alone, as a classifier of your own does.
    C : "auto", float or list of float, default="auto"
        The inverse of the regularisation. A list is searched by cross-validation on the source. So is "auto",
        except for the "auto" classifier on words, where a fixed value travels better.
    class_weight : "balanced", None or {label: weight}, default="balanced"
        The weight of each class in training. Without a target or a `target_prior`, predictions assume the
        weighted classes' shares, which "balanced" makes equal.
    target_prior : {label: share} or None, default=None
        The class shares that you expect in the target. None estimates them from the target, if it has 50
        documents a class. Predictions follow Bayes' rule at these shares.
    self_training : "auto" or bool, default="auto"
        Whether to train further on the model's own labels for the target. "auto" does so for the "auto"
        classifier, where that is safe.
    vectors : str, path, mapping, object or None, default=None
        Gives each word a meaning from elsewhere, during `fit` alone: the name or folder of a
        sentence-transformers model, such as "intfloat/e5-small-v2", a file in word2vec's text format, a
        mapping from words to vectors, or an object with `encode(texts)`. Validation on the source sets how
        much they count. A named `teacher` serves as vectors too, unless this is given. With fewer than ten
        labelled rows a class, a model that reads whole texts serves as the teacher too.
    teacher : str, path, object or None, default=None
        The name or folder of a sentence-transformers model, such as "intfloat/e5-small-v2", or an object with
        `encode(texts)`, or a fitted transformer of texts. It labels some of the target during `fit`, and the
        classifier learns from that. A teacher that is no help is dropped, and `diagnostics_` says so.
    n_taught : int, default=2000
        The most target texts that the teacher labels.
    defer : float, default=0.0
        About this share of the target's texts, those of which the model is least sure, go to the teacher when
        predicting. It may be changed after `fit`. With 0, nothing after `fit` needs the teacher.
    decision : "likeliest" or "balanced", default="likeliest"
        How `predict` chooses from the probabilities. "likeliest" makes the fewest mistakes. "balanced"
        divides by `target_prior_` first, and so finds more of a rare class. It may be changed after `fit`,
        and moves no probability or share. With several labels a text, "likeliest" uses each label's threshold
        for the best F1, and "balanced" gives a label wherever it is likelier than usual.
    device : str, default="cpu"
        "cpu", "cuda" or "cuda:N", for the representation and for pretrained models. Without CuPy, it is for
        those alone.
    n_threads : int or None, default=None
        None uses every core.
    random_state : int, generator or None, default=None
        A seed repeats its result.
    verbose : bool, default=False
        Show progress. This and the three before it reach only the parts that "auto" builds.

    Attributes
    ----------
    classes_ : ndarray
    vectorizer_, representation_, classifier_ : fitted estimators or None
    C_ : float or None
    validation_score_ : float
        The cross-validated accuracy on the source, before self-training or teaching, with the class weights.
        For several labels a text it is micro-F1.
    target_prior_ : {label: share}
        The class shares that predictions assume: `target_prior` if that was given, else an estimate from the
        target, and after `calibrate` those of the checked rows. It has no interval; `shares` gives one.
    self_trained_ : bool
    n_taught_ : int
        How many target texts a teacher labelled.
    text_columns_ : tuple of str
        The columns that the command line read the texts from, and looks for in the files that it labels.
    diagnostics_ : list of Diagnostic
        Each reason to distrust this fit, with its cure. It is empty after a sound fit.
    n_features_in_ : int
        Only for a matrix or a table.

    Examples
    --------
    >>> from fastsda import TransferClassifier
    >>> from fastsda.datasets import make_reviews
    >>> books, kitchen = make_reviews(600, domains=["books", "kitchen"], random_state=0).values()
    >>> model = TransferClassifier(random_state=0)
    >>> model = model.fit(books.X_train, books.y_train, X_target=kitchen.X_train)
    >>> model.predict(["A sturdy pan, and great.", "It leaks, and it is awful."]).tolist()
    [1, 0]
    """

    _model: Model

    #: The line to the teacher, which is opened when first needed, and never saved.
    _consultant: Consultant | None = None

    def __init__(
        self,
        *,
        representation: BaseEstimator | Literal["auto"] | None = "auto",
        vectorizer: BaseEstimator | Literal["auto"] = "auto",
        classifier: BaseEstimator | Literal["auto", "svm"] = "auto",
        C: CLike = "auto",
        class_weight: ClassWeight = "balanced",
        target_prior: Mapping[Any, float] | None = None,
        self_training: bool | Literal["auto"] = "auto",
        vectors: str | os.PathLike[str] | object | None = None,
        teacher: str | os.PathLike[str] | object | None = None,
        n_taught: int = 2000,
        defer: float = 0.0,
        decision: Literal["likeliest", "balanced"] = "likeliest",
        device: str = "cpu",
        n_threads: int | None = None,
        random_state: RandomStateLike = None,
        verbose: bool = False,
    ) -> None:
        self.representation = representation
        self.vectorizer = vectorizer
        self.classifier = classifier
        self.C = C
        self.class_weight = class_weight
        self.target_prior = target_prior
        self.self_training = self_training
        self.vectors = vectors
        self.teacher = teacher
        self.n_taught = n_taught
        self.defer = defer
        self.decision = decision
        self.device = device
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def set_params(self, **params: Any) -> Self:
        """Set parameters. One such as `representation__noise` tunes whatever "auto" would have built.

        `defer`, `decision`, `device`, `n_threads` and `verbose` take effect at once, on a fitted model too.

        Examples
        --------
        >>> from fastsda import TransferClassifier
        >>> TransferClassifier().set_params(representation__rank=32).get_params()["representation__rank"]
        32
        """
        own = {name: value for name, value in params.items() if "__" not in name}
        nested = {name: value for name, value in params.items() if "__" in name}
        super().set_params(**own)
        if is_auto(self.representation) and any(name.startswith("representation__") for name in nested):
            self.representation = AutoRepresentation()
        if is_auto(self.vectorizer) and any(name.startswith("vectorizer__") for name in nested):
            self.vectorizer = ReviewVectorizer()
        if self.__sklearn_is_fitted__():
            settings = {"device": own_device(self), "n_threads": self.n_threads, "verbose": self.verbose}
            self._pass_on({name: settings[name] for name in settings.keys() & own})
        return super().set_params(**nested)

    def fit(
        self,
        X: DocumentsLike,
        y: ArrayLike,
        *,
        X_target: _Pooled | None = None,
        X_unlabeled: _Pooled | None = None,
        sample_weight: ArrayLike | None = None,
        sample_domain: ArrayLike | None = None,
    ) -> Self:
        """Learn from labelled documents, and adapt to unlabelled ones.

        If the result should not be trusted, a `TransferWarning` says why.

        Parameters
        ----------
        X : texts, {term: count} mappings, or a matrix
            Texts may come in a list, a Series, an Arrow column or a one-column frame, and a missing one is
            empty. A frame of several columns needs a
            `vectorizer` that takes one, such as a `ColumnTransformer`.
        y : labels
            Of two classes or more. Every value counts as a class, -1 and "" too. For several labels a text,
            give a set or list for each row, or a 0/1 matrix or frame with a column for each label.
        X_target : like X, optional
            Unlabelled documents from where the model will be used. You may also pass `{name: documents}`,
            or batches of documents in a list or any other iterable. For cross-validation, wrap it in
            `Unlabeled`.
        X_unlabeled : like X_target, optional
            Documents of any other domain, which serve only the vocabulary and the representation.
        sample_weight : array, optional
            The weight of each row's label.
        sample_domain : array of int, optional
            skada's way to give the target: rows with a negative number are target rows, and their `y` is
            never read.

        Examples
        --------
        >>> from fastsda import TransferClassifier
        >>> from fastsda.datasets import make_reviews
        >>> reviews = make_reviews(300, domains=["books", "dvd", "kitchen"], random_state=0)
        >>> books, dvd, kitchen = reviews.values()
        >>> model = TransferClassifier(random_state=0).fit(
        ...     books.X_train, books.y_train, X_target=kitchen.X_train, X_unlabeled=dvd.X_train
        ... )
        >>> model.diagnostics_
        []
        """
        with all_or_nothing(self):
            check_choice("decision", self.decision, DECISIONS)
            check_teacher(self.teacher)
            check_defer(self.defer, has_teacher=self.teacher is not None)
            recipe = replace(Recipe.of(self, draw_seed(self.random_state)), device=own_device(self))
            get_backend(recipe.device, self.n_threads)
            recipe.check(has_sample_weight=sample_weight is not None)

            self._document_kind = TABLE if takes_as_table(self.vectorizer, X) else None
            documents = self._read(X, reset=True)
            labelled, y, weights, inline = split_by_domain(documents, y, sample_weight, sample_domain)
            source = Source.read(labelled, y, weights, self.class_weight, self.target_prior)
            target = Pool(X_target, "X_target", recipe.seed, self._read_unlabeled)
            target.pieces[:0] = inline
            others = Pool(X_unlabeled, "X_unlabeled", recipe.seed, self._read_unlabeled)
            has_target = bool(target.pieces)
            vectors, teacher = Helpers.hire(
                self, self._document_kind, source, self._running, has_target=has_target
            )
            with plain_settings(documents):
                self._model = fit_model(recipe, source, target, others, vectors, teacher)
            self.text_columns_: tuple[str, ...] = ()
            self._consultant = Consultant.after_fit(self._model.deferral, self.teacher, teacher, self.defer)
        for code, message in self.diagnostics_:
            if code not in NOTES:
                warnings.warn(message, TransferWarning, stacklevel=2)
        return self

    def predict(self, X: DocumentsLike, *, sample_domain: ArrayLike | None = None) -> Any:
        """The class of each document, as `decision` chooses it.

        Several labels come as `fit` was given them: in sets, in lists, or else in a 0/1 array.

        With a classifier of your own, this is its `predict`, unless `target_prior`, self-training or
        `calibrate` has moved the threshold.

        Examples
        --------
        >>> from fastsda import TransferClassifier
        >>> from fastsda.datasets import make_reviews
        >>> books = make_reviews(300, domains=["books"], random_state=0)["books"]
        >>> model = TransferClassifier(random_state=0).fit(books.X_train, books.y_train)
        >>> model.predict(["Great, excellent.", "Awful, terrible."]).tolist()
        [1, 0]
        """
        model = self._current
        return model.predict(self._read(X, reset=False), lambda documents: self._score(model, documents))

    def predict_proba(self, X: DocumentsLike, *, sample_domain: ArrayLike | None = None) -> np.ndarray:
        """Each document's probability of each class, in the order of `classes_`.

        Until you call `calibrate`, these assume that the classes come in the shares of `target_prior` or,
        without one, in those of the weighted source. A text with no known word gets just those shares.

        Examples
        --------
        >>> from fastsda import TransferClassifier
        >>> from fastsda.datasets import make_reviews
        >>> books = make_reviews(300, domains=["books"], random_state=0)["books"]
        >>> model = TransferClassifier(random_state=0).fit(books.X_train, books.y_train)
        >>> model.predict_proba(["qwzx"]).tolist()
        [[0.5, 0.5]]
        """
        model, scored = self._judge(X)
        return model.probabilities(scored.scores)

    def decision_function(self, X: DocumentsLike, *, sample_domain: ArrayLike | None = None) -> np.ndarray:
        """For two classes, one score that is positive for `classes_[1]`; else a score for each class.

        With several labels a text, each has a score, which is positive where that label is given.

        Examples
        --------
        >>> from fastsda import TransferClassifier
        >>> from fastsda.datasets import make_reviews
        >>> books = make_reviews(300, domains=["books"], random_state=0)["books"]
        >>> model = TransferClassifier(random_state=0).fit(books.X_train, books.y_train)
        >>> (model.decision_function(["Great, excellent.", "Awful, terrible."]) > 0).tolist()
        [True, False]
        """
        model, scored = self._judge(X)
        return model.decision_values(scored.scores)

    def calibrate(self, X: DocumentsLike, y: ArrayLike) -> Self:
        """Learn from a few rows of the target that you checked, and fit the probabilities to it.

        The rows must be a random sample of the target. About 50 are enough, and they may all be of one
        class. They must not be rows whose labels `fit` saw. From the first row on, they also improve the
        weights of the "auto" classifier, unless it defers.

        This changes the model in place and replaces any earlier calibration. `fit` undoes it, and it is set
        aside, with a warning, while `defer` differs from what it is now.

        Parameters
        ----------
        X : documents
        y : their true labels
            One that the source lacks becomes a class, unless it looks like a slip for another. Blanks after
            the last label are rows that you did not reach. Blanks before it form the class "(unnamed)".
            With several labels a text, an empty set says that none applies, and None that it is not checked.

        Examples
        --------
        >>> from fastsda import TransferClassifier
        >>> from fastsda.datasets import make_reviews
        >>> books = make_reviews(600, domains=["books"], random_state=0)["books"]
        >>> kitchen = make_reviews(600, domains=["kitchen"], positive_share=0.9, random_state=0)["kitchen"]
        >>> model = TransferClassifier(random_state=0)
        >>> model = model.fit(books.X_train, books.y_train, X_target=kitchen.X_train)
        >>> before = model.score(kitchen.X_test, kitchen.y_test)
        >>> model = model.calibrate(kitchen.X_train[:50], kitchen.y_train[:50])
        >>> model.score(kitchen.X_test, kitchen.y_test) > before
        True
        """
        model, documents = self._fitted.unchecked(), self._read(X, reset=False)
        read = partial(read_checked_sets, adds=True) if model.is_multilabel else read_checked_labels
        classes, labels = read(y, count_documents(documents), model.classes)
        documents = take_documents(documents, np.arange(len(labels)))
        scored, defer = self._score(model, documents), self._deferred_share
        check: Any = checked_labels_model if model.is_multilabel else checked_model
        self._model = check(model, documents, scored, classes, labels, defer, self.n_threads)
        return self

    def shares(self, X: _Pooled, *, by: Any = None, level: float = 0.95) -> dict[Any, Any]:
        """Estimate how common each class is in X, or in each group of it. It needs `calibrate` first.

        X may be all the documents that the checked rows were drawn from, any part of them that was not chosen
        by its scores, or later ones. A `TransferWarning` says when they are plainly of another kind.

        Parameters
        ----------
        X : documents, or batches of them
        by : the group of each document, optional
            Such as its product or its month, in one sequence or in batches. Rows with a missing value form
            the group None. There may be up to 10,000 groups.
        level : float, default=0.95
            How often the interval should hold the true share.

        Returns
        -------
        {label: Share} or, with `by`, {group: {label: Share}}

        Examples
        --------
        >>> from fastsda import TransferClassifier
        >>> from fastsda.datasets import make_reviews
        >>> books = make_reviews(600, domains=["books"], random_state=0)["books"]
        >>> kitchen = make_reviews(600, domains=["kitchen"], positive_share=0.9, random_state=0)["kitchen"]
        >>> model = TransferClassifier(random_state=0)
        >>> model = model.fit(books.X_train, books.y_train, X_target=kitchen.X_train)
        >>> negative = model.calibrate(kitchen.X_train[:50], kitchen.y_train[:50]).shares(kitchen.X_train)[0]
        >>> negative.low < 0.1 < negative.high
        True
        """
        check_level(level)
        tally, groups = ShareTally(model := self._current), None if by is None else Groups(by)
        for batch in batches(X):
            scored = self._score(model, self._read(batch, reset=False))
            tally.add(scored) if groups is None else tally.add(scored, *groups.take(len(scored.scores)))
        if groups is None:
            return tally.shares(level)
        groups.finish()
        return tally.by_group(level)

    def explain(self, X: DocumentsLike, top: int = 10) -> list[list[tuple[str, float]]]:
        """For each document, the terms that moved its score most, as (term, effect), largest first.

        In the default model for texts, a document's effects add up to its `decision_function`, less a
        constant. In any other, an effect is how far that falls without the term. For two classes a positive
        one favours `classes_[1]`; for more, it favours the predicted class, or the likeliest of several
        labels. With the default vectoriser a term is shown as the text has it, in lower case. The teacher's
        answers are not explained: the effects are those of the model with `defer=0`.

        Examples
        --------
        >>> from fastsda import TransferClassifier
        >>> from fastsda.datasets import make_reviews
        >>> books = make_reviews(300, domains=["books"], random_state=0)["books"]
        >>> model = TransferClassifier(random_state=0).fit(books.X_train, books.y_train)
        >>> [(term, effect < 0) for term, effect in model.explain(["What an AWFUL pan."], top=1)[0]]
        [('awful', True)]
        """
        check_count("top", top)
        return self._explainer(self._current).explain(self._read(X, reset=False), top)

    def top_terms(self, X: _Pooled, top: int = 20, *, against: _Pooled | None = None) -> dict[Any, list[Any]]:
        """For each class, the words and phrases that move the documents of X toward it, as (term, effect).

        An effect is the term's effect in `explain`, averaged over all the documents, so a term ranks high
        if it is both strong and common. Of a large X, a random sample is read: 2,000 texts with the default
        parts, and otherwise 200 documents.

        With `against`, they are the phrases that X uses more than those texts do, by more than chance
        explains, as (phrase, count in X, count in `against`). Each stands under the class that its texts lean
        to. A count is of different texts, among up to 20,000 on each side.

        Examples
        --------
        >>> from fastsda import TransferClassifier
        >>> from fastsda.datasets import make_reviews
        >>> books = make_reviews(300, domains=["books"], random_state=0)["books"]
        >>> model = TransferClassifier(random_state=0).fit(books.X_train, books.y_train)
        >>> terms = model.top_terms(["An excellent pan.", "An awful pan."], top=1)
        >>> terms[0][0][0], terms[1][0][0]
        ('awful', 'excellent')
        """
        check_count("top", top)
        if against is None:
            found: list[list[Any]] = [[term[:2] for term in terms] for terms in self._leading_terms(X, top)]
        elif self._fitted and self._document_kind != "texts":
            raise ValueError("against compares the phrases of texts, and this model does not read texts.")
        else:
            ours, theirs = (Texts(self._sample(each, MOST_TEXTS)) for each in (X, against))
            model, scored = self._judge(texts := Texts.join([ours, theirs]))
            contrast = Contrast(texts, np.arange(len(texts)) >= len(ours), model.favourites(scored))
            phrases = contrast.phrases(0)
            found = [
                [each[:3] for each in phrases if each.leaning == k][:top] for k in range(len(model.classes))
            ]
        return dict(zip(self.classes_.tolist(), found, strict=True))

    @property
    def classes_(self) -> np.ndarray:  # type: ignore[override]
        checked = self._fitted.checked
        is_in_use = checked is not None and checked.defer == (self.defer if self.n_taught_ else 0)
        return self._model.classes if is_in_use else self._model.fitted_classes

    @property
    def vectorizer_(self) -> Any:
        return self._fitted.steps.vectorizer

    @property
    def representation_(self) -> Any:
        return self._fitted.steps.representation

    @property
    def classifier_(self) -> Any:
        return last_estimator(self._fitted, self.n_threads)

    @property
    def C_(self) -> float | None:
        return self._fitted.record.C

    @property
    def validation_score_(self) -> float:
        return self._fitted.record.validation_score

    @property
    def target_prior_(self) -> dict[Any, float]:
        model = self._fitted.unchecked() if self._stale_calibration() else self._fitted
        return dict(zip(model.classes.tolist(), model.shares.tolist(), strict=True))

    @property
    def self_trained_(self) -> bool:
        return self._fitted.record.self_trained

    @property
    def n_taught_(self) -> int:
        return 0 if (deferral := self._fitted.deferral) is None else deferral.n_taught

    @property
    def diagnostics_(self) -> list[Diagnostic]:
        return [Diagnostic(*found) for found in self._fitted.record.diagnostics]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _are_right(self, predictions: Any, y: Any) -> np.ndarray:
        if not self._fitted.is_multilabel:
            return super()._are_right(predictions, y)
        _, truth = read_checked_sets(y, len(predictions), self.classes_, adds=False)
        given, known = (
            read_checked_sets(predictions, len(truth), self.classes_, adds=False)[1],
            len(self.classes_),
        )
        return (given == truth[:, :known]).all(axis=1) & ~truth[:, known:].any(axis=1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_consultant"}

    @property
    def _fitted(self) -> Model:
        try:
            return self._model
        except AttributeError:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.") from None

    @property
    def _current(self) -> Model:
        """The model that suits the present `defer`."""
        if stale := self._stale_calibration():
            warnings.warn(stale[0].message, TransferWarning, stacklevel=4)
        return (self._model.unchecked() if stale else self._model).deciding(self.decision)

    def _stale_calibration(self) -> list[Diagnostic]:
        checked, now = self._fitted.checked, self._deferred_share
        if checked is None or checked.defer == now:
            return []
        message = (
            f"The model was calibrated with defer={checked.defer:g}, so with defer={now:g} its calibration "
            "is not used. Calibrate it again with the same checked rows, or set defer back."
        )
        return [Diagnostic("stale_calibration", message)]

    @property
    def _deferred_share(self) -> float:
        if type(self.defer) is float and not self.defer:  # the usual case is checked quickly
            return 0.0
        check_defer(self.defer, has_teacher=self.n_taught_ > 0 or DROPPED in dict(self.diagnostics_))
        return float(self.defer) if self.n_taught_ else 0.0

    @property
    def _running(self) -> Running:
        return Running(self.device, self.n_threads, self.verbose)

    def _judge(self, X: DocumentsLike) -> tuple[Model, Scored]:
        model = self._current
        return model, self._score(model, self._read(X, reset=False))

    def _leading_terms(self, X: _Pooled, top: int) -> list[list[LeadingTerm]]:
        model = self._current
        return self._explainer(model).leading_terms(self._sample(X, model.scorer.n_quick), top)

    def _sample(self, X: _Pooled, size: int) -> Any:
        return sample_of((self._read(batch, reset=False) for batch in batches(X)), size, seed=0)[0]

    def _read(self, X: Any, *, reset: bool) -> Any:
        """Once fitted it takes no rows too. What is no column of texts is left for the door to name."""
        if not reset and self._document_kind == "texts":
            X = list(X) if isinstance(X, Iterator) else X
            with suppress(NotTextsError):
                return read_texts(X)
        return [] if not reset and is_empty(X) else super()._read(X, reset=reset)

    def _score(self, model: Model, documents: Any) -> Scored:
        scored = model.score(documents, self.n_threads)
        if model.deferral is None or not (share := self._deferred_share):
            return scored
        if self._consultant is None or self._consultant.teacher is not self.teacher:
            self._consultant = Consultant(model.deferral, self.teacher)
        return self._consultant.revise(scored, documents, model, share, self._running)

    def _door(self, X: Any, name: str = "X") -> Documents | Table:
        if self._document_kind is not None and self._document_kind.startswith(TABLE):
            return read_table(X, name)
        if column := arrow_texts(X):
            return column
        if self._document_kind is not None:
            return read_documents(X, name)
        is_ours = is_auto(self.vectorizer) and is_our_representation(self.representation)
        return read_documents(X, name, keep_dense=not (is_ours and isinstance(self.classifier, str)))

    def _pass_on(self, settings: dict[str, Any]) -> None:
        """To the fitted parts that "auto" built."""
        models = self._model, self._model.unchecked()
        parts = [self.vectorizer_, *(last_estimator(model, self.n_threads) for model in models)]
        if isinstance(self.representation_, CommonTerms):
            parts += [self.representation_, getattr(self.representation_, "msda_", None)]
        for part in parts:
            if type(part).__module__.startswith("fastsda.") and isinstance(part, BaseEstimator):
                part.set_params(**{name: settings[name] for name in settings.keys() & part.get_params()})

    def _explainer(self, model: Model) -> Explainer:
        return Explainer(model, getattr(self, "feature_names_in_", None))


def set_aside_stale_calibration(estimator: TransferClassifier) -> list[Diagnostic]:
    """For a caller that tells of it once, in place of a warning at every prediction."""
    if stale := estimator._stale_calibration():
        estimator._model = estimator._model.unchecked()
    return stale
