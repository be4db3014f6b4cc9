"""What both papers' transformers share: fitted layers, the stack of them, pivots and sums over rows."""

from fastsda._layer.forward import Forward, split_columns
from fastsda._layer.layer import FactoredWeights, Layer
from fastsda._layer.pivots import choose_pivots
from fastsda._layer.rounded import RoundedLayer, Rounding
from fastsda._layer.rounded_statistics import RoundedProjection, RoundedScatter
from fastsda._layer.stack import Stack
from fastsda._layer.statistics import Copy, Projection, Scatter, Survey, column_sums

__all__ = [
    "Copy",
    "FactoredWeights",
    "Forward",
    "Layer",
    "Projection",
    "RoundedLayer",
    "RoundedProjection",
    "RoundedScatter",
    "Rounding",
    "Scatter",
    "Stack",
    "Survey",
    "choose_pivots",
    "column_sums",
    "split_columns",
]
