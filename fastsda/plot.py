"""The figures of Glorot et al. 2011 and Chen et al. 2012. They need matplotlib, the `plot` extra.

Each function draws on `ax`, or on a new pyplot figure that is large enough for its labels, and returns the
axes. Names that do not fit side by side are turned upright. If `ax` is too small even for that, only some
ticks are labelled. On a new figure, a long legend stands beside the axes.
"""

from collections.abc import Mapping, Sequence
from itertools import cycle, permutations
from math import ceil

import numpy as np
from numpy.typing import ArrayLike

try:
    from matplotlib import rcParams
    from matplotlib.axes import Axes
    from matplotlib.colors import LogNorm
    from matplotlib.font_manager import FontProperties
    from matplotlib.ticker import LogLocator, NullFormatter

    from fastsda._utils.ticks import POINTS_AN_INCH, keep_apart, name_ticks, text_size, width_in_points
except ImportError as error:
    raise ImportError("Figures need matplotlib. Install fastsda with its `plot` extra.") from error

__all__ = [
    "feature_reuse",
    "proxy_a_distances",
    "ratio_by_features",
    "ratio_by_in_domain_ratio",
    "ratio_by_time",
    "transfer_losses",
    "transfer_ratios",
]

_RATIO = "Transfer ratio (lower is better)"
_MARGIN = 100  # points of a figure's width that its axes leave to the labels and the border
_MAX_FIGURE = 100  # inches
_WIDEST_LEVEL = 12  # inches of names side by side; more than that stand upright
_LEGEND_INSIDE = 8  # entries; more would hide the points
_LEGEND_ROWS = 20  # entries in a column beside the axes
_CELL = 28  # points for a cell that holds a count


