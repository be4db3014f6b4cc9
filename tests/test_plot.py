"""The figures show the numbers that they are given."""

import io

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from fastsda import plot

mpl.use("agg")


@pytest.fixture
def ax():
    return Figure().subplots()


def test_transfer_losses_leave_out_the_diagonal(ax):
    plot.transfer_losses({"a": [[9, 0.02], [-0.01, 9]]}, ["books", "dvd"], ax=ax)
    assert [bar.get_height() for bar in ax.patches] == [2, -1]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["books\n→ dvd", "dvd\n→ books"]


def test_without_axes_a_new_figure_is_made():
    ax = plot.transfer_ratios({"a": 1.5, "b": 0.75})
    assert [bar.get_y() + bar.get_height() for bar in ax.patches] == [1.5, 0.75]
    pyplot.close(ax.figure)


def test_feature_reuse_leaves_out_unused_features(ax):
    counts = np.array([[4000, 7], [3, 0]])
    plot.feature_reuse(counts, ax=ax)
    assert {text.get_position(): text.get_text() for text in ax.texts} == {(1, 0): "7", (0, 1): "3"}
    assert counts[0, 0] == 4000


@pytest.mark.parametrize(
    ("draw", "points"),
    [
        (plot.proxy_a_distances, [1.5, 1.75]),
        (plot.ratio_by_in_domain_ratio, [1.5, 1.75]),
        (plot.ratio_by_time, [[1, 1.5], [10, 1.25]]),
        (plot.ratio_by_features, [[5000, 1.5]]),
    ],
)
def test_points_and_names_stay_as_given(ax, draw, points):
    assert draw({r"_$\nonsense$": points}, ax=ax) is ax
    assert ax.lines[0].get_xydata().tolist() == np.atleast_2d(points).tolist()
    assert len(ax.get_legend().texts) == 1
    ax.figure.savefig(io.BytesIO())  # as mathematics, the name would not parse


@pytest.mark.parametrize("curves", [{}, [1, 2], {"a": [1, 2]}, {"a": [[1, np.nan]]}])
def test_bad_input_is_named(ax, curves):
    with pytest.raises(ValueError, match="curves"):
        plot.ratio_by_time(curves, ax=ax)
