"""Input that arrives as row blocks, and working memory that does not grow with the rows."""

import errno
import shutil
import tempfile

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone
from support import FORMS, bag_of_words, peak_bytes, row_blocks, small_sda, stopped_by_ctrl_c

from fastsda import MSDA
from fastsda._msda import estimator as _msda


class Stream:
    """A re-iterable with no length, which calls a function for each pass."""

    def __init__(self, make_blocks):
        self._make_blocks = make_blocks

    def __iter__(self):
        yield from self._make_blocks()


def through_one_buffer(X, size):
    buffer = np.empty((size, X.shape[1]), np.float32)
    for block in row_blocks(X, size):
        buffer[: block.shape[0]] = block.toarray()
        yield buffer[: block.shape[0]]


STREAMS = {
    "list": lambda X: row_blocks(X, 64),
    "single rows": lambda X: tuple(row_blocks(X.toarray(), 1)),
    "no length": lambda X: Stream(lambda: row_blocks(X, 33)),
    "mixed": lambda X: [X[:0], X[:3].tocoo(), X[3:9].toarray() > 0, X[:0].toarray(), X[9:].astype(np.int64)],
    "small reused buffer": lambda X: Stream(lambda: through_one_buffer(X, 3)),
    "large reused buffer": lambda X: Stream(lambda: through_one_buffer(X, 20)),
}


@pytest.mark.parametrize("density", [0.06, 0.5])
@pytest.mark.parametrize("kind", STREAMS)
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        *((name, (100, 60)) for name in FORMS if "sda" not in name),
        pytest.param("exact", (50, 200), id="dual"),
    ],
)
@pytest.mark.slow
def test_a_stream_fits_as_its_matrix_does(small_blocks, name, shape, kind, density):
    X, model = bag_of_words(*shape, density=density), clone(FORMS[name]).set_params(output_layers=[0, 1, 3])
    expected = model.fit_transform(X)
    assert_allclose(model.fit_transform(STREAMS[kind](X)), expected, atol=1e-4)
    assert_allclose(model.fit(STREAMS[kind](X)).transform(STREAMS[kind](X)), expected, atol=1e-4)


@pytest.mark.parametrize("density", [0.06, 0.5])
@pytest.mark.parametrize("kind", STREAMS)
def test_a_short_stream_trains_as_its_matrix_does(kind, density):
    X = bag_of_words(100, density=density)
    expected = small_sda().fit_transform(X)
    assert_allclose(small_sda().fit_transform(STREAMS[kind](X)), expected, atol=1e-5)
    assert_allclose(
        small_sda(sparse_output=True).fit_transform(STREAMS[kind](X)).toarray(), expected, atol=1e-5
    )


def test_a_long_stream_trains_as_well_as_its_matrix(small_blocks):
    X = bag_of_words(1000, density=0.2)
    whole, streamed = (small_sda(max_epochs=4).fit(rows).loss_curves_[0] for rows in (X, row_blocks(X, 90)))
    assert streamed[-1] < streamed[0]
    assert_allclose(streamed, whole, rtol=0.03)


@pytest.mark.parametrize("method", ["fit", "fit_transform", "transform"])
def test_a_generator_is_refused_unread(transformer, method):
    blocks = (block for block in row_blocks(bag_of_words(), 50))
    with pytest.raises(TypeError, match=r"generator.*Pass a list of row blocks"):
        getattr(transformer.fit(bag_of_words()), method)(blocks)
    assert len(list(blocks)) == 4


@pytest.mark.parametrize("model", [MSDA(n_layers=1), small_sda()])
@pytest.mark.parametrize("method", ["fit", "transform"])
@pytest.mark.parametrize("n_blocks", [1, 4])
def test_a_generator_in_disguise_is_refused(model, method, n_blocks):
    once = iter(row_blocks(bag_of_words(), 200 // n_blocks))
    with pytest.raises(ValueError, match="starts again from the first block"):
        getattr(clone(model).fit(bag_of_words()), method)(Stream(lambda: once))


def test_a_generator_in_disguise_loses_no_rows_where_one_pass_is_enough():
    X = bag_of_words()
    model, once = small_sda(sparse_output=True).fit(X), iter(row_blocks(X, 50))
    assert_allclose(model.transform(Stream(lambda: once)).toarray(), model.transform(X).toarray(), atol=1e-5)


@pytest.mark.parametrize("change", [-1, 1])
def test_a_stream_whose_length_changes_is_refused(transformer, change):
    X, lengths = bag_of_words(), iter(range(100, 100 + 50 * change, change))
    with pytest.raises(ValueError, match="must yield the same rows"):
        transformer.fit_transform(Stream(lambda: [X[: next(lengths)]]))


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ([], "yields no row blocks"),
        ([np.ones((0, 3))], "at least one"),
        ([np.ones((2, 3)), np.ones((2, 4))], "block 1 has 4 features, and the first has 3"),
        ([np.ones((2, 3)), np.full((2, 3), np.nan)], "block 1: X contains NaN"),
        ([np.ones((2, 3)), None], "block 1"),
        ([np.ones(3)], "block 0: Expected 2D"),
        ([["good", "bad"]], "Vectorise it first"),
        ([pd.DataFrame({"a": [1], "b": [0]}), pd.DataFrame({"b": [1], "a": [0]})], "other column names"),
    ],
)
def test_a_bad_block_is_named(transformer, blocks, message):
    with pytest.raises(ValueError, match=message):
        transformer.fit(Stream(lambda: blocks))


