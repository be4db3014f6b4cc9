"""MSDA and SDA as scikit-learn transformers."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks
from support import bag_of_words, row_blocks

from fastsda import MSDA, SDA
from fastsda._input.matrix import canonical


class SquashingSDA(SDA):
    """The checks feed any numbers, and SDA takes only those from 0 to 1."""

    def _open(self, X, *, reset):
        super()._open(X, reset=reset)  # the real validation, on the real input
        matrix = canonical(X)
        squashed = abs(matrix).tanh() if sp.issparse(matrix) else np.tanh(np.abs(matrix, dtype=float))
        return super()._open(
            pd.DataFrame(squashed, columns=X.columns) if hasattr(X, "columns") else squashed, reset=False
        )

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = False
        return tags


CHECKED = [
    MSDA(n_layers=2),
    MSDA(n_layers=2, n_pivots=2, block_size=2, dtype=np.float64),
    MSDA(n_layers=2, rank=2),
    SquashingSDA(hidden_layer_sizes=(5, 3), max_epochs=2),
]


@pytest.mark.parametrize("estimator", CHECKED, ids=["exact", "pivots", "low rank", "sda"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_check_estimator(estimator):
    estimator_checks.check_estimator(estimator)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_sda_itself_fails_only_the_checks_that_feed_it_values_above_one():
    results = estimator_checks.check_estimator(SDA(hidden_layer_sizes=(5, 3), max_epochs=2), on_fail=None)
    for error in (result["exception"] for result in results if result["status"] == "failed"):
        assert "Binarise it" in f"{error} {error.__cause__} {error.__context__}"


@pytest.mark.parametrize("estimator", [CHECKED[0], CHECKED[-1]], ids=["msda", "sda"])
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_checks_of_names_and_frames(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, clone(estimator))


@pytest.mark.parametrize("split", [lambda frame: frame, lambda frame: row_blocks(frame, 70)])
def test_a_frame_comes_out_with_named_columns(transformer, split):
    frame = pd.DataFrame(bag_of_words().toarray()).add_prefix("word")
    expected = clone(transformer).set_params(output_layers=[0, 2]).fit_transform(split(frame))
    out = (
        transformer.set_params(output_layers=[0, 2])
        .set_output(transform="pandas")
        .fit_transform(split(frame))
    )
    assert list(out.columns[[0, 59, 60]]) == ["word0", "word59", f"{type(transformer).__name__.lower()}2_0"]
    assert_array_equal(out, expected)
    with pytest.raises(ValueError, match="same order"):
        transformer.transform(split(frame.iloc[:, ::-1]))


def test_transform_needs_a_fit(transformer):
    with pytest.raises(NotFittedError):
        transformer.transform(bag_of_words())


def test_progress_goes_to_standard_error_only_if_asked(each_form, capsys):
    each_form.fit(bag_of_words())
    assert capsys.readouterr() == ("", "")
    each_form.set_params(verbose=True).fit(bag_of_words())
    out, err = capsys.readouterr()
    assert out == ""
    assert "100%" in err
    assert "left" in err
    assert ("layer 3 of 3" if isinstance(each_form, MSDA) else "layer 2, epoch 2, loss") in err


def test_importing_the_unbuilt_source_says_what_to_do(tmp_path):
    source = Path(__file__).parents[2] / "fastsda"
    shutil.copytree(source, tmp_path / "fastsda", ignore=shutil.ignore_patterns("__pycache__", "datasets"))
    # Without site-packages, where an editable install would take the import over.
    command = [sys.executable, "-S", "-E", "-c", "import fastsda"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "ImportError: fastsda was imported from its source folder" in result.stderr
    assert "pip install ." in result.stderr
