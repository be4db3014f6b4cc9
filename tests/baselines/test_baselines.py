"""The compared methods: that they adapt, and that their parts match independent computations."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from scipy.optimize import approx_fprime
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC
from support import bag_of_words

import fastsda
from fastsda import Unlabeled
from fastsda._backends import get_backend
from fastsda.baselines import CODA, MCT, SCL, SFA, TransductiveSVM
from fastsda.baselines._coda import correlations
from fastsda.baselines._pivots import _RELATIVE_PENALTY, mutual_information, pivot_predictors
from fastsda.baselines._views import ViewProblem
from fastsda.datasets import make_reviews

N_SHARED, N_OWN = 10, 30
Y = np.arange(300) % 2


def domain(number, y=Y, seed=0):
    """Shared terms, then those of domain 0, then those of domain 1. Each term leans to one class."""
    column = np.arange(N_SHARED + 2 * N_OWN)
    used = (column < N_SHARED) | ((column - N_SHARED) // N_OWN == number)
    rates = np.where(column % (y.max() + 1) == y[:, None], 0.4, 0.1) * used
    return sp.csr_array(np.random.default_rng([number, seed]).random(rates.shape) < rates, dtype=np.float64)


SOURCE, TARGET, TEST = domain(0), domain(1), domain(1, seed=1)
MODELS = [
    SCL(n_components=3, random_state=0),
    SFA(n_components=3, random_state=0),
    MCT(n_components=3, n_rounds=3, random_state=0),
    CODA(n_rounds=3, random_state=0),
    TransductiveSVM(random_state=0),
]


def name_of(model):
    return type(model).__name__


@pytest.fixture(scope="module", params=MODELS, ids=name_of)
def fitted(request):
    return clone(request.param).fit(SOURCE, Y, X_target=TARGET)


def test_the_package_exposes_the_module_lazily():
    assert fastsda.__getattr__("baselines").SCL is SCL


def test_learns_terms_that_only_the_target_has(fitted):
    unadapted = LinearSVC(C=0.1).fit(SOURCE, Y).score(TEST, Y)
    assert fitted.score(TEST, Y) > unadapted + 0.05
    own = fitted.coef_[0, -N_OWN:]
    assert np.mean((own > 0) == np.arange(N_OWN) % 2) >= 0.9


def test_predictions_follow_one_linear_score(fitted):
    scores = fitted.decision_function(TEST)
    assert_allclose(scores, TEST @ fitted.coef_[0] + fitted.intercept_)
    assert_array_equal(fitted.predict(TEST), scores > 0)
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).decision_function(TEST), scores)


def test_sample_domain_is_another_spelling_of_the_target(fitted):
    X, y, domains = sp.vstack([SOURCE, TARGET]).toarray(), [*Y, *[None] * 300], np.repeat([1, -2], 300)
    model = clone(fitted).fit(X, y, sample_domain=domains)
    assert_allclose(model.coef_, fitted.coef_)
    assert model.score(X, y, sample_domain=domains) == fitted.score(SOURCE, Y)


def test_refuses_other_input_than_it_was_fitted_on(fitted):
    with pytest.raises(ValueError, match="features"):
        fitted.predict(TEST[:, :5])
    with pytest.raises(ValueError, match="same kind"):
        fitted.predict(["a text"])
    with pytest.raises(NotFittedError):
        clone(fitted).predict(TEST)


@pytest.mark.parametrize("model", MODELS, ids=name_of)
def test_fits_without_a_target(model):
    assert clone(model).fit(SOURCE, Y).score(domain(0, seed=1), Y) > 0.93


@pytest.mark.parametrize("model", MODELS, ids=name_of)
def test_rows_without_weight_do_not_teach(model):
    X, y, weights = sp.vstack([SOURCE, SOURCE, SOURCE]), np.r_[Y, 1 - Y, 1 - Y], np.repeat([1, 0, 0], 300)
    assert clone(model).fit(X, y, X_target=TARGET, sample_weight=weights).score(TEST, Y) > 0.85


def test_takes_texts_and_any_labels():
    books, kitchen = make_reviews(150, domains=["books", "kitchen"], n_unlabeled=0, random_state=0).values()
    model = SFA(random_state=0).fit(
        books.X_train, np.array(["bad", "good"])[books.y_train], X_target=kitchen.X_train
    )
    vectorizer = CountVectorizer(ngram_range=(1, 2), max_features=5000, binary=True)
    X = vectorizer.fit_transform(books.X_train + kitchen.X_train)
    on_matrices = SFA(random_state=0).fit(X[:150], books.y_train, X_target=X[150:])
    assert_array_equal(model.predict(kitchen.X_train) == "good", on_matrices.predict(X[150:]))


@pytest.mark.parametrize("model", MODELS[:3], ids=name_of)
def test_projections_take_three_classes(model):
    y = np.arange(300) % 3
    model = clone(model).fit(domain(0, y), y, X_target=domain(1, y))
    assert model.decision_function(TEST).shape == (300, 3)
    assert model.score(domain(1, y, seed=1), y) > 0.75


def test_C_is_chosen_on_the_source():
    y = (np.arange(300) % 4 == 0).astype(int)  # too small a C leaves only the majority class
    assert SFA(C=[1e-9, 0.1], random_state=0).fit(domain(0, y), y, X_target=TARGET).C_ == 0.1


def test_works_in_a_grid_search():
    search = GridSearchCV(SFA(C=0.1), {"n_components": [3]}, cv=2).fit(SOURCE, Y, X_target=Unlabeled(TARGET))
    assert search.score(TEST, Y) > 0.85


@pytest.mark.parametrize("shape", [(80, 20), (20, 80)])
def test_pivot_predictors_are_ridge_regressions_on_the_other_terms(shape):
    X, pivots = bag_of_words(*shape, density=0.2).astype(np.float64), np.array([0, 3, 7])
    weights = pivot_predictors(get_backend("cpu", 1), X, pivots)
    for pivot, found in zip(pivots, weights.T, strict=True):
        masked = X.toarray() * (np.arange(shape[1]) != pivot)
        ridge = Ridge(_RELATIVE_PENALTY * X.nnz / shape[1]).fit(masked, X.toarray()[:, pivot])
        assert_allclose(found, ridge.coef_, atol=1e-10)


def test_mutual_information_matches_scikit_learn():
    expected = [mutual_info_score(column, Y) for column in SOURCE.toarray().T.astype(int)]
    assert_allclose(mutual_information(SOURCE, np.eye(2)[Y], count_absence=True), expected, atol=1e-10)


def test_scl_pivots_are_the_shared_terms_that_tell_most_about_the_label():
    information = [mutual_info_score(column, Y) for column in SOURCE.toarray().T[:N_SHARED].astype(int)]
    model = SCL(n_pivots=4, scale=2, C=0.1).fit(SOURCE, Y, X_target=TARGET)
    assert set(model.pivots_) == set(np.argsort(information)[-4:])
    assert np.abs(SOURCE @ model.components_.T).sum() == pytest.approx(2 * SOURCE.sum())


def test_sfa_pivots_tell_least_about_the_domain():
    target = TARGET.toarray()
    target[:, :3] = 1
    assert_array_equal(SFA(n_pivots=7, C=0.1).fit(SOURCE, Y, X_target=target).pivots_, range(3, N_SHARED))


def test_sfa_components_are_eigenvectors_of_the_whole_graph():
    model = SFA(n_components=3, C=0.1).fit(SOURCE, Y, X_target=TARGET)
    X, is_pivot = sp.vstack([SOURCE, TARGET]).toarray(), np.arange(SOURCE.shape[1]) < N_SHARED
    graph = X.T @ X * (is_pivot[:, None] != is_pivot)
    vectors = np.linalg.eigh(graph / np.sqrt(np.outer(graph.sum(axis=1), graph.sum(axis=0))))[1][:, -3:]
    assert subspace_angles(model.components_.T, vectors * ~is_pivot[:, None]).max() < 1e-6


def test_mct_labels_only_rows_on_which_its_source_domains_agree():
    def n_labelled(second_labels):
        X, y, domains = sp.vstack([SOURCE, SOURCE]), np.r_[Y, second_labels], np.repeat([0, 1], 300)
        model = MCT(n_rounds=1, C=0.1).fit(X, y, X_target=TARGET, sample_domain=domains)
        return np.sum(model.pseudo_labels_ >= 0)

    assert n_labelled(Y) > 250
    assert n_labelled(1 - Y) == 0


def test_coda_splits_the_features_and_labels_the_target_well():
    model = CODA(n_rounds=3, random_state=0).fit(SOURCE, Y, X_target=TARGET)
    assert model.view_coefs_.any(axis=1).all()
    assert not model.view_coefs_.all(axis=0).any()
    labelled = model.pseudo_labels_ >= 0
    assert labelled.sum() > 50
    assert np.mean(model.pseudo_labels_[labelled] == Y[labelled]) > 0.9


@pytest.mark.parametrize("seed", [0, 4])
def test_coda_does_not_slide_into_one_class(seed):
    model = CODA(n_rounds=3, C=0.1, random_state=seed).fit(SOURCE, Y, X_target=TARGET)
    assert np.sum(model.pseudo_labels_ == 0) == np.sum(model.pseudo_labels_ == 1)
    assert model.score(TEST, Y) > 0.8


def test_coda_without_a_target_is_logistic_regression():
    expected = LogisticRegression(C=0.3, solver="liblinear", tol=1e-8).fit(SOURCE.toarray(), Y)
    assert_allclose(CODA(C=0.3).fit(SOURCE, Y).coef_, expected.coef_, atol=1e-3)


def test_coda_correlations_are_pearsons():
    found, n_used = correlations(SOURCE, Y, np.ones(300)), N_SHARED + N_OWN
    assert_allclose(found[:n_used], np.corrcoef(Y, SOURCE.toarray().T[:n_used])[0, 1:])
    assert not found[n_used:].any()


def test_coda_gradient_matches_finite_differences():
    X, rng = SOURCE[:, :8], np.random.default_rng(0)
    problem = ViewProblem(X[:50], 2.0 * Y[:50] - 1, np.full(50, 0.02), X[50:], rng.random(8) / 10, 0.1, 1.0)
    # Views so alike are sure of the same rows, which brings in the expandability penalty.
    weights = np.vstack([np.full((8, 2), 2.0), [0.01, 0.01]]) + rng.normal(size=(9, 2)) / 10
    weights[4:8] /= 50
    assert problem._expansion_shortfall(X[50:] @ weights[:-1] + weights[-1])[0] > 0
    numeric = approx_fprime(weights.ravel(), lambda w: problem.objective(w.reshape(9, 2), 0.01)[0], 1e-7)
    assert_allclose(problem.objective(weights, 0.01)[1].ravel(), numeric, atol=1e-5)


def test_transductive_svm_ends_where_neither_weights_nor_labels_can_improve():
    model = TransductiveSVM(C=0.1, positive_share=0.4, unlabeled_weight=0.5)
    model.fit(SOURCE, Y, X_target=TARGET[:150], X_unlabeled=TARGET[150:200])
    labels, scores = model.pseudo_labels_, model.decision_function(TARGET[:200])
    assert labels.sum() == 80
    assert scores[labels == 1].min() >= scores[labels == 0].max()
    svm = LinearSVC(C=0.1, tol=1e-8).fit(
        sp.vstack([SOURCE, TARGET[:200]]).toarray(), np.r_[Y, labels], np.repeat([1, 0.75], [300, 200])
    )
    assert_allclose(model.coef_, svm.coef_, atol=2e-3)


@pytest.mark.parametrize(
    ("method", "parameter", "value"),
    [
        (SCL, "n_pivots", 0),
        (SCL, "scale", 0),
        (SCL, "C", -1),
        (SFA, "n_components", 2.5),
        (SFA, "min_df", None),
        (MCT, "n_members", 1),
        (MCT, "n_rounds", 0),
        (CODA, "confidence", 0.5),
        (CODA, "confidence", 1),
        (CODA, "l1", -1),
        (TransductiveSVM, "positive_share", 1),
        (TransductiveSVM, "unlabeled_weight", 0),
    ],
)
def test_bad_parameters_are_named(method, parameter, value):
    with pytest.raises(ValueError, match=f"^{parameter}.* must be"):
        method(**{parameter: value}).fit(SOURCE, Y)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        (CODA, {"y": np.arange(300) % 3}, "Only binary"),
        (TransductiveSVM, {"y": np.arange(300) % 3}, "Only binary"),
        (SCL, {"y": np.zeros(300)}, "only one class"),
        (SCL, {"y": Y[1:]}, "300 rows and 299 labels"),
        (SCL, {"X_target": TARGET[:, :5]}, "features|columns"),
        (SCL, {"X_target": ["a text"]}, "text"),
        (SFA, {"X_target": TARGET[:3]}, "Lower min_df"),
        (SFA, {"sample_weight": -np.ones(300)}, "not be negative"),
    ],
)
def test_bad_data_is_refused_and_leaves_no_model(method, arguments, message):
    model = method()
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": SOURCE, "y": Y} | arguments)
    with pytest.raises(NotFittedError):
        model.predict(TEST)
