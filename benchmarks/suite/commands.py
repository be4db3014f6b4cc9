"""Each command and each file format. A time is that of a whole process, as its user waits for it."""

import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import ClassVar

import pyarrow.csv
import pyarrow.parquet

from fastsda._cli import main

from .corpus import OnCorpus
from .sizes import SMALL_AND_LARGE

_OUT = Path("out")

#: `{}` stands for the folder of one size.
_COMMANDS = {
    "adapt": "adapt {}/books.csv {}/export.csv --label label -o out/a.csv --model out/a.fsda",
    "adapt, several labels": "adapt {}/books.parquet {}/export.csv --label tags -o out/a.csv",
    "train": "train {}/books.csv --label label --model out/a.fsda",
    "train, scores": "train {}/books.csv --score mark --model out/a.fsda",
    "sample": "sample {}/export.csv -n 100 -o out/a.csv",
    "calibrate": "calibrate plain.fsda {}/kitchen.csv --label label --model out/a.fsda",
    "evaluate": "evaluate plain.fsda {}/kitchen.csv --label label",
    "evaluate, report": "evaluate plain.fsda {}/kitchen.csv --label label --report out/a.html",
    "predict, to standard output": "predict plain.fsda {}/export.csv",
    "predict, JSON to standard output": "predict plain.fsda {}/export.jsonl --json",
    "predict, probabilities": "predict plain.fsda {}/export.csv -o out/a.csv --probabilities",
    "predict, several labels": "predict tags.fsda {}/export.csv -o out/a.csv",
    "predict, shares": "predict checked.fsda {}/export.csv -o out/a.csv",
    "predict, by group": "predict checked.fsda {}/export.csv -o out/a.csv --by product",
    "predict, by month": "predict checked.fsda {}/export.csv -o out/a.csv --by date --every month",
    "predict, report": "predict checked.fsda {}/export.csv -o out/a.csv --by product --report out/a.html",
    "predict, shards": "predict plain.fsda {}/shards -o out/shards/",
    "predict, top": "predict plain.fsda {}/export.csv -o out/a.csv --top 10% --of positive",
}
_WRITTEN = ["csv", "tsv", "csv.gz", "csv.zst", "jsonl", "json", "parquet", "arrow", "xlsx"]


class _Command(OnCorpus, ABC):
    @abstractmethod
    def line(self, case: str) -> str: ...

    def setup(self, case: str, rows: int) -> None:
        self.require(case)
        self.arguments = self.line(case).replace("{}", str(rows)).split()
        shutil.rmtree(_OUT, ignore_errors=True)  # or a second run would find its work done
        _OUT.mkdir()

    def time_process(self, *parameters: object) -> None:
        command = [sys.executable, "-P", "-m", "fastsda", *self.arguments]
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)

    def peakmem_process(self, *parameters: object) -> None:
        """In asv's own process, which is the one that it measures."""
        log = _OUT / "log"
        with open(log, "w", encoding="utf-8") as file, redirect_stdout(file), redirect_stderr(file):
            status = main(self.arguments)
        if status:
            raise RuntimeError(log.read_text(encoding="utf-8")[-1000:])


class Commands(_Command):
    params: ClassVar = [list(_COMMANDS), SMALL_AND_LARGE]
    param_names: ClassVar = ["command", "rows"]
    since: ClassVar = dict.fromkeys(["train", "train, scores", "predict, shards", "predict, top"], "0.4.0")

    def line(self, case: str) -> str:
        return _COMMANDS[case]


class Reading(_Command):
    """`predict` from each format to Arrow, which costs the least to write."""

    params: ClassVar = [[*_WRITTEN, "txt"], SMALL_AND_LARGE]
    param_names: ClassVar = ["format", "rows"]

    def line(self, case: str) -> str:
        return f"predict plain.fsda {{}}/export.{case} -o out/a.arrow"


class Writing(_Command):
    """`predict` from Arrow to each format."""

    params: ClassVar = [_WRITTEN, SMALL_AND_LARGE]
    param_names: ClassVar = ["format", "rows"]
    since: ClassVar = {"csv.zst": "0.4.0"}

    def line(self, case: str) -> str:
        return f"predict plain.fsda {{}}/export.arrow -o out/a.{case}"


class Floors(OnCorpus):
    """What `predict` cannot beat: pyarrow's own copy of the file."""

    params: ClassVar = SMALL_AND_LARGE
    param_names: ClassVar = ["rows"]

    def time_copy_csv(self, rows: int) -> None:
        pyarrow.csv.write_csv(pyarrow.csv.read_csv(f"{rows}/export.csv"), "copy.csv")

    def time_copy_parquet(self, rows: int) -> None:
        pyarrow.parquet.write_table(pyarrow.parquet.read_table(f"{rows}/export.parquet"), "copy.parquet")
