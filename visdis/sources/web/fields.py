"""Reads fields of a service's reply, any of which may be missing or of another type."""

import re
from html.parser import HTMLParser
from typing import Any

Json = dict[str, Any]


def dig(value: object, *keys: str) -> Any:
    """Return the value under a path of keys in nested objects, or None if the path does not exist."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def rows(value: object) -> list[Json]:
    """Return the objects in a list, or none if the value is not a list."""
    if not isinstance(value, list):
        return []
    return [row for row in value if isinstance(row, dict)]


def text(value: object) -> str:
    """Return the value as one line, without control characters or the lone surrogates that JSON can carry."""
    if not isinstance(value, str | int):
        return ""
    printable = re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", " ", str(value))
    return " ".join(printable.split())


def number(value: object) -> int:
    """Return the value as a whole number that is not negative, or 0 if it is none."""
    digits = text(value)
    if not re.fullmatch(r"[0-9]{1,18}", digits):
        return 0
    return int(digits)


def shorter_side(width: object, height: object) -> str:
    """Return the smaller of two sizes as text, or "" if either is unknown."""
    side = min(number(width), number(height))
    return str(side or "")


def link(*values: object) -> str:
    """Return the first value that is an http or https URL, or "" if none is."""
    for url in map(text, values):
        if url.lower().startswith(("http://", "https://")):
            return url
    return ""


def lines(*values: object) -> str:
    """Return each distinct text among the values on a line of its own."""
    texts = filter(None, map(text, values))
    return "\n".join(dict.fromkeys(texts))


def from_html(value: object) -> str:
    """Return the text that a browser would show for some HTML."""
    parser = _VisibleText()
    parser.feed(text(value).replace("<![", "&lt;!["))  # the parser raises on a malformed marked section
    parser.close()
    return text("".join(parser.parts))


class _VisibleText(HTMLParser):
    """Collects the text outside scripts, styles and hidden elements."""

    _WORD_BREAKING_TAGS = frozenset({"br", "p", "div", "li", "dd", "dt", "td", "th", "hr", "img"})

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden_by = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        style = (dict(attrs).get("style") or "").replace(" ", "")
        if tag in ("script", "style") or (tag in ("span", "div") and "display:none" in style):
            self._hidden_by = self._hidden_by or tag
        if tag in self._WORD_BREAKING_TAGS:
            self.parts.append(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._hidden_by:
            self._hidden_by = ""
        if tag in self._WORD_BREAKING_TAGS:
            self.parts.append(" ")

    def handle_data(self, data: str) -> None:
        if not self._hidden_by:
            self.parts.append(data)
