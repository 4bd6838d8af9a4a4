"""Google Images and Bing Images, through SerpApi."""

import math
from typing import Any, ClassVar

from visdis.errors import Unavailable, VisdisError
from visdis.sources.web.client import Api, Arguments
from visdis.sources.web.engine import Engine, page_of
from visdis.sources.web.fields import Json, dig, link, number, rows, shorter_side, text
from visdis.types import Hit, Page

_DEPTH = 1000  # neither engine says when it starts to repeat itself, and every call costs


class _SerpApi(Api):
    title = "SerpApi"
    default_url = "https://serpapi.com/search.json"
    url_variable = "VISDIS_SERPAPI_URL"
    key_variable = "SERPAPI_API_KEY"
    timeout = 60.0  # it searches while we wait

    def inspect(self, status: int, body: Any) -> None:
        error = text(dig(body, "error"))
        if status == 401:
            raise VisdisError("SerpApi refused the key. Check SERPAPI_API_KEY.")
        if "run out of searches" in error:
            raise VisdisError(
                "Your SerpApi account has run out of searches. When it has more, run again: nothing is lost."
            )
        if status == 429 and error:
            raise Unavailable(
                "SerpApi's limit for this hour is reached. Run again in an hour to go on from what is stored."
            )
        if error and status in (400, 403):
            raise VisdisError(f"SerpApi refused the search{self.quoted(error)}. Check your account at serpapi.com.")
        # A search without results has an error too, but counts as a success.
        if status == 200 and dig(body, "search_metadata", "status") != "Success" and not dig(body, "images_results"):
            raise self.busy(f"could not finish the search{self.quoted(error)}") if error else self.unexpected(status)


class _SerpEngine(Engine):
    page_size: ClassVar[int]
    page_field: ClassVar[str]  # where a result names the page that shows the picture
    licence_filter: ClassVar[Arguments]

    def __init__(self, *, reusable_only: bool) -> None:
        super().__init__(reusable_only=reusable_only)
        engine = self.short_name.title()
        self.notice = f"Results from {engine} Images through SerpApi. They name no creator or licence"
        self.notice += f", so that they allow reuse is only {engine}'s guess" if reusable_only else ""
        self.notice += ": look at a picture's page before you reuse it."

    def metered_calls(self, pictures: int) -> int:
        return math.ceil(min(pictures, _DEPTH) / self.page_size)

    def quota(self) -> tuple[int, str]:
        return 50, "an hour on SerpApi's free plan"

    def _results(self, query: str, params: Arguments) -> list[Hit]:
        api = _SerpApi()
        reply = api.get(
            {
                "engine": f"{self.short_name}_images",
                "q": query,
                "api_key": api.required_key("https://serpapi.com/"),
                **params,
                **(self.licence_filter if self.reusable_only else {}),
            }
        )
        return [self._hit(result) for result in rows(reply.get("images_results"))]

    def _hit(self, result: Json) -> Hit:
        original = link(result.get("original"))
        location = link(result.get("thumbnail"), original)
        return Hit(
            file=original or location,
            location=location,
            title=text(result.get("title")),
            original=original,
            page=link(result.get(self.page_field)),
            side=shorter_side(result.get("original_width"), result.get("original_height")),
        )


class Google(_SerpEngine):
    short_name = "google"
    page_size = 100
    page_field = "link"
    licence_filter: ClassVar[Arguments] = {"licenses": "cl"}

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        page = number(cursor)
        hits = self._results(query, {"ijn": page, "safe": "active"})
        return page_of(hits, page + 1 if hits and (page + 1) * self.page_size < _DEPTH else None)


class Bing(_SerpEngine):
    short_name = "bing"
    page_size = 35  # what Bing tends to give, whatever is asked for
    page_field = "source"
    licence_filter: ClassVar[Arguments] = {"license": "Type-Any"}

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        seen = number(cursor)
        hits = self._results(query, {"first": seen + 1, "count": 100, "safeSearch": "strict"})
        return page_of(hits, seen + len(hits) if hits and seen + len(hits) < _DEPTH else None)
