import logging
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpcore2
import pytest

from tests.servers import KEYS, Picture, Reply
from visdis.errors import VisdisError
from visdis.sources.check import CHECKABLE, check
from visdis.sources.web import NAMES, open_web
from visdis.sources.web.commons import search_terms
from visdis.sources.web.mediawiki import MediaWiki
from visdis.sources.web.pacing import RateLimiter
from visdis.types import Page

SERVICE = {name: name for name in NAMES} | {"google": "serpapi", "bing": "serpapi"}
every_source = pytest.mark.parametrize("name", NAMES)


def pictures(count):
    return [Picture(b"picture %d" % n, f"Fish {n}", ("sea", "market"), reusable=n % 2 == 0) for n in range(count)]


def all_hits(name, options, query="sea bass"):
    """Opens the source anew for each page, as a resumed run does."""
    page = open_web(name, options).search("bass", query)
    hits = list(page.hits)
    while page.cursor:
        page = open_web(name, options).search("bass", query, page.cursor)
        hits += page.hits
    return hits


def titles(hits):
    return [hit.title.splitlines()[0] for hit in hits]


@pytest.mark.parametrize(
    ("name", "found", "calls"),
    [("commons", 260, 6), ("openverse", 240, 5), ("flickr", 260, 2), ("google", 260, 4), ("bing", 260, 9)],
)
def test_pages_come_in_rank_order_at_one_call_each(web, options, name, found, calls):
    web.catalogue["sea bass"] = pictures(260)
    assert titles(all_hits(name, options)) == [f"Fish {n}" for n in range(found)]
    assert len(web.log) == calls


@every_source
def test_a_hit_keeps_its_credit(web, options, name):
    web.catalogue["Crème & brûlée"] = pictures(1)
    (hit,), (result,) = all_hits(name, options, "Crème & brûlée"), web.search("Crème & brûlée")
    assert (hit.file, hit.original, hit.location) == (result.original, result.original, result.thumbnail)
    assert hit.page == ("https://www.flickr.com/photos/22@N01/1" if name == "flickr" else result.page)
    if SERVICE[name] != "serpapi":
        assert (hit.title, hit.creator, hit.licence) == ("Fish 0\nsea\nmarket", "Ann & Bo", "CC BY 2.0")
        assert hit.licence_url == "https://creativecommons.org/licenses/by/2.0/"


@every_source
def test_no_results_is_an_empty_last_page(options, name):
    assert open_web(name, options).search("bass", "bass") == Page(())


@every_source
def test_the_name_carries_the_licence_limit(web, options, name):
    web.catalogue["sea bass"] = pictures(4)
    stored = open_web(name, replace(options, reusable_only=True)).name
    assert stored == f"{name}+reusable" == open_web(stored, options).name
    assert titles(all_hits(stored, options)) == ["Fish 0", "Fish 2"]


@pytest.mark.parametrize(
    ("name", "param", "value"),
    [
        ("openverse", "mature", "false"),
        ("flickr", "safe_search", "1"),
        ("google", "safe", "active"),
        ("bing", "safeSearch", "strict"),
    ],
)
def test_safe_search_is_on(web, options, name, param, value):
    all_hits(name, options)
    assert web.log[0].params[param] == value


@pytest.mark.parametrize("name", ["openverse", "flickr", "google", "bing"])
def test_the_stated_cost_is_the_calls_made(web, options, name):
    web.catalogue["bass"] = pictures(300)
    source, cursor, found = open_web(name, options), None, 0
    while found < 150:
        page = source.search("bass", "bass", cursor)
        cursor, found = page.cursor, found + len(page.hits)
    assert source.metered_calls(150) == len(web.log)


@pytest.mark.parametrize(("name", "variable"), [("flickr", "FLICKR_API_KEY"), ("bing", "SERPAPI_API_KEY")])
def test_a_missing_key_is_reported_at_the_first_search(web, options, monkeypatch, name, variable):
    monkeypatch.delenv(variable)
    source = open_web(name, options)
    with pytest.raises(VisdisError, match=f"needs a key.*{variable}"):
        source.search("bass", "bass")
    assert not web.log


@pytest.mark.parametrize("key", ["wrong", "two\nlines"])
@pytest.mark.parametrize(
    ("name", "variable"),
    [("flickr", "FLICKR_API_KEY"), ("google", "SERPAPI_API_KEY"), ("openverse", "OPENVERSE_TOKEN")],
)
def test_a_bad_key_is_named_and_not_retried(web, options, monkeypatch, name, variable, key):
    monkeypatch.setenv(variable, key)
    with pytest.raises(VisdisError, match=variable):
        all_hits(name, options)
    assert len(web.log) <= 1


