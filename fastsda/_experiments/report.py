"""An experiment's report: Markdown, with its figures beside it."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastsda._utils.atomic import atomic_write


class Report:
    def __init__(self, folder: Path, title: str) -> None:
        self.path = folder / "report.md"
        self._blocks = [f"# {title.splitlines()[0].rstrip('.')}"]

    def __str__(self) -> str:
        return "\n\n".join(self._blocks) + "\n"

    def text(self, paragraph: str) -> None:
        self._blocks.append(textwrap.fill(paragraph, 110, break_on_hyphens=False))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        cells = [header, *rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        self._blocks.append("\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells))

    @contextmanager
    def figure(self, name: str, caption: str, *, panels: int = 1, width: float = 6.5) -> Iterator[Any]:
        """Yields the axes to draw on, or an array of them."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(width, 4.2), layout="constrained")
        yield figure.subplots(1, panels)
        with atomic_write(self.path.with_name(f"{name}.png")) as file:
            figure.savefig(file, format="png", dpi=110)
        self._blocks.append(f"![{caption}]({name}.png)")

    def finish(self, circumstances: Mapping[str, Any]) -> None:
        if circumstances["scale"]["name"] == "quick":
            self._blocks.insert(1, "This is a reduced run. Its figures are not comparable with the paper's.")
        self.text(
            "Measured with fastsda {version} on {processor}, {threads} threads, device {device}.".format(
                **circumstances
            )
        )
        with atomic_write(self.path) as file:
            file.write(str(self).encode())


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
