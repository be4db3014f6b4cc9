"""Published files, from the data home or else the network, always checked against the registry."""

import hashlib
import os
import time
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tqdm import tqdm

from fastsda._utils.atomic import atomic_write

if TYPE_CHECKING:
    from requests import Response, Session

DataHome: TypeAlias = str | os.PathLike[str] | None

CONNECT_SECONDS = 3.1  # for each of the host's addresses; just over TCP's second retransmission
STALL_SECONDS = 20.0
MAX_PAUSE_SECONDS = 120

_BUSY_STATUSES = (429, 500, 502, 503, 504)
_MAX_ATTEMPTS_WHEN_BUSY = 7  # about a minute of pauses
_MAX_ATTEMPTS = 3


class _WrongContent(OSError):
    pass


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

    contents = {}
    problems = {}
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
    from requests import Session  # it takes a while to load, and is seldom needed

    entry = registry()[dataset]
    # With disable=None the bar shows on a terminal only.
    bar = tqdm(problems, f"Downloading {dataset}", unit="file", leave=False, disable=None)
    with Session() as session, bar:
        for position, name in enumerate(bar):
            try:
                content = _get_with_retries(session, entry["url"] + name, entry["sha256"][name])
            except OSError as error:
                cure = _by_hand(dataset, list(problems)[position:], folder)
                raise OSError(
                    f"{dataset}/{name} {problems[name]} and could not be downloaded: {error}. "
                    f"Check the connection and try again later, or {cure}"
                ) from error
            _write(folder / name, content)


def _get_with_retries(session: "Session", url: str, sha256: str) -> bytes:
    """Neither urllib3's retries nor requests' cover a body that is cut short or wrong."""
    for attempt in count(1):
        try:
            content = urlopen(url, session=session).content  # a few megabytes at most
            if hashlib.sha256(content).hexdigest() != sha256:
                raise _WrongContent("the server sent something else (wrong SHA-256)")
            break
        except OSError as error:
            if attempt >= _allowed_attempts(error):
                raise
            time.sleep(_pause(error, attempt))
    return content


def urlopen(url: str, *, session: "Session") -> "Response":
    response = session.get(url, timeout=(CONNECT_SECONDS, STALL_SECONDS))
    response.raise_for_status()
    return response


def _allowed_attempts(error: OSError) -> int:
    from requests import HTTPError, RequestException
    from urllib3.exceptions import MaxRetryError

    if isinstance(error, HTTPError) and error.response is not None:
        return _MAX_ATTEMPTS_WHEN_BUSY if error.response.status_code in _BUSY_STATUSES else 1
    if error.args and isinstance(error.args[0], MaxRetryError):
        return 1  # no connection was made, and someone who is offline should learn that at once
    return _MAX_ATTEMPTS if isinstance(error, RequestException | _WrongContent) else 1


def _pause(error: OSError, attempt: int) -> float:
    """As many seconds as the server asks for, or else 1, 2, 4 and so on."""
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader

    headers = getattr(getattr(error, "response", None), "headers", {})
    try:
        seconds = Retry().parse_retry_after(headers["Retry-After"])
    except (KeyError, InvalidHeader):
        return 2 ** (attempt - 1)
    if seconds > MAX_PAUSE_SECONDS:
        raise OSError(f"the server is busy, and asks for a pause of {seconds / 60:.0f} minutes") from error
    return seconds


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(content)
    except OSError as error:
        raise OSError(
            f"Could not write {path}: {error}. Set data_home or $FASTSDA_DATA to a writable folder."
        ) from error
