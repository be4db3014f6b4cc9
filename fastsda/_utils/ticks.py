"""Tick labels that do not overlap. Only `fastsda.plot` imports this, since it needs matplotlib."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator, Locator

POINTS_AN_INCH = 72
_LINE_HEIGHT = 1.3  # of the font's size
_HINTING = 1.1  # drawn text can be this much wider than its outline


def text_size(texts: Iterable[str], font: FontProperties) -> tuple[float, float]:
    """The width and the height, in points, of a box that would hold any one of the texts."""
    lines = [text.split("\n") for text in texts]
    widths = [
        text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]
        for line in {line for text in lines for line in text}
    ]
    size = font.get_size_in_points()
    return _HINTING * max(widths, default=0) + size / 3, _LINE_HEIGHT * size * max(map(len, lines), default=1)


def width_in_points(ax: Axes) -> float:
    return ax.bbox.width * POINTS_AN_INCH / ax.figure.dpi


def name_ticks(ax: Axes, names: Sequence[str], font: FontProperties) -> None:
    """Label x = 0, 1, ... with the names: level if they fit, else upright, and on one line if need be."""
    left, right = ax.get_xlim()
    room = width_in_points(ax) / abs(right - left)
    width, height = text_size(names, font)
    if room < min(width, height):
        names = [name.replace("\n", " ") for name in names]
    ax.set_xticks(range(len(names)), names, fontproperties=font, rotation=0 if width <= room else 90)
    keep_apart(ax.xaxis)


def keep_apart(axis: Axis, ticks: Iterable[int] | None = None) -> None:
    """Thin out the axis's ticks, or these ones, wherever their labels would overlap."""
    axis.set_major_locator(_Thinned(axis.get_major_locator() if ticks is None else FixedLocator(list(ticks))))


class _Thinned(Locator):
    """Every nth tick of another locator. It decides when drawn, as only then is the axis's length known."""

    def __init__(self, ticks: Locator) -> None:
        self._ticks = ticks

    def set_axis(self, axis: Axis) -> None:  # type: ignore[override]
        self.axis = self._axis = self._ticks.axis = axis

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        return self._ticks.nonsingular(v0, v1)

    def view_limits(self, vmin: float, vmax: float) -> tuple[float, float]:
        return self._ticks.view_limits(vmin, vmax)

    def __call__(self) -> Sequence[float]:
        axis = self._axis
        ax = self._axis.axes
        low, high = sorted(axis.get_view_interval())
        slack = 1e-9 * (high - low)
        ticks = [tick for tick in self._ticks() if low - slack <= tick <= high + slack]
        if len(ticks) < 2:
            return ticks
        along = int(axis is ax.yaxis)
        label = axis.majorTicks[0].label1
        size = text_size(axis.get_major_formatter().format_ticks(ticks), label.get_fontproperties())
        needed = size[along ^ (label.get_rotation() == 90)] * ax.figure.dpi / POINTS_AN_INCH
        pixels = ax.transData.transform(np.column_stack([ticks, ticks]))[:, along]
        steps = (n for n in range(1, len(ticks)) if np.abs(np.diff(pixels[::n])).min() >= needed)
        return ticks[:: next(steps, len(ticks))]
