"""Where a trend's lines and labels go. Places run from 0 to 100, across the chart and down it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastsda._files import Label
from fastsda._report.answer import Series
from fastsda._report.groups import GroupFindings

_ENOUGH_TEXTS = 30
_STEPS = 0.01, 0.02, 0.05, 0.1, 0.2, 0.25
_MAX_STEPS = 5
_N_LABELS = 5


class Point(NamedTuple):
    x: float
    low: float
    estimate: float
    high: float


class Chart(NamedTuple):
    series: Series
    points: list[Point]

    #: If the share changed, each stretch's left end, right end and height.
    stretches: list[tuple[float, float, float]]

    #: The shares and the periods that are labelled, with their places, and whether a period is a minor one.
    levels: list[tuple[float, float]]
    ticks: list[tuple[str, float, bool]]

    n_left_out: int


def charts(several: Sequence[Series], label: Label) -> list[Chart]:
    """On the same axes. The periods stand at even steps, and those with few texts set neither axis."""
    drawn = list(map(_drawn, several))
    every = sorted({period.key[-1] for series in several for period in series.periods})
    first, last = (choose(period.key[-1] for each in drawn for period in each) for choose in (min, max))
    names = every[every.index(first) : every.index(last) + 1]
    xs = dict(zip(names, np.linspace(0, 100, len(names)).round(2).tolist(), strict=True))
    n_labels = len(names) if len(names) <= _N_LABELS + 1 else _N_LABELS
    labelled = [names[k] for k in np.linspace(0, len(names) - 1, n_labels).round().astype(int)]
    major = labelled[0], labelled[n_labels // 2], labelled[-1]
    ticks = [(name, xs[name], name not in major) for name in labelled]

    highest = max(period.shares[label].high for each in drawn for period in each)
    step = next(step for step in _STEPS if highest <= step * _MAX_STEPS)
    n_steps = max(2, int(np.ceil(highest / step)))

    def y(share: float) -> float:
        return round(100 * max(0, 1 - share / (n_steps * step)), 2)

    found = []
    for series, periods in zip(several, drawn, strict=True):
        points = [
            Point(xs[period.key[-1]], y(share.low), y(share.estimate), y(share.high))
            for period in periods
            for share in [period.shares[label]]
        ]
        stretches = []
        for start, stop, share in series.stretches if series.has_changed else []:
            if places := [xs[each.key[-1]] for each in series.periods[start:stop] if each.key[-1] in xs]:
                half = 50 / max(len(names) - 1, 1)
                stretches.append((max(places[0] - half, 0), min(places[-1] + half, 100), y(share)))
        levels = [(k * step, y(k * step)) for k in range(n_steps + 1)]
        found.append(Chart(series, points, stretches, levels, ticks, len(series.periods) - len(periods)))
    return found


def _drawn(series: Series) -> list[GroupFindings]:
    """Without those that have few texts, unless the period of the median text has few too."""
    sizes = np.sort([period.n_texts for period in series.periods])
    usual = sizes[np.searchsorted(np.cumsum(sizes), sizes.sum() / 2)]
    least = min(_ENOUGH_TEXTS, usual / 3)
    drawn = [period for period in series.periods if period.n_texts >= least]
    return drawn if len(drawn) > 1 else series.periods
