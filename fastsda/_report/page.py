"""Filling in the template. It escapes every value, so that what came from a user stays text."""

import os
import re
from collections.abc import Sequence
from importlib.resources import files

from fastsda import __version__
from fastsda._report.answer import MIN_RANKED_TEXTS, Answer
from fastsda._report.chart import charts
from fastsda._report.findings import Findings, Scores
from fastsda._report.marking import marked
from fastsda._report.wording import Sentence, percent, shortened, with_shares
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
    from markupsafe import Markup, escape

    def as_markup(sentence: Sentence) -> Markup:
        names = (Markup("<bdi>{}</bdi>").format(name) for name in sentence.names)
        return escape(sentence.form).format(*names)

    answer, collected = Answer(findings), findings.for_themes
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
        "percent": percent,
        "sentence": as_markup,
        "shortened": shortened,
        "with_shares": with_shares,
    }
    page = environment.get_template("page.html").render(
        findings=findings,
        answer=answer,
        themes=None if collected is None else collected.themes(answer.label, findings.groups),
        charts=charts,
        min_ranked_texts=MIN_RANKED_TEXTS,
        trained_on=trained_on,
        model_file=model_file,
        scores=scores,
        version=__version__,
    )
    with atomic_write(path) as file:
        file.write(_UNFIT.sub("\ufffd", page).encode())
