"""What the user said about a file. The rest is guessed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

#: Stands for no separator or no quote. The csv module needs a character, and no decoded text has this one.
NONE = "\udffe"
SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_SPELT = SEPARATORS | {"\\t": "\t", "space": " ", "none": NONE, "": NONE}


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The first eight are as for `read_reviews`."""

    text: str | Sequence[str] | None = None
    label: str | Sequence[str] | None = None
    label_separator: str | None = None
    stars: bool | Literal["auto"] = "auto"
    encoding: str | None = None
    separator: str | None = None
    quote: str | None = None
    header: bool | Literal["auto"] = "auto"

    labelled: bool = True  # If False, no label is looked for.
    numeric: bool = False  # Whether the label is a score.
    checked: bool = False  # Whether to prefer the label column that `fastsda sample` adds.
    text_hint: Sequence[str] = ()  # The text columns to prefer to a guess, if the file has them all.
    label_hint: Sequence[str | int | float] = ()  # The labels of a model that gives several a text.
    separator_hint: str = ""  # What stood between them in the file that it learned from.
    matches: Mapping[str, str] = field(default_factory=dict)  # The model's class for a label unlike it.
    is_part: bool = False  # Whether another file has shown the layout, so that this one may be all blank.
    json_lines: bool = False  # Whether another part is JSON Lines, so that a single line here is too.
    live: bool = False  # Whether a pipe's writer may be waiting for our answer to each line.
    text_option: str = "--text"  # For messages. The other options are spelt like it.
    label_option: str = "--label"

    def __post_init__(self) -> None:
        for name in ("stars", "header"):
            if getattr(self, name) not in ("auto", True, False):
                raise ValueError(f"{name} must be 'auto', True or False, got {getattr(self, name)!r}.")
        if self.character("separator") == (self.character("quote") or '"') != NONE:
            raise ValueError(f"{self.option('separator')} and {self.option('quote')} must differ.")

    def option(self, name: str) -> str:
        return self.text_option.replace("text", name.replace("_", "-"))

    def character(self, name: Literal["separator", "quote"]) -> str | None:
        if (given := getattr(self, name)) is None:
            return None
        if len(character := _SPELT.get(str(given).lower(), str(given))) > 1 or character in "\r\n":
            examples = '"\'"' if name == "quote" else "';', tab"
            raise ValueError(
                f"{self.option(name)} must be one character, like {examples} or none: {given!r}."
            )
        return character

    @property
    def joiner(self) -> str | None:
        """What the user said stands between labels, which may be several characters."""
        given = self.label_separator
        return given if given is None else (_SPELT | {"newline": "\n", "\\n": "\n"}).get(given.lower(), given)

    @property
    def text_names(self) -> list[str]:
        return _names(self.text)

    @property
    def label_names(self) -> list[str]:
        return _names(self.label)

    @property
    def wanted(self) -> list[str]:
        """The column names that the user gave."""
        return [*self.text_names, *self.text_hint, *self.label_names]


def _names(given: str | Sequence[str] | None) -> list[str]:
    return [str(name) for name in ([given] if isinstance(given, str | int) else given or [])]
