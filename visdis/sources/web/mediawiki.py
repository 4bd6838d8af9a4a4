"""The MediaWiki API, which Commons and Wikipedia share along with their limits."""

from collections.abc import Iterator
from typing import Any

import httpx2

from visdis.errors import VisdisError
from visdis.sources.web import settings
from visdis.sources.web.client import Api, Arguments
from visdis.sources.web.fields import Json, dig, text
from visdis.sources.web.pacing import on_loopback

_PASSING_ERRORS = ("maxlag", "ratelimited", "cirrussearch-too-busy-error", "cirrussearch-backend-error")
_WIKIMEDIA_DOMAINS = (".wikimedia.org", ".wikipedia.org")
_SLOW_REPLY, _REST = 1.0, 5.0  # seconds, from Wikimedia's robot policy
_MOST_PARTS = 10  # of one batch, which takes one or two; this only stops a loop


class MediaWiki(Api):
    operator = "Wikimedia"
    gap = 0.25

    def calls_per_minute(self) -> int:
        return 200 if settings.contact() else 10

    def user_agent(self) -> str:
        """Name the contact to Wikimedia or to the user's own machine, and not to a wiki that others run."""
        at_wikimedia = f".{self.url.host}".endswith(_WIKIMEDIA_DOMAINS)
        return settings.user_agent(for_wikimedia=at_wikimedia or on_loopback(self.url))

    def rest(self, response: httpx2.Response) -> float:
        return _REST if response.extensions["reply_seconds"] > _SLOW_REPLY else 0

    def advice(self) -> str:
        if settings.contact():
            return ""
        return "With your e-mail address (VISDIS_CONTACT), Wikimedia allows 200 searches a minute, not 10."

    def inspect(self, status: int, body: Any) -> None:
        if error := dig(body, "error"):
            said = self.quoted(dig(error, "info"))
            if dig(error, "code") in _PASSING_ERRORS:
                raise self.busy(f"is too busy{said}")
            raise VisdisError(f"{self.title} refused the search{said}. Try other words, or run again later.")
        if status == 200 and not (isinstance(body, dict) and body.keys() & {"batchcomplete", "continue", "query"}):
            raise self.unexpected(status)

    def batch(self, params: Arguments) -> Iterator[Json]:
        """The replies that make up one batch of pages, whose details may come in parts."""
        first = {"action": "query", "format": "json", "formatversion": 2, "maxlag": 5, **params}
        more: dict[str, str] = {}
        for _ in range(_MOST_PARTS):
            reply = self.get(first | more)
            yield reply
            if "batchcomplete" in reply or not isinstance(reply.get("continue"), dict):
                return
            more = {name: text(value) for name, value in reply["continue"].items()}
