"""Openverse."""

import math
import re
from typing import Any

import httpx2

from visdis.errors import VisdisError
from visdis.sources.web.client import Api
from visdis.sources.web.engine import Engine, page_of
from visdis.sources.web.fields import Json, dig, from_html, lines, link, number, rows, shorter_side, text
from visdis.types import Hit, Page

_DEPTH = 240
_ANONYMOUS_PAGE, _TOKEN_PAGE = 20, 48  # 50 is allowed, but does not divide the depth
_MARKS = {"cc0": "CC0", "pdm": "Public Domain Mark"}

KEY_VARIABLE = "OPENVERSE_TOKEN"


class _PageTooLarge(VisdisError):
    pass


class _OpenverseApi(Api):
    title = "Openverse"
    default_url = "https://api.openverse.org/v1/images/"
    url_variable = "VISDIS_OPENVERSE_URL"
    key_variable = KEY_VARIABLE
    token_counts = True  # some accepted tokens stay on the anonymous limits

    def privileged(self) -> bool:
        return bool(self.key) and self.token_counts

    def calls_per_minute(self) -> int:
        return 100 if self.privileged() else 20

    def advice(self) -> str:
        return "" if self.key else "With OPENVERSE_TOKEN set, Openverse allows 10,000 searches a day, not 200."

    def rest(self, response: httpx2.Response) -> float:
        """The day's last call is followed by an hour of silence, after which the oldest ones may have expired."""
        spent = any(
            re.fullmatch(r"x-ratelimit-available-\w*sustained", name) and left == "0"
            for name, left in response.headers.items()
        )
        return 3600 if spent else 0

    def inspect(self, status: int, body: Any) -> None:
        if status == 401 and "page_size" in text(dig(body, "detail")):
            raise _PageTooLarge(f"Openverse refused the search{self.quoted(body['detail'])}. Try another source.")
        if status == 401 and self.key:
            raise VisdisError("Openverse refused OPENVERSE_TOKEN. Tokens expire: set a new one, or unset it.")
        if status == 200 and dig(body, "results") is None:
            raise self.unexpected(status)


class Openverse(Engine):
    short_name = "openverse"
    notice = "Made with Openverse, which neither endorses nor certifies visdis. Each picture has its own licence."

    def __init__(self, *, reusable_only: bool) -> None:
        super().__init__(reusable_only=reusable_only)
        self._api = _OpenverseApi()

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        try:
            return self._search(query, number(cursor))
        except _PageTooLarge:
            self._api.token_counts = False
        return self._search(query, number(cursor))

    def metered_calls(self, pictures: int) -> int:
        return math.ceil(min(pictures, _DEPTH) / self._page_size())

    def quota(self) -> tuple[int, str]:
        return (10_000, "a day") if self._api.privileged() else (200, "a day without OPENVERSE_TOKEN")

    def _page_size(self) -> int:
        return _TOKEN_PAGE if self._api.privileged() else _ANONYMOUS_PAGE

    def _search(self, query: str, offset: int) -> Page:
        # The cursor is an offset, so that it stays right when a token comes or goes between runs.
        size = self._page_size()
        page, seen = offset // size + 1, offset % size
        reply = self._api.get(
            {"q": query, "page": page, "page_size": size, "mature": "false"},
            {"Authorization": f"Bearer {self._api.key}"} if self._api.key else None,
        )
        hits = (_hit(result) for result in rows(reply["results"])[seen:] if not result.get("mature"))
        more = page < number(reply.get("page_count")) and page * size < _DEPTH
        return page_of((hit for hit in hits if hit.licence or not self.reusable_only), page * size if more else None)


def _hit(result: Json) -> Hit:
    original = link(result.get("url"))
    # Openverse rations its thumbnails, so Flickr's pictures come from Flickr, at 500 pixels.
    on_flickr = re.fullmatch(r"(https://\w+\.staticflickr\.com/[\d/]+_[0-9a-f]+)(?:_b)?\.jpg", original)
    location = f"{on_flickr[1]}.jpg" if on_flickr else link(result.get("thumbnail"), original)
    code = text(result.get("license"))
    return Hit(
        file=original or location,
        location=location,
        title=lines(from_html(result.get("title")), *(tag.get("name") for tag in rows(result.get("tags")))),
        original=original,
        page=link(result.get("foreign_landing_url")),
        creator=from_html(result.get("creator")),
        licence=code and text(f"{_MARKS.get(code, 'CC ' + code.upper())} {text(result.get('license_version'))}"),
        licence_url=link(result.get("license_url")),
        side=shorter_side(result.get("width"), result.get("height")),
    )
