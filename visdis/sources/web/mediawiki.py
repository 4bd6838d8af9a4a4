"""The MediaWiki API, which Commons and Wikipedia share along with their limits."""

from collections.abc import Iterator
from typing import Any

import httpx2

from visdis.errors import VisdisError
from visdis.sources.web import settings
from visdis.sources.web.client import Api, Arguments
from visdis.sources.web.fields import Json, dig, text
from visdis.sources.web.pacing import on_loopback

_TEMPORARY_ERRORS = ("maxlag", "ratelimited", "cirrussearch-too-busy-error", "cirrussearch-backend-error")
_WIKIMEDIA_DOMAINS = (".wikimedia.org", ".wikipedia.org")
# Wikimedia's robot policy asks for a pause after a slow reply.
_SLOW_REPLY_SECONDS = 1.0
_PAUSE_SECONDS = 5.0
_MAX_REPLIES_PER_BATCH = 10  # a batch takes one or two, so this only stops a loop


class MediaWiki(Api):
    operator = "Wikimedia"
    gap = 0.25

    def calls_per_minute(self) -> int:
        return 200 if settings.contact() else 10

    def user_agent(self) -> str:
        """Name the contact to Wikimedia or to the user's own machine, and not to a wiki that others run."""
        at_wikimedia = f".{self.url.host}".endswith(_WIKIMEDIA_DOMAINS)
        return settings.user_agent(for_wikimedia=at_wikimedia or on_loopback(self.url))

    def pause_after(self, response: httpx2.Response) -> float:
        if response.extensions["reply_seconds"] > _SLOW_REPLY_SECONDS:
            return _PAUSE_SECONDS
        return 0

    def advice(self) -> str:
        if settings.contact():
            return ""
        return "With your e-mail address (VISDIS_CONTACT), Wikimedia allows 200 searches a minute, not 10."

    def raise_for_error(self, status: int, body: Any) -> None:
        error = dig(body, "error")
        if error:
            detail = self.quoted(dig(error, "info"))
            if dig(error, "code") in _TEMPORARY_ERRORS:
                raise self.busy(f"is too busy{detail}")
            raise VisdisError(f"{self.title} refused the search{detail}. Try other words, or run again later.")
        is_query_reply = isinstance(body, dict) and body.keys() & {"batchcomplete", "continue", "query"}
        if status == 200 and not is_query_reply:
            raise self.unexpected(status)

    def batch(self, params: Arguments) -> Iterator[Json]:
        """Yield the replies that make up one batch of pages, whose details may come in parts."""
        request = {"action": "query", "format": "json", "formatversion": 2, "maxlag": 5, **params}
        continuation: dict[str, str] = {}
        for _ in range(_MAX_REPLIES_PER_BATCH):
            reply = self.get(request | continuation)
            yield reply
            if "batchcomplete" in reply or not isinstance(reply.get("continue"), dict):
                return
            continuation = {name: text(value) for name, value in reply["continue"].items()}
