"""The same classes as one label a text, and as sets of labels, so that one test can cover both links."""

import numpy as np


class _OneLabel:
    def given(self, classes):
        return classes

    def has(self, predictions, label):
        return np.asarray(predictions) == label

    def __repr__(self):
        return "one label"


class _SeveralLabels:
    def given(self, classes):
        return [{label.item() if isinstance(label, np.generic) else label} for label in classes]

    def has(self, predictions, label):
        return np.array([label in labels for labels in predictions])

    def __repr__(self):
        return "several labels"


ONE_LABEL, SEVERAL_LABELS = KINDS = _OneLabel(), _SeveralLabels()
