"""Wikimedia's limits on one client, for the server on loopback."""

import math
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from unittest.mock import patch

from tests.sources.web.services import Reply
from visdis.sources.web import client, hosts

STATED = {  # calls and seconds, without a contact and with one
    "api": ((10, 60), (200, 60)),
    "thumbnail": ((100, 50), (100, 10)),
    "original": ((2, 10), (10, 10)),
}


class WikimediaLimits:
    """Serves `share` of the stated calls in any span, which is stricter than a bucket that refills at that rate."""

    def __init__(self, share=1.0):
        self.share, self.refused, self._served = share, Counter(), defaultdict(list)

    def refusal(self, request):
        if request.service not in ("commons", "wikipedia", "pictures"):
            return None
        kind = "api" if request.service != "pictures" else "thumbnail" if "/thumb/" in request.path else "original"
        calls, seconds = STATED[kind]["@" in request.headers.get("User-Agent", "")]
        now = time.monotonic()
        recent = [at for at in self._served[kind] if at > now - seconds]
        if len(recent) < calls * self.share:
            self._served[kind] = [*recent, now]
            return None
        self.refused[kind] += 1
        wait = math.ceil(recent[0] + seconds - now) if kind == "api" else 1
        return Reply(b"Too many requests", 429, {"Retry-After": str(wait)})


@contextmanager
def loopback_as_wikimedia():
    """Makes the clients pace the server on loopback as they would Wikimedia's."""
    with (
        patch.dict(hosts.LIMITS, {"127.0.0.1": hosts.LIMITS["wikimedia.org"]}),
        patch.object(client, "on_loopback", lambda url: False),
        patch.dict(client._limiters, clear=True),
    ):
        yield
