"""TransferClassifier, from raw texts to labels."""

from functools import partial
from typing import ClassVar

import numpy as np
from baselines.text_peers import FastText, tfidf_svm

from fastsda import MSDA, TransferClassifier

from .common import Sweep
from .sizes import USUAL


class _ClassifierSweep(Sweep):
    def fit(self) -> TransferClassifier:
        model = TransferClassifier(
            vectorizer=self.vectorizer(),
            representation=MSDA(n_layers=self.size.layers, n_threads=self.size.threads, random_state=0),
            n_threads=self.size.threads,
            random_state=0,
        )
        return model.fit(self.source.X_train, self.source.y_train, X_target=self.target.X_train)

    def accuracy(self) -> float:
        return self.fit().score(self.target.X_test, self.target.y_test)


class ByRows(_ClassifierSweep, by="rows"):
    pass


class ByFeatures(_ClassifierSweep, by="features"):
    pass


class ByLayers(_ClassifierSweep, by="layers"):
    pass


class ByThreads(_ClassifierSweep, by="threads"):
    pass


class DefaultsByRows(_ClassifierSweep, by="rows"):
    """With the vectoriser and the representation that "auto" chooses."""

    def fit(self) -> TransferClassifier:
        model = TransferClassifier(n_threads=self.size.threads, random_state=0)
        return model.fit(self.source.X_train, self.source.y_train, X_target=self.target.X_train)


class BesidePeers:
    """The defaults on raw text, and what a user would otherwise run."""

    params: ClassVar = ["fastsda", "fastText", "tf-idf SVM"]
    param_names: ClassVar = ["classifier"]
    timeout = 600

    def setup(self, name: str) -> None:
        sweep = DefaultsByRows()
        sweep.setup(USUAL.rows)
        peers = {"fastText": FastText().fit, "tf-idf SVM": tfidf_svm().fit}
        self.fit = (
            partial(peers[name], sweep.source.X_train, sweep.source.y_train) if name in peers else sweep.fit
        )
        try:
            self.model = self.fit()
        except ImportError as error:
            raise NotImplementedError("This is how asv is told to skip a benchmark.") from error
        self.predict = getattr(self.model, "answers", self.model.predict)
        self.texts, self.labels = sweep.target.X_test, sweep.target.y_test

    def time_fit(self, name: str) -> None:
        self.fit()

    def time_many_texts(self, name: str) -> None:
        self.predict(self.texts)

    def time_one_text(self, name: str) -> None:
        self.predict(self.texts[:1])

    def track_target_error(self, name: str) -> float:
        return 100 * float(np.mean(self.model.predict(self.texts) != self.labels))

    track_target_error.unit = "percent"  # type: ignore[attr-defined]
