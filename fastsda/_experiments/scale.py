"""How large an experiment is."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Scale:
    """The defaults are the papers' sizes, wherever two cores finish those in minutes."""

    name: str = "full"
    n_features: int = 5000
    #: Of a domain's rows beyond the training set; None keeps them all.
    most_rows: int | None = None

    msda_noises: tuple[float, ...] = (0.5, 0.6, 0.7, 0.8, 0.9)
    msda_layers: int = 3
    most_msda_layers: int = 5

    sda_noises: tuple[float, ...] = (0.6, 0.8)
    units: int = 5000
    epochs: int = 16
    n_sampled: int = 600
    #: Of a sampled SDA, whose steps are too cheap for smaller batches to pay.
    batch_size: int = 256
    #: After which epochs the timed SDAs are tested.
    sampled_checkpoints: tuple[int, ...] = (2, 4, 8, 12, 16, 20)
    exact_checkpoints: tuple[int, ...] = (2, 4, 6, 8)
    timed_dense_steps: int = 100

    large_domains: int = 22
    large_units: int = 2000
    large_epochs: int = 5
    mlp_units: int = 5000
    mlp_epochs: int = 3

    dimensions: tuple[int, ...] = (5000, 10_000, 20_000, 30_000, 40_000)
    #: An epoch shows each row once for each block of features, so more features get fewer epochs.
    block_epochs: int = 40


FULL = Scale()
QUICK = replace(
    FULL,
    name="quick",
    n_features=1000,
    most_rows=1000,
    msda_noises=(0.5, 0.7),
    sda_noises=(0.6,),
    units=500,
    n_sampled=300,
    batch_size=64,
    timed_dense_steps=20,
    large_domains=8,
    large_units=500,
    mlp_units=500,
    mlp_epochs=10,
    dimensions=(1000, 2000, 4000, 8000),
)
