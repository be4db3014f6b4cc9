"""Run the asv suite, which measures the time, memory and error rate of every feature.

With no option, it measures the installed fastsda, and keeps the results in .asv/results for `asv show`.
Other options go to asv: `--bench commands`, for example, chooses benchmarks by name. The exit status is not 0
if a benchmark fails or, with --compare, if one got slower, larger or less accurate.

FASTSDA_BENCH_TINY=1 runs each benchmark once on tiny data, to check that it works, and saves nothing.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
NOTICEABLE = 1.2  # times vary by a tenth between runs


def asv(*arguments: str) -> int:
    # -P: the checkout's unbuilt fastsda folder must not hide the installed package.
    return subprocess.run([sys.executable, "-P", "-m", "asv", *arguments], cwd=CHECKOUT).returncode


def git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=CHECKOUT, text=True).strip()


def release_commit(version: str) -> str:
    """A release is the commit that pins its public names. One with HEAD's own code is passed over."""
    pins = git("log", "--format=%H", "--diff-filter=A", "--", f"tests/models/surface-{version}.json")
    for commit in pins.split():
        if git("diff", "--name-only", commit, "HEAD", "--", "fastsda"):
            return commit
    sys.exit("No such release differs from this commit. CHANGELOG.md lists the releases.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--compare",
        nargs="?",
        const="*",
        metavar="VERSION",
        help="build this commit and a release (by default the last), measure both, and print what changed",
    )
    arguments, options = parser.parse_known_args()
    if importlib.util.find_spec("asv") is None:
        sys.exit("The suite needs asv. Install it with `pip install asv`.")
    # Without this file, asv stops to ask questions about the machine.
    if not (Path.home() / ".asv-machine.json").exists() and (status := asv("machine", "--yes")):
        return status
    options.append("--show-stderr")
    is_tiny = os.environ.get("FASTSDA_BENCH_TINY") == "1"
    if is_tiny:
        options.append("--quick")
    if arguments.compare:
        commits = release_commit(arguments.compare), "HEAD"
        # A long benchmark has too few samples for asv's test of significance, which would hide its change.
        return asv("continuous", f"--factor={NOTICEABLE}", "--no-stats", "--split", *commits, *options)
    if is_tiny and sys.platform == "linux":  # or each benchmark spends seconds importing scikit-learn
        options.append("--launch-method=forkserver")
    return asv("run", "--python=same", "--dry-run" if is_tiny else "--set-commit-hash=HEAD", *options)


if __name__ == "__main__":
    sys.exit(main())
