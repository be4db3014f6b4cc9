"""The dual solver against scikit-learn's, and its kernel's door."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from support import bag_of_words

from fastsda._backends.cpu import CpuBackend
from fastsda._classifier.features import presence, unit_rows
from fastsda._kernels import dual
from fastsda._linear import StoredTerms, StreamedRows, solvers
from fastsda._linear.streamed import solve_streamed

SPARSE = sp.csr_array(normalize(bag_of_words(150, 80, density=0.1)))


@pytest.mark.parametrize("n_problems", [1, 3, 2 * dual.LANES + 1])
@pytest.mark.parametrize("n_dense", [0, 5])
def test_soft_labels_give_the_weights_of_linear_svc(n_problems, n_dense, monkeypatch, instruction_set):
    monkeypatch.setattr(solvers, "_TOLERANCE", 1e-4)
    rng = np.random.default_rng(0)
    dense = rng.normal(scale=0.2, size=(150, n_dense))
    positive, negative = rng.random((2, n_problems, 150)) * (rng.random((2, n_problems, 150)) < 0.6)
    solver = solvers.DualSolver(CpuBackend(2), SPARSE, dense)
    solutions, scores = solver.solve(positive, negative, None)

    X = np.hstack([SPARSE.toarray(), dense])
    for k in {0, n_problems - 1}:
        theirs = LinearSVC(dual=False, tol=1e-10)
        theirs.fit(np.vstack([X, X]), np.repeat([1, 0], 150), sample_weight=np.r_[positive[k], negative[k]])
        assert_allclose(solver.by_feature(solutions)[k], np.r_[theirs.coef_[0], theirs.intercept_], atol=5e-3)
        assert_allclose(scores[k], theirs.decision_function(X), atol=5e-3)


def rows(**changed):
    arguments = {
        "sparse": (np.ones(3, np.float32), np.array([0, 1, 2], np.int32), np.array([0, 1, 3], np.int32)),
        "n_sparse": 3,
        "dense": np.ones((2, 1), np.float32),
        "squared_lengths": np.ones(2, np.float32),
        "orders": np.array([[1, 0]], np.int32),
    }
    return dual.DualProblem(**arguments | changed)


@pytest.mark.parametrize(
    "changed",
    [
        {"n_sparse": 2},
        {"dense": np.ones((1, 1), np.float32)},
        {"squared_lengths": np.ones(1, np.float32)},
        {"orders": np.array([[2, 0]], np.int32)},
        {"orders": np.empty((0, 2), np.int32)},
        {"sparse": (np.ones(2, np.float32), np.array([0, 1], np.int32), np.array([0, 1, 3], np.int32))},
    ],
)
def test_rows_that_do_not_fit_together_are_refused(changed):
    with pytest.raises(ValueError, match="fit together"):
        rows(**changed)


@pytest.mark.parametrize("short", range(3))
def test_costs_of_another_length_are_refused(short):
    arrays = [np.zeros((1, 1 if k == short else 2, 1), np.float32) for k in range(3)]
    with pytest.raises(ValueError, match="do not match"):
        rows().solve(*arrays, tolerance=0.1, max_sweeps=1, n_threads=1)


@pytest.mark.parametrize("n_problems", [1, 5, 20])
def test_the_streamed_solver_reaches_the_solution_in_memory(n_problems, instruction_set, monkeypatch):
    monkeypatch.setattr("fastsda._linear.streamed.N_SWEEPS", 100)
    monkeypatch.setattr("fastsda._linear.streamed._MAX_CHUNK_ROWS", 3)
    monkeypatch.setattr(solvers, "_TOLERANCE", 1e-5)
    rng = np.random.default_rng(n_problems)
    sizes = rng.uniform(1, 3, SPARSE.shape[1]).astype(np.float32)
    labels, weights = rng.random((150, n_problems)), rng.random(150)
    X = unit_rows(presence(SPARSE, sizes), padding=2)
    solver = solvers.DualSolver(CpuBackend(1), X, np.empty((150, 0)))
    solutions, _ = solver.solve(weights * labels.T, weights * (1 - labels.T), None)

    with StoredTerms(X.shape[1]) as terms:
        for batch in np.split(np.arange(150), [1, 100]):
            terms.add(X[batch].indices, X[batch].indptr, batch)
        centres = np.zeros((n_problems, X.shape[1] + 1))
        found = solve_streamed(StreamedRows(terms, sizes, 2, labels, weights), 1, centres, 2, float)
    assert_allclose(found, solver.by_feature(solutions), atol=1e-3)


def test_stored_rows_and_weights_that_do_not_fit_are_refused():
    indices, starts = np.array([0, 3], np.int32), np.array([0, 2], np.int32)
    with pytest.raises(ValueError, match="fit together"):
        dual.unit_values(indices, starts, np.ones(3, np.float32), 1)
    costs = [np.zeros((2, 1, 1), np.float32) for _ in range(3)]
    with pytest.raises(ValueError, match="weights do not match"):
        rows().sweep(*costs, np.zeros((1, 4, 1), np.float32), n_threads=1)