@pytest.mark.parametrize("name", ["flickr", "google", "openverse"])
@pytest.mark.parametrize("fault", ["echo", "redirect", "cut", "offline"])
def test_keys_reach_no_log_and_no_error(web, options, caplog, name, fault):
    caplog.set_level(logging.DEBUG)
    key = KEYS[{"flickr": "FLICKR_API_KEY", "google": "SERPAPI_API_KEY", "openverse": "OPENVERSE_TOKEN"}[name]]
    reply = {
        "echo": Reply({"stat": "fail", "code": 3, "message": f"No: {key}", "error": f"No: {key}"}, 400),
        "redirect": Reply(b"", 301, {"Location": f"{web.url}/?api_key={key}"}),
    }.get(fault, Reply(b"{}" * 9, cut=True))
    web.fail(SERVICE[name], *[reply] * 4)
    if fault == "offline":
        web.close()
    with pytest.raises(VisdisError) as raised:
        all_hits(name, options)
    assert caplog.text
    assert key not in caplog.text + "".join(traceback.format_exception(raised.value))
    assert raised.value.__context__ is None


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        *[(name, Reply(b"Slow down", 429, {"Retry-After": "0"})) for name in NAMES],
        ("commons", Reply({"error": {"code": "maxlag", "info": "Waiting"}}, headers={"Retry-After": "0"})),
        ("commons", Reply({"error": {"code": "cirrussearch-too-busy-error"}})),
        ("flickr", Reply({"stat": "fail", "code": 105, "message": "Unavailable"})),
        ("google", Reply({"search_metadata": {"status": "Error"}, "error": "Try again"})),
        ("bing", Reply({"error": "Down"}, 503)),
        ("openverse", Reply(b'{"results": []}', cut=True)),
    ],
)
def test_a_passing_fault_is_retried_but_not_for_ever(web, options, name, fault):
    web.catalogue["bass"] = pictures(3)
    web.fail(SERVICE[name], *[fault] * 6)
    with pytest.raises(VisdisError, match="Run again later"):
        all_hits(name, options, "bass")
    assert len(web.log) == 4
    assert len(all_hits(name, options, "bass")) == 3


@every_source
def test_a_long_wait_is_reported_and_remembered(web, options, name):
    web.fail(SERVICE[name], Reply(b"", 429, {"Retry-After": "3600"}))
    for _ in range(2):
        with pytest.raises(VisdisError, match="wait of 60 minutes"):
            all_hits(name, options)
    assert len(web.log) == 1


def test_a_spent_quota_is_not_retried(web, options):
    web.fail("serpapi", Reply({"error": "Your account has run out of searches."}, 429))
    with pytest.raises(VisdisError, match="run out of searches"):
        all_hits("google", options)
    assert len(web.log) == 1


@every_source
@pytest.mark.parametrize("body", [b"<html>Sign in to the hotel's Wi-Fi</html>", {}, [], b"null"])
def test_a_strange_reply_is_not_taken_for_no_results(web, options, name, body):
    web.fail(SERVICE[name], Reply(body))
    with pytest.raises(VisdisError, match="unexpected reply"):
        all_hits(name, options)


@every_source
def test_no_network_is_a_plain_message(web, options, name):
    web.close()
    with pytest.raises(VisdisError, match="cannot be reached"):
        all_hits(name, options)


def test_a_bad_base_url_names_its_setting(options, monkeypatch):
    monkeypatch.setenv("VISDIS_COMMONS_URL", "my wiki")
    with pytest.raises(VisdisError, match="VISDIS_COMMONS_URL"):
        all_hits("commons", options)


def test_threads_call_a_service_one_at_a_time(serve, options):
    web = serve(latency=0.01)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: all_hits("commons", options), range(6)))
    assert (len(web.log), web.most_at_once) == (6, 1)


@pytest.mark.parametrize("source", ["openverse", "flickr", "google"])
def test_other_services_do_not_learn_the_contact(web, options, source):
    all_hits(source, options)
    assert {"@" in request.headers["User-Agent"] for request in web.log} == {False}


@pytest.mark.parametrize(
    ("host", "told"),
    [("commons.wikimedia.org", True), ("en.wikipedia.org", True), ("wiki.test", False), ("notwikimedia.org", False)],
)
def test_a_wiki_learns_the_contact_only_if_it_is_wikimedias(monkeypatch, host, told):
    monkeypatch.setenv("VISDIS_CONTACT", "ann@example.org")
    wiki = MediaWiki()
    wiki.url_variable, wiki.default_url = "UNSET", f"https://{host}/w/api.php"
    assert ("ann@example.org" in wiki.user_agent()) == told


