"""The former names of what `unlabeled` has."""

from fastsda._classifier.unlabeled import SAMPLE_SIZE, batches
from fastsda._classifier.unlabeled import UnlabeledData as Pool
from fastsda._classifier.unlabeled import sample_documents as sample_of

__all__ = ["SAMPLE_SIZE", "Pool", "batches", "sample_of"]
