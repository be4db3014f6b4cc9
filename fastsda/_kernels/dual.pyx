"""Squared-hinge problems on the same rows, by dual coordinate descent. simd/dual.h has the equations."""

cimport cython
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from fastsda._kernels.dual_routines cimport FEW_LANES, MAX_LANES, Design, Dual, Problems, is_settled
from fastsda._kernels.machine cimport dual_routines
from fastsda._kernels.threads cimport Loop, interrupted, threads_for

import numpy as np

LANES = FEW_LANES
WIDE_LANES = MAX_LANES


cdef class Groups(Loop):
    """Groups of problems, each in the lanes of one vector."""

    cdef const Dual* routines
    cdef Design design
    cdef const int32_t[:, ::1] orders
    cdef const float[:, :, ::1] positive, negative
    cdef float[:, :, ::1] duals

    def __cinit__(
        self,
        DualProblem problem,
        const float[:, :, ::1] positive,
        const float[:, :, ::1] negative,
        float[:, :, ::1] duals,
    ):
        self.routines = dual_routines()
        self.design, self.orders = problem.design, problem.orders
        self.positive, self.negative, self.duals = positive, negative, duals


@cython.final
cdef class SolvedGroups(Groups):
    cdef const float[:, :, ::1] centres
    cdef float tolerance
    cdef int max_sweeps
    cdef float[:, ::1] weights  # a row for each thread
    cdef float[:, :, ::1] scores
    cdef unsigned char[::1] settled

    cdef void process(self, Py_ssize_t group, int thread) noexcept nogil:
        cdef int lanes = self.duals.shape[2], done
        cdef const int32_t* order
        cdef Problems problems = Problems(
            &self.positive[group, 0, 0], &self.negative[group, 0, 0], &self.duals[group, 0, 0],
            &self.weights[thread, 0], lanes,
        )
        if self.centres is None:
            memset(problems.weights, 0, self.weights.shape[1] * sizeof(float))
        else:
            memcpy(problems.weights, &self.centres[group, 0, 0], self.weights.shape[1] * sizeof(float))
        self.routines.add_rows(lanes, self.design, problems)
        for done in range(self.max_sweeps):
            if self.settled[group] or interrupted(&self.interrupt):
                break
            order = &self.orders[done % self.orders.shape[0], 0]
            self.settled[group] = is_settled(
                self.routines.sweep(lanes, self.design, order, problems), self.tolerance
            )
        self.routines.score_rows(lanes, self.design, problems.weights, &self.scores[group, 0, 0])


@cython.final
cdef class SweptGroups(Groups):
    cdef float[:, :, ::1] weights

    cdef void process(self, Py_ssize_t group, int thread) noexcept nogil:
        cdef int lanes = self.duals.shape[2]
        cdef Problems problems = Problems(
            &self.positive[0, group, 0], &self.negative[0, group, 0], &self.duals[0, group, 0],
            &self.weights[group, 0, 0], self.duals.shape[1] * lanes,
        )
        self.routines.sweep(lanes, self.design, &self.orders[0, 0], problems)


