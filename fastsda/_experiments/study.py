"""One run of an experiment: its size, its settings, and the steps that it has finished."""

import json
import os
import platform
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVarTuple

import numpy as np

from fastsda._backends import get_backend
from fastsda._experiments.scale import Scale
from fastsda._utils.atomic import atomic_write
from fastsda._utils.version import VERSION

Arguments = TypeVarTuple("Arguments")

SEED = 0
_JOURNAL = "steps.json"


class Study:
    """Each step's result is saved as soon as it is known, so a second run goes on where the first stopped."""

    def __init__(
        self,
        folder: Path,
        experiment: str,
        scale: Scale,
        *,
        device: str = "cpu",
        n_threads: int | None = None,
        verbose: bool = False,
        say: Callable[[str], object] = lambda line: None,
    ) -> None:
        get_backend(device, n_threads)
        self.folder = folder
        self.scale = scale
        self.n_threads = n_threads
        self._say = say
        #: For `MSDA` and `SDA`.
        self.common: dict[str, Any] = {
            "device": device,
            "n_threads": n_threads,
            "random_state": SEED,
            "verbose": verbose,
        }
        self.circumstances = _plain(
            {
                "version": VERSION,
                "scale": asdict(scale),
                "processor": _processor(),
                "threads": n_threads or os.cpu_count(),
                "device": device,
            }
        )
        self._journal = {"experiment": experiment, **self.circumstances, "steps": {}}
        folder.mkdir(parents=True, exist_ok=True)
        self._resume()

    def step(self, name: str, measure: Callable[[*Arguments], object], *arguments: *Arguments) -> Any:
        """The step's result as JSON holds it, from the journal if it is there."""
        steps = self._journal["steps"]
        if name in steps:
            self._say(f"{name}: done before")
            return steps[name]
        self._say(f"{name}...")
        began = perf_counter()
        steps[name] = _plain(measure(*arguments))
        self.save(_JOURNAL, self._journal)
        self._say(f"  {perf_counter() - began:.1f} s")
        return steps[name]

    def save(self, name: str, content: object) -> None:
        with atomic_write(self.folder / name) as file:
            file.write(json.dumps(_plain(content), indent=1).encode())

    def _resume(self) -> None:
        path = self.folder / _JOURNAL
        if not path.exists():
            return
        cure = "Choose another folder, or delete that file to start afresh."
        try:
            journal = json.loads(path.read_bytes())
            steps = dict(journal["steps"])
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{path} is not the record of an experiment. {cure}") from None
        # Times from two machines, or two sizes, must not end up in one table.
        if changed := [
            key for key, now in self._journal.items() if key != "steps" and journal.get(key) != now
        ]:
            raise ValueError(f"{path} is from a run with another {' and '.join(changed)}. {cure}")
        self._journal["steps"] = steps


def _plain(value: object) -> Any:
    return json.loads(json.dumps(value, default=lambda item: np.asarray(item).tolist()))


def _processor() -> str:
    try:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
    except OSError:
        lines = []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor() or platform.machine()
