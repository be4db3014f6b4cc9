"""Run an experiment of the papers, and write its results, figures and report."""

import argparse
from pathlib import Path

from fastsda._cli import options
from fastsda._cli.printing import say, shows_progress

EXAMPLES = """\
experiments:
  benchmark       every method on the 12 Amazon pairs (Glorot, Figures 1 and 2)
  convergence     the paper's SDA, trained until validation stops improving
  disentangling   proxy A-distances and feature reuse (Glorot, Figures 2 and 3)
  large-scale     22 domains (Glorot, Figure 4)
  timing          accuracy against training time (Chen, Figure 1)
  dimensions      5,000 to 40,000 features (Chen, Figure 1)

examples:
  fastsda reproduce benchmark -o report/
  fastsda reproduce timing --quick -o quick/

After an interruption, the same command goes on where it stopped.
"""

EXPERIMENTS = ("benchmark", "convergence", "disentangling", "large-scale", "timing", "dimensions")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("experiment", choices=EXPERIMENTS, metavar="EXPERIMENT", help="one of those below")
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="a folder for this run alone")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--quick", action="store_true", help="run a reduced version, in a few minutes")
    size.add_argument(
        "--exhaustive", action="store_true", help="use the papers' whole grid and sizes, which can take days"
    )
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda._experiments import reproduce, scale
    from fastsda._experiments.study import Study

    folder = Path(arguments.output).expanduser()
    study = Study(
        folder,
        arguments.experiment,
        scale.QUICK if arguments.quick else scale.EXHAUSTIVE if arguments.exhaustive else scale.FULL,
        device=arguments.device,
        n_threads=arguments.threads,
        verbose=shows_progress(),
        say=say,
    )
    report = reproduce(arguments.experiment, study)
    print((folder / "results.json").read_text() if arguments.json else report)
    say(f"Wrote {report.path}, with its figures and results.json.")
