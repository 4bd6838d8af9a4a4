"""Picture search on Openverse."""

import math
import os
import re
from typing import Any

import httpx2

from visdis.errors import VisdisError
from visdis.sources.web.client import Api
from visdis.sources.web.engine import Engine, page_of
from visdis.sources.web.fields import Json, dig, from_html, lines, link, number, rows, shorter_side, text
from visdis.types import Hit, Page

_MAX_RESULTS = 240
_ANONYMOUS_PAGE_SIZE = 20
_TOKEN_PAGE_SIZE = 48  # 50 is allowed, but does not divide _MAX_RESULTS
_PUBLIC_DOMAIN_NAMES = {"cc0": "CC0", "pdm": "Public Domain Mark"}

KEY_VARIABLE = "OPENVERSE_TOKEN"


class _PageTooLarge(VisdisError):
    """Openverse accepted the token, but holds it to the anonymous page size."""


class _OpenverseApi(Api):
    title = "Openverse"
    default_url = "https://api.openverse.org/v1/images/"
    url_variable = "VISDIS_OPENVERSE_URL"
    key_variable = KEY_VARIABLE
    token_raises_limits = True  # some accepted tokens stay on the anonymous limits

    def has_higher_limits(self) -> bool:
        return bool(self.key) and self.token_raises_limits

    def calls_per_minute(self) -> int:
        return 100 if self.has_higher_limits() else 20

    def advice(self) -> str:
        if self.key:
            return ""
        return "With OPENVERSE_TOKEN set, Openverse allows 10,000 searches a day, not 200."

    def pause_after(self, response: httpx2.Response) -> float:
        """Return an hour once the day's quota is spent, as the oldest calls may have expired by then."""
        for name, calls_left in response.headers.items():
            if re.fullmatch(r"x-ratelimit-available-\w*sustained", name) and calls_left == "0":
                return 3600
        return 0

    def raise_for_error(self, status: int, body: Any) -> None:
        if status == 401 and "page_size" in text(dig(body, "detail")):
            raise _PageTooLarge(f"Openverse refused the search{self.quoted(body['detail'])}. Try another source.")
        if status == 401 and self.key:
            raise VisdisError("Openverse refused OPENVERSE_TOKEN. Tokens expire: set a new one, or unset it.")
        if status == 200 and dig(body, "results") is None:
            raise self.unexpected(status)


class Openverse(Engine):
    short_name = "openverse"
    notice = "Made with Openverse, which neither endorses nor certifies visdis. Each picture has its own licence."

    @classmethod
    def spends_key(cls) -> bool:
        return bool(os.environ.get(KEY_VARIABLE))  # it works without one, but uses one that is set

    def __init__(self, *, reusable_only: bool) -> None:
        super().__init__(reusable_only=reusable_only)
        self._api = _OpenverseApi()

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        try:
            return self._search(query, number(cursor))
        except _PageTooLarge:
            self._api.token_raises_limits = False
        return self._search(query, number(cursor))

    def metered_calls(self, pictures: int) -> int:
        return math.ceil(min(pictures, _MAX_RESULTS) / self._page_size())

    def quota(self) -> tuple[int, str]:
        if self._api.has_higher_limits():
            return 10_000, "a day"
        return 200, "a day without OPENVERSE_TOKEN"

    def _page_size(self) -> int:
        return _TOKEN_PAGE_SIZE if self._api.has_higher_limits() else _ANONYMOUS_PAGE_SIZE

    def _search(self, query: str, offset: int) -> Page:
        """Return the results from `offset` on. Unlike a page number, an offset stays right if the page size changes."""
        page_size = self._page_size()
        full_pages, already_returned = divmod(offset, page_size)
        page = full_pages + 1
        headers = {}
        if self._api.key:
            headers["Authorization"] = f"Bearer {self._api.key}"
        reply = self._api.get({"q": query, "page": page, "page_size": page_size, "mature": "false"}, headers)
        results = rows(reply["results"])[already_returned:]
        hits = [_hit(result) for result in results if not result.get("mature")]
        if self.reusable_only:
            hits = [hit for hit in hits if hit.licence]
        next_offset = page * page_size
        has_more = page < number(reply.get("page_count")) and next_offset < _MAX_RESULTS
        return page_of(hits, next_offset if has_more else None)


def _hit(result: Json) -> Hit:
    original = link(result.get("url"))
    # Openverse rations its thumbnails, so Flickr's pictures come from Flickr, at 500 pixels.
    on_flickr = re.fullmatch(r"(https://\w+\.staticflickr\.com/[\d/]+_[0-9a-f]+)(?:_b)?\.jpg", original)
    location = f"{on_flickr[1]}.jpg" if on_flickr else link(result.get("thumbnail"), original)
    tags = [tag.get("name") for tag in rows(result.get("tags"))]
    return Hit(
        file=original or location,
        location=location,
        title=lines(from_html(result.get("title")), *tags),
        original=original,
        page=link(result.get("foreign_landing_url")),
        creator=from_html(result.get("creator")),
        licence=_licence_name(result),
        licence_url=link(result.get("license_url")),
        side=shorter_side(result.get("width"), result.get("height")),
    )


def _licence_name(result: Json) -> str:
    """Return a name such as "CC BY 4.0", or "" if the result states no licence."""
    code = text(result.get("license"))
    if not code:
        return ""
    name = _PUBLIC_DOMAIN_NAMES.get(code, f"CC {code.upper()}")
    version = text(result.get("license_version"))
    return f"{name} {version}".strip()