@pytest.mark.parametrize(
    ("model", "n_passes"),
    [
        (MSDA(n_layers=1), 2),
        (MSDA(n_layers=2), 3),
        (MSDA(n_layers=5), 3),
        (MSDA(n_layers=5, n_pivots=20, block_size=20), 2 + 2 * 3),
        (MSDA(n_layers=1, rank=8), 5),
        (MSDA(n_layers=5, rank=8), 6),
    ],
)
def test_a_fit_makes_only_the_documented_passes(model, n_passes):
    X, passes = bag_of_words(), []
    model.fit(Stream(lambda: passes.append(None) or row_blocks(X, 50)))
    assert len(passes) == n_passes


@pytest.mark.parametrize("source", ["stream", "sparse", "dense"])
@pytest.mark.slow
def test_working_memory_does_not_grow_with_the_rows(monkeypatch, scratch_on_disk, each_form, source):
    for module in ("base", "stream"):
        monkeypatch.setattr(f"fastsda._rows.{module}.BLOCK_CELLS", 2**16)
    if hasattr(each_form, "max_epochs"):
        each_form.set_params(max_epochs=1, batch_size=512)
    block, peaks = bag_of_words(1000, 100, density=0.5 if source == "dense" else 0.06), []
    for n_blocks in (5, 25):
        X = [block] * n_blocks if source == "stream" else sp.vstack([block] * n_blocks)
        peaks.append(peak_bytes(each_form.fit, X.toarray() if source == "dense" else X))
    assert (peaks[1] - peaks[0]) / 20_000 < 16  # room for a row's number, not for its values


@pytest.fixture
def temporary_files(monkeypatch, tmp_path, scratch_on_disk):
    """The files that a fit opens. At the end, each must be closed and gone."""
    files, create = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **named: files.append(create(**named)) or files[-1])
    yield files
    assert all(file.closed for file in files)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("chosen", [None, [-1], [2, 5], [3]])
@pytest.mark.parametrize("settings", [{}, {"rank": 8}, {"n_pivots": 20}, {"dtype": np.float64}])
def test_the_temporary_file_changes_nothing(request, small_blocks, settings, chosen):
    X, model = bag_of_words(), MSDA(n_layers=5, output_layers=chosen, random_state=0, **settings)
    expected = model.fit_transform(X)
    files = request.getfixturevalue("temporary_files")
    assert_allclose(model.fit(X).transform(X), expected, atol=1e-5)
    assert len(files) == 1
    assert_allclose(model.fit_transform(X), expected, atol=1e-5)


def test_a_layers_output_goes_to_disk_when_memory_is_short(monkeypatch):
    files, create = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **named: files.append(create(**named)) or files[-1])
    MSDA(n_layers=3).fit(bag_of_words())
    assert not files
    monkeypatch.setattr("fastsda._backends.cpu.backend.available_memory", lambda: 100_000)
    MSDA(n_layers=3).fit(bag_of_words())
    assert len(files) == 1


def test_two_layers_need_no_temporary_file(temporary_files):
    MSDA(n_layers=2).fit(bag_of_words())
    assert not temporary_files


def test_the_temporary_file_goes_after_an_error(monkeypatch, temporary_files):
    solve = _msda.solve_square
    monkeypatch.setattr(_msda, "solve_square", lambda problem: 1 / 0 if temporary_files else solve(problem))
    with pytest.raises(ZeroDivisionError):
        MSDA().fit(bag_of_words())
    assert len(temporary_files) == 1


def test_the_temporary_file_goes_after_ctrl_c(monkeypatch, temporary_files):
    solve = _msda.solve_square

    def endless_once_the_file_is_open(problem):
        while temporary_files:
            solve(problem)
        return solve(problem)

    monkeypatch.setattr(_msda, "solve_square", endless_once_the_file_is_open)
    with stopped_by_ctrl_c(delay=0.5):
        MSDA().fit(bag_of_words())
    assert len(temporary_files) == 1


def test_too_little_disk_names_the_cure(monkeypatch, temporary_files):
    usage = shutil.disk_usage(".")._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    with pytest.raises(OSError, match="Point TMPDIR at a larger disk") as caught:
        MSDA().fit(bag_of_words())
    assert caught.value.errno == errno.ENOSPC
