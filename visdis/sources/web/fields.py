"""Reads fields of a service's reply, any of which may be missing or of another type."""

import re
from html.parser import HTMLParser
from typing import Any

Json = dict[str, Any]


def dig(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def rows(value: object) -> list[Json]:
    return [row for row in value if isinstance(row, dict)] if isinstance(value, list) else []


def text(value: object) -> str:
    """One line, free of control characters and of the half surrogates that JSON can carry."""
    if not isinstance(value, str | int):
        return ""
    return " ".join(re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", " ", str(value)).split())


def number(value: object) -> int:
    return int(text(value)) if re.fullmatch(r"[0-9]{1,18}", text(value)) else 0


def shorter_side(width: object, height: object) -> str:
    return str(min(number(width), number(height)) or "")


def link(*values: object) -> str:
    """The first value that is an http or https URL."""
    return next((url for url in map(text, values) if url.lower().startswith(("http://", "https://"))), "")


def lines(*values: object) -> str:
    """Each distinct text on a line of its own."""
    return "\n".join(dict.fromkeys(filter(None, map(text, values))))


def from_html(value: object) -> str:
    """What a reader of the HTML would see."""
    parser = _VisibleText()
    parser.feed(text(value).replace("<![", "&lt;!["))  # the parser raises on a malformed marked section
    parser.close()
    return text("".join(parser.parts))


class _VisibleText(HTMLParser):
    _BREAKS = frozenset({"br", "p", "div", "li", "dd", "dt", "td", "th", "hr", "img"})

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden_by = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        style = (dict(attrs).get("style") or "").replace(" ", "")
        if tag in ("script", "style") or (tag in ("span", "div") and "display:none" in style):
            self._hidden_by = self._hidden_by or tag
        if tag in self._BREAKS:
            self.parts.append(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._hidden_by:
            self._hidden_by = ""
        if tag in self._BREAKS:
            self.parts.append(" ")

    def handle_data(self, data: str) -> None:
        if not self._hidden_by:
            self.parts.append(data)
