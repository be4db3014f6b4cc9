"""The figures show the numbers that they are given."""

import io
from itertools import pairwise

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from fastsda import plot

mpl.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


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


def drawn_labels(axis):
    axis.figure.draw_without_rendering()
    low, high = sorted(axis.get_view_interval())
    labels = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=True)
    return [label for place, label in labels if low <= place <= high and label.get_text()]


def overlaps(texts):
    return [
        (a.get_text(), b.get_text())
        for a, b in pairwise(texts)
        if a.get_window_extent().overlaps(b.get_window_extent())
    ]


def losses(domains, **options):
    methods = {f"method {k}": np.full((len(domains),) * 2, 0.01 * k) for k in range(2)}
    return plot.transfer_losses(methods, domains, **options)


LONG = [f"kitchen, housewares and other goods {k}" for k in range(14)]
#: Each with the number of its names.
NAMED = {
    "benchmark": (lambda **options: losses(["books", "dvd", "electronics", "kitchen"], **options), 12),
    "many domains": (lambda **options: losses([f"domain {k}" for k in range(7)], **options), 42),
    "long domains": (lambda **options: losses(LONG[:3], **options), 6),
    "long methods": (lambda **options: plot.transfer_ratios(dict.fromkeys(LONG, 1.25), **options), 14),
}
NUMBERED = {
    "wide table": lambda **options: plot.feature_reuse(np.eye(24, 46), **options),
    "many decades": lambda **options: plot.ratio_by_time({"a": [[1e-3, 1], [1e7, 2]]}, **options),
    "one decade": lambda **options: plot.ratio_by_time({"a": [[12_000, 1], [90_000, 2]]}, **options),
    "no decade": lambda **options: plot.ratio_by_time({"a": [[31, 1], [38, 2]]}, **options),
    "millions": lambda **options: plot.ratio_by_features({"a": [[1e6, 1], [1.6e7, 2]]}, **options),
    "close": lambda **options: plot.proxy_a_distances({"a": (1.9001, 1.9), "b": (1.9017, 1.9)}, **options),
}


@pytest.mark.parametrize("width", [None, 3.5], ids=["new figure", "small axes"])
@pytest.mark.parametrize("case", [*NAMED, *NUMBERED])
@pytest.mark.slow
def test_tick_labels_do_not_overlap(case, width):
    draw, n_names = NAMED.get(case) or (NUMBERED[case], None)
    ax = draw(ax=width and Figure(figsize=(width, 3)).subplots())
    for labels in map(drawn_labels, (ax.xaxis, ax.yaxis)):
        assert len(labels) >= 2
        assert overlaps(labels) == []
    if n_names and width is None:
        labels = drawn_labels(ax.xaxis)
        assert len(labels) == n_names
        assert min(label.get_window_extent().y0 for label in labels) >= 0
        assert overlaps(ax.texts) == []


@pytest.mark.parametrize(
    ("draw", "points"), [(plot.proxy_a_distances, (1.5, 1.6)), (plot.ratio_by_time, [(10, 1.2), (20, 1.1)])]
)
def test_a_long_legend_hides_nothing(draw, points):
    ax = draw({f"{LONG[0]}, {k}": points for k in range(40)})
    ax.figure.draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    assert not legend.overlaps(ax.bbox)
    assert all(ax.figure.bbox.contains(*corner) for corner in legend.corners())
    assert ax.bbox.width > 4 * ax.figure.dpi


def test_names_that_fit_stay_level():
    ax = Figure(figsize=(13, 4), layout="constrained").subplots()
    assert {label.get_rotation() for label in drawn_labels(NAMED["benchmark"][0](ax=ax).xaxis)} == {0}


def test_labels_stay_apart_and_on_their_bars_when_the_figure_shrinks():
    ax = plot.transfer_ratios({f"method {k}": 1 + k for k in range(12)})
    ax.figure.set_figwidth(2)
    labels = drawn_labels(ax.xaxis)
    assert 2 <= len(labels) < 12
    assert overlaps(labels) == []
    assert all(label.get_text() == f"method {label.get_position()[0]}" for label in labels)


@pytest.mark.parametrize("name", [r"$\nonsense$", "$5 to $10", r"\$5 or $\x$", "US$"])
def test_dollar_signs_in_tick_labels_stay_text(name):
    for ax in (plot.transfer_ratios({name: 1.5}), losses([name, name])):
        with mpl.rc_context({"svg.fonttype": "none"}):
            ax.figure.savefig(picture := io.StringIO(), format="svg")
        assert f">{name}</text>" in picture.getvalue()
