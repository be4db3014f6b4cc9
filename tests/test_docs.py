"""The code in the README, the docs, the docstrings and examples/ runs."""

import csv
import doctest
import importlib
import io
import json
import pkgutil
import re
import runpy
import shlex
from pathlib import Path

import matplotlib as mpl
import openpyxl
import pytest
from matplotlib import pyplot
from models.surface import MODULES
from support import doubted
from teachers import Hub, Knowing

import fastsda
from fastsda._cli import main
from fastsda._pretrained.evaluation import BLENDED, DROPPED
from fastsda.datasets import make_reviews
from fastsda.datasets._download import fetch_files, registry

mpl.use("agg")

CHECKOUT = Path(__file__).resolve().parents[1]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
RUN_APART = [CHECKOUT / "docs" / "pipelines.md"]  # by persistence/test_engines.py
COMMAND = re.compile(
    r"^(?:cat (\S+) \| )?(?:\.venv/bin/)?fastsda ((?:adapt|train|sample|calibrate|predict|evaluate) .*)",
    re.MULTILINE,
)


def code(page, language):
    return "\n".join(
        re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    )


def cases(paths):
    return [pytest.param(path, id=path.name) for path in paths]


def skip_if_it_would_download(source):
    for name in re.findall(r"fetch_(\w+)\(", source.replace("fetch_public_reviews", "fetch_mtl16")):
        try:
            fetch_files(name, registry()[name]["sha256"], data_home=None, download_if_missing=False)
        except OSError:
            pytest.skip(f"{name} is not in the data home")


def type_in_labels(name):
    workbook = openpyxl.load_workbook(name)
    for number, row in enumerate(workbook.active.iter_rows(min_row=2)):
        row[-1].value = ["negative", "positive"][number % 2]
    workbook.save(name)


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    """The files that the docs speak of."""
    monkeypatch.chdir(tmp_path)
    books, kitchen = make_reviews(120, domains=["books", "kitchen"], n_test=20, random_state=0).values()
    teacher = Knowing(books.X_train + kitchen.X_train, [*books.y_train, *kitchen.y_train])
    Hub(monkeypatch, **{"intfloat/e5-small-v2": teacher})

    def write(name, texts, labels=None):
        columns, rows = [["text", *texts]], range(len(texts))
        if labels is None:
            columns.append(["product", *(["kettle", "pan"][row % 2] for row in rows)])
            columns.append(["date", *(f"2026-0{1 + row % 3}-05" for row in rows)])
        if labels is not None:
            columns.append(["label", *(["negative", "positive"][label] for label in labels)])
        with open(name, "w", newline="") as file:
            csv.writer(file).writerows(zip(*columns, strict=True))

    write("books.csv", books.X_train, books.y_train)
    write("kitchen.csv", kitchen.X_train)
    Path("exports").mkdir()
    write("exports/0.csv", kitchen.X_test)
    write("checked.csv", kitchen.X_test, kitchen.y_test)
    Path("new_reviews.jsonl").write_text(
        "".join(json.dumps({"text": text}) + "\n" for text in kitchen.X_test)
    )


@pytest.mark.parametrize(
    "page", cases(page for page in PAGES if code(page, "python") and page not in RUN_APART)
)
@pytest.mark.usefixtures("users_folder")
@doubted("few_labelled_rows", "near_chance", "weak_transfer")  # the data is made up
def test_python_blocks(page, request):
    source = code(page, "python")
    skip_if_it_would_download(source)
    if 'device="cuda"' in source:
        request.getfixturevalue("gpu_double")
    exec(compile(source, str(page), "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("page", cases(page for page in PAGES if COMMAND.search(code(page, "sh"))))
@pytest.mark.usefixtures("users_folder")
def test_commands(page, monkeypatch):
    skip_if_it_would_download(code(page, "sh").replace("--public", "fetch_mtl16("))
    for piped, command in COMMAND.findall(code(page, "sh")):
        if piped:
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path(piped).read_bytes())))
        assert main(shlex.split(command, comments=True)) == 0, command
        if command.startswith("sample"):
            type_in_labels("check.xlsx")


@pytest.mark.parametrize("page", cases([*PAGES, CHECKOUT / "CHANGELOG.md"]))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_table_of_diagnostics_has_every_code():
    source = "".join(path.read_text("utf-8") for path in CHECKOUT.glob("fastsda/**/*.py"))
    codes = {*re.findall(r'Diagnostic\(\s*"(\w+)"', source), BLENDED, DROPPED}
    page = (CHECKOUT / "docs" / "api.md").read_text("utf-8")
    assert set(re.findall(r"^\| `(\w+)` \|[^|]+\| (?:Yes|No) \|", page, re.MULTILINE)) == codes


def test_nothing_tells_users_to_install_a_name_that_is_not_published():
    by_name = re.compile(r"pip install [^`&\n]*?(?<![./\w])fastsda(?![-/\w])")
    paths = [*PAGES, *CHECKOUT.glob("fastsda/**/*.py"), *CHECKOUT.glob("examples/*.py")]
    assert [path.name for path in paths if by_name.search(path.read_text("utf-8"))] == []


@pytest.mark.slow
@pytest.mark.parametrize("script", cases(sorted(CHECKOUT.glob("examples/*.py"))))
@pytest.mark.usefixtures("users_folder")
def test_examples(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert "%" in capsys.readouterr().out


def docstrings_with_examples():
    names = [module.name for module in pkgutil.walk_packages(fastsda.__path__, "fastsda.")]
    modules = [importlib.import_module(name) for name in names if not re.search("cuda|__main__", name)]
    return [found for module in modules for found in doctest.DocTestFinder().find(module) if found.examples]


DOCSTRINGS = {found.name: found for found in docstrings_with_examples()}
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in map(importlib.import_module, MODULES)
    for name in module.__all__
}


@pytest.mark.parametrize("name", DOCSTRINGS)
@pytest.mark.slow
def test_docstrings(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skip_if_it_would_download("".join(example.source for example in DOCSTRINGS[name].examples))
    failed = doctest.DocTestRunner(verbose=False).run(DOCSTRINGS[name]).failed
    pyplot.close("all")
    assert not failed


def test_each_public_function_and_class_has_an_example_that_runs():
    def has_one(thing):
        found = DOCSTRINGS.get(f"{thing.__module__}.{thing.__qualname__}")
        return found and not any(example.options.get(doctest.SKIP) for example in found.examples)

    assert {name for name, thing in PUBLIC.items() if not has_one(thing)} == set()
