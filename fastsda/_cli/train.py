"""Train on labelled files of any size, with no target."""

import argparse
from time import perf_counter

from fastsda._cli import options
from fastsda._cli.printing import print_json, say, say_read

EXAMPLES = """\
examples:
  fastsda train reviews.csv --model reviews.fsda
  fastsda train books.csv films.jsonl.gz --model reviews.fsda --unlabeled kitchen.txt
  fastsda train labelled/ --text body --label topic --model topics.fsda
  fastsda train scored/ --score quality --model quality.fsda
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="*", metavar="SOURCE", help="a labelled file, a folder of parts, or - for a pipe"
    )
    parser.add_argument("--model", required=True, metavar="FILE", help="where to save the model")
    options.add_learning(parser, prior_default="equal")
    options.add_vectors(parser)
    options.add_decision(parser, default="likeliest")
    reading = options.add_reading(parser, labelled=True)
    options.add_reading_for(reading, "unlabeled", "the files of --unlabeled")
    options.add_common(parser)
    parser.set_defaults(teacher=None, taught=None, defer=None)  # a teacher needs a target


def run(arguments: argparse.Namespace) -> None:
    from fastsda._classifier import fit_quietly, remember_layout
    from fastsda._cli import files, summary
    from fastsda._cli.training import SampledStream, describe_validation, new_estimator, open_sources
    from fastsda._persistence import save

    began = perf_counter()
    _check_options(arguments)
    sources = [files.input_of(path) for path in arguments.sources]
    inputs = [*sources, *arguments.unlabeled, *files.pretrained_inputs(arguments.vectors)]
    files.check_outputs(inputs, model=arguments.model)

    with open_sources(
        sources,
        arguments.unlabeled,
        public=bool(arguments.public),
        source_reading=files.reading_of(arguments),
        others_reading=files.reading_of(arguments, "unlabeled"),
    ) as data:
        for source in data.sources:
            source.say("labelled")
        estimator = new_estimator(arguments, data.pooled)
        others = {str(k): SampledStream(other, arguments.seed) for k, other in enumerate(data.others)}
        fit_quietly(estimator, data.X, data.pooled.y, X_unlabeled=others or None)
    for other in data.others:
        say_read(other.file.name, other.file.notes)
    remember_layout(estimator, data.text_columns, data.pooled.separator)
    estimator.set_params(verbose=False)
    say(
        f"Trained on {data.pooled.n_rows:,} rows in {perf_counter() - began:.1f} s.",
        f"Validation: {describe_validation(estimator, data.pooled)}.",
    )
    save(estimator, arguments.model)
    say(f"Saved the model as {arguments.model}.")
    summary.say_diagnostics(estimator.diagnostics_)
    if arguments.json:
        print_json(
            {
                "sources": [source.to_json() for source in data.sources],
                "unlabeled": [{"file": other.file.name, "notes": other.file.notes} for other in data.others],
                "validation_score": float(estimator.validation_score_),
                "diagnostics": summary.diagnostics_json(estimator.diagnostics_),
            }
        )


def _check_options(arguments: argparse.Namespace) -> None:
    if not (arguments.sources or arguments.public):
        raise ValueError("There is nothing to train on. Name a labelled file, or add --public reviews.")
    if arguments.sources.count("-") > 1:
        raise ValueError("Standard input can be read only once. Save all but one of those files.")
    if arguments.score is not None:
        options.refuse_for_scores(arguments)
