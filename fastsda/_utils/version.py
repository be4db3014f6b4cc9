"""The release's number. It is written once, in the file VERSION, which the build reads too."""

from pathlib import Path

VERSION = (Path(__file__).parents[1] / "VERSION").read_text().strip()
