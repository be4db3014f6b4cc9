"""Transfer against training time (Chen et al. 2012, Figure 1, left)."""

from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from fastsda import baselines, metrics, plot
from fastsda._experiments import data, dense_sda, ganin, protocol, public_msda
from fastsda._experiments.protocol import Outcome, mean_transfer_error
from fastsda._experiments.report import Report, duration, percent
from fastsda._experiments.scale import Scale
from fastsda._experiments.study import SEED, Study

_SDA_NOISE = 0.6
_FEATURES_TO_A_COMPONENT = 25
_DENSE = "Dense SDA of 2011 (extrapolated)"


def measure(study: Study) -> dict[str, Any]:
    scale = study.scale
    domains = data.chen_benchmark(study.scale)
    X = data.stacked(domains)

    def msda(noise: float, n_layers: int = scale.msda_layers, changes: Mapping[str, object] = {}) -> Outcome:
        """The public code cannot fit without transforming, so both are timed doing both."""
        model = protocol.msda(study, noise, n_layers).set_params(output_layers=None, **changes)
        seconds = protocol.timed(model.fit_transform, X)
        model.set_params(output_layers=list(range(n_layers + 1)))
        return protocol.fitted_outcome(study, domains, model, seconds)

    def sda_curve(checkpoints: Sequence[int], changes: Mapping[str, object]) -> list[Outcome]:
        model = protocol.sda(study, _SDA_NOISE, **changes)
        seconds = 0.0
        curve = []
        for epoch in range(1, max(checkpoints) + 1):
            seconds += protocol.timed(model.partial_fit, X)
            if epoch in checkpoints:
                curve.append(protocol.fitted_outcome(study, domains, model, seconds) | {"epochs": epoch})
        return curve

    baseline = study.step("Baseline", protocol.svm_outcome, study, domains)
    noise = protocol.best_noise(study, f"mSDA, depth {scale.msda_layers}", scale.msda_noises, msda)["noise"]
    depths = range(1, scale.most_msda_layers + 1)

    def msda_curve(name: str, **changes: object) -> list[Outcome]:
        return [
            study.step(f"{name}, depth {n}, noise {noise}", msda, noise, n, changes) | {"layers": n}
            for n in depths
        ]

    ours = msda_curve("mSDA")
    fast = msda_curve("Fast mSDA", precision="fast")
    low_rank = msda_curve("Fast low-rank mSDA", precision="fast", rank=scale.msda_rank)
    exactly = {"n_sampled": None, "batch_size": scale.batch_size // 2}
    exact = study.step("SDA, exact", sda_curve, scale.exact_checkpoints, exactly)
    with threadpool_limits(study.n_threads):
        pca = PCA(max(2, scale.n_features // _FEATURES_TO_A_COMPONENT), random_state=SEED)
        pca_outcome = study.step("PCA", protocol.shared_outcome, study, domains, pca)
        public = study.step("Public mSDA", public_msda.seconds_by_depth, X, noise, len(depths))
        dense_epoch = study.step(
            "Dense SDA", dense_sda.seconds_an_epoch, X, scale.units, _SDA_NOISE, scale.timed_dense_steps
        )
    curves = {
        "PCA": [pca_outcome],
        "SCL": [protocol.pairs_outcome(study, "SCL", domains, baselines.SCL, with_test=True)],
        "CODA": [protocol.pairs_outcome(study, "CODA", domains, baselines.CODA, with_test=True)],
        _DENSE: [outcome | {"seconds": outcome["epochs"] * dense_epoch} for outcome in exact],
        "Our SDA, exact": exact,
        "Our SDA, exact and fast": study.step(
            "SDA, exact and fast", sda_curve, scale.exact_checkpoints, exactly | {"precision": "fast"}
        ),
        "Our SDA, sampled": study.step("SDA, sampled", sda_curve, scale.sampled_checkpoints, {}),
        "Public mSDA": [
            outcome | {"seconds": seconds} for outcome, seconds in zip(ours, public, strict=True)
        ],
        "Our mSDA": ours,
        "Our mSDA, fast": fast,
        f"Our mSDA, fast at rank {scale.msda_rank}": low_rank,
    }
    return {"baseline": baseline, "msda_noise": noise, "curves": curves, "ganin": ganin.measure(study)}


def describe(results: dict[str, Any], scale: Scale, report: Report) -> None:
    curves = results["curves"]
    baseline = results["baseline"]["errors"]
    report.text(
        f"Representations are fitted on all the reviews, as {scale.n_features:,} binary features. SVMs "
        "train on 2,000 of a domain, and are tested on the others of each target. The raw features reach "
        f"{percent(1 - mean_transfer_error(results['baseline']))}."
    )
    _race({name: curve for name, curve in curves.items() if "SDA" in name}, scale, report)
    report.text(
        f"The dense SDA is NumPy in float32, on batches of {dense_sda.BATCH_SIZE}. {scale.timed_dense_steps} "
        "of its steps were timed, and it is taken to need only as many epochs as our exact SDA, which "
        f"flatters it. The SDAs have {scale.units:,} units and noise {_SDA_NOISE}. The public mSDA computes "
        f"the same layers as ours, in float64, with noise {results['msda_noise']} (of "
        f"{list(scale.msda_noises)}), and is credited with the same accuracy. The times of SCL and CODA are "
        "those of our own implementations, summed over the pairs, and say little about their authors'. The "
        'fast forms have `precision="fast"`.'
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


def _race(curves: dict[str, list[Outcome]], scale: Scale, report: Report) -> None:
    goal = max(min(map(mean_transfer_error, curve)) for curve in curves.values())
    arrivals = {
        name: next(outcome for outcome in curve if mean_transfer_error(outcome) <= goal)
        for name, curve in curves.items()
    }
    ours = min(outcome["seconds"] for name, outcome in arrivals.items() if name.startswith("Our mSDA"))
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
