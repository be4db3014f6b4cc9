"""TransferClassifier: the door between the user and a fitted `Model`."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from fastsda._classifier.base import DocumentClassifier
from fastsda._classifier.calibration import calibrate
from fastsda._classifier.fit.diagnostics import NOTES
from fastsda._classifier.fit.source import ClassWeight, Source
from fastsda._classifier.own_head import UsersHead
from fastsda._classifier.scoring import AutoClassifier, PipelineScorer
from fastsda._classifier.transfer import Pooled, TransferEstimator, warn_of
from fastsda._classifier.unlabeled import batches, sample_documents
from fastsda._input.documents import count_documents, take_documents
from fastsda._input.label_sets import read_checked_rows, read_checked_sets
from fastsda._input.parameters import check_choice, check_count
from fastsda._kernels.texts import Texts
from fastsda._model import DECISIONS, SEEN_BY_FIT, Diagnostic, Model, TransferWarning
from fastsda._pretrained import DROPPED, EmbeddingCache, TeacherCache, check_defer, check_teacher
from fastsda._text import MAX_TEXTS, Contrast
from fastsda._themes import Theme, find_themes
from fastsda._utils.types import CLike, DocumentsLike, RandomStateLike


class TransferClassifier(DocumentClassifier, TransferEstimator):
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
        divides by `target_prior_` first, and so finds more of the rarest class, and less of the commonest. It
        may be changed after `fit`, and moves no probability or share. With several labels a text,
        "likeliest" uses each label's threshold for the best F1, and "balanced" gives a label wherever it is
        likelier than usual.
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
    vectorizer_, representation_ : fitted transformers or None
    classifier_ : fitted classifier
        The "auto" one takes the output of `vectorizer_`, and gives the model's own answers. Any other is the
        last step alone, which takes the output of `representation_`.
    C_ : float or None
    validation_score_ : float
        The cross-validated accuracy on the source, before self-training or teaching. Its rows are weighted
        as in training, so with the default weights it is the balanced accuracy. For several labels a text it
        is micro-F1.
    target_prior_ : {label: share}
        The class shares that predictions assume: `target_prior` if that was given, else an estimate from the
        target, and after `calibrate` those of the checked rows. It has no interval; `shares` gives one.
    self_trained_ : bool
    n_taught_ : int
        How many target texts a teacher labelled.
    text_columns_ : tuple of str
        The columns that the command line read the texts from, and looks for in the files that it labels.
    diagnostics_ : list of Diagnostic
        Each reason to distrust this fit, with its cure. A sound fit can have some too, which are only
        remarks and are not raised as warnings.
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

    #: The line to the teacher, which is opened when first needed, and never saved.
    _teacher_cache: TeacherCache | None = None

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

    def fit(
        self,
        X: DocumentsLike,
        y: ArrayLike,
        *,
        X_target: Pooled | None = None,
        X_unlabeled: Pooled | None = None,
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
        self._fit(X, y, X_target, X_unlabeled, sample_weight, sample_domain)
        warn_of(diagnostic for diagnostic in self.diagnostics_ if diagnostic.code not in NOTES)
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
        return self._model_in_use().predict(self._read(X, reset=False))

    def predict_proba(self, X: DocumentsLike, *, sample_domain: ArrayLike | None = None) -> np.ndarray:
        """Each document's probability of each class, in the order of `classes_`.

        These assume that the classes come in the shares of `target_prior_`. Until you call `calibrate`, a
        text with no known word gets just those shares.

        Examples
        --------
        >>> from fastsda import TransferClassifier
        >>> from fastsda.datasets import make_reviews
        >>> books = make_reviews(300, domains=["books"], random_state=0)["books"]
        >>> model = TransferClassifier(random_state=0).fit(books.X_train, books.y_train)
        >>> model.predict_proba(["qwzx"]).tolist()
        [[0.5, 0.5]]
        """
        return self._model_in_use().predict_proba(self._read(X, reset=False))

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
        return self._model_in_use().decision_function(self._read(X, reset=False))

    def calibrate(self, X: DocumentsLike, y: ArrayLike) -> Self:
        """Learn from a few rows of the target that you checked, and fit the probabilities to it.

        The rows must be a random sample of the target. About 50 are enough, and they may all be of one
        class. They must not be rows whose labels `fit` saw, and a `TransferWarning` says if they plainly are.
        From the first row on, they also improve the weights of the "auto" classifier, unless it defers.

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
        >>> model = model.calibrate(kitchen.X_train[:50], kitchen.y_train[:50])
        >>> round(model.target_prior_[1], 1)
        0.9
        """
        self._calibrate(X, y, files=())
        warn_of(each for each in self.diagnostics_ if each == SEEN_BY_FIT)
        return self

    def shares(self, X: Pooled, *, by: Any = None, level: float = 0.95) -> dict[Any, Any]:
        """Estimate how common each class is in X, or in each group of it. It needs `calibrate` first.

        X may be all the documents that the checked rows were drawn from, any part of them that was not chosen
        by its scores, or later ones. Missing and blank texts are left out. A `TransferWarning` says when the
        checked rows are plainly no random sample of them, or when many have too few known words to judge.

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
        shares, diagnostics = self._model_in_use().shares(self._batches(X), by, level)
        warn_of(diagnostics)
        return shares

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
        return self._model_in_use().explain(self._read(X, reset=False), top)

    def top_terms(self, X: Pooled, top: int = 20, *, against: Pooled | None = None) -> dict[Any, list[Any]]:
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
        model = self._model_in_use()
        if against is None:
            found = model.leading_terms(self._sample(X, model.scorer.n_quick), top)
            return {label: [(term, effect) for term, effect, _ in terms] for label, terms in found.items()}
        if self._document_kind != "texts":
            raise ValueError("against compares the phrases of texts, and this model does not read texts.")
        ours, theirs = (Texts(self._sample(each, MAX_TEXTS)) for each in (X, against))
        texts = Texts.join([ours, theirs])
        contrast = Contrast(texts, np.arange(len(texts)) >= len(ours), model.favourites(model.score(texts)))
        phrases = contrast.phrases(0)
        return {
            label: [phrase[:3] for phrase in phrases if phrase.leaning == position][:top]
            for position, label in enumerate(model.classes.tolist())
        }

    def themes(self, X: DocumentsLike, *, label: Any = None, n_themes: int = 8) -> list[Theme]:
        """Group texts by what they are about, with the largest theme first.

        The themes are learned from at most 10,000 random texts, in which copies count once, and every text
        then joins the nearest. One that shares no word with the others joins none. Links and @names are
        ignored. The same call always gives the same themes.

        Parameters
        ----------
        X : texts
        label : one of `classes_`, optional
            Group only the texts that `predict` gives this label, such as the complaints.
        n_themes : int, default=8
            There are fewer if the texts are too few or too alike.

        Returns
        -------
        list of Theme
            Each has its `phrases`, its `rows` as positions in X, and two `examples`.

        Examples
        --------
        >>> from fastsda import TransferClassifier
        >>> from fastsda.datasets import make_reviews
        >>> books = make_reviews(300, domains=["books"], random_state=0)["books"]
        >>> model = TransferClassifier(random_state=0).fit(books.X_train, books.y_train)
        >>> texts = [f"Awful, my parcel was late by {days} days." for days in range(30)]
        >>> texts += [f"Awful, the lid cracked in {days} days." for days in range(20)]
        >>> [len(theme.rows) for theme in model.themes(texts, label=0, n_themes=2)]
        [30, 20]
        """
        check_count("n_themes", n_themes)
        model = self._model_in_use()
        if self._document_kind != "texts":
            raise ValueError("themes reads the words of texts, and this model does not read texts.")
        texts = self._read(X, reset=False)
        rows = np.arange(len(texts))
        if label is not None:
            if label not in (classes := model.classes.tolist()):
                raise ValueError(f"label must be one of {classes!r:.300}; got {label!r:.60}.")
            rows = np.flatnonzero(model.decisions(model.score(texts))[:, classes.index(label)])
        themes = find_themes(texts[rows], n_themes, self.n_threads)
        return [theme._replace(rows=rows[theme.rows].tolist()) for theme in themes]

    @property
    def classes_(self) -> np.ndarray:  # type: ignore[override]
        return self._suited_to_defer.classes

    @property
    def target_prior_(self) -> dict[Any, float]:
        model = self._suited_to_defer
        return dict(zip(model.classes.tolist(), model.prior.tolist(), strict=True))

    @property
    def classifier_(self) -> Any:
        model = self._suited_to_defer
        if isinstance(model.scorer, PipelineScorer) and self._steps.features is None:
            head = model.scorer.head
            return head.estimator if isinstance(head, UsersHead) else head
        return AutoClassifier(model.using(decision=self.decision))

    @property
    def n_taught_(self) -> int:
        return 0 if (deferral := self._fitted.deferral) is None else deferral.n_taught

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _check_arguments(self) -> None:
        check_choice("decision", self.decision, DECISIONS)
        check_teacher(self.teacher)
        check_defer(self.defer, has_teacher=self.teacher is not None)

    def _source(self, documents: Any, y: Any, sample_weight: Any) -> Source:
        return Source.read(documents, y, sample_weight, self.class_weight, self.target_prior)

    def _calibrate(self, X: DocumentsLike, y: ArrayLike, files: tuple[str, ...]) -> None:
        model = self._fitted.without_calibration()
        documents = self._read(X, reset=False)
        classes, labels = read_checked_rows(
            y, count_documents(documents), model.classes, is_multilabel=model.link.is_multilabel
        )
        documents = take_documents(documents, np.arange(len(labels)))
        scored = self._configured(model).score(documents)
        model = replace(model, n_threads=self.n_threads)
        self._model = calibrate(
            model, self._steps, documents, scored, classes, labels, self._deferred_share, files
        )

    def _keep_teacher(self, teacher: EmbeddingCache | None) -> None:
        self._teacher_cache = TeacherCache.after_fit(self._model.deferral, self.teacher, teacher, self.defer)

    def _current_model(self) -> Model:
        """If a calibration is set aside, its `info` says so."""
        model = self._configured(self._suited_to_defer)
        diagnostics = model.info.diagnostics + self._stale_calibration(model)
        return replace(model, info=replace(model.info, diagnostics=diagnostics)).naming(self.teacher)

    def _are_right(self, predictions: Any, y: Any) -> np.ndarray:
        if not self._fitted.link.is_multilabel:
            return super()._are_right(predictions, y)
        _, truth = read_checked_sets(y, len(predictions), self.classes_, adds=False)
        _, given = read_checked_sets(predictions, len(truth), self.classes_, adds=False)
        known, unknown = np.split(truth, [len(self.classes_)], axis=1)
        return (given == known).all(axis=1) & ~unknown.any(axis=1)

    @property
    def _suited_to_defer(self) -> Model:
        """Without its calibration, if that was made with another `defer`."""
        model = self._fitted
        if model.calibration is None or model.calibration.defer == (self.defer if self.n_taught_ else 0):
            return model
        return model.without_calibration()

    def _model_in_use(self) -> Model:
        """For a public method, which warns of a calibration that is set aside."""
        model = self._configured(self._suited_to_defer)
        for diagnostic in self._stale_calibration(model):
            warnings.warn(diagnostic.message, TransferWarning, stacklevel=3)
        return model

    def _stale_calibration(self, in_use: Model) -> tuple[Diagnostic, ...]:
        calibration = self._model.calibration
        if calibration is None or in_use.calibration is not None:
            return ()
        message = (
            f"The model was calibrated with defer={calibration.defer:g}, so with defer={in_use.defer:g} its "
            "calibration is not used. Calibrate it again with the same checked rows, or set defer back."
        )
        return (Diagnostic("stale_calibration", message),)

    def _configured(self, model: Model) -> Model:
        """With the parameters that may change after `fit`."""
        model = model.using(decision=self.decision)
        if model.n_threads != self.n_threads:
            model = replace(model, n_threads=self.n_threads)
        if not (share := self._deferred_share) or model.deferral is None:
            return model
        if self._teacher_cache is None or self._teacher_cache.teacher is not self.teacher:
            self._teacher_cache = TeacherCache(model.deferral, self.teacher)
        return replace(
            model, defer=share, ask_teacher=partial(self._teacher_cache.logits, settings=self._run_settings)
        )

    @property
    def _deferred_share(self) -> float:
        if type(self.defer) is float and not self.defer:  # the usual case is checked quickly
            return 0.0
        check_defer(self.defer, has_teacher=self.n_taught_ > 0 or DROPPED in dict(self.diagnostics_))
        return float(self.defer) if self.n_taught_ else 0.0

    def _batches(self, X: Pooled) -> Iterator[Any]:
        return (self._read(batch, reset=False) for batch in batches(X))

    def _sample(self, X: Pooled, size: int) -> Any:
        return sample_documents(self._batches(X), size, seed=0)[0]


def calibrate_quietly(
    classifier: TransferClassifier, X: DocumentsLike, y: ArrayLike, files: Iterable[str]
) -> None:
    """As `calibrate`, for a caller that reads `diagnostics_`. The model notes which files held the rows."""
    classifier._calibrate(X, y, tuple(_without_root(Path(name)) for name in files if name != "-"))


def _without_root(path: Path) -> str:
    """A model file is passed on, so it holds no absolute path."""
    if not path.is_absolute():
        return str(path)
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else path.name


def calibrated_model(classifier: TransferClassifier) -> Model | None:
    """With the `defer` that its calibration suits, even if that is now set aside."""
    if (calibration := classifier._fitted.calibration) is None:
        return None
    return copy(classifier).set_params(defer=calibration.defer)._current_model()
