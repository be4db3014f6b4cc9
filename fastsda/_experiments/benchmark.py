"""Transfer on the four-domain Amazon benchmark (Glorot et al. 2011, Figure 1 and Figure 2, left)."""

from typing import Any

import numpy as np

from fastsda import baselines, metrics, plot
from fastsda._classifier import TransferClassifier
from fastsda._experiments import data, protocol
from fastsda._experiments.protocol import Outcome, mean_transfer_error
from fastsda._experiments.report import Report, percent
from fastsda._experiments.scale import Scale
from fastsda._experiments.search import Search, Setting
from fastsda._experiments.splits import Splits
from fastsda._experiments.study import Study

_PAPERS_ERRORS = {"Baseline": 0.243, "SFA": 0.213, "SDA_sh": 0.167}
_ADAPTING = {"SCL": baselines.SCL, "SFA": baselines.SFA, "MCT": baselines.MCT}
_RECIPES = "tuned", "paper"
_USUAL = "SDA_sh, no search"
_USUAL_NOISE = 0.6  # as in `timing` and `dimensions`
_USUAL_L1 = 1e-3  # the default
_CLASSIFIER = "TransferClassifier"


def measure(study: Study) -> dict[str, Any]:
    scale = study.scale
    domains = [data.glorot_benchmark(scale, split) for split in range(scale.n_splits)]
    splits = Splits(study, domains)
    search = Search(study)

    def shared_sda(setting: Setting, epochs: int) -> Outcome:
        """The steps are named by the setting, so that one which comes up twice is fitted once."""
        return splits.shared(f"SDA_sh, {setting}, {epochs} epochs", setting.model(study, epochs))

    rankings = {}
    recipes = {}
    for recipe in _RECIPES:
        rankings[recipe] = search.sda(recipe)
        chosen, _ = rankings[recipe][-1][0]
        recipes[recipe] = shared_sda(chosen, scale.chosen_epochs) | chosen._asdict()
    best, _ = min((rounds[-1][0] for rounds in rankings.values()), key=lambda trial: trial[1])
    noise = search.msda_noise()
    ours = {
        "SDA_sh": recipes[best.recipe],
        _USUAL: shared_sda(Setting("tuned", _USUAL_NOISE, _USUAL_L1, "auto", scale.units), scale.epochs),
        "mSDA": splits.shared("mSDA", protocol.msda(study, noise, scale.msda_layers)) | {"noise": noise},
        _CLASSIFIER: splits.adapted(_CLASSIFIER, TransferClassifier),
    }
    others = _published_methods(splits) | {"T-SVM": splits.each("T-SVM", protocol.transductive_outcome)}
    paired_splits = Splits(study, domains[: scale.n_paired_splits])
    paired = paired_splits.paired("SDA", best.model(study, scale.chosen_epochs))
    whole = [data.whole_vocabulary(split) for split in range(scale.n_whole_vocabulary_splits)]
    return {
        "domains": list(domains[0]),
        "methods": others | {"SDA": paired} | ours,
        "recipes": recipes,
        "search": {
            recipe: [[s._asdict() | {"validation_error": e} for s, e in ranking] for ranking in rounds]
            for recipe, rounds in rankings.items()
        },
        "whole_vocabulary": _published_methods(Splits(study, whole, ", whole vocabulary")) if whole else {},
    }


def _published_methods(splits: Splits) -> dict[str, Outcome]:
    """Those whose figures Glorot et al. took from their authors, who used the whole vocabulary."""
    baseline = splits.each("Baseline", protocol.svm_outcome)
    return {"Baseline": baseline} | {name: splits.adapted(name, method) for name, method in _ADAPTING.items()}


def describe(results: dict[str, Any], scale: Scale, report: Report) -> None:
    methods = results["methods"]
    baseline = methods["Baseline"]
    report.text(
        f"Each domain has 1,600 reviews to train on and 400 to test on, as {scale.n_features:,} binary "
        f"features, in each of {scale.n_splits} random splits. Its other reviews are its spare ones. No "
        "method sees a test review, and C is chosen by cross-validation on the source. A figure is the mean "
        "over the splits, with their standard deviation."
    )
    _table(methods, _unlabelled_data(scale), report)

    losses = {name: _losses(outcome, baseline) for name, outcome in methods.items()}
    is_pair = ~np.eye(len(results["domains"]), dtype=bool)
    rivals = np.min([losses[name] for name in ("Baseline", *_ADAPTING)], axis=0)
    errors = _errors(methods["SDA_sh"])
    published = _PAPERS_ERRORS["SDA_sh"]
    report.text(
        f"SDA_sh beats the baseline, SCL, SFA and MCT on {(losses['SDA_sh'] < rivals)[is_pair].sum()} of "
        f"{is_pair.sum()} pairs; in the paper, on 11 of 12. The paper's {percent(published)} is "
        f"{'within' if errors.min() <= published <= errors.max() else 'outside'} the range of its splits. "
        f"It has the {methods['SDA_sh']['recipe']} recipe, whose validation error was the lower. SDA is the "
        f"same, fitted on each pair, in the first {scale.n_paired_splits} of the splits. mSDA has "
        f"{scale.msda_layers} layers and noise "
        f"{methods['mSDA']['noise']} (of {list(scale.msda_noises)}). With no search, SDA_sh has "
        f"{scale.units:,} units, noise {_USUAL_NOISE}, the automatic learning rate and {scale.epochs} epochs."
    )
    with report.figure("transfer-losses", "Transfer loss of each pair", width=13) as ax:
        plot.transfer_losses(losses, results["domains"], ax=ax)
    with report.figure("transfer-ratios", "Transfer ratio of each method") as ax:
        plot.transfer_ratios({name: _ratios(o, baseline).mean() for name, o in methods.items()}, ax=ax)

    _describe_search(results, scale, report)
    if whole := results["whole_vocabulary"]:
        report.text(
            "The paper's figures for SCL, SFA and MCT come from the whole vocabulary, in which only the "
            f"labelled reviews are published. These are from {scale.n_whole_vocabulary_splits} split(s) of "
            "those, which are not the splits above."
        )
        _table(whole, dict.fromkeys(_ADAPTING, "The target's training reviews"), report)