@pytest.mark.parametrize(
    ("owner", "step", "rest"),
    [(httpcore2.AnyIOBackend, "connect_tcp", 0), (httpcore2.AsyncHTTP11Connection, "_receive_response_headers", 5)],
)
def test_wikimedia_gets_a_rest_after_a_slow_reply_but_not_after_a_slow_connection(
    web, options, monkeypatch, owner, step, rest
):
    """The clock jumps by a minute during one step of the call."""
    real_step, real_clock = getattr(owner, step), time.perf_counter
    jumps, pauses = [], []

    async def slow_step(*args, **kwargs):
        jumps.append(60)
        return await real_step(*args, **kwargs)

    monkeypatch.setattr(owner, step, slow_step)
    monkeypatch.setattr("visdis.sources.web.client.perf_counter", lambda: real_clock() / 100 + sum(jumps))
    monkeypatch.setattr(RateLimiter, "pause", lambda _, seconds: pauses.append(seconds))
    all_hits("commons", options)
    assert set(pauses) == {rest}


def test_the_user_agent_carries_the_contact(web, options, monkeypatch):
    monkeypatch.setenv("VISDIS_CONTACT", "zoë(y)@example.org")
    all_hits("commons", options)
    assert " (zo%C3%AB%28y%29@example.org) httpx2/" in web.log[0].headers["User-Agent"]
    assert "VISDIS_CONTACT" not in open_web("commons", options).notice
    monkeypatch.setenv("VISDIS_CONTACT", "zoe@example.org\r\nX: y")
    all_hits("commons", options)
    assert "(no contact given)" in web.log[-1].headers["User-Agent"]
    assert "VISDIS_CONTACT" in open_web("commons", options).notice


def test_commons_merges_a_batch_that_comes_in_parts(web, options):
    def file(number, **info):
        return {"pageid": number, "index": number, "title": f"File:{number}.x"} | (info and {"imageinfo": [info]})

    first = [file(2), file(1, mime="image/png", thumburl=f"{web.url}/1"), file(3, mime="audio/ogg", url=web.url)]
    second = [file(1), file(2, mime="image/jpeg", thumberror="Too large", url=f"{web.url}/2")]
    web.fail(
        "commons",
        Reply({"continue": {"iicontinue": "2", "continue": "||"}, "query": {"pages": first}}),
        Reply({"batchcomplete": True, "continue": {"gsroffset": 50}, "query": {"pages": second}}),
    )
    page = open_web("commons", options).search("bass", "bass")
    assert ([hit.location for hit in page.hits], page.cursor) == ([f"{web.url}/1", f"{web.url}/2"], "50")
    assert web.log[1].params == web.log[0].params | {"iicontinue": "2", "continue": "||"}


def test_commons_takes_a_query_as_words():
    assert search_terms('-T-shirt OR insource:"x*"', "localhost") == "t-shirt or insource x"
    assert search_terms("Sea bass", "commons.wikimedia.org") == "sea bass filetype:bitmap"


def test_openverse_resumes_when_a_token_arrives(web, options, monkeypatch):
    web.catalogue["bass"] = pictures(60)
    with monkeypatch.context() as anonymous:
        anonymous.delenv("OPENVERSE_TOKEN")
        first = open_web("openverse", options).search("bass", "bass")
    second = open_web("openverse", options).search("bass", "bass", first.cursor)
    assert titles(first.hits + second.hits) == [f"Fish {n}" for n in range(48)]


def test_openverse_copes_with_a_token_on_anonymous_limits(web, options):
    web.catalogue["bass"] = pictures(60)
    web.fail("openverse", Reply({"detail": "page_size may not exceed 20 for anonymous requests"}, 401))
    assert len(open_web("openverse", options).search("bass", "bass").hits) == 20


def test_openverse_spares_its_thumbnails_for_pictures_on_flickr(web, options):
    url = "https://live.staticflickr.com/1/23_4af_b.jpg"
    web.fail("openverse", Reply({"results": [{"url": url, "thumbnail": web.url, "license": "cc0"}]}))
    (hit,) = all_hits("openverse", options)
    assert (hit.location, hit.original, hit.licence) == (url.replace("_b", ""), url, "CC0")


@pytest.mark.parametrize("name", CHECKABLE)
def test_check_passes_only_when_the_service_gives_something(web, options, name):
    with pytest.raises(VisdisError, match="answered, but with no"):
        check(name, options)
    web.catalogue["bass"] = [Picture(Reply(b"", 404)), Picture(b"12345")]
    web.books["sea_NOUN bass_NOUN"] = 1e-7
    web.meanings["Bass"] = ["Sea bass"]
    assert check(name, options).endswith("(5 bytes)" if name in NAMES else 'led by "sea bass"')


def test_check_reports_a_failed_download(web, options):
    web.catalogue["bass"] = pictures(1)
    with pytest.raises(VisdisError, match="download failed: private or loopback"):
        check("commons", replace(options, allow_private=False))
