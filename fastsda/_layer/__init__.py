"""What both papers' transformers share: fitted layers, the stack of them, pivots and sums over rows."""

from fastsda._layer.layer import FactoredWeights, Forward, Layer, split_columns
from fastsda._layer.quantized import (
    QuantizationParameters,
    QuantizedLayer,
    QuantizedScatter,
    QuantizedScatterProduct,
)
from fastsda._layer.stack import Stack
from fastsda._layer.statistics import (
    ColumnStatistics,
    RowCollector,
    Scatter,
    ScatterProduct,
    choose_pivots,
    column_sums,
)

__all__ = [
    "ColumnStatistics",
    "FactoredWeights",
    "Forward",
    "Layer",
    "QuantizationParameters",
    "QuantizedLayer",
    "QuantizedScatter",
    "QuantizedScatterProduct",
    "RowCollector",
    "Scatter",
    "ScatterProduct",
    "Stack",
    "choose_pivots",
    "column_sums",
    "split_columns",
]
