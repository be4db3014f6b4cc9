"""How large an experiment is."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

Rate: TypeAlias = Literal["auto"] | float


class Round(NamedTuple):
    """A round of successive halving: the size of its fits, and how many settings of each noise go on."""

    most_units: int
    epochs: int
    n_kept: int


@dataclass(frozen=True)
class Scale:
    """The defaults are the papers' sizes, wherever one core finishes those within the hour."""

    name: str = "full"
    n_features: int = 5000
    #: Of a domain's rows beyond the training set; None keeps them all.
    most_rows: int | None = None

    msda_noises: tuple[float, ...] = (0.5, 0.6, 0.7, 0.8, 0.9)
    msda_layers: int = 3
    most_msda_layers: int = 5
    #: The fastest that is as accurate as exact layers on other domains. See benchmarks/msda.py.
    msda_rank: int = 256

    units: int = 5000
    epochs: int = 16
    n_sampled: int = 600
    #: Of a sampled SDA, whose steps are too cheap for smaller batches to pay.
    batch_size: int = 256
    #: After which epochs the timed SDAs are tested.
    sampled_checkpoints: tuple[int, ...] = (2, 4, 8, 12, 16, 20)
    exact_checkpoints: tuple[int, ...] = (2, 4, 6, 8)
    #: None times a whole epoch.
    timed_dense_steps: int | None = None
    #: The runs of which a time is the median.
    n_timings: int = 3

    n_splits: int = 5
    #: How many of the splits have the costliest methods too.
    n_paired_splits: int = 1
    n_whole_vocabulary_splits: int = 1
    #: Whether each split gets autoencoders of its own, which also see its training reviews, as in the paper.
    refit: bool = True

    # Only the noise is searched, at the full size, since a smaller or shorter fit favours a low one.
    sda_noises: tuple[float, ...] = (0.5, 0.6, 0.7, 0.8)
    sda_penalties: tuple[float, ...] = (1e-3,)
    sda_rates: tuple[Rate, ...] = ("auto",)
    sda_sizes: tuple[int, ...] = (5000,)
    rounds: tuple[Round, ...] = (Round(5000, 16, 1),)
    search_batch_size: int = 256
    chosen_epochs: int = 16

    #: Of the long runs: L1 penalties that make the code sparse, each with a learning rate.
    long_settings: tuple[tuple[float, float], ...] = (
        (0.001, 0.1),
        (0.01, 0.1),
        (0.01, 0.01),
        (0.03, 0.01),
        (0.1, 0.01),
    )
    long_batch_size: int = 32
    #: In epochs: between validations, without a better one before stopping, and at most.
    long_stride: int = 10
    long_patience: int = 40
    most_long_epochs: int = 300

    large_domains: int = 22
    large_units: int = 2000
    large_epochs: int = 5
    mlp_units: int = 500
    #: At most. Training stops once the held-out loss has stopped falling.
    mlp_epochs: int = 50
    mlp_rates: tuple[float, ...] = (3e-4, 3e-3)
    mlp_penalties: tuple[float, ...] = (1e-4, 0.1)

    dimensions: tuple[int, ...] = (5000, 10_000, 20_000, 30_000, 40_000)
    dimensions_units: int = 1000
    #: How often each block of features sees each row, however many blocks there are.
    block_epochs: int = 16


FULL = Scale()
EXHAUSTIVE = replace(
    FULL,
    name="exhaustive",
    n_paired_splits=5,
    n_whole_vocabulary_splits=5,
    # The grid of Glorot's section 4.1. Its rates are low, and smaller batches take more steps at them.
    sda_noises=(0.0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9),
    sda_penalties=(0.0, 1e-8, 1e-5, 1e-3, 1e-2),
    sda_rates=(1e-4, 1e-3, 1e-2, 1e-1),
    search_batch_size=32,
    sda_sizes=(1000, 2500, 5000),
    rounds=(Round(5000, 2, 15), Round(5000, 6, 4), Round(5000, 18, 1), Round(5000, 54, 1)),
    chosen_epochs=54,
    large_units=5000,
    large_epochs=20,
    mlp_units=5000,
    mlp_rates=(1e-4, 3e-4, 1e-3, 3e-3),
    mlp_penalties=(1e-4, 1e-2, 0.1, 1.0),
    dimensions_units=5000,
    block_epochs=40,
)
QUICK = replace(
    FULL,
    name="quick",
    n_features=1000,
    most_rows=1000,
    msda_noises=(0.5, 0.7),
    msda_rank=128,
    n_splits=2,
    n_whole_vocabulary_splits=0,
    refit=False,
    sda_noises=(0.6, 0.8),
    sda_rates=(1e-2, 1e-1),
    sda_sizes=(500,),
    rounds=(Round(100, 2, 1), Round(250, 4, 1)),
    search_batch_size=32,
    units=500,
    n_sampled=300,
    batch_size=64,
    timed_dense_steps=20,
    long_settings=((0.01, 0.1), (0.01, 0.01)),
    long_stride=2,
    long_patience=4,
    most_long_epochs=10,
    large_domains=8,
    large_units=500,
    mlp_units=100,
    mlp_rates=(3e-3,),
    dimensions=(1000, 2000, 4000, 8000),
    dimensions_units=500,
)
