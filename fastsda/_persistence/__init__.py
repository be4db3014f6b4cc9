"""Model files, which hold no pickle, and `Predictor`, which serves them with nothing but NumPy.

A file is a `container` of named arrays, one of which is a `tree` of JSON. The tree names only the classes in
`parts`. A `classifier` is one flat table of named values, most of which are its `model`. Whatever is read is
held to `rules`. `legacy` alone knows what older releases wrote.
"""

from fastsda._persistence.files import load, save
from fastsda._persistence.predictor import NeedsEstimatorError, Predictor, read_model

__all__ = ["NeedsEstimatorError", "Predictor", "load", "read_model", "save"]