cdef class DualProblem:
    """Sparse columns, as (values, indices, starts), beside dense ones and a column of ones."""

    cdef Design design
    cdef const int32_t[:, ::1] orders
    cdef tuple kept_alive

    def __init__(self, tuple sparse, Py_ssize_t n_sparse, dense, squared_lengths, orders):
        """Sweeps take the rows in each of `orders` in turn."""
        values, indices, starts = sparse
        n_rows = len(starts) - 1
        if not (
            0 < n_rows == len(dense) == len(squared_lengths) == orders.shape[1]
            and _within(orders, n_rows) and len(orders) > 0
            and len(values) == len(indices) and _are_rows(indices, starts, n_sparse)
        ):
            raise ValueError("The rows' arrays do not fit together.")
        cdef const float[::1] value_view = values, length_view = squared_lengths
        cdef const int32_t[::1] index_view = indices, start_view = starts
        cdef const float[:, ::1] dense_view = dense
        self.design.values = self.design.dense = self.design.squared_lengths = &length_view[0]  # if empty
        self.design.indices = self.design.starts = &start_view[0]
        if len(values):
            self.design.values = &value_view[0]
            self.design.indices = &index_view[0]
        if dense.size:
            self.design.dense = &dense_view[0, 0]
        self.design.n_rows = n_rows
        self.design.n_sparse = n_sparse
        self.design.n_dense = dense.shape[1]
        self.orders = orders
        self.kept_alive = (sparse, dense, squared_lengths)

    def solve(
        self,
        const float[:, :, ::1] positive,
        const float[:, :, ::1] negative,
        float[:, :, ::1] duals,
        *,
        float tolerance,
        int max_sweeps,
        int n_threads,
        const float[:, :, ::1] centres=None,
    ):
        """Improve `duals` in place. Returns the scores, and whether each group of problems settled.

        The arrays are groups by rows by lanes, with 1, `LANES` or `WIDE_LANES`. Threads share out groups.
        The penalty is on the distance from `centres`, which are groups by columns by lanes, or else zero.
        """
        cdef Py_ssize_t n_groups = duals.shape[0]
        cdef int lanes = duals.shape[2]
        cdef Design X = self.design
        shape = n_groups, X.n_rows, lanes
        fits = np.shape(positive) == np.shape(negative) == np.shape(duals) == shape
        if not fits or lanes not in (1, FEW_LANES, MAX_LANES):
            raise ValueError("The costs do not match the rows.")
        if centres is not None:
            self.check_weights(np.shape(centres), n_groups, lanes)
        n_threads = self.useful_threads(n_groups, n_threads)
        cdef SolvedGroups groups = SolvedGroups(self, positive, negative, duals)
        groups.centres = centres
        groups.tolerance, groups.max_sweeps = tolerance, max_sweeps
        groups.weights = np.empty((n_threads, (X.n_sparse + X.n_dense + 1) * lanes), np.float32)
        groups.scores = np.empty(shape, np.float32)
        groups.settled = np.zeros(n_groups, np.uint8)
        groups.run(n_groups, n_threads)
        return np.asarray(groups.scores), np.asarray(groups.settled).view(bool)

    def sweep(
        self,
        const float[:, :, ::1] positive,
        const float[:, :, ::1] negative,
        float[:, :, ::1] duals,
        float[:, :, ::1] weights,
        *,
        int n_threads,
    ):
        """One step for each row, which moves `duals` and `weights` in place. These may hold other rows too.

        `weights` is groups by columns by lanes, and the others are rows by groups by lanes.
        """
        cdef Py_ssize_t n_groups = duals.shape[1]
        cdef int lanes = duals.shape[2]
        shape = self.design.n_rows, n_groups, lanes
        fits = np.shape(positive) == np.shape(negative) == np.shape(duals) == shape
        if not fits or lanes not in (1, FEW_LANES, MAX_LANES):
            raise ValueError("The costs do not match the rows.")
        self.check_weights(np.shape(weights), n_groups, lanes)
        cdef SweptGroups groups = SweptGroups(self, positive, negative, duals)
        groups.weights = weights
        groups.run(n_groups, self.useful_threads(n_groups, n_threads))

    cdef int check_weights(self, tuple shape, Py_ssize_t n_groups, int lanes) except -1:
        if shape != (n_groups, self.design.n_sparse + self.design.n_dense + 1, lanes):
            raise ValueError("The weights do not match the columns.")
        return 0

    cdef int useful_threads(self, Py_ssize_t n_groups, int n_threads) noexcept:
        cdef Py_ssize_t n_values = self.design.starts[self.design.n_rows]
        n_values += self.design.n_rows * self.design.n_dense
        return max(1, min(threads_for(10.0 * n_groups * n_values, n_threads), n_groups))


def unit_values(const int32_t[::1] indices, const int32_t[::1] starts, const float[::1] sizes, float padding):
    """The values of rows that were kept as indices alone, and each row's squared length.

    A value is its column's size, over the root of `padding` plus the squares of the row's sizes.
    """
    if not (padding > 0 and _are_rows(np.asarray(indices), np.asarray(starts), sizes.shape[0])):
        raise ValueError("The rows' arrays do not fit together.")
    cdef Py_ssize_t row, n_rows = starts.shape[0] - 1
    cdef float[::1] values = np.empty(indices.shape[0], np.float32)
    cdef float[::1] squared_lengths = np.zeros(n_rows, np.float32)
    cdef const Dual* routines = dual_routines()
    cdef int32_t start
    with nogil:
        for row in range(n_rows):
            start = starts[row]
            if starts[row + 1] > start:
                squared_lengths[row] = routines.fill_unit_row(
                    &indices[start], starts[row + 1] - start, &sizes[0], padding, &values[start]
                )
    return np.asarray(values), np.asarray(squared_lengths)


def _are_rows(indices, starts, n_columns):
    are_ordered = len(starts) > 0 and starts[0] == 0 and (np.diff(starts) >= 0).all()
    return are_ordered and starts[len(starts) - 1] <= len(indices) and _within(indices, n_columns)


def _within(indices, length):
    return indices.size == 0 or 0 <= indices.min() <= indices.max() < length
