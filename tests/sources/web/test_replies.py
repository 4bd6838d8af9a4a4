"""Whatever a reply's fields hold, the result is plain text or a plain message."""

from contextlib import suppress
from dataclasses import astuple
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import pairwise

import httpx2
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.servers import Reply
from visdis.errors import VisdisError
from visdis.sources.web import open_web
from visdis.sources.web.fields import from_html
from visdis.sources.web.pacing import Rate, RateLimiter, retry_after

quick = settings(
    derandomize=True, deadline=None, max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
odd = st.sampled_from([None, 7, 1.5, [], [None], {}, "", "\ud800", "a\nb", "javascript:x", "http://127.0.0.1/a.jpg"])


def record(names):
    return st.fixed_dictionaries(dict.fromkeys(names.split(), odd))


REPLIES = {
    "commons": record("mime url thumburl descriptionurl extmetadata").map(
        lambda info: {"query": {"pages": [{"title": info["mime"], "imageinfo": [info | {"mime": "image/png"}]}]}}
    ),
    "openverse": record("url thumbnail title tags creator license foreign_landing_url").map(lambda r: {"results": [r]}),
    "flickr": record("id owner url_m url_l tags title license").map(lambda r: {"photos": {"photo": [r]}}),
    "google": record("original thumbnail title link").map(lambda r: {"images_results": [r]}),
}


@pytest.mark.parametrize("name", REPLIES)
@quick
@given(data=st.data())
def test_odd_fields_give_clean_hits(web, options, name, data):
    web.fail("serpapi" if name == "google" else name, Reply(data.draw(REPLIES[name])))
    with suppress(VisdisError):
        for hit in open_web(name, options).search("bass", "bass").hits:
            assert hit.location.startswith("http")
            assert all(url.startswith("http") for url in (hit.page, hit.original, hit.licence_url) if url)
            assert "".join(astuple(hit)).encode()


@pytest.mark.parametrize(
    ("markup", "seen"),
    [
        ('<a href="x">Ann</a> &amp; <b>B</b>o<br>Cy', "Ann & Bo Cy"),
        ('Unknown<span style="display: none;">Unknown</span> author', "Unknown author"),
        ("<style>p {}</style>a < b <![x", "a < b <![x"),
    ],
)
def test_credits_lose_their_html(markup, seen):
    assert from_html(markup) == seen


@pytest.mark.parametrize(("wording", "credit"), [("", "Ann"), ("© <b>Ann</b> / Fish Museum", "© Ann / Fish Museum")])
def test_commons_gives_the_required_credit_and_the_true_original(web, options, wording, credit):
    metadata = {"Artist": {"value": "Ann"}, "Attribution": {"value": wording}}
    urls = {"url": f"{web.url}/A.jpg", "thumburl": f"{web.url}/thumb/A.jpg/330px-A.jpg"}
    info = urls | {"mime": "image/jpeg", "width": 4000, "height": 3000, "extmetadata": metadata}
    web.fail("commons", Reply({"query": {"pages": [{"title": "File:A.jpg", "imageinfo": [info]}]}}))
    [hit] = open_web("commons", options).search("bass", "bass").hits
    assert (hit.creator, hit.original) == (credit, urls["url"])
    assert "Attribution" in web.requests("commons")[0].params["iiextmetadatafilter"].split("|")


@quick
@given(st.lists(st.integers(0, 20), min_size=12, max_size=40))
def test_the_pace_keeps_to_both_limits(pauses):
    limiter, now, calls = RateLimiter("a service"), 0, []
    for pause in pauses:
        now += pause
        while wait := limiter.reserve(now, Rate(10, 60), gap=2):
            now += wait
        calls.append(now)
    assert all(later - earlier >= 2 for earlier, later in pairwise(calls))
    assert all(later - earlier >= 60 for earlier, later in zip(calls, calls[10:], strict=False))
    assert calls[9] <= sum(pauses[:10]) + 9 * 2


def test_retry_after_is_seconds_or_a_date():
    def asked(value):
        return retry_after(httpx2.Response(429, headers={"Retry-After": value}))

    assert [asked(value) for value in ("7", "-1", "soon", "inf", "")] == [7, 0, None, None, None]
    assert asked(format_datetime(datetime.now(UTC) + timedelta(days=1))) == pytest.approx(86400, rel=0.01)
