"""`predict -o FOLDER/`: an output for each part, several at once, and only those still missing."""

import argparse
import hashlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import asdict, replace
from functools import partial
from threading import Event

from tqdm import tqdm

from fastsda._cli import files, summary
from fastsda._cli.output import Written, write_labels
from fastsda._cli.prediction import PredictionRun, is_quick
from fastsda._cli.printing import print_json, say, say_read, shows_progress
from fastsda._cli.top import Selection, Top, find_top, ranked_class, write_values
from fastsda._files import (
    Block,
    NoRowsError,
    Output,
    OutputFolder,
    Protected,
    Shard,
    counted,
    format_of_part,
    listed,
)
from fastsda._kernels.cores import kernel_threads
from fastsda._model import Model
from fastsda._utils.atomic import DISK_FULL

#: The options on which the contents of an output depend, beside the model and the columns.
_SETTINGS = ["top", "probabilities", "min_confidence", "raw", "decision", "defer"]
_SETTINGS += ["encoding", "separator", "quote", "header"]

# The two steps that a part's records vouch for.
_RANKED = "ranked"
_WRITTEN = "written"


def label_parts(arguments: argparse.Namespace, model: Model, protected: Sequence[Protected]) -> None:
    if arguments.file == "-":
        raise ValueError("-o FOLDER/ needs files to read, not standard input. Name them, or give -o a file.")
    if arguments.report or arguments.by or arguments.every:
        raise ValueError("--report and --by need one pass over all the rows. Give -o a file, not a folder.")
    folder = OutputFolder(arguments.output, arguments.file, protected)
    say_read(arguments.file, folder.notes)
    run = _FolderRun(arguments, model, folder.parts)
    with folder.opened(run.settings()):
        top = None if arguments.top is None else run.rank()
        written = run.write(top)

    n_parts = len(folder.parts)
    n_done_before = len(written) - run.n_written
    say(f"Wrote {run.n_written:,} of {counted(n_parts, 'part')} to {arguments.output}.")
    if n_done_before:
        say(f"Parts that an earlier run had written, which count below too: {n_done_before:,}.")
    total = Written.of_all(written)
    if written:
        summary.say_written(total)
    summary.say_diagnostics(model.info.diagnostics)
    if arguments.json:
        report = {
            "file": arguments.file,
            "parts": {"written": run.n_written, "done_before": n_done_before, "failed": run.faults},
            "diagnostics": summary.diagnostics_json(model.info.diagnostics),
        }
        print_json(summary.written_json(total) | summary.top_json(top) | report)
    if run.faults:
        effect = "" if top is None else " The threshold will then take in their rows."
        raise ValueError(
            f"{len(run.faults):,} of {counted(n_parts, 'part')} failed: {listed(run.faults)}. Mend them, and "
            f"run the same command again.{effect}"
        )