def transfer_losses(
    losses: Mapping[str, ArrayLike], domains: Sequence[str], *, ax: Axes | None = None
) -> Axes:
    """Draw a group of bars for each pair of domains, as in Glorot's Figure 1.

    `losses` maps each method's name to its `metrics.transfer_loss`, and `domains` names the rows.

    Examples
    --------
    >>> from fastsda import plot
    >>> losses = {"Baseline": [[0, 0.08], [0.06, 0]], "mSDA": [[0, 0.02], [0.01, 0]]}
    >>> plot.transfer_losses(losses, ["books", "kitchen"]).figure.savefig("losses.png")
    """
    matrices = _checked("losses", losses, (len(domains), len(domains)), "a sources-by-targets matrix")
    pairs = list(permutations(range(len(domains)), 2))
    font = FontProperties(size="small")
    names = [f"{_literal(domains[source])}\n\u2192 {_literal(domains[target])}" for source, target in pairs]
    ax = _axes(ax, *_room_for(names, font, least=3 * len(matrices)))
    width = 0.85 / len(matrices)
    for k, (name, matrix) in enumerate(matrices.items()):
        places = np.arange(len(pairs)) + (k - (len(matrices) - 1) / 2) * width
        ax.bar(places, [100 * matrix[pair] for pair in pairs], width, label=name)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set_ylabel("Transfer loss (points, lower is better)")
    entry = text_size(matrices, font)[0] + 5 * font.get_size_in_points()  # with its swatch and the gaps
    columns = int(np.clip(width_in_points(ax) // entry, 1, len(matrices)))
    ax.use_sticky_edges = False
    ax.margins(x=0.01, y=0.08 + 0.07 * np.ceil(len(matrices) / columns))
    ax.legend(ncols=columns, loc="upper center", prop=font)
    name_ticks(ax, names, font)
    return ax


def transfer_ratios(ratios: Mapping[str, float], *, ax: Axes | None = None) -> Axes:
    """Draw each method's `metrics.transfer_ratio` as a bar that starts at 1, as in Glorot's Figure 2, left.

    Examples
    --------
    >>> from fastsda import plot
    >>> plot.transfer_ratios({"Baseline": 1.4, "mSDA": 1.1}).figure.savefig("ratios.png")
    """
    values = _checked("ratios", ratios, (), "one number")
    font = FontProperties()
    ax = _axes(ax, *_room_for(list(values), font, least=text_size(["0.00"], font)[0]))
    bars = ax.bar(range(len(values)), np.array(list(values.values())) - 1, bottom=1)
    ax.bar_label(bars, [f"{value:.2f}" for value in values.values()])
    ax.axhline(1, color="black", linewidth=0.8)
    ax.use_sticky_edges = False
    ax.margins(x=0.02, y=0.1)
    ax.set_ylabel(_RATIO)
    name_ticks(ax, list(values), font)
    return ax


def proxy_a_distances(distances: Mapping[str, ArrayLike], *, ax: Axes | None = None) -> Axes:
    """Draw how a representation changes `metrics.proxy_a_distance`, as in Glorot's Figure 2, right.

    `distances` maps each pair's name to its distances (on the raw features, on the representation).

    Examples
    --------
    >>> from fastsda import plot
    >>> distances = {"books, dvd": (1.8, 1.9), "dvd, kitchen": (1.9, 1.95)}
    >>> plot.proxy_a_distances(distances).figure.savefig("distances.png")
    """
    points = _checked("distances", distances, (2,), "a pair (before, after)")
    ax = _scatter(ax, points, "Proxy A-distance on the raw features", "On the representation")
    corner = min(point.min() for point in points.values())
    ax.axline((corner, corner), slope=1, color="grey", linestyle="--", linewidth=0.8)
    return ax


def feature_reuse(counts: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the table of `metrics.feature_reuse`, as in Glorot's Figure 3.

    The cell of the features that no task uses is left blank.

    Examples
    --------
    >>> from fastsda import plot
    >>> plot.feature_reuse([[900, 70], [40, 5], [12, 0], [3, 0]]).figure.savefig("reuse.png")
    """
    table = np.array(counts, np.float64)
    if table.ndim != 2 or table.size == 0 or not (np.isfinite(table) & (table >= 0)).all():
        raise ValueError("counts must be the table that fastsda.metrics.feature_reuse returns.")
    table[0, 0] = 0
    ax = _axes(ax, _CELL * table.shape[1], max(0, _CELL * (len(table) - 10)))
    shades = LogNorm(0.5, max(table.max(), 1))
    ax.imshow(np.ma.masked_equal(table, 0), origin="lower", cmap="Blues", norm=shades)
    for row, column in np.argwhere(table):
        colour = "white" if shades(table[row, column]) > 0.6 else "black"
        ax.text(column, row, f"{table[row, column]:g}", ha="center", va="center", color=colour)
    keep_apart(ax.xaxis, range(table.shape[1]))
    keep_apart(ax.yaxis, range(table.shape[0]))
    ax.set(xlabel="Domain-recognition tasks that use the feature", ylabel="Sentiment tasks that use it")
    return ax


def ratio_by_in_domain_ratio(ratios: Mapping[str, ArrayLike], *, ax: Axes | None = None) -> Axes:
    """Draw each method as a point (in-domain ratio, transfer ratio), as in Glorot's Figure 4.

    Examples
    --------
    >>> from fastsda import plot
    >>> ratios = {"Baseline": (1.0, 1.3), "mSDA": (0.8, 1.0)}
    >>> plot.ratio_by_in_domain_ratio(ratios).figure.savefig("ratios.png")
    """
    points = _checked("ratios", ratios, (2,), "a pair (in-domain ratio, transfer ratio)")
    return _scatter(ax, points, "In-domain ratio (lower is better)", _RATIO)


def ratio_by_time(curves: Mapping[str, ArrayLike], *, ax: Axes | None = None) -> Axes:
    """Draw the transfer ratio against the time of training, as in Chen's Figure 1, left.

    `curves` maps each method's name to a list of (seconds, transfer ratio).

    Examples
    --------
    >>> from fastsda import plot
    >>> curves = {"SDA": [(60, 1.25), (240, 1.15)], "mSDA": [(2, 1.3), (50, 1.15)]}
    >>> plot.ratio_by_time(curves).figure.savefig("timing.png")
    """
    ax = _curves(ax, curves, "Training time (seconds)")
    ax.set_xscale("log")
    shortest, longest = ax.get_xlim()
    if longest < 100 * shortest:  # the powers of ten alone would be too few to read a time from
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    keep_apart(ax.xaxis)
    ax.xaxis.set_major_formatter("{x:,.10g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    return ax


def ratio_by_features(curves: Mapping[str, ArrayLike], *, ax: Axes | None = None) -> Axes:
    """Draw the transfer ratio against the size of the vocabulary, as in Chen's Figure 1, right.

    `curves` maps each method's name to a list of (number of features, transfer ratio).

    Examples
    --------
    >>> from fastsda import plot
    >>> curves = {"mSDA": [(5000, 1.3), (10_000, 1.25), (20_000, 1.2)]}
    >>> plot.ratio_by_features(curves).figure.savefig("features.png")
    """
    ax = _curves(ax, curves, "Features")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    keep_apart(ax.xaxis)
    return ax


def _scatter(given: Axes | None, points: Mapping[str, np.ndarray], x_label: str, y_label: str) -> Axes:
    ax = _axes(given)
    for (name, point), marker in zip(points.items(), cycle("osD^vP*X")):
        ax.plot(*point, marker, markersize=8, label=name)
    keep_apart(ax.xaxis)
    return _finish(ax, x_label, y_label, may_grow=given is None)


def _curves(given: Axes | None, curves: Mapping[str, ArrayLike], x_label: str) -> Axes:
    lines = _checked("curves", curves, (None, 2), "a list of (x, ratio) pairs")
    ax = _axes(given)
    for (name, points), marker in zip(lines.items(), cycle("osD^vP*X")):
        ax.plot(*points.T, marker=marker, linestyle="-" if len(points) > 1 else "", label=name)
    return _finish(ax, x_label, _RATIO, may_grow=given is None)


def _finish(ax: Axes, x_label: str, y_label: str, *, may_grow: bool) -> Axes:
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.margins(0.1)
    ax.grid(alpha=0.3)
    if may_grow and len(ax.lines) > _LEGEND_INSIDE:
        columns = ceil(len(ax.lines) / _LEGEND_ROWS)
        figure = ax.figure.figure
        legend = ax.legend(fontsize="small", ncols=columns, loc="upper left", bbox_to_anchor=(1, 1))
        figure.set_figwidth(figure.get_figwidth() + legend.get_window_extent().width / figure.dpi)
    else:
        ax.legend(fontsize="small")
    return ax


def _room_for(names: Sequence[str], font: FontProperties, least: float) -> tuple[float, float]:
    """The width that these names need along an axis, at `least` points each, and the height below it."""
    width, height = text_size(names, font)
    is_level = len(names) * width <= POINTS_AN_INCH * _WIDEST_LEVEL
    each, below = (width, 0.0) if is_level else (height, width)
    return 1.1 * len(names) * max(each, least), below  # the bars leave a margin


def _axes(ax: Axes | None, width: float = 0, extra_height: float = 0) -> Axes:
    """A new figure has at least the usual size, and room for axes of this width. Both are in points."""
    if ax is None:
        from matplotlib import pyplot  # only now: it may start a window system

        usual = np.array(rcParams["figure.figsize"]) * POINTS_AN_INCH
        size = np.array([max(usual[0], width + _MARGIN), usual[1] + extra_height]) / POINTS_AN_INCH
        ax = pyplot.subplots(figsize=np.minimum(size, _MAX_FIGURE), layout="constrained")[1]
    figure = ax.figure.figure  # the whole one, if these axes are in a subfigure
    if width and (layout := figure.get_layout_engine()):
        layout.execute(figure)  # until then, the axes are narrower than they will be drawn
    return ax


def _checked(name: str, series: object, shape: tuple[int | None, ...], meaning: str) -> dict[str, np.ndarray]:
    if not isinstance(series, Mapping) or not series:
        raise ValueError(f"{name} must map at least one name to {meaning}.")
    arrays = {_literal(label): np.asarray(values, np.float64) for label, values in series.items()}
    for label, array in arrays.items():
        fits = array.ndim == len(shape) and all(
            n in (None, m) for n, m in zip(shape, array.shape, strict=True)
        )
        if not (fits and np.isfinite(array).all()):
            raise ValueError(f"{name}[{label!r}] must be {meaning}, and finite; got shape {array.shape}.")
    return arrays


def _literal(label: object) -> str:
    """matplotlib reads dollar signs as mathematics, and leaves a leading underscore out of legends."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
