"""Times on Linux, and with the Windows wheel under Wine on the same processor. Starting is left out.

Run `.ci/windows` first, which installs that wheel. Each time is the best of three.
"""

import csv
import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import all_rows, amazon4, main, seconds, unseen_pairs

from fastsda import MSDA, TransferClassifier, save
from fastsda._cli import main as command_line
from fastsda._kernels import machine

N_ROWS = 200_000
REPEATS = 3


def predict_file(model: TransferClassifier, texts: list[str]) -> float:
    with TemporaryDirectory() as folder:
        model_file, source, output = (os.path.join(folder, name) for name in ("m.fsda", "in.csv", "out.csv"))
        save(model, model_file)
        with open(source, "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([text] for text in ["text", *texts])

        def predict() -> None:
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as messages:
                status = command_line(["predict", model_file, source, "-o", output])
            assert status == 0, messages.getvalue()

        return seconds(predict, REPEATS)


def times() -> dict[str, float]:
    X, y, target, *_ = next(unseen_pairs())
    texts, rows = list(islice(cycle(target), N_ROWS)), all_rows(amazon4())
    model, layers = TransferClassifier(random_state=0), MSDA(n_layers=5, precision="fast")
    return {
        f"A fit on {len(X):,} labelled reviews": seconds(lambda: model.fit(X, y, X_target=target), REPEATS),
        f"`predict` on a list of {N_ROWS:,} reviews": seconds(lambda: model.predict(texts), REPEATS),
        "`fastsda predict` on the same as a CSV file": predict_file(model, texts),
        f"Five fast mSDA layers on {rows.shape[0]:,} reviews": seconds(lambda: layers.fit(rows), REPEATS),
    }


def under_wine() -> tuple[str, dict[str, float]]:
    script = Path(__file__).resolve()
    command = [script.parents[1] / ".ci" / "windows", "python", script]
    printed = subprocess.check_output(command)
    return json.loads(printed.splitlines()[-1])


def compare() -> None:
    """The same work on each platform in turn."""
    instruction_set, windows = under_wine()
    print(f"Kernels: {machine.instruction_set()} on Linux, {instruction_set} under Wine\n")
    print("| Work | Linux | Wine | Ratio |\n|---|---|---|---|")
    for work, linux in times().items():
        print(f"| {work} | {linux:.2f} s | {windows[work]:.2f} s | {windows[work] / linux:.2f} |")


if __name__ == "__main__":
    if sys.platform == "win32":
        print(json.dumps([machine.instruction_set(), times()]))
    else:
        main(__doc__, compare)
