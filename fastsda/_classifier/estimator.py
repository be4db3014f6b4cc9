"""TransferClassifier: its arguments, the order of its steps, and its predictions."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from fastsda._backends import get_backend
from fastsda._classifier.base import DocumentClassifier
from fastsda._classifier.explanation import term_effects
from fastsda._classifier.features import Features, looks_like_bag
from fastsda._classifier.heads import head_scores
from fastsda._classifier.representation import CommonTermsMSDA
from fastsda._classifier.training import N_STEPS, Training
from fastsda._classifier.unlabeled import SAMPLE_SIZE, Pool, spooled
from fastsda._classifier.weights import class_weighted, read_prior
from fastsda._input.documents import count_documents, join_documents
from fastsda._input.labels import encode_labels, read_weights, split_by_domain
from fastsda._input.matrix import as_sparse, canonical
from fastsda._input.parameters import check_choice, check_count, draw_seed, is_auto
from fastsda._layer import Stack
from fastsda._linear import LinearClassifier, assign_folds, check_C, duplicate_groups, predicted_classes
from fastsda._text import PAPERS_VOCABULARY, ReviewVectorizer, TermVectorizer
from fastsda._utils.fitting import all_or_nothing, fit_transform
from fastsda._utils.memory import Need, require_memory
from fastsda._utils.progress import progress_bar
from fastsda._utils.types import Block

_ROWS_AT_ONCE = 2000


class TransferClassifier(DocumentClassifier):
    """A text classifier that is trained on one domain and adapted to another, without its labels.

    Documents are vectorised, a representation is learned on those of every domain, a classifier is trained
    on the labelled ones, and it then trains itself further on the target.

    Parameters
    ----------
    representation : "auto", transformer or None, default="auto"
        "auto" is a low-rank `MSDA` over the common terms, or none for a matrix that is mostly non-zero.
    vectorizer : "auto" or transformer, default="auto"
        For texts. "auto" takes unigrams and bigrams, and keeps negations.
    classifier : "auto", "svm" or classifier, default="auto"
        "svm" is the papers' squared-hinge linear SVM on the representation as it is. "auto" is the most
        accurate that we know: today that SVM on tf-idf beside the normalised representation.
    C : "auto", float or list of float, default="auto"
        The inverse of the regularisation. A list, or "auto", is searched by cross-validation on the source.
    class_weight : "balanced", None or {label: weight}, default="balanced"
        With "balanced", predictions assume equally common classes, unless `target_prior` says otherwise.
    target_prior : {label: share} or None, default=None
        The class shares that you expect in the target. With 50 target documents a class or more, their
        predictions come in about these shares; with fewer, the odds move by Bayes' rule.
    self_training : "auto" or bool, default="auto"
        "auto" self-trains the "auto" classifier, and only where that is safe.
    device : str, default="cpu"
        "cpu", "cuda" or "cuda:N", for the representation.
    n_threads : int or None, default=None
    random_state : int, generator or None, default=None
    verbose : bool, default=False
        These four reach only the parts that "auto" builds.

    Attributes
    ----------
    classes_ : ndarray
    vectorizer_, representation_, classifier_ : fitted estimators or None
    C_ : float or None
    validation_score_ : float
        The cross-validated accuracy on the source, before self-training, with the class weights.
    self_trained_ : bool
    n_features_in_ : int
        Only for a matrix.

    Examples
    --------
    >>> from fastsda import TransferClassifier
    >>> books = ["a great story", "a great read", "an awful story", "an awful read"]
    >>> kitchen = ["a great, sharp knife", "an awful, blunt knife"]
    >>> model = TransferClassifier().fit(books, ["good", "good", "bad", "bad"], X_target=kitchen)
    >>> model.predict(kitchen).tolist()
    ['good', 'bad']
    """

    #: The columns that the command line took the text from, which it looks for again.
    _text_columns: Sequence[str] = ()

    def __init__(
        self,
        *,
        representation: Any = "auto",
        vectorizer: Any = "auto",
        classifier: Any = "auto",
        C: Any = "auto",
        class_weight: Any = "balanced",
        target_prior: Any = None,
        self_training: Any = "auto",
        device: str = "cpu",
        n_threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.representation = representation
        self.vectorizer = vectorizer
        self.classifier = classifier
        self.C = C
        self.class_weight = class_weight
        self.target_prior = target_prior
        self.self_training = self_training
        self.device = device
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def set_params(self, **params: Any) -> Self:
        """Set parameters. One such as `representation__noise` first replaces "auto" with what it builds."""
        super().set_params(**{name: value for name, value in params.items() if "__" not in name})
        nested = {name: value for name, value in params.items() if "__" in name}
        if is_auto(self.representation) and any(name.startswith("representation__") for name in nested):
            self.representation = self._default_representation(self.random_state)
        if is_auto(self.vectorizer) and any(name.startswith("vectorizer__") for name in nested):
            self.vectorizer = ReviewVectorizer()
        return super().set_params(**nested)

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        X_target: Any = None,
        X_unlabeled: Any = None,
        sample_weight: Any = None,
        sample_domain: Any = None,
    ) -> Self:
        """Learn from labelled documents, and adapt to unlabelled ones.

        Parameters
        ----------
        X : texts, {term: count} mappings, or a matrix
            A list, a Series or a one-column frame of texts will do.
        y : labels
            Two classes or more. No value means "unlabelled".
        X_target : like X, optional
            Unlabelled data from where the model will be used. It may be `{name: data}`, which is pooled,
            or a re-iterable of batches, which is streamed. Wrap it in `Unlabeled` for cross-validation.
        X_unlabeled : like X_target, optional
            Data of any other domain, for the vocabulary and the representation alone.
        sample_weight : array, optional
        sample_domain : array of int, optional
            skada's way to give the target: rows with a negative number are target rows, and their `y` is
            never read.
        """
        with all_or_nothing(self):
            self._check_parameters(sample_weight)
            seed = draw_seed(self.random_state)
            documents = self._read(X, reset=True)
            source, y, weights, inline = split_by_domain(documents, y, sample_weight, sample_domain)
            self.classes_, labels = encode_labels(y, count_documents(source))
            weights = class_weighted(
                self.class_weight, self.classes_, labels, read_weights(weights, len(labels))
            )
            prior = read_prior(self.target_prior, self.classes_)
            target = Pool(X_target, "X_target", seed, self._check_columns)
            others = Pool(X_unlabeled, "X_unlabeled", seed, self._check_columns)

            pieces = [source, *inline, *target.pieces]
            n_adapted = sum(map(count_documents, pieces))
            matrix = self._fit_vectorizer(join_documents(pieces + others.pieces))
            self._require_memory(matrix)
            rows = _at_most(len(labels), n_adapted, SAMPLE_SIZE, seed)
            parts = self._fit_features(matrix, rows, len(labels), [target, others], seed)
            folds = assign_folds(labels, duplicate_groups(matrix[: len(labels)]), seed)
            self._fit_classifier(parts, labels, weights, folds, prior)
        return self

    def decision_function(self, X: Any, *, sample_domain: Any = None) -> np.ndarray:
        """For two classes, one score that is positive for `classes_[1]`; else a score for each class."""
        scores = self._scores(X) + self._calibration.offsets
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any, *, sample_domain: Any = None) -> np.ndarray:
        """The most probable class of each document."""
        scores = self._scores(X)
        return self.classes_[predicted_classes(scores + self._calibration.offsets)]

    def predict_proba(self, X: Any, *, sample_domain: Any = None) -> np.ndarray:
        """Each class's probability, calibrated by cross-validation on the source."""
        scores = self._scores(X)
        return self._calibration.probabilities(scores)

    def explain(self, X: Any, top: int = 10) -> list[list[tuple[str, float]]]:
        """For each document, the terms that moved its score most, as (term, effect), largest first.

        An effect is how far `decision_function` falls without the term. So for two classes a positive one
        favours `classes_[1]`; for more, it favours the predicted class.
        """
        check_count("top", top)
        check_is_fitted(self, "classifier_")
        names, explanations = self._term_names(), []
        for matrix in map(as_sparse, self._matrices(X)):
            for row in (matrix[k : k + 1] for k in range(matrix.shape[0])):
                effects = term_effects(row, lambda rows: self._score_matrix(rows) + self._calibration.offsets)
                largest = np.argsort(-np.abs(effects), kind="stable")[:top]
                terms = [f"x{j}" if names is None else str(names[j]) for j in row.indices[largest]]
                explanations.append(list(zip(terms, effects[largest].tolist(), strict=True)))
        return explanations

    def _check_parameters(self, sample_weight: Any) -> None:
        get_backend(self.device, self.n_threads)
        check_C(self.C)
        check_choice("self_training", self.self_training, ("auto", True, False))
        parts: list[tuple[str, list[str | None], str]] = [
            ("vectorizer", ["auto"], "transform"),
            ("representation", ["auto", None], "transform"),
            ("classifier", ["auto", "svm"], "predict"),
        ]
        for name, words, method in parts:
            part = getattr(self, name)
            is_word = (part is None or isinstance(part, str)) and part in words
            if not is_word and (
                isinstance(part, type) or not (hasattr(part, "fit") and hasattr(part, method))
            ):
                choices = ", ".join(map(repr, words))
                raise ValueError(
                    f"{name} must be {choices} or an estimator with fit and {method}; got {part!r}."
                )
        if not isinstance(self.classifier, str):
            if not is_auto(self.C) and "C" not in self.classifier.get_params():
                raise ValueError(f"{type(self.classifier).__name__} has no parameter C. Leave C at 'auto'.")
            if sample_weight is not None and not has_fit_parameter(self.classifier, "sample_weight"):
                raise ValueError(f"{type(self.classifier).__name__} takes no sample_weight. Leave it out.")

    def _default_representation(self, random_state: Any) -> CommonTermsMSDA:
        return CommonTermsMSDA(
            device=self.device, n_threads=self.n_threads, random_state=random_state, verbose=self.verbose
        )

    def _fit_vectorizer(self, documents: Any) -> Block:
        self.vectorizer_: Any = None
        if not is_auto(self.vectorizer):
            self.vectorizer_ = clone(self.vectorizer)
        elif isinstance(documents, list):
            kind = ReviewVectorizer if isinstance(documents[0], str) else TermVectorizer
            # Another representation gets every column, so it gets no more than it was designed for.
            is_ours = isinstance(self.representation, str | CommonTermsMSDA | None)
            self.vectorizer_ = kind() if is_ours else kind(max_features=PAPERS_VOCABULARY)
        if self.vectorizer_ is None:
            return documents
        if _has_frozen(self.representation) and not isinstance(self.vectorizer, FrozenEstimator):
            raise ValueError(
                "A frozen representation needs a frozen vectorizer, or its columns would move. Pass "
                "vectorizer=FrozenEstimator(the one that it was fitted with)."
            )
        return canonical(fit_transform(self.vectorizer_, documents))

    def _require_memory(self, matrix: Block) -> None:
        """The solver keeps about a dozen numbers for each column and class."""
        n_columns, n_classes = matrix.shape[1], len(self.classes_)
        purpose = f"the weights of {n_columns:,} columns and {n_classes:,} classes"
        cure = "drop unused columns, or check that the labels are classes"
        require_memory(Need(100 * (n_columns + matrix.shape[0]) * (n_classes - 1), purpose, cure))

    def _fit_features(
        self, matrix: Block, rows: np.ndarray, n_source: int, pools: list[Pool], seed: int
    ) -> list[Block]:
        """Fit the representation on everything, and return the classifier's view of `rows`."""
        is_bag = looks_like_bag(matrix, vectorised=self.vectorizer_ is not None)
        if is_auto(self.representation):
            self.representation_: Any = self._default_representation(seed) if is_bag else None
        else:
            self.representation_ = None if self.representation is None else clone(self.representation)

        X = matrix if len(rows) == matrix.shape[0] else matrix[rows]
        if self.representation_ is None:
            code = None
        elif any(pool.has_more for pool in pools) and isinstance(
            self.representation_, Stack | CommonTermsMSDA
        ):
            rest = chain.from_iterable(pool.rest() for pool in pools)
            with spooled(matrix, map(self._vectorise, rest)) as blocks:
                code = self.representation_.fit(blocks).transform(X)
        elif X is matrix:
            code = fit_transform(self.representation_, X)
        else:
            code = self.representation_.fit(matrix).transform(X)
        code = _as_matrix(code)
        self._features = Features.fit(X, code, is_bag, n_source) if is_auto(self.classifier) else None
        return self._parts(X, code)

    def _fit_classifier(
        self,
        parts: list[Block],
        labels: np.ndarray,
        weights: np.ndarray,
        folds: np.ndarray,
        prior: np.ndarray | None,
    ) -> None:
        with progress_bar(self.verbose, "classifier", N_STEPS) as bar:
            training = Training(parts, labels, weights, folds, prior, bar.update)
            trained = training.run(self.classifier, self.C, self.self_training, self.n_threads)
            bar.update(bar.total - bar.n)
        self.classifier_, self._calibration, self.validation_score_, self.self_trained_ = trained
        self.C_ = getattr(trained.head, "C_" if isinstance(trained.head, LinearClassifier) else "C", None)

    def _vectorise(self, documents: Any) -> Block:
        return documents if self.vectorizer_ is None else canonical(self.vectorizer_.transform(documents))

    def _parts(self, X: Block, code: Block | None) -> list[Block]:
        return [X if code is None else code] if self._features is None else self._features.parts(X, code)

    def _matrices(self, X: Any) -> Iterator[Block]:
        documents = self._read(X, reset=False)
        n_rows = count_documents(documents)
        for start in range(0, n_rows, _ROWS_AT_ONCE):
            yield self._vectorise(
                documents if n_rows <= _ROWS_AT_ONCE else documents[start : start + _ROWS_AT_ONCE]
            )

    def _score_matrix(self, X: Block) -> np.ndarray:
        code = None if self.representation_ is None else _as_matrix(self.representation_.transform(X))
        return head_scores(self.classifier_, self._parts(X, code))

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "classifier_")
        return np.concatenate([self._score_matrix(matrix) for matrix in self._matrices(X)])

    def _term_names(self) -> np.ndarray | None:
        if self.vectorizer_ is None:
            return getattr(self, "feature_names_in_", None)
        try:
            return self.vectorizer_.get_feature_names_out()
        except AttributeError:  # a hashing vectoriser has no names
            return None


def _has_frozen(part: Any) -> bool:
    if isinstance(part, Pipeline):
        return any(_has_frozen(step) for _, step in part.steps)
    return isinstance(part, FrozenEstimator)


def _as_matrix(code: Any) -> Block | None:
    """A representation's output, which stays dense or sparse whatever its batch holds."""
    if code is None or sp.issparse(code):
        return None if code is None else canonical(code)
    code = np.asarray(code)
    if not np.isfinite(code.sum(dtype=np.float64)):
        raise ValueError("The representation gave NaN or infinity. Check its settings and its input.")
    return code


def _at_most(n_source: int, n_rows: int, n_target: int, seed: int) -> np.ndarray:
    """Every source row, and a sample of the target's."""
    target = np.random.default_rng(seed).permutation(n_rows - n_source)[:n_target]
    return np.concatenate([np.arange(n_source), n_source + np.sort(target)])
