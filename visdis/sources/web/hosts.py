"""What the picture hosts allow one client."""

import math
import re
from typing import NamedTuple

from visdis.sources.web import settings
from visdis.sources.web.pacing import Rate


class Limits(NamedTuple):
    at_once: int = 8  # as browsers do, roughly
    speed: float = math.inf  # bytes a second, for each download
    thumbnails: tuple[Rate, Rate] | None = None  # without a contact, and with one
    originals: tuple[Rate, Rate] | None = None
    is_wikimedia: bool = False  # the one operator that is told the user's contact

    def rate(self, path: str) -> Rate | None:
        rates = self.thumbnails if "/thumb/" in path else self.originals
        return rates[bool(settings.contact())] if rates else None


LIMITS = {  # what these domains publish or tolerate
    "wikimedia.org": Limits(
        2, 25e6 / 8 / 2, (Rate(100, 50), Rate(100, 10)), (Rate(2, 10), Rate(10, 10)), is_wikimedia=True
    ),
    "staticflickr.com": Limits(4),
    "openverse.org": Limits(4),
}


def limited_host(location: str) -> str:
    """The domain of a URL whose host has limits of its own, or else empty."""
    # A user name may stand before the host, and look like one.
    host = re.match(r"https?://(?:[^/?#]*@)?([^/:?#]+)", location, re.IGNORECASE)
    return next((domain for domain in LIMITS if host and f".{host[1].lower()}".endswith(f".{domain}")), "")
