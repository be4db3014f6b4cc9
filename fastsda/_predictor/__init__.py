"""A saved model for texts, served without the estimator. This room imports only NumPy and the kernels."""

from fastsda._predictor.predictor import NeedsEstimatorError, Predictor

__all__ = ["NeedsEstimatorError", "Predictor"]