class _FolderRun:
    """The first part that can be read settles how the others are. `faults` has a message for each failure."""

    def __init__(self, arguments: argparse.Namespace, model: Model, parts: list[Shard]) -> None:
        self._arguments = arguments
        self._model = model
        self._parts = parts
        self._of = None if arguments.top is None else ranked_class(model, arguments.of)
        self._first = self._open_first()
        self._keep = files.kept_columns(arguments.keep, self._first.file)
        self._is_stopping = Event()
        self.faults: dict[str, str] = {}
        self.n_written = 0
        say_read(self._first.file.name, self._first.file.told.guesses)

    def settings(self) -> dict[str, object]:
        with open(self._arguments.model, "rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        options = {f"--{name.replace('_', '-')}": getattr(self._arguments, name) for name in _SETTINGS}
        columns = {"--text": self._first.file.text_columns, "--keep": self._keep, "--of": self._of}
        return {"the model": digest} | options | columns

    def rank(self) -> Top:
        """Over the parts that can be read."""
        missing = [part for part in self._parts if part.recall(_RANKED, part.kept_file("values")) is None]
        for part in missing:
            part.forget(_WRITTEN, part.output)
        self._each(missing, self._rank, "ranking")
        paths = [part.kept_file("values") for part in self._sound_parts()]
        top = find_top(
            paths, self._arguments.top, self._of, scratch=self._parts[0].kept_file("values").parent
        )
        summary.say_top(top)
        return top

    def write(self, top: Top | None) -> list[Written]:
        """What is in the folder afterwards, whichever run wrote it."""
        parts = self._sound_parts()
        names = [part.name for part in parts]
        selections = {} if top is None else dict(zip(names, top.selections, strict=True))
        missing = [part for part in parts if not _is_written(part, selections.get(part.name))]
        for part in missing:  # all first, so that new results never stand beside outdated ones
            part.forget(_WRITTEN, part.output)
        self._each(missing, partial(self._write, selections), "labelling")
        self.n_written = sum(part.name not in self.faults for part in missing)
        records = [part.recall(_WRITTEN, part.output) for part in self._sound_parts()]
        return [replace(Written(**record), labels=dict(record["labels"])) for record in records if record]

    def _sound_parts(self) -> list[Shard]:
        return [part for part in self._parts if part.name not in self.faults]

    def _open_first(self) -> files.DocumentFile:
        reading = replace(files.reading_of(self._arguments), labelled=False)
        errors = []
        for part in self._parts:
            try:
                documents = files.open_documents(self._model, str(part.input), reading)
                format_of_part(part.input, documents.file)
                return documents
            except (ValueError, OSError) as error:
                errors.append(error)
        raise next((error for error in errors if not isinstance(error, NoRowsError)), errors[0])

    def _each(self, parts: list[Shard], step: Callable[[Shard, int], list[str]], doing: str) -> None:
        """A step is given a number of threads, and returns its notes. Its libraries release the GIL."""
        n_threads = kernel_threads(self._arguments.threads)
        n_workers = max(1, min(n_threads, len(parts))) if is_quick(self._model) else 1
        bar = tqdm(desc=doing, total=len(parts), unit=" parts", disable=not shows_progress(), leave=False)
        pool = ThreadPoolExecutor(n_workers)
        outcomes: Iterator[tuple[Shard, Callable[[], list[str]]]]
        try:
            if n_workers == 1:  # in this thread, which signals reach
                outcomes = ((part, partial(step, part, n_threads)) for part in parts)
            else:
                futures = {pool.submit(step, part, n_threads // n_workers): part for part in parts}
                outcomes = ((futures[future], future.result) for future in as_completed(futures))
            for part, outcome in outcomes:
                self._note(part, outcome)
                bar.update()
        except BaseException:
            self._is_stopping.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
            bar.close()

    def _note(self, part: Shard, outcome: Callable[[], list[str]]) -> None:
        try:
            notes = outcome()
        except (ValueError, OSError) as error:
            if isinstance(error, OSError) and error.errno in DISK_FULL:  # the next would fare no better
                raise
            is_named = str(part.input) in str(error)
            self.faults[part.name] = str(error) if is_named else f"{part.input}: {error}"
            notes = []
        with tqdm.external_write_mode():
            say_read(str(part.input), notes)
            if part.name in self.faults:
                say(f"Skipped {self.faults[part.name]}")

    def _rank(self, part: Shard, n_threads: int) -> list[str]:
        run = self._run(part, n_threads, None)
        write_values(run, self._of, part.kept_file("values"))
        part.record(_RANKED, part.kept_file("values"), {})
        return []

    def _write(self, selections: dict[str, Selection], part: Shard, n_threads: int) -> list[str]:
        arguments = self._arguments
        run = self._run(part, n_threads, selections.get(part.name))
        file = run.documents.file
        written = write_labels(
            run,
            Output(part.output, format=format_of_part(part.input, file), raw=arguments.raw),
            probabilities=arguments.probabilities,
            min_confidence=arguments.min_confidence,
            keep=files.kept_columns(self._keep, file) if file.fixed_columns else self._keep,
        )
        record = asdict(written) | {"labels": list(written.labels.items()), "notes": []}
        part.record(_WRITTEN, part.output, record)
        return file.told.repairs + written.notes

    def _run(self, part: Shard, n_threads: int, selection: Selection | None) -> PredictionRun:
        def select(blocks: Iterator[Block]) -> Iterator[Block]:
            for block in blocks if selection is None else selection(blocks):
                if self._is_stopping.is_set():
                    raise CancelledError
                yield block

        try:
            documents = files.open_documents(self._model, str(part.input), self._first.file.settled)
            format_of_part(part.input, documents.file)
            documents.select = select
        except NoRowsError:  # its output has the first part's columns, and none of its rows
            documents = replace(self._first, select=lambda blocks: iter(()))
        model = replace(self._model, n_threads=n_threads)
        return PredictionRun(model, documents, highlights=False, overlaps=n_threads > 1, has_bar=False)


def _is_written(part: Shard, selection: Selection | None) -> bool:
    """The number of a part's best rows settles which they are, whatever the threshold was."""
    record = part.recall(_WRITTEN, part.output)
    return record is not None and (selection is None or record["n_rows"] == selection.n_kept)
