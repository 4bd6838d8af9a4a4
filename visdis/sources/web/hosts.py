"""The download limits that picture hosts set for one client."""

import math
import re
from typing import NamedTuple

from visdis.sources.web import settings
from visdis.sources.web.pacing import Rate


class Limits(NamedTuple):
    """How many downloads a host allows at once, how fast, and how often."""

    at_once: int = 8  # as browsers do, roughly
    speed: float = math.inf  # bytes a second, for each download
    thumbnails: tuple[Rate, Rate] | None = None  # without a contact, and with one
    originals: tuple[Rate, Rate] | None = None
    is_wikimedia: bool = False  # the one operator that is told the user's contact

    def rate(self, path: str) -> Rate | None:
        """Return the rate limit for the picture at this URL path, or None if the host has none."""
        rates = self.thumbnails if "/thumb/" in path else self.originals
        if rates is None:
            return None
        anonymous, with_contact = rates
        return with_contact if settings.contact() else anonymous


LIMITS = {  # what these domains publish or tolerate
    "wikimedia.org": Limits(
        at_once=2,
        speed=25e6 / 8 / 2,  # 25 Mbit/s, shared by the two downloads
        thumbnails=(Rate(100, 50), Rate(100, 10)),
        originals=(Rate(2, 10), Rate(10, 10)),
        is_wikimedia=True,
    ),
    "staticflickr.com": Limits(at_once=4),
    "openverse.org": Limits(at_once=4),
}


def limited_host(location: str) -> str:
    """Return the domain in LIMITS that a URL belongs to, or "" if it belongs to none."""
    # A user name may stand before the host, and look like one.
    match = re.match(r"https?://(?:[^/?#]*@)?([^/:?#]+)", location, re.IGNORECASE)
    if match is None:
        return ""
    host = match[1].lower()
    for domain in LIMITS:
        if host == domain or host.endswith(f".{domain}"):
            return domain
    return ""
