"""Run the asv suite on the installed fastsda; exit non-zero if a benchmark fails.

    python benchmarks/run_asv.py [options of `asv run`, such as --bench msda]

FASTSDA_BENCH_TINY=1 runs each benchmark once on tiny data, to check that it works, and saves nothing.
Otherwise the results go to .asv/results under the checkout's commit, for `asv show` and `asv compare`.
"""

import importlib.util
import subprocess
import sys
from pathlib import Path

from suite.sizes import TINY

CHECKOUT = Path(__file__).resolve().parents[1]


def asv(*arguments: str) -> int:
    # -P: the checkout's unbuilt fastsda folder must not hide the installed package.
    return subprocess.run([sys.executable, "-P", "-m", "asv", *arguments], cwd=CHECKOUT).returncode


def main() -> int:
    if importlib.util.find_spec("asv") is None:
        sys.exit("The suite needs asv. Install it with `pip install asv`.")
    # Without this file, asv stops to ask questions about the machine.
    if not (Path.home() / ".asv-machine.json").exists() and (status := asv("machine", "--yes")):
        return status
    options = ["--quick", "--dry-run"] if TINY else ["--set-commit-hash", "HEAD"]
    if TINY and sys.platform == "linux":  # or each benchmark spends seconds importing scikit-learn
        options.append("--launch-method=forkserver")
    return asv("run", "--python=same", "--show-stderr", *options, *sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
