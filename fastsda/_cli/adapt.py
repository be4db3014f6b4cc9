"""Train on labelled files, adapt to an unlabelled one, and label it."""

import argparse
from time import perf_counter
from typing import TYPE_CHECKING

from fastsda._cli import options
from fastsda._cli.printing import print_json, say, say_read, shows_progress

if TYPE_CHECKING:
    from fastsda._workflow.adapting import Adaptation
    from fastsda._workflow.corpus import Corpus

EXAMPLES = """\
examples:
  fastsda adapt --public reviews kitchen.csv -o labelled.csv
  fastsda adapt books.csv kitchen.csv -o labelled.csv --model kitchen.fsda --report kitchen.html
  fastsda adapt books.csv kitchen.csv -o labelled.csv --checked check.xlsx
  fastsda adapt books.csv films.csv kitchen.csv -o labelled.csv --unlabeled garden.txt
  fastsda adapt books.csv kitchen.csv -o labelled.csv --teacher intfloat/e5-small-v2 --defer 0.3
  fastsda adapt topics.csv tickets.csv -o labelled.csv --vectors intfloat/e5-small-v2
  fastsda adapt tagged.csv tickets.csv -o labelled.csv --label-separator ';'
  fastsda adapt partly_labelled.xlsx -o labelled.xlsx --min-confidence 0.8
  fastsda adapt books.jsonl.gz kitchen.xlsx -o labelled.xlsx --text summary --text reviewText
"""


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
        "--public",
        choices=["reviews"],
        help="learn from public English reviews, negative and positive, which are downloaded on first use",
    )
    parser.add_argument(
        "--checked",
        metavar="FILE",
        help="rows from `fastsda sample` with their labels, to calibrate the model",
    )
    parser.add_argument(
        "--unlabeled",
        action="append",
        default=[],
        metavar="FILE",
        help="texts of another domain, from which to learn terms; repeat for several",
    )
    parser.add_argument(
        "--prior",
        action="append",
        type=_share,
        metavar="LABEL=SHARE",
        help="the share of a class that you expect in the target; repeat for each class",
    )
    options.add_seed(parser)
    teaching = parser.add_argument_group(
        "pretrained models", 'A sentence-transformers model needs: pip install "fastsda[teacher]"'
    )
    teaching.add_argument(
        "--vectors",
        metavar="NAME",
        help="a sentence-transformers model, its folder or a .vec file, to give each word a meaning",
    )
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
    from fastsda._cli import files, findings
    from fastsda._persistence import save
    from fastsda._workflow.adapting import adapt
    from fastsda._workflow.corpus import read_corpus
    from fastsda._workflow.labelling import write_labels
    from fastsda._workflow.models import serve
    from fastsda._workflow.survey import NEEDS_CHECKED_ROWS, Survey

    began = perf_counter()
    paths = [arguments.source, *(arguments.target or [])]
    target = paths.pop() if len(paths) > 1 or arguments.public else None
    if [*paths, arguments.checked].count("-") > 1:
        raise ValueError("Standard input can be read only once. Save all but one of those files.")
    is_alone = target is None or not paths
    for name in ("text", "encoding", "separator", "quote", "header"):
        if is_alone and getattr(arguments, f"target_{name}") not in (None, "auto"):
            raise ValueError(f"--target-{name} is for a second file. With one file, use --{name}.")
    if arguments.teacher is None and (arguments.taught or arguments.defer):
        raise ValueError(
            "--taught and --defer need a teacher. Add one, such as --teacher intfloat/e5-small-v2."
        )
    if arguments.by is not None and arguments.checked is None:
        raise ValueError(NEEDS_CHECKED_ROWS)
    sources = [files.input_of(path) for path in paths]
    checked = None if arguments.checked is None else files.input_of(arguments.checked)
    inputs = [file for file in (*sources, target, *arguments.unlabeled, checked) if file is not None]
    inputs += files.pretrained_inputs(arguments.teacher, arguments.vectors)
    output, rows_file = files.rows_output(arguments, inputs), files.rows_file(arguments)
    files.check_outputs(inputs, rows=rows_file, model=arguments.model, report=arguments.report)

    corpus = read_corpus(
        sources,
        target,
        arguments.unlabeled,
        checked,
        public=bool(arguments.public),
        source_reading=files.reading_of(arguments),
        target_reading=files.reading_of(arguments, "" if is_alone else "target"),
        others_reading=files.reading_of(arguments, "unlabeled"),
    )
    grouping = files.grouping_of(arguments, corpus.target.file)
    _say_read(corpus)
    adapted = adapt(
        corpus,
        prior=arguments.prior,
        vectors=arguments.vectors,
        teacher=arguments.teacher,
        n_taught=arguments.taught,
        defer=arguments.defer,
        decision=arguments.decision,
        seed=arguments.seed,
        device=arguments.device,
        n_threads=arguments.threads,
        verbose=shows_progress(),
    )
    for texts in (corpus.target, *corpus.others):
        if texts.given is None:
            say_read(texts.file.name, texts.file.told.repairs)
    _say_fitted(adapted, perf_counter() - began)
    if arguments.model is not None:
        save(adapted.model, arguments.model)
        say(f"Saved the model as {arguments.model}.")

    survey = Survey(
        serve(adapted.model),
        corpus.target,
        highlights=bool(arguments.report),
        verbose=shows_progress(),
        grouping=grouping,
    )
    least, written = arguments.min_confidence, None
    if arguments.output is not None or arguments.model is None:
        separator = arguments.label_separator if len(arguments.label_separator or "") == 1 else None
        written = write_labels(
            survey, output, probabilities=arguments.probabilities, min_confidence=least, separator=separator
        )
    found = survey.findings(adapted.warnings)
    report = _json(corpus, adapted) | findings.findings_json(found)
    if written is not None:
        findings.say_written(found, written, least)
        report["output"] = findings.written_json(found, written, least)
    findings.write_report(arguments.report, found, trained_on=[source.name for source in corpus.sources])
    findings.say_doubts(found)
    findings.say_shares(found, corpus.target, arguments.model)
    if arguments.json and (written is None or rows_file is not None):
        print_json(report)


