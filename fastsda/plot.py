"""The figures of Glorot et al. 2011 and Chen et al. 2012. They need matplotlib, the `plot` extra.

Each function draws on `ax`, or on a new pyplot figure, and returns the axes.
"""

from collections.abc import Mapping, Sequence
from itertools import cycle, permutations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

try:
    from matplotlib.axes import Axes
    from matplotlib.colors import LogNorm
    from matplotlib.ticker import NullFormatter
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


def transfer_losses(
    losses: Mapping[str, ArrayLike], domains: Sequence[str], *, ax: Axes | None = None
) -> Axes:
    """Glorot's Figure 1: bars by pair of domains, from each method's `metrics.transfer_loss`."""
    matrices = _checked("losses", losses, (len(domains), len(domains)), "a sources-by-targets matrix")
    ax, pairs = _axes(ax), list(permutations(range(len(domains)), 2))
    width = 0.85 / len(matrices)
    for k, (name, matrix) in enumerate(matrices.items()):
        places = np.arange(len(pairs)) + (k - (len(matrices) - 1) / 2) * width
        ax.bar(places, [100 * matrix[pair] for pair in pairs], width, label=name)
    names = [f"{_literal(domains[source])}\n\u2192 {_literal(domains[target])}" for source, target in pairs]
    ax.set_xticks(range(len(pairs)), names, fontsize="small")
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set_ylabel("Transfer loss (points, lower is better)")
    ax.margins(x=0.01, y=0.15)
    ax.legend(ncols=len(matrices), loc="upper center", fontsize="small")
    return ax


def transfer_ratios(ratios: Mapping[str, float], *, ax: Axes | None = None) -> Axes:
    """Glorot's Figure 2, left: a bar for each method's `metrics.transfer_ratio`, from 1."""
    values, ax = _checked("ratios", ratios, (), "one number"), _axes(ax)
    bars = ax.bar(list(values), np.array(list(values.values())) - 1, bottom=1)
    ax.bar_label(bars, [f"{value:.2f}" for value in values.values()])
    ax.axhline(1, color="black", linewidth=0.8)
    ax.use_sticky_edges = False
    ax.margins(y=0.1)
    ax.set_ylabel(_RATIO)
    return ax


def proxy_a_distances(distances: Mapping[str, ArrayLike], *, ax: Axes | None = None) -> Axes:
    """Glorot's Figure 2, right: each pair of domains' distance as (raw features, representation)."""
    points = _checked("distances", distances, (2,), "a pair (before, after)")
    ax = _scatter(_axes(ax), points, "Proxy A-distance on the raw features", "On the representation")
    corner = min(point.min() for point in points.values())
    ax.axline((corner, corner), slope=1, color="grey", linestyle="--", linewidth=0.8)
    return ax


def feature_reuse(counts: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Glorot's Figure 3, from `metrics.feature_reuse`. The features that no task uses are left blank."""
    table = np.array(counts, np.float64)
    if table.ndim != 2 or table.size == 0 or not (np.isfinite(table) & (table >= 0)).all():
        raise ValueError("counts must be the table that fastsda.metrics.feature_reuse returns.")
    table[0, 0], ax = 0, _axes(ax)
    shades = LogNorm(0.5, max(table.max(), 1))
    ax.imshow(np.ma.masked_equal(table, 0), origin="lower", cmap="Blues", norm=shades)
    for row, column in np.argwhere(table):
        colour = "white" if shades(table[row, column]) > 0.6 else "black"
        ax.text(column, row, f"{table[row, column]:g}", ha="center", va="center", color=colour)
    ax.set(xticks=range(table.shape[1]), yticks=range(table.shape[0]))
    ax.set(xlabel="Domain-recognition tasks that use the feature", ylabel="Sentiment tasks that use it")
    return ax


def ratio_by_in_domain_ratio(ratios: Mapping[str, ArrayLike], *, ax: Axes | None = None) -> Axes:
    """Glorot's Figure 4: each method as (in-domain ratio, transfer ratio)."""
    points = _checked("ratios", ratios, (2,), "a pair (in-domain ratio, transfer ratio)")
    return _scatter(_axes(ax), points, "In-domain ratio (lower is better)", _RATIO)


def ratio_by_time(curves: Mapping[str, ArrayLike], *, ax: Axes | None = None) -> Axes:
    """Chen's Figure 1, left: for each method, a list of (seconds of training, transfer ratio)."""
    ax = _curves(ax, curves, "Training time (seconds)")
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:,g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    return ax


def ratio_by_features(curves: Mapping[str, ArrayLike], *, ax: Axes | None = None) -> Axes:
    """Chen's Figure 1, right: for each method, a list of (number of features, transfer ratio)."""
    ax = _curves(ax, curves, "Features")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    return ax


def _scatter(ax: Axes, points: Mapping[str, np.ndarray], x_label: str, y_label: str) -> Axes:
    for (name, point), marker in zip(points.items(), cycle("osD^vP*X")):
        ax.plot(*point, marker, markersize=8, label=name)
    return _finish(ax, x_label, y_label)


def _curves(ax: Axes | None, curves: Mapping[str, ArrayLike], x_label: str) -> Axes:
    lines, ax = _checked("curves", curves, (None, 2), "a list of (x, ratio) pairs"), _axes(ax)
    for (name, points), marker in zip(lines.items(), cycle("osD^vP*X")):
        ax.plot(*points.T, marker=marker, linestyle="-" if len(points) > 1 else "", label=name)
    return _finish(ax, x_label, _RATIO)


def _finish(ax: Axes, x_label: str, y_label: str) -> Axes:
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.margins(0.1)
    ax.grid(alpha=0.3)
    ax.legend(fontsize="small")
    return ax


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # only now: it may start a window system

    return pyplot.subplots(layout="constrained")[1]


def _checked(name: str, series: Any, shape: tuple[int | None, ...], meaning: str) -> dict[str, np.ndarray]:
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
