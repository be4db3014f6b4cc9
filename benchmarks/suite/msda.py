"""MSDA on a bag of words."""

from fastsda import MSDA

from .common import TransformerSweep
from .sizes import USUAL


class _MSDASweep(TransformerSweep):
    def transformer(self) -> MSDA:
        return MSDA(n_layers=self.size.layers, n_threads=self.size.threads, random_state=0)


class ByRows(_MSDASweep, by="rows"):
    pass


class ByFeatures(_MSDASweep, by="features"):
    pass


class ByLayers(_MSDASweep, by="layers"):
    pass


class ByThreads(_MSDASweep, by="threads"):
    pass


class FastByLayers(_MSDASweep, by="layers"):
    def transformer(self) -> MSDA:
        return super().transformer().set_params(precision="fast")


class FastLowRankByRows(_MSDASweep, by="rows"):
    def transformer(self) -> MSDA:
        return super().transformer().set_params(precision="fast", rank=self.size.features // 10)


class Transform:
    timeout = 600

    def setup(self) -> None:
        sweep = ByRows()
        sweep.setup(USUAL.rows)
        self.model, self.X = sweep.fit(), sweep.X

    def time_transform(self) -> None:
        self.model.transform(self.X)
