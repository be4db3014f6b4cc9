"""SDA on a bag of words, with fewer units and epochs than its defaults."""

from fastsda import SDA

from .common import TransformerSweep
from .sizes import TINY, USUAL

_UNITS, _EPOCHS = (32, 2) if TINY else (1000, 10)


class _SDASweep(TransformerSweep):
    def transformer(self) -> SDA:
        return SDA(
            hidden_layer_sizes=(_UNITS,) * self.size.layers,
            max_epochs=_EPOCHS,
            n_threads=self.size.threads,
            random_state=0,
        )


class ByRows(_SDASweep, by="rows"):
    pass


class ByFeatures(_SDASweep, by="features"):
    pass


class ByLayers(_SDASweep, by="layers"):
    pass


class ByThreads(_SDASweep, by="threads"):
    pass


class FastByLayers(_SDASweep, by="layers"):
    def transformer(self) -> SDA:
        return super().transformer().set_params(precision="fast")


class Transform:
    timeout = 600

    def setup(self) -> None:
        sweep = ByRows()
        sweep.setup(USUAL.rows)
        self.model, self.X = sweep.fit(), sweep.X

    def time_transform(self) -> None:
        self.model.transform(self.X)
