"""TransferClassifier: its arguments, what it keeps, and its public methods."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fastsda._backends import get_backend
from fastsda._classifier.base import DocumentClassifier
from fastsda._classifier.diagnostics import DROPPED, Diagnostic, stale_calibration, warn_of
from fastsda._classifier.explanation import Explainer, LeadingTerm
from fastsda._classifier.fitting import Fitted, Fitting
from fastsda._classifier.heads import Head, LinearHead
from fastsda._classifier.judgement import Judge, Judgement
from fastsda._classifier.pool import Pool, batches, sample_of
from fastsda._classifier.posterior import Posterior
from fastsda._classifier.recipe import Recipe, plain_settings, takes_as_table
from fastsda._classifier.refinement import refine
from fastsda._classifier.representation import AutoRepresentation, CommonTerms
from fastsda._classifier.scoring import OnePass, Scored, Scoring, Steps
from fastsda._classifier.shares import Share, ShareTally, check_level
from fastsda._classifier.teacher.deferral import Consultant, Deferral, check_defer
from fastsda._classifier.teacher.embedders import Encodings, Running, check_teacher, open_teacher
from fastsda._classifier.unlabeled import Unlabeled
from fastsda._classifier.users_head import Conventions, UsersHead
from fastsda._classifier.weights import ClassWeight, read_prior
from fastsda._input.documents import TABLE, count_documents, read_documents
from fastsda._input.labels import encode_labels, label_positions, read_weights, split_by_domain
from fastsda._input.parameters import check_choice, check_count, draw_seed, is_auto
from fastsda._input.table import Table, read_table
from fastsda._linear import LinearClassifier, check_C
from fastsda._text import ReviewVectorizer
from fastsda._utils.fitting import all_or_nothing
from fastsda._utils.types import CLike, Documents, DocumentsLike, RandomStateLike, UnlabeledLike

_Pooled: TypeAlias = UnlabeledLike | Mapping[str, UnlabeledLike] | Unlabeled


class TransferClassifier(DocumentClassifier):
    """A text classifier that is trained on one domain and adapted to another, without its labels.

    It turns documents into terms, learns from the documents of every domain which terms go together, trains
    a classifier on the labelled documents (the source), and then trains it further on its own labels for the
    unlabelled ones (the target).

    Parameters
    ----------
    representation : "auto", transformer or None, default="auto"
        What is learned without labels. For texts, "auto" is a folded mSDA: it is linear and has 64
        directions, so that a prediction is one pass over the text. For a matrix of terms, or with another
        `classifier`, it is a low-rank `MSDA`. For a matrix that is mostly non-zero it is nothing. Pass
        `MSDA()` for the papers' full method.
    vectorizer : "auto" or transformer, default="auto"
        What turns documents into a matrix. "auto" takes words and pairs of words, and keeps negations.
    classifier : "auto", "svm" or classifier, default="auto"
        "auto" is a linear SVM that sees both the tf-idf of the terms and the representation. "svm" is the
        papers' SVM, which sees the representation alone, as a classifier of your own does.
    C : "auto", float or list of float, default="auto"
        The inverse of the regularisation. A list, or "auto", is searched by cross-validation on the source.
    class_weight : "balanced", None or {label: weight}, default="balanced"
        With "balanced", predictions assume that the classes are equally common, until `target_prior` or
        `calibrate` says otherwise.
    target_prior : {label: share} or None, default=None
        The class shares that you expect in the target. With 50 target documents a class or more, their
        predictions come in about these shares; with fewer, the odds move by Bayes' rule.
    self_training : "auto" or bool, default="auto"
        Whether to train further on the model's own labels for the target. "auto" does so for the "auto"
        classifier, where that is safe.
    teacher : str, path, object or None, default=None
        The name or folder of a sentence-transformers model, such as "intfloat/e5-small-v2", or an object with
        `encode(texts)`, or a fitted transformer of texts. It labels some of the target during `fit`, and the
        classifier learns from that. A teacher that is no help is dropped, and `diagnostics_` says so.
    n_taught : int, default=2000
        The most target texts that the teacher labels.
    defer : float, default=0.0
        About this share of the target's texts, those of which the model is least sure, go to the teacher when
        predicting. It may be changed after `fit`. With 0, nothing after `fit` needs the teacher.
    device : str, default="cpu"
        "cpu", "cuda" or "cuda:N", for the representation and the teacher.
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
    self_trained_ : bool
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

    # These defaults are also what a model from release 0.1.0, which lacks them, means.
    _conventions = Conventions()
    _empty_scores: np.ndarray | None = None
    _in_source: np.ndarray | None = None
    _posterior: Posterior | None = None
    _diagnostics: Sequence[tuple[str, str]] = ()
    teacher: Any = None
    n_taught: int = 2000
    defer: float = 0.0
    _deferral: Deferral | None = None

    #: The share that was deferred when the posterior was fitted, which suits no other.
    _calibrated_defer: float = 0.0

    #: The classifier as `fit` left it, if `calibrate` has since improved its weights.
    _unrefined: LinearClassifier | None = None

    #: The columns that the command line took the text from, which it looks for again.
    _text_columns: Sequence[str] = ()

    #: Made from the fitted parts on first use, and never saved.
    _one_pass: OnePass | None = None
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
        teacher: str | os.PathLike[str] | object | None = None,
        n_taught: int = 2000,
        defer: float = 0.0,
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
        self.teacher = teacher
        self.n_taught = n_taught
        self.defer = defer
        self.device = device
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def set_params(self, **params: Any) -> Self:
        """Set parameters. One such as `representation__noise` tunes whatever "auto" would have built.

        `defer`, `device`, `n_threads` and `verbose` take effect at once, on a fitted model too.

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
        self._pass_on({name: own[name] for name in ("device", "n_threads", "verbose") if name in own})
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
            Texts may come in a list, a Series or a one-column frame. A frame of several columns needs a
            `vectorizer` that takes one, such as a `ColumnTransformer`.
        y : labels
            Of two classes or more. Every value counts as a class, -1 and "" too.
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
            get_backend(self.device, self.n_threads)
            check_C(self.C)
            check_choice("self_training", self.self_training, ("auto", True, False))
            check_teacher(self.teacher)
            check_count("n_taught", self.n_taught)
            check_defer(self.defer, has_teacher=self.teacher is not None)
            recipe, seed = self._recipe, draw_seed(self.random_state)
            recipe.check(has_sample_weight=sample_weight is not None)

            self._document_kind = TABLE if takes_as_table(self.vectorizer, X) else None
            documents = self._read(X, reset=True)
            source, y, weights, inline = split_by_domain(documents, y, sample_weight, sample_domain)
            self.classes_, labels = encode_labels(y, count_documents(source))
            weights, prior = read_weights(weights, len(labels)), read_prior(self.target_prior, self.classes_)
            target = Pool(X_target, "X_target", seed, self._read_unlabeled)
            target.pieces[:0] = inline
            others = Pool(X_unlabeled, "X_unlabeled", seed, self._read_unlabeled)

            teacher = self._hire(target)
            fitting = Fitting(
                recipe,
                self.classes_,
                labels,
                weights,
                self.class_weight,
                prior,
                self.self_training,
                seed,
                teacher,
                self.n_taught,
            )
            with plain_settings(keep_frames=isinstance(documents, Table)):
                self._keep(fitting.run(source, target, others), teacher)
        warn_of(self.diagnostics_)
        return self

    def predict(self, X: DocumentsLike, *, sample_domain: ArrayLike | None = None) -> np.ndarray:
        """The most probable class of each document.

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
        scored = self._score(X)
        return self.classes_[self._new_judge().classes(scored)]

    def predict_proba(self, X: DocumentsLike, *, sample_domain: ArrayLike | None = None) -> np.ndarray:
        """Each document's probability of each class, in the order of `classes_`.

        Until you call `calibrate`, these assume that the classes come in the shares of `target_prior` or,
        without one, in those of the weighted source. A text with no known term gets just those shares.

        Examples
        --------
        >>> from fastsda import TransferClassifier
        >>> from fastsda.datasets import make_reviews
        >>> books = make_reviews(300, domains=["books"], random_state=0)["books"]
        >>> model = TransferClassifier(random_state=0).fit(books.X_train, books.y_train)
        >>> model.predict_proba(["qwzx"]).tolist()
        [[0.5, 0.5]]
        """
        scores = self._score(X).scores
        return self._new_judge().probabilities(scores)

    def decision_function(self, X: DocumentsLike, *, sample_domain: ArrayLike | None = None) -> np.ndarray:
        """For two classes, one score that is positive for `classes_[1]`; else a score for each class.

        Examples
        --------
        >>> from fastsda import TransferClassifier
        >>> from fastsda.datasets import make_reviews
        >>> books = make_reviews(300, domains=["books"], random_state=0)["books"]
        >>> model = TransferClassifier(random_state=0).fit(books.X_train, books.y_train)
        >>> (model.decision_function(["Great, excellent.", "Awful, terrible."]) > 0).tolist()
        [True, False]
        """
        scores = self._score(X).scores
        margins = self._new_judge().margins(scores)
        return margins[:, 0] if margins.shape[1] == 1 else margins

    def calibrate(self, X: DocumentsLike, y: ArrayLike) -> Self:
        """Fit the probabilities and the threshold to the target, from a few of its rows that you checked.

        The rows must be a random sample of the target. About 50 are enough, and they may all be of one
        class. They must not be rows whose labels `fit` saw. From 200 rows on, they also improve the weights
        of an untaught "auto" classifier.

        This changes the model in place and replaces any earlier calibration. `fit` undoes it, and it is set
        aside, with a warning, while `defer` differs from what it is now.

        Parameters
        ----------
        X : documents
        y : their true labels, each one of `classes_`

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
        check_is_fitted(self, "classifier_")
        with all_or_nothing(self):
            if self._unrefined is not None:
                self.classifier_, self._unrefined = self._unrefined, None
            documents = self._read(X, reset=False)
            scored = self._score_documents(self._scoring(), documents)
            positions = label_positions(y, len(scored.scores), self.classes_)
            self._posterior = Posterior.fit(self._calibration.logits(scored.scores), positions)
            self._calibrated_defer = self._deferred_share
            # A taught model has learned from the target already, and its margins must keep their meaning.
            if self._features is not None and self._deferral is None:
                refined = refine(self._steps(), documents, scored, positions, self._posterior)
                if refined is not None:
                    self.classifier_, self._unrefined = refined.classifier, self.classifier_
                    self._posterior = Posterior.fit(self._calibration.logits(refined.scores), positions)
        return self

    def shares(self, X: _Pooled, *, level: float = 0.95) -> dict[Any, Share]:
        """Estimate how common each class is in X.

        Before `calibrate` the estimate is the share of the predictions, which leans toward the shares that
        the model assumes, and there is no interval. After it, the interval holds for documents like the ones
        that were checked, and a `TransferWarning` says when those of X plainly differ.

        Parameters
        ----------
        X : documents, or batches of them
        level : float, default=0.95
            How often the interval should hold the true share.

        Returns
        -------
        {label: Share}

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
        tally = self._share_tally()
        for batch in batches(X):
            tally.add(self._judge(batch))
        return tally.shares(level)

    def explain(self, X: DocumentsLike, top: int = 10) -> list[list[tuple[str, float]]]:
        """For each document, the terms that moved its score most, as (term, effect), largest first.

        An effect is how far `decision_function` falls without the term. So for two classes a positive one
        favours `classes_[1]`; for more, it favours the predicted class. With the default vectoriser a term is
        shown as the text has it, in lower case. The teacher's answers are not explained: the effects are
        those of the model with `defer=0`.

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
        return self._explainer().explain(self._read(X, reset=False), top)

    def top_terms(self, X: _Pooled, top: int = 20) -> dict[Any, list[tuple[str, float]]]:
        """For each class, the terms that move the documents of X toward it most, as (term, effect).

        An effect is the term's effect in `explain`, averaged over all the documents, so a term ranks high
        if it is both strong and common. Of a large X, a random sample is read: 5,000 texts with the default
        parts, and otherwise 200 documents.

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
        return {label: [term[:2] for term in terms] for label, terms in leading_terms(self, X, top).items()}

    @property
    def diagnostics_(self) -> list[Diagnostic]:
        check_is_fitted(self, "classifier_")
        return [Diagnostic(*found) for found in self._diagnostics]

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name not in ("_one_pass", "_consultant")}

    @property
    def _is_calibrated(self) -> bool:
        return self._posterior is not None and self._calibrated_defer == self._deferred_share

    @property
    def _deferred_share(self) -> float:
        if type(self.defer) is not float or self.defer:  # the usual case is checked quickly
            was_dropped = any(code == DROPPED for code, _ in self._diagnostics)
            check_defer(self.defer, has_teacher=self._deferral is not None or was_dropped)
        return 0.0 if self._deferral is None else float(self.defer)

    def _current_posterior(self) -> Posterior | None:
        if self._posterior is None or self._is_calibrated:
            return self._posterior
        warn_of([stale_calibration(self._calibrated_defer, self._deferred_share)])
        return None

    def _drop_stale_calibration(self) -> list[Diagnostic]:
        """For a caller that tells of it once, in place of a warning at every prediction."""
        if self._posterior is None or self._is_calibrated:
            return []
        self._posterior = None
        return [stale_calibration(self._calibrated_defer, self._deferred_share)]

    def _new_judge(self) -> Judge:
        return Judge(self._calibration, self._current_posterior())

    def _judge(self, X: DocumentsLike) -> Judgement:
        scored = self._score(X)
        return self._new_judge().judge(scored)

    def _share_tally(self) -> ShareTally:
        check_is_fitted(self, "classifier_")
        return ShareTally(self.classes_, self._current_posterior())

    @property
    def _recipe(self) -> Recipe:
        return Recipe(
            self.vectorizer,
            self.representation,
            self.classifier,
            self.C,
            self.device,
            self.n_threads,
            self.verbose,
        )

    @property
    def _running(self) -> Running:
        return Running(self.device, self.n_threads, self.verbose)

    def _hire(self, target: Pool) -> Encodings | None:
        if self.teacher is None:
            return None
        if self._document_kind != "texts":
            raise ValueError(
                f"A teacher reads texts, and X holds {self._document_kind or 'a matrix'}. Pass the texts "
                "themselves, or set teacher=None."
            )
        if not target.pieces:
            raise ValueError(
                "A teacher labels target texts, and there are none. Pass X_target, or set teacher=None."
            )
        return Encodings(open_teacher(self.teacher, self.device), self._running)

    def _door(self, X: Any, name: str = "X") -> Documents | Table:
        if self._document_kind is not None and self._document_kind.startswith(TABLE):
            return read_table(X, name)
        return read_documents(
            X, name, keep_dense=self._document_kind is None and not self._recipe.is_all_ours
        )

    def _keep(self, fitted: Fitted, teacher: Encodings | None) -> None:
        steps, head = fitted.steps, fitted.steps.head
        self.vectorizer_, self.representation_, self._features = (
            steps.vectorizer,
            steps.representation,
            steps.features,
        )
        self.classifier_, self._calibration, self._empty_scores = (
            head.estimator,
            steps.calibration,
            steps.empty_scores,
        )
        self._conventions = head.conventions if isinstance(head, UsersHead) else Conventions()
        self.C_ = head.C_
        self.validation_score_, self.self_trained_ = fitted.validation_score, fitted.self_trained
        self._diagnostics, self._in_source = (
            [(code, message) for code, message in fitted.diagnostics],
            fitted.in_source,
        )
        self._posterior = self._unrefined = self._one_pass = self._consultant = None
        self._deferral, self._calibrated_defer = fitted.deferral, 0.0
        if teacher is not None and fitted.deferral is not None:
            # A transformer is large, so it stays in memory only if it will be asked again.
            self._consultant = Consultant(
                fitted.deferral, self.teacher, teacher.embedder if self.defer else None
            )
            self._consultant.remember(teacher)

    def _pass_on(self, settings: dict[str, Any]) -> None:
        """To the fitted parts that "auto" built."""
        representation = getattr(self, "representation_", None)
        parts = [getattr(self, "vectorizer_", None), getattr(self, "classifier_", None), self._unrefined]
        if isinstance(representation, CommonTerms):
            parts += [representation, getattr(representation, "msda_", None)]
        for part in parts:
            if type(part).__module__.startswith("fastsda.") and isinstance(part, BaseEstimator):
                part.set_params(**{name: settings[name] for name in settings.keys() & part.get_params()})

    def _scoring(self) -> Scoring:
        known = self._one_pass
        if known is not None and known.steps.head.estimator is self.classifier_:
            return known
        steps = self._steps()
        if (one_pass := OnePass.of(steps)) is None:
            return steps
        self._one_pass = one_pass
        return one_pass

    def _steps(self) -> Steps:
        check_is_fitted(self, "classifier_")
        head: Head = UsersHead(self.classifier_, self.classes_, self._conventions)
        if isinstance(self.classifier_, LinearClassifier):
            head = LinearHead(self.classifier_)
        return Steps(
            self.vectorizer_,
            self.representation_,
            self._features,
            head,
            self._calibration,
            self._empty_scores,
        )

    def _score(self, X: DocumentsLike) -> Scored:
        scoring = self._scoring()  # first, since it finds an unfitted model
        return self._score_documents(scoring, self._read(X, reset=False))

    def _score_documents(self, scoring: Scoring, documents: Any) -> Scored:
        share, scored = self._deferred_share, scoring.score(documents, self.n_threads)
        if not share or self._deferral is None:
            return scored
        if self._consultant is None or self._consultant.teacher is not self.teacher:
            self._consultant = Consultant(self._deferral, self.teacher)
        return self._consultant.revise(scored, documents, self._calibration, share, self._running)

    def _explainer(self) -> Explainer:
        scoring, names = self._scoring(), getattr(self, "feature_names_in_", None)
        return Explainer(scoring, self._new_judge(), self.vectorizer_, names, self._in_source)


def leading_terms(model: TransferClassifier, X: _Pooled, top: int) -> dict[Any, list[LeadingTerm]]:
    """`top_terms`, telling also which of them the source never had."""
    check_count("top", top)
    explainer = model._explainer()
    stream = (model._read(batch, reset=False) for batch in batches(X))
    sample = sample_of(stream, explainer.scoring.n_quick, seed=0)[0]
    terms = explainer.leading_terms(sample, top, len(model.classes_))
    return dict(zip(model.classes_.tolist(), terms, strict=True))
