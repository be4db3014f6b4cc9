"""Published files, from the data home or else the network, always checked against the registry."""

import hashlib
import os
import tomllib
from collections.abc import Iterable
from concurrent.futures import Future
from functools import cache
from http.client import HTTPException, HTTPResponse
from importlib.resources import files
from pathlib import Path
from threading import Thread
from typing import Any, TypeAlias
from urllib.error import HTTPError
from urllib.request import urlopen
from uuid import uuid4

from tqdm import tqdm

DataHome: TypeAlias = str | os.PathLike[str] | None

CONNECT_SECONDS = 6.0
STALL_SECONDS = 20.0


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
        if _sha256(contents[name]) != entry["sha256"][name]:
            problems[name] = "is corrupt (wrong SHA-256)" if contents[name] else "is missing"
    if not problems:
        return contents

    # With disable=None the bar shows on a terminal only.
    hide_bar = None if download_if_missing else True
    with tqdm(problems.items(), f"Downloading {dataset}", unit="file", leave=False, disable=hide_bar) as bar:
        for name, problem in bar:
            path, url = folder / name, entry["url"] + name
            by_hand = f"save {url} in the folder {path.parent}"
            if not download_if_missing:
                raise FileNotFoundError(f"{path} {problem}. Pass download_if_missing=True, or {by_hand}")
            try:
                contents[name] = _download(url, entry["sha256"][name])
            except (OSError, HTTPException) as error:
                raise OSError(
                    f"{dataset}/{name} {problem} and could not be downloaded: {error}. "
                    f"Check the connection and try again, or {by_hand}"
                ) from error
            _store(path, contents[name])
    return contents


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _download(url: str, sha256: str) -> bytes:
    # No file exceeds a few megabytes, so each is verified in memory before it touches the disk.
    with _connect(url) as response:
        content = response.read()
    if _sha256(content) != sha256:
        raise OSError("the server sent something else (wrong SHA-256)")
    return content


def _connect(url: str) -> HTTPResponse:
    # urlopen's own timeout leaves out the name look-up and restarts for each of the host's addresses:
    # behind a firewall that drops packets it would take minutes. A thread gives one deadline for it all.
    response: Future[HTTPResponse] = Future()

    def connect() -> None:
        try:
            response.set_result(urlopen(url, timeout=STALL_SECONDS))
        except Exception as error:
            if isinstance(error, HTTPError):
                error.close()  # It holds the connection open.
            response.set_exception(error)

    thread = Thread(target=connect, daemon=True)
    thread.start()
    thread.join(CONNECT_SECONDS)
    if not response.done():
        raise TimeoutError(f"no answer in {CONNECT_SECONDS:g} seconds")
    return response.result()


def _store(path: Path, content: bytes) -> None:
    """Write by renaming, so that neither Ctrl-C nor a second process ever meets half a file."""
    partial = path.with_name(f"{path.name}.{uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OSError(
            f"Could not write {path}: {error}. Set data_home or $FASTSDA_DATA to a writable folder."
        ) from error
