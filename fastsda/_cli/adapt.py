"""Train on labelled files, adapt to an unlabelled one, and label it."""

import argparse
from time import perf_counter
from typing import TYPE_CHECKING, Any

from fastsda._cli import options
from fastsda._cli.printing import print_json, say, say_read

if TYPE_CHECKING:
    from fastsda._classifier import TransferEstimator
    from fastsda._cli.training import TrainingFiles

EXAMPLES = """\
examples:
  fastsda adapt --public reviews kitchen.csv -o labelled.csv
  fastsda adapt books.csv kitchen.csv -o labelled.csv --model kitchen.fsda --report kitchen.html
  fastsda adapt books.csv kitchen.csv -o labelled.csv --checked check.xlsx
  fastsda adapt books.csv films.csv kitchen.csv -o labelled.csv --unlabeled garden.txt
  fastsda adapt books.csv kitchen.csv -o labelled.csv --teacher intfloat/e5-small-v2 --defer 0.3
  fastsda adapt topics.csv tickets.csv -o labelled.csv --vectors intfloat/e5-small-v2
  fastsda adapt tagged.csv tickets.csv -o labelled.csv --label-separator ';'
  fastsda adapt books.csv kitchen.csv -o scored.csv --score stars
  fastsda adapt partly_labelled.xlsx -o labelled.xlsx --min-confidence 0.8
  fastsda adapt books.jsonl.gz kitchen.xlsx -o labelled.xlsx --text summary --text reviewText
"""

_MIN_DISTANCE_ROWS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    forms = "SOURCE [SOURCE ...] TARGET", "--public reviews [SOURCE ...] TARGET", "PARTLY_LABELLED"
    parser.usage = "\n       ".join(f"%(prog)s {form} [options]" for form in forms)
    parser.add_argument(
        "source", metavar="SOURCE", help="a labelled file; if it is the only file, its blank rows get labels"
    )
    # Not nargs="*", with which no option could stand between the source and the target.
    parser.add_argument(
        "target",
        nargs="+",
        metavar="TARGET",
        help="the last file, to be labelled; its own labels are ignored",
    ).required = False
    parser.add_argument(
        "--checked",
        metavar="FILE",
        help="rows from `fastsda sample` with their labels, to calibrate the model",
    )
    options.add_learning(parser, prior_default="estimated")
    teaching = parser.add_argument_group(
        "pretrained models", 'A named model needs: pip install "sentence-transformers>=6"'
    )
    options.add_vectors(teaching)
    teaching.add_argument(
        "--teacher",
        metavar="NAME",
        help="a sentence-transformers model or its folder, to label some of the target",
    )
    teaching.add_argument(
        "--taught",
        type=options.whole_number(1, 2**31),
        metavar="N",
        help="the most texts that it labels (default: 2000)",
    )
    options.add_defer(teaching, default="0")
    options.add_groups(parser)
    results = options.add_results(parser)
    options.add_decision(results, default="likeliest")
    results.add_argument("--model", metavar="FILE", help="save the model; without -o, no rows are written")
    reading = options.add_reading(parser, labelled=True)
    options.add_reading_for(reading, "target", "the target; the options above are for the sources")
    options.add_reading_for(reading, "unlabeled", "the files of --unlabeled")
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda._classifier import current_model
    from fastsda._cli import files, summary
    from fastsda._cli.output import write_labels
    from fastsda._cli.prediction import PredictionRun
    from fastsda._cli.training import read_training_files
    from fastsda._persistence import save

    began = perf_counter()
    paths = [arguments.source, *(arguments.target or [])]
    target = paths.pop() if len(paths) > 1 or arguments.public else None
    is_alone = target is None or not paths
    _check_options(arguments, paths, is_alone)
    sources = [files.input_of(path) for path in paths]
    checked = None if arguments.checked is None else files.input_of(arguments.checked)
    inputs = [file for file in (*sources, target, *arguments.unlabeled, checked) if file is not None]
    inputs += files.pretrained_inputs(arguments.teacher, arguments.vectors)
    rows_file = files.rows_file(arguments)
    output = files.rows_output(arguments, inputs)
    files.check_outputs(inputs, rows=rows_file, model=arguments.model, report=arguments.report)

    data = read_training_files(
        sources,
        target,
        arguments.unlabeled,
        checked,
        public=bool(arguments.public),
        source_reading=files.reading_of(arguments),
        target_reading=files.reading_of(arguments, "" if is_alone else "target"),
        others_reading=files.reading_of(arguments, "unlabeled"),
    )
    grouping = files.grouping_of(arguments, data.target.file)
    output.check_room(data.target.file, len(data.target.file.columns) + 1)
    _say_read(data)

    estimator, n_texts, distance = _fit(arguments, data)
    for file in data.unlabelled_files:
        say_read(file.name, file.told.repairs)
    _say_fitted(estimator, data, n_texts, distance, perf_counter() - began)
    if arguments.model is not None:
        save(estimator, arguments.model)
        say(f"Saved the model as {arguments.model}.")

    prediction = PredictionRun(
        current_model(estimator), data.target, grouping, highlights=bool(arguments.report)
    )
    written = None
    if arguments.output is not None or arguments.model is None:
        written = write_labels(
            prediction,
            output,
            probabilities=arguments.probabilities,
            min_confidence=arguments.min_confidence,
        )
    findings = prediction.findings()

    report = _json(data, estimator, n_texts, distance) | summary.findings_json(findings)
    if written is not None:
        summary.say_written(written)
        report["output"] = summary.written_json(written)
    summary.write_report(arguments.report, findings, trained_on=[source.name for source in data.sources])
    summary.say_cautions(findings)
    summary.say_shares(findings, data.target, arguments.model)
    if arguments.json and (written is None or rows_file is not None):
        print_json(report)