def _unlabelled_data(scale: Scale) -> dict[str, str]:
    kinds = "training and spare reviews" if scale.refit else "spare reviews"
    return {
        **dict.fromkeys([*_ADAPTING, _CLASSIFIER], "The pair's training and spare reviews"),
        "T-SVM": "The other domains' training reviews",
        "SDA": f"The pair's {kinds}",
        **dict.fromkeys(["SDA_sh", _USUAL, "mSDA"], f"All the domains' {kinds}"),
    }


def _table(methods: dict[str, Outcome], unlabelled: dict[str, str], report: Report) -> None:
    report.table(
        ["Method", "Unlabelled data", "Mean transfer error", "Range", "In the paper", "Transfer ratio"],
        (
            [
                name,
                unlabelled.get(name, "Not used"),
                *_spread(outcome),
                percent(_PAPERS_ERRORS[name]) if name in _PAPERS_ERRORS else "",
                f"{_ratios(outcome, methods['Baseline']).mean():.2f}",
            ]
            for name, outcome in methods.items()
        ),
    )


def _describe_search(results: dict[str, Any], scale: Scale, report: Report) -> None:
    rounds = "; ".join(
        f"{len(ranking)} with at most {size.most_units:,} units and {size.epochs} epochs"
        for ranking, size in zip(results["search"][_RECIPES[0]], scale.rounds, strict=True)
    )
    report.text(
        f"For each recipe, successive halving searched the noises {list(scale.sda_noises)}, the L1 penalties "
        f"{list(scale.sda_penalties)}, the learning rates {list(scale.sda_rates)} and the sizes "
        f"{list(scale.sda_sizes)}. Its rounds tried this many settings: {rounds}. They were ranked by mean "
        "in-domain error, cross-validated on spare reviews that no split tests. "
        "A short fit favours a low noise, so only the last round chose between the noises. The winners "
        f"were trained for {scale.chosen_epochs} epochs. Every fit has fast precision, batches of "
        f"{scale.search_batch_size} and {scale.n_sampled} sampled columns."
    )
    report.table(
        ["Recipe", "Noise", "Penalty", "Rate", "Units", "Validation error", "Mean transfer error", "Range"],
        (
            [
                *(str(outcome[key]) for key in ("recipe", "noise", "penalty", "rate", "units")),
                percent(results["search"][recipe][-1][0]["validation_error"]),
                *_spread(outcome),
            ]
            for recipe, outcome in results["recipes"].items()
        ),
    )


def _errors(outcome: Outcome) -> np.ndarray:
    return np.array([mean_transfer_error(split) for split in outcome["splits"]])


def _beside(outcome: Outcome, baseline: Outcome) -> list[tuple[Any, Any]]:
    """The errors of both, in each split that the method has."""
    return [(split["errors"], baseline["splits"][k]["errors"]) for k, split in enumerate(outcome["splits"])]


def _losses(outcome: Outcome, baseline: Outcome) -> np.ndarray:
    return np.mean([metrics.transfer_loss(*errors) for errors in _beside(outcome, baseline)], axis=0)


def _ratios(outcome: Outcome, baseline: Outcome) -> np.ndarray:
    return np.array([metrics.transfer_ratio(*errors) for errors in _beside(outcome, baseline)])


def _spread(outcome: Outcome) -> tuple[str, str]:
    """The mean transfer error with its standard deviation over the splits, and its range."""
    errors = _errors(outcome)
    if len(errors) == 1:
        return percent(errors[0]), ""
    mean = f"{percent(errors.mean())} ± {100 * errors.std(ddof=1):.1f}"
    return mean, f"{100 * errors.min():.1f} to {percent(errors.max())}"
