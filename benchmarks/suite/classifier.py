"""TransferClassifier, from raw texts to labels."""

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


class Predict:
    timeout = 600

    def setup(self) -> None:
        sweep = DefaultsByRows()
        sweep.setup(USUAL.rows)
        self.model, self.texts = sweep.fit(), sweep.target.X_test

    def time_many_texts(self) -> None:
        self.model.predict(self.texts)

    def time_one_text(self) -> None:
        self.model.predict(self.texts[:1])
