"""Published files, from the data home or else the network, always checked against the registry."""

import hashlib
import logging
import os
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tqdm import tqdm

if TYPE_CHECKING:
    from requests import Response, Session

DataHome: TypeAlias = str | os.PathLike[str] | None

CONNECT_SECONDS = 3.1  # for each of the host's addresses; just over TCP's second retransmission
STALL_SECONDS = 20.0


class _NoResponse(Exception):
    """The session has given up. pooch would try again after one of requests' own errors."""


@cache
def registry() -> dict[str, Any]:
    """Return `{data set: {"url": base URL, "sha256": {file: checksum}}}`."""
    return tomllib.loads((files(__package__) / "registry.toml").read_text(encoding="utf-8"))


def fetch_files(
    dataset: str, names: Iterable[str], data_home: DataHome, download_if_missing: bool
) -> dict[str, bytes]:
    """Return the verified content of each named file, or raise OSError."""
    entry = registry()[dataset]
    folder = Path(data_home or os.environ.get("FASTSDA_DATA") or "~/fastsda_data").expanduser() / dataset

    contents, problems = {}, {}
    for name in names:
        contents[name] = (folder / name).read_bytes() if (folder / name).exists() else b""
        if hashlib.sha256(contents[name]).hexdigest() != entry["sha256"][name]:
            problems[name] = "is corrupt (wrong SHA-256)" if contents[name] else "is missing"
    if problems and not download_if_missing:
        name, problem = next(iter(problems.items()))
        cure = f"Pass download_if_missing=True, or {_by_hand(dataset, problems, folder)}"
        raise FileNotFoundError(f"{folder / name} {problem}. {cure}")
    if problems:
        _download(dataset, problems, folder)
    return contents | {name: (folder / name).read_bytes() for name in problems}


def _by_hand(dataset: str, names: Iterable[str], folder: Path) -> str:
    first, *others = names
    more = f", and likewise {', '.join(others)}" if others else ""
    return f"save {registry()[dataset]['url']}{first} in the folder {(folder / first).parent}{more}"


def _download(dataset: str, problems: dict[str, str], folder: Path) -> None:
    """pooch checks each file before it gives it its name, and tries again if it is cut short or wrong."""
    import pooch  # these take a while to load, and are seldom needed
    from requests import RequestException

    from fastsda.datasets._session import patient_session

    entry = registry()[dataset]
    shelf = pooch.Pooch(folder, entry["url"], entry["sha256"], retry_if_failed=2)
    with (
        patient_session() as session,
        _silenced(pooch.get_logger()),
        # With disable=None the bar shows on a terminal only.
        tqdm(problems, f"Downloading {dataset}", unit="file", leave=False, disable=None) as names,
    ):
        for name in names:
            try:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)  # pooch's own way is a race
                shelf.fetch(name, downloader=partial(_save, session))
            except (_NoResponse, RequestException, ValueError) as error:
                left = list(problems)[list(problems).index(name) :]
                is_wrong = not isinstance(error, _NoResponse | RequestException)
                cause = "the server sent something else (wrong SHA-256)" if is_wrong else error
                raise OSError(
                    f"{dataset}/{name} {problems[name]} and could not be downloaded: {cause}. "
                    f"Check the connection and try again later, or {_by_hand(dataset, left, folder)}"
                ) from error
            except OSError as error:
                raise OSError(
                    f"Could not write {folder / name}: {error}. Set data_home or $FASTSDA_DATA to a writable "
                    "folder."
                ) from error


def _save(session: "Session", url: str, draft: str, shelf: object) -> None:
    try:
        response = urlopen(url, session=session)
    except OSError as error:
        raise _NoResponse(error) from error
    with response:
        os.unlink(draft)  # only its owner could read it, and a data home may be shared
        Path(draft).write_bytes(response.content)  # a few megabytes at most


def urlopen(url: str, *, session: "Session") -> "Response":
    """A successful response, whose body is still to be read."""
    response = session.get(url, stream=True, timeout=(CONNECT_SECONDS, STALL_SECONDS))
    if not response.ok:
        response.close()
        response.raise_for_status()
    return response


@contextmanager
def _silenced(logger: logging.Logger) -> Iterator[None]:
    """pooch prints a line for each file. Each call has its own filter, so that threads may overlap."""

    def is_a_warning(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING

    logger.addFilter(is_a_warning)
    try:
        yield
    finally:
        logger.removeFilter(is_a_warning)
