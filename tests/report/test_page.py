"""The report, as text and in a real browser."""

import os
import re
import shutil
from pathlib import Path

import pytest
from cli_support import fastsda, folder, original_folder, plain_reviews, write_csv  # noqa: F401

from fastsda._report.wording import percent

pytestmark = pytest.mark.usefixtures("folder")

MARKUP = '"><img src=x onerror=document.title=1><script>document.title=1</script>{{7*7}}'
NAME = "<img src=x>&amp;{{7}}" if os.name == "posix" else "&amp;{{7}}"
#: For each, two labels, the word that shows each, and the rest of a text.
KINDS = {
    "markup": (
        (f"bad{MARKUP}", "<b>good" + "o" * 25),
        ("awful", "great"),
        f"</blockquote>{MARKUP} {'w' * 90} is",
    ),
    "arabic": (("سلبي", "إيجابي"), ("سيئ", "رائع"), "هذا المنتج وصل أمس وهو في رأيي"),
    "chinese": (("差评", "好评"), ("糟糕", "完美"), "这个产品昨天到了，我觉得它真的非常"),
}


def write_pages(kind):
    """adapt.html is of a model that is not calibrated, and the other two of one that is."""
    labels, words, rest = KINDS[kind]
    rows = [(f"{rest} {words[k % 2]} {k % 23}", labels[k % 2]) for k in range(60)]
    file, model = f"{NAME}.csv", f"{NAME}.fsda"
    write_csv(file, [MARKUP, "label"], rows)
    fastsda(["adapt", file, file, "--model", "first.fsda", "--report", "adapt.html"])
    fastsda(["calibrate", "first.fsda", file, "--model", model])
    for command in "predict", "evaluate":
        fastsda([command, model, file, "--report", f"{command}.html"])
    return labels, words, rest


def words_of(name):
    body = Path(name).read_text("utf-8").partition("<body>")[2]
    return " ".join(re.sub("<[^>]*>", " ", body).split())


def test_counts_are_not_shown_as_shares():
    fastsda("predict model.fsda target.csv --report page.html")
    assert "positive 15 texts get this label These counts are not class shares." in words_of("page.html")


def test_the_figures_are_those_of_the_json():
    write_csv(
        "checked.csv",
        ["text", "label"],
        [*plain_reviews(39), ("the thing is awful on day 1", "positive"), ("qqq", "")],
    )
    fastsda("calibrate model.fsda checked.csv --model new.fsda")
    report = fastsda("evaluate new.fsda checked.csv --report page.html --json").json
    page = words_of("page.html")
    for label, share in report["shares"].items():
        assert "{} {:.0%} between {:.0%} and {:.0%}".format(label, *share.values()) in page
    assert "Accuracy 97.5% On 40 texts" in page
    assert "In 1 text the model knows no term" in page


def test_diagnostics_are_shown():
    write_csv("noise.csv", ["text", "label"], [(f"day {k // 2}", "ab"[k % 2]) for k in range(200)])
    report = fastsda("adapt noise.csv target.csv --model new.fsda --report page.html --json").json
    cautions = (
        Path("page.html").read_text("utf-8").partition('id="diagnostics"')[2].partition("</section>")[0]
    )
    assert cautions.count("<li>") == len(report["diagnostics"]) > 0


def test_terms_that_the_source_never_had_are_marked():
    # Only the strongest quarter of the words is listed, so the texts need weak ones too.
    texts = [
        f"{words}, the thing is on day {k} of the year"
        for words in ("great sturdy", "awful flimsy")
        for k in range(60)
    ]
    write_csv("new.csv", ["text"], zip(texts))
    fastsda("adapt source.csv new.csv --model new.fsda --report page.html")
    terms = dict(
        re.findall(
            r'<li class="(?:new)?"><bdi>(\w+)</bdi>( <small>new)?', Path("page.html").read_text("utf-8")
        )
    )
    assert [bool(terms[term]) for term in ("sturdy", "flimsy", "great", "awful")] == [
        True,
        True,
        False,
        False,
    ]


def test_no_folder_is_named_and_the_size_is_bounded(tmp_path):
    write_csv(
        "large.csv",
        ["text"],
        [[f"{text} {k} " + "filler " * 100] for k, (text, _) in enumerate(plain_reviews(1200))],
    )
    fastsda(["predict", str(tmp_path / "model.fsda"), str(tmp_path / "large.csv"), "--report", "page.html"])
    page = Path("page.html").read_text("utf-8")
    assert tmp_path.name not in page
    assert len(page) < 30_000


def test_a_file_without_text():
    write_csv("empty.csv", ["id", "text"], [(1, ""), (2, "")])
    fastsda("predict model.fsda empty.csv --report page.html")
    assert "Rows with no text are not counted (2)." in words_of("page.html")


def test_rows_of_counts_show_their_terms():
    Path("a.txt").write_text("awful:1 day:2 #label#:negative\ngreat:1 day:1 #label#:positive\n" * 20)
    fastsda("adapt a.txt a.txt --model new.fsda --report page.html")
    assert '<mark class="for"><bdi>great</bdi></mark>' in Path("page.html").read_text("utf-8")


def test_a_share_is_never_rounded_to_all_or_nothing():
    assert [*map(percent, [0, 0.001, 0.5, 0.999, 1])] == ["0%", "<1%", "50%", ">99%", "100%"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if (path := shutil.which("chromium") or shutil.which("google-chrome")) is None:
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


#: The elements that stick out of the window, but for those in a table that scrolls.
OUTSIDE = """[...document.body.querySelectorAll('*:not(.scroll *)')].filter(element => {
    const box = element.getBoundingClientRect();
    return box.left < 0 || box.right > innerWidth;
}).map(element => element.outerHTML)"""


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_in_a_browser(browser, kind):
    labels, words, rest = write_pages(kind)
    # A text is quoted as the model reads it, with a space for each common tag. Any other tag stays text.
    quoted = rest.replace("</blockquote>", "").replace("<img src=x onerror=document.title=1>", " ")
    # Without the page's own policy, so that it is the escaping that is tested.
    page, requests = browser.new_page(bypass_csp=True, offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    for name in "adapt", "predict", "evaluate":
        page.goto(address := Path(f"{name}.html").absolute().as_uri())
        assert requests.pop() == address
        assert not requests
        assert page.locator("script, img, b, link, [onerror]").count() == 0
        assert page.title() == f"{NAME}.csv: a fastsda report"
        assert NAME in page.locator("header p").last.inner_text()
        assert set(page.locator("#shares .label").all_inner_texts()) == set(labels)
        assert all(text.startswith(quoted) for text in page.locator("blockquote").all_inner_texts())
        marks = " ".join(page.locator("blockquote mark.for").all_inner_texts())
        assert all(word in marks for word in words)
        direction = page.locator("blockquote").first.evaluate("quote => getComputedStyle(quote).direction")
        assert direction == ("rtl" if kind == "arabic" else "ltr")
        for width in 1280, 320:
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(OUTSIDE) == []
