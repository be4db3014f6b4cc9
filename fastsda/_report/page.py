"""Filling in the template. It escapes every value, so that what came from a user stays text."""

import os
import re
from collections.abc import Sequence
from importlib.resources import files

from fastsda import __version__
from fastsda._report.answer import Answer
from fastsda._report.findings import Findings, Scores
from fastsda._report.marking import marked
from fastsda._utils.atomic import atomic_write

#: Characters that HTML forbids or UTF-8 cannot hold, and those that would turn our own words around.
_UNFIT = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def write_page(
    path: str,
    findings: Findings,
    *,
    trained_on: Sequence[str] = (),
    model_file: str | None = None,
    scores: Scores | None = None,
) -> None:
    """`findings` must have its highlights. The page is passed on, so it names no folder."""
    import jinja2  # only a run that writes a page waits for it

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: files(__package__).joinpath(name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "marked": marked,
        "name": os.path.basename,
        "number": "{:,}".format,
        "percent": _percent,
    }
    page = environment.get_template("page.html").render(
        findings=findings,
        answer=Answer(findings),
        trained_on=trained_on,
        model_file=model_file,
        scores=scores,
        version=__version__,
    )
    with atomic_write(path) as file:
        file.write(_UNFIT.sub("\ufffd", page).encode())


def _percent(share: float | None, decimals: int = 0) -> str:
    """Never rounded to all or nothing."""
    if share is None:
        return "\u2013"
    step = 10.0**-decimals / 100
    if 0 < share < step:
        return f"<{step:.{decimals}%}"
    return f">{1 - step:.{decimals}%}" if 1 - step < share < 1 else f"{share:.{decimals}%}"