def _check_options(arguments: argparse.Namespace, sources: list[str], is_alone: bool) -> None:
    if arguments.score is not None:
        options.refuse_for_scores(arguments)
    if [*sources, arguments.checked].count("-") > 1:
        raise ValueError("Standard input can be read only once. Save all but one of those files.")
    for name in ("text", "encoding", "separator", "quote", "header"):
        if is_alone and getattr(arguments, f"target_{name}") not in (None, "auto"):
            raise ValueError(f"--target-{name} is for a second file. With one file, use --{name}.")
    if arguments.teacher is None and (arguments.taught or arguments.defer):
        raise ValueError(
            "--taught and --defer need a teacher. Add one, such as --teacher intfloat/e5-small-v2."
        )
    if arguments.by is not None and arguments.checked is None:
        raise ValueError(options.NEEDS_CHECKED_ROWS)


def _fit(
    arguments: argparse.Namespace, data: "TrainingFiles"
) -> "tuple[TransferEstimator, int, float | None]":
    """The estimator, the number of the target's texts, and the distance between the domains."""
    from fastsda._classifier import TransferClassifier, calibrate_quietly, fit_quietly, remember_layout
    from fastsda._cli.training import SampledStream, new_estimator

    estimator = new_estimator(arguments, data.pooled)
    target = SampledStream(data.target, arguments.seed)
    others = {str(k): SampledStream(other, arguments.seed) for k, other in enumerate(data.others)}
    fit_quietly(estimator, data.pooled.X, data.pooled.y, X_target=target, X_unlabeled=others or None)
    if data.checked is not None and isinstance(estimator, TransferClassifier):
        calibrate_quietly(estimator, data.checked.X, data.checked.y, [arguments.checked])
    remember_layout(estimator, data.target.file.text_columns, data.pooled.separator)
    estimator.set_params(verbose=False)  # or the teacher would draw a bar for each batch of a file
    return estimator, target.n_texts, _distance(estimator, data.pooled.X, target.sample, arguments.seed)


def _distance(estimator: "TransferEstimator", source: Any, target: Any, seed: int) -> float | None:
    """The proxy A-distance from a sample of the source to that of the target, unless either is too small."""
    from sklearn.preprocessing import normalize

    from fastsda._classifier.unlabeled import sample_documents
    from fastsda._cli.training import SAMPLE_ROWS
    from fastsda._input.documents import count_documents
    from fastsda.metrics import proxy_a_distance

    samples = [sample_documents([source], SAMPLE_ROWS, seed)[0], target]
    if min(map(count_documents, samples)) < _MIN_DISTANCE_ROWS:
        return None
    if estimator.vectorizer_ is not None:
        # On unit rows the SVM converges many times sooner.
        samples = [normalize(estimator.vectorizer_.transform(sample)) for sample in samples]
    return proxy_a_distance(*samples, n_threads=estimator.n_threads, random_state=seed)


def _say_read(data: "TrainingFiles") -> None:
    for source in data.sources:
        source.say("labelled")
    for file in data.unlabelled_files:
        say_read(file.name, file.told.guesses)
    if data.checked is not None:
        data.checked.say("checked")


def _say_fitted(
    estimator: "TransferEstimator",
    data: "TrainingFiles",
    n_texts: int,
    distance: float | None,
    seconds: float,
) -> None:
    from fastsda._cli.training import describe_validation

    n_taught = _n_taught(estimator)
    how = "" if estimator.self_trained_ or n_taught else ", without self-training,"
    validation = describe_validation(estimator, data.pooled)
    apart = "too few rows to tell"
    if distance is not None:
        apart = f"{distance:.2f}, from 0 (alike) to 2 (always told apart)"
    say(
        f"Adapted{how} to {n_texts:,} texts in {seconds:.1f} s.",
        f"Validation on the source: {validation}. Expect less on the target.",
        f"Distance between the domains: {apart}.",
    )
    if n_taught:
        say(f"The teacher labelled {n_taught:,} of the texts. The validation above is without it.")


def _json(
    data: "TrainingFiles", estimator: "TransferEstimator", n_texts: int, distance: float | None
) -> dict[str, object]:
    target = data.target.file
    return {
        "sources": [source.to_json() for source in data.sources],
        "target": {"file": target.name, "notes": target.notes, "texts": n_texts},
        "unlabeled": [{"file": other.file.name, "notes": other.file.notes} for other in data.others],
        "checked": None if data.checked is None else data.checked.to_json(),
        "validation_score": float(estimator.validation_score_),
        "proxy_a_distance": distance,
        "self_trained": bool(estimator.self_trained_),
        "taught": _n_taught(estimator),
    }


def _n_taught(estimator: "TransferEstimator") -> int:
    return getattr(estimator, "n_taught_", 0)
