"""The clients under Wikimedia's limits, on a clock that skips the waits."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from tests.servers import Picture
from tests.sources.web import wikimedia
from tests.sources.web.wikimedia import WikimediaLimits, loopback_as_wikimedia
from visdis.sources.web import client, download, open_web, pacing
from visdis.sources.web.hosts import limited_host


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(skipped=0.0)
    clock.monotonic = lambda: time.monotonic() + clock.skipped

    async def skip(seconds):
        until = clock.monotonic() + seconds
        while any(free._value < 2 for free in download._connections.values()):  # requests are under way
            await asyncio.sleep(0.001)
        clock.skipped += max(until - clock.monotonic(), 0)

    for module in (client, download, pacing, wikimedia):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(pacing, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": skip}))
    monkeypatch.setattr(download, "_connections", {})
    with loopback_as_wikimedia():
        yield clock


def fetch(web, count, *, thumbnail):
    expected = {web.host(b"%d" % n, thumbnail=thumbnail): b"%d" % n for n in range(count)}
    assert dict(download.download(expected, allow_private=True, max_bytes=9)) == expected


@pytest.mark.parametrize(
    ("contact", "thumbnail", "count", "span"),
    [("", True, 210, 50), ("a@example.org", True, 210, 10), ("", False, 5, 10), ("a@example.org", False, 25, 10)],
)
def test_downloads_keep_to_the_stated_limits(serve, clock, monkeypatch, contact, thumbnail, count, span):
    web = serve(limits=WikimediaLimits())
    monkeypatch.setenv("VISDIS_CONTACT", contact)
    fetch(web, count, thumbnail=thumbnail)
    assert not web.limits.refused
    assert clock.skipped < 2.2 * span and web.most_at_once <= 2


@pytest.mark.parametrize("call", ["download", "search"])
def test_a_call_that_arrives_late_breaks_no_limit(serve, clock, monkeypatch, options, call):
    delays = iter([3])

    class FirstIsLate(WikimediaLimits):
        def refusal(self, request):
            clock.skipped += next(delays, 0)
            return super().refusal(request)

    web = serve({"sea bass": [Picture(b"0")]}, limits=FirstIsLate())
    monkeypatch.delenv("VISDIS_CONTACT")
    if call == "download":
        fetch(web, 5, thumbnail=False)
    else:
        source = open_web("commons", options)
        assert all(source.search("bass", "sea bass").hits for _ in range(12))
    assert not web.limits.refused


@pytest.mark.parametrize(("thumbnail", "count"), [(True, 250), (True, 51), (False, 5)])
def test_no_picture_is_lost_when_the_limits_are_halved(serve, clock, monkeypatch, thumbnail, count):
    web = serve(limits=WikimediaLimits(share=0.5))
    monkeypatch.delenv("VISDIS_CONTACT")
    fetch(web, count, thumbnail=thumbnail)
    assert 0 < web.limits.refused.total() < 10 + count / 5


@pytest.mark.parametrize("share", [1, 0.5])
def test_a_query_costs_one_call_without_a_contact(serve, clock, monkeypatch, options, share):
    web = serve({"sea bass": [Picture(b"%d" % n) for n in range(30)]}, limits=WikimediaLimits(share))
    monkeypatch.delenv("VISDIS_CONTACT")
    source = open_web("commons", options)
    assert [len(source.search("bass", "sea bass").hits) for _ in range(12)] == [30] * 12
    assert bool(web.limits.refused) == (share < 1)


def test_a_host_is_known_by_its_domain():
    urls = ("https://Thumb.Wikimedia.org/a", "https://upload.wikimedia.org:443/a", "https://notwikimedia.org/a", "a")
    assert list(map(limited_host, urls)) == ["wikimedia.org", "wikimedia.org", "", ""]
