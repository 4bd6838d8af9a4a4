"""Google Images and Bing Images, through SerpApi."""

import math
from typing import Any, ClassVar

from visdis.errors import Unavailable, VisdisError
from visdis.sources.web.client import Api, Arguments
from visdis.sources.web.engine import Engine, page_of
from visdis.sources.web.fields import Json, dig, link, number, rows, shorter_side, text
from visdis.types import Hit, Page

_MAX_RESULTS = 1000  # neither engine says when it starts to repeat itself, and every call costs


class _SerpApi(Api):
    title = "SerpApi"
    default_url = "https://serpapi.com/search.json"
    url_variable = "VISDIS_SERPAPI_URL"
    key_variable = "SERPAPI_API_KEY"
    timeout = 60.0  # it searches while we wait

    def raise_for_error(self, status: int, body: Any) -> None:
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
        succeeded = dig(body, "search_metadata", "status") == "Success" or dig(body, "images_results")
        if status == 200 and not succeeded:
            if error:
                raise self.busy(f"could not finish the search{self.quoted(error)}")
            raise self.unexpected(status)


class _SerpEngine(Engine):
    """A search engine that is reached through SerpApi. A subclass gives its paging and its fields."""

    page_size: ClassVar[int]
    page_field: ClassVar[str]  # where a result names the page that shows the picture
    licence_filter: ClassVar[Arguments]

    def __init__(self, *, reusable_only: bool) -> None:
        super().__init__(reusable_only=reusable_only)
        engine = self.short_name.title()
        self.notice = f"Results from {engine} Images through SerpApi. They name no creator or licence"
        if reusable_only:
            self.notice += f", so that they allow reuse is only {engine}'s guess"
        self.notice += ": look at a picture's page before you reuse it."

    def metered_calls(self, pictures: int) -> int:
        return math.ceil(min(pictures, _MAX_RESULTS) / self.page_size)

    def quota(self) -> tuple[int, str]:
        return 50, "an hour on SerpApi's free plan"

    def _results(self, query: str, params: Arguments) -> list[Hit]:
        api = _SerpApi()
        request = {
            "engine": f"{self.short_name}_images",
            "q": query,
            "api_key": api.required_key("https://serpapi.com/"),
            **params,
        }
        if self.reusable_only:
            request.update(self.licence_filter)
        reply = api.get(request)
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
        has_more = hits and (page + 1) * self.page_size < _MAX_RESULTS
        return page_of(hits, page + 1 if has_more else None)


class Bing(_SerpEngine):
    short_name = "bing"
    page_size = 35  # what Bing tends to give, whatever is asked for
    page_field = "source"
    licence_filter: ClassVar[Arguments] = {"license": "Type-Any"}

    def search(self, keyword: str, query: str, cursor: str | None = None) -> Page:
        offset = number(cursor)
        hits = self._results(query, {"first": offset + 1, "count": 100, "safeSearch": "strict"})
        next_offset = offset + len(hits)
        has_more = hits and next_offset < _MAX_RESULTS
        return page_of(hits, next_offset if has_more else None)