def _say_read(corpus: "Corpus") -> None:
    from fastsda._cli.findings import say_labelled

    for source in corpus.sources:
        say_labelled(source, "labelled")
    for texts in (corpus.target, *corpus.others):
        if texts.given is None:
            say_read(texts.file.name, texts.file.told.guesses)
    if corpus.checked is not None:
        say_labelled(corpus.checked, "checked")


def _say_fitted(adapted: "Adaptation", seconds: float) -> None:
    model = adapted.model
    how = "" if model.self_trained_ or model.n_taught_ else ", without self-training,"
    measure = (
        "micro-F1"
        if adapted.is_multilabel
        else f"balanced accuracy, where chance is {1 / len(model.classes_):.1%}"
    )
    apart = "too few rows to tell"
    if adapted.distance is not None:
        apart = f"{adapted.distance:.2f}, from 0 (alike) to 2 (always told apart)"
    say(
        f"Adapted{how} to {adapted.n_texts:,} texts in {seconds:.1f} s.",
        f"Validation on the source: {model.validation_score_:.1%} {measure}. Expect less on the target.",
        f"Distance between the domains: {apart}.",
    )
    if model.n_taught_:
        say(f"The teacher labelled {model.n_taught_:,} of the texts. The validation above is without it.")


def _json(corpus: "Corpus", adapted: "Adaptation") -> dict[str, object]:
    from fastsda._cli.findings import labelled_json

    target = corpus.target.file
    return {
        "sources": list(map(labelled_json, corpus.sources)),
        "target": {"file": target.name, "notes": target.notes, "texts": adapted.n_texts},
        "unlabeled": [{"file": texts.file.name, "notes": texts.file.notes} for texts in corpus.others],
        "checked": None if corpus.checked is None else labelled_json(corpus.checked),
        "validation_score": float(adapted.model.validation_score_),
        "proxy_a_distance": adapted.distance,
        "self_trained": bool(adapted.model.self_trained_),
        "taught": adapted.model.n_taught_,
    }


def _share(text: str) -> tuple[str, float]:
    label, equals, share = text.rpartition("=")
    if not (equals and 0 < options.fraction(share) < 1):
        raise argparse.ArgumentTypeError(f"must be like positive=0.8 or positive=80%, not {text!r}")
    return label, options.fraction(share)
