"""The asv suite, with one module for each area. benchmarks/run_asv.py runs it."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for the baselines, which asv leaves off the path
