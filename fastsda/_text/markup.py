"""HTML's entities and tags, which exports leave in texts. The kernel must agree with `untagged`."""

import re
from collections.abc import Callable
from html.entities import name2codepoint

#: Those of HTML 4, which will never change. Where two differ only by case, the small letter's stands.
ENTITIES = {name.lower(): code for name, code in sorted(name2codepoint.items())} | {"apos": ord("'")}

#: Any other word between < and > may mean something, as in "<user>" or "List<String>".
TAGS = (
    *("a", "b", "blockquote", "body", "br", "center", "code", "div", "em", "font", "h1", "h2", "h3", "h4"),
    *("h5", "h6", "hr", "html", "i", "img", "li", "ol", "p", "pre", "small", "span", "strong", "sub", "sup"),
    *("table", "tbody", "td", "th", "thead", "tr", "u", "ul"),
)

_NAMED = "(#[0-9]{1,7}|#x[0-9a-f]{1,7}|[a-z0-9]+);"
_ENTITY = f"(?ai)&(?:(?:amp|#0{{0,5}}38|#x0{{0,5}}26);)*+(?:{_NAMED})?"  # "&amp;lt;" was escaped twice
_TAG = f"(?ai)</?(?:{'|'.join(TAGS)})(?: ?/?| [^<>=]*+=[^<>]*+)>"


def untagged(text: str, fold: Callable[[str], str] = str) -> str:
    """Each entity becomes the fold of its character, and then each tag a space."""

    def character(entity: re.Match[str]) -> str:
        name = (entity[1] or "").lower()
        if name[:1] == "#":
            code = int(name[2:], 16) if name[1] == "x" else int(name[1:])
        else:
            code = ENTITIES.get(name, 0)
        if 0 < code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF:
            return fold(chr(code))
        return f"&{entity[1]};" if name else "&"

    return re.sub(_TAG, " ", re.sub(_ENTITY, character, text))
