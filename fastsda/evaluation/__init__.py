"""Measuring how well a method transfers."""

from fastsda.evaluation._reverse_validation import reverse_validation_score
from fastsda.evaluation._transfer_matrix import TransferMatrix, transfer_matrix

__all__ = ["TransferMatrix", "reverse_validation_score", "transfer_matrix"]
