"""Transfer against training time (Chen et al. 2012, Figure 1, left)."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from fastsda import baselines, metrics, plot
from fastsda._experiments import data, dense_sda, ganin, protocol, public_msda
from fastsda._experiments.protocol import Outcome, mean_transfer_error
from fastsda._experiments.report import Report, duration, percent
from fastsda._experiments.scale import Scale
from fastsda._experiments.study import SEED, Study
from fastsda._msda import MSDA

_SDA_NOISE = 0.6
_FEATURES_TO_A_COMPONENT = 25
_DENSE = "Dense SDA of 2011 (extrapolated)"
_PUBLIC = "Public mSDA"
_EXACT_MSDA = "Our mSDA"
_EXACT_SDA = "Our SDA, exact"

Settings = Mapping[str, object]


def measure(study: Study) -> dict[str, Any]:
    """All the errors come before the times, so only the last steps need a quiet machine."""
    scale = study.scale
    race = _Race(study)
    baseline = study.step("Baseline", protocol.svm_outcome, study, race.domains)
    noise = protocol.best_noise(study, "Fast mSDA", scale.msda_noises, race.msda_trial)["noise"]
    fast = {"noise": noise, "precision": "fast"}
    msdas: dict[str, Settings] = {_EXACT_MSDA: {"noise": noise}, "Our mSDA, fast": fast}
    for rank in (2 * scale.msda_rank, scale.msda_rank):
        msdas[f"Our mSDA, fast at rank {rank}"] = fast | {"rank": rank}
    exactly = {"n_sampled": None, "batch_size": scale.batch_size // 2}
    sdas: dict[str, Settings] = {
        _EXACT_SDA: exactly,
        "Our SDA, exact and fast": exactly | {"precision": "fast"},
        "Our SDA, sampled": {},
    }
    errors = {name: race.msda_errors(name, settings) for name, settings in msdas.items()}
    errors |= {name: study.step(name, race.sda_errors, settings) for name, settings in sdas.items()}
    ganins_protocol = ganin.measure(study)

    def by_epoch(name: str, seconds: float) -> list[Outcome]:
        return [outcome | {"seconds": outcome["epochs"] * seconds} for outcome in errors[name]]

    def by_depth(name: str, times: Sequence[float]) -> list[Outcome]:
        return [outcome | {"seconds": time} for outcome, time in zip(errors[name], times, strict=True)]

    curves = {name: by_depth(name, race.msda_seconds(name, settings)) for name, settings in msdas.items()}
    with threadpool_limits(study.n_threads):
        public = study.step(f"{_PUBLIC}, times", race.public_seconds, noise)
        dense = study.step(
            "Dense SDA, time",
            dense_sda.seconds_an_epoch,
            race.X,
            scale.units,
            _SDA_NOISE,
            scale.timed_dense_steps,
        )
        pca = study.step("PCA", race.pca)
    curves[_PUBLIC] = by_depth(_EXACT_MSDA, public)
    curves[_DENSE] = by_epoch(_EXACT_SDA, dense)
    for name, settings in sdas.items():
        curves[name] = by_epoch(name, study.step(f"{name}, time", race.sda_seconds, settings))
    curves["PCA"] = [pca]
    for name, method in {"SCL": baselines.SCL, "CODA": baselines.CODA}.items():
        curves[name] = [protocol.pairs_outcome(study, name, race.domains, method, with_test=True)]
    return {"baseline": baseline, "msda_noise": noise, "curves": curves, "ganin": ganins_protocol}


class _Race:
    """The errors and the median times of the contenders."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._depths = range(1, study.scale.most_msda_layers + 1)
        self.domains = data.chen_benchmark(study.scale)
        self.X = data.stacked(self.domains)

    def msda_trial(self, noise: float) -> Outcome:
        model = protocol.msda(self._study, noise, self._study.scale.msda_layers).set_params(precision="fast")
        return protocol.shared_outcome(self._study, self.domains, model)

    def msda_errors(self, name: str, settings: Settings) -> list[Outcome]:
        """No layer depends on those above it, so one fit serves every depth."""
        fitted = cache(lambda: self._msda(settings, max(self._depths)).fit(self.X))

        def outcome(depth: int) -> Outcome:
            layers = [depth] if "rank" in settings else list(range(depth + 1))
            return self._outcome(fitted().set_params(output_layers=layers)) | {"layers": depth}

        return [self._study.step(f"{name}, depth {depth}", outcome, depth) for depth in self._depths]

    def msda_seconds(self, name: str, settings: Settings) -> list[float]:
        """The public code cannot fit without transforming, so both are timed doing both."""

        def seconds(depth: int) -> float:
            model = self._msda(settings, depth).set_params(output_layers=[-1] if "rank" in settings else None)
            return self._median(model.fit_transform)

        return [self._study.step(f"{name}, depth {depth}, time", seconds, depth) for depth in self._depths]

    def public_seconds(self, noise: float) -> np.ndarray:
        repeats = range(self._study.scale.n_timings)
        return np.median([public_msda.seconds_by_depth(self.X, noise, len(self._depths)) for _ in repeats], 0)

    def sda_errors(self, settings: Settings) -> list[Outcome]:
        scale = self._study.scale
        model = protocol.sda(self._study, _SDA_NOISE, **settings)
        checkpoints = scale.exact_checkpoints if model.n_sampled is None else scale.sampled_checkpoints
        curve = []
        for epoch in range(1, max(checkpoints) + 1):
            model.partial_fit(self.X)
            if epoch in checkpoints:
                curve.append(self._outcome(model) | {"epochs": epoch})
        return curve

    def sda_seconds(self, settings: Settings) -> float:
        """Of one epoch."""
        return self._median(protocol.sda(self._study, _SDA_NOISE, **settings).partial_fit)

    def pca(self) -> Outcome:
        model = PCA(max(2, self._study.scale.n_features // _FEATURES_TO_A_COMPONENT), random_state=SEED)
        seconds = self._median(model.fit)
        return self._outcome(model) | {"seconds": seconds}

    def _msda(self, settings: Settings, depth: int) -> MSDA:
        return protocol.msda(self._study, 0, depth).set_params(**settings)

    def _outcome(self, model: Any) -> Outcome:
        return protocol.fitted_outcome(self._study, self.domains, model, 0)

    def _median(self, train: Callable[[Any], object]) -> float:
        return float(np.median([protocol.timed(train, self.X) for _ in range(self._study.scale.n_timings)]))


def describe(results: dict[str, Any], scale: Scale, report: Report) -> None:
    curves = results["curves"]
    baseline = results["baseline"]["errors"]
    steps = scale.timed_dense_steps
    report.text(
        f"Representations are fitted on all the reviews, as {scale.n_features:,} binary features. SVMs "
        "train on 2,000 of a domain, and are tested on the others of each target. The raw features reach "
        f"{percent(1 - mean_transfer_error(results['baseline']))}."
    )
    _arrivals({name: curve for name, curve in curves.items() if "SDA" in name}, scale, report)
    report.text(
        f"Each time is the median of {scale.n_timings} runs, and an SDA's is that of one epoch times the "
        f"epochs. The dense SDA is NumPy in float32, on batches of {dense_sda.BATCH_SIZE}. Its epoch is "
        f"counted from the median of {f'{steps} steps' if steps else 'all the steps of one'}, and it is "
        "taken to need only as many epochs as our exact SDA, which flatters it. The SDAs have "
        f"{scale.units:,} units and noise {_SDA_NOISE}. The public mSDA computes the same layers as ours, in "
        f"float64, with noise {results['msda_noise']} (of {list(scale.msda_noises)}), and is credited with "
        "the same accuracy. The SVM sees the input beside every exact layer, but only the last layer of low "
        "rank, so only that one is written. The times of SCL and CODA are those of our own implementations, "
        "for all the pairs, and say little about their authors'. The fast forms have "
        '`precision="fast"`.'
    )
    points = {
        name: [(outcome["seconds"], metrics.transfer_ratio(outcome["errors"], baseline)) for outcome in curve]
        for name, curve in curves.items()
    }
    report.table(
        ["Method", "Setting", "Time", "Mean accuracy", "Transfer ratio"],
        (
            [
                name,
                _setting(outcome),
                duration(seconds),
                percent(1 - mean_transfer_error(outcome)),
                f"{ratio:.2f}",
            ]
            for name, curve in curves.items()
            for outcome, (seconds, ratio) in zip(curve, points[name], strict=True)
        ),
    )
    with report.figure("timing", "Transfer ratio against training time", width=8) as ax:
        plot.ratio_by_time(points, ax=ax)
    ganin.describe(results["ganin"], report)


def _arrivals(curves: dict[str, list[Outcome]], scale: Scale, report: Report) -> None:
    goal = max(min(map(mean_transfer_error, curve)) for curve in curves.values())
    arrivals = {
        name: next(outcome for outcome in curve if mean_transfer_error(outcome) <= goal)
        for name, curve in curves.items()
    }
    ours = min(outcome["seconds"] for name, outcome in arrivals.items() if name.startswith(_EXACT_MSDA))
    dense = arrivals[_DENSE]
    report.text(
        f"The time to reach {1 - goal:.2%}, the best mean accuracy that all of them reach. The paper "
        "reports up to 19 hours for SDA and 3 minutes for mSDA, 380 times less."
    )
    report.table(
        ["Method", "Setting", "Time", "Against our fastest mSDA"],
        (
            [name, _setting(outcome), duration(outcome["seconds"]), f"{outcome['seconds'] / ours:.1f} times"]
            for name, outcome in arrivals.items()
        ),
    )
    report.text(
        f"Run on for {max(scale.sampled_checkpoints)} epochs, the dense SDA would take "
        f"{duration(dense['seconds'] / dense['epochs'] * max(scale.sampled_checkpoints))} (extrapolated)."
    )


def _setting(outcome: Outcome) -> str:
    return "".join(f"{unit}: {outcome[unit]}" for unit in ("layers", "epochs") if unit in outcome)
