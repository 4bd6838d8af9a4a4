import gzip
import time
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

import pytest

from tests.servers import Reply
from visdis.sources.web import download as downloader
from visdis.sources.web import guard, hosts
from visdis.sources.web.download import MAX_PENDING_URLS, download


def fetch(urls, allow_private=True):
    return dict(download(urls, allow_private=allow_private, max_bytes=1000))


def redirect(web, to):
    return web.host(Reply(b"", 302, {"Location": to}))


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_every_url_gets_its_own_bytes(web):
    expected = {web.host(b"%d" % n): b"%d" % n for n in range(2 * MAX_PENDING_URLS)}
    expected[redirect(web, web.host(b"moved"))] = b"moved"
    expected[web.host(Reply(gzip.compress(b"packed"), headers={"Content-Encoding": "gzip"}))] = b"packed"
    assert fetch(iter(expected)) == expected


def test_only_wikimedias_picture_hosts_learn_the_contact(web, monkeypatch):
    monkeypatch.setitem(hosts.LIMITS, "127.0.0.1", hosts.LIMITS["wikimedia.org"])
    elsewhere = web.host(b"x").replace("127.0.0.1", "localhost")
    disguised = elsewhere.replace("//", "//upload.wikimedia.org:x@")
    assert list(fetch([redirect(web, elsewhere), disguised]).values()) == [b"x", b"x"]
    told = [request.headers["Host"].split(":")[0] for request in web.log if "@" in request.headers["User-Agent"]]
    assert (told, len(web.log)) == (["127.0.0.1"], 3)


def test_a_hosts_limit_holds_across_threads(serve):
    web = serve(latency=0.05)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(fetch, [[web.host(b"x") for _ in range(16)] for _ in range(3)]))
    assert 1 < web.most_at_once <= 8


@pytest.mark.parametrize(
    ("reply", "reason", "passing"),
    [
        (Reply(b"", 404), "HTTP 404", False),
        (Reply(b"", 302), "HTTP 302", False),
        (Reply(b"", 500), "HTTP 500", True),
        (Reply(b"", 429, {"Retry-After": "0"}), "HTTP 429", True),
        (Reply(b"x" * 100, cut=True), "the download broke off", True),
        (Reply(b"x" * 1001), "larger than 1,000 bytes", False),
        (Reply(b"x" * 1001, sized=False), "larger than 1,000 bytes", False),
        (Reply(gzip.compress(b"x" * 100_000), headers={"Content-Encoding": "gzip"}), "larger than 1,000 bytes", False),
        (Reply(b"not gzip", headers={"Content-Encoding": "gzip"}), "damaged in transfer", False),
        (Reply(b"", 302, {"Location": "/pictures/0.jpg"}), "too many redirects", False),
    ],
)
def test_a_failure_has_a_reason(web, reply, reason, passing):
    (fault,) = fetch([web.host(reply)]).values()
    assert (str(fault), fault.passing) == (reason, passing)


@pytest.mark.parametrize("reply", [Reply(b"x", delay=60), Reply(b"x" * 900, drip=0.05)])
def test_a_slow_download_is_cut_off(web, monkeypatch, reply):
    monkeypatch.setattr(downloader, "MAX_SECONDS_PER_URL", 0.2)
    (fault,) = fetch([web.host(reply)]).values()
    assert (str(fault), fault.passing) == ("timed out", True)


def test_a_host_that_keeps_timing_out_is_given_up(web, monkeypatch):
    monkeypatch.setattr(downloader, "MAX_SECONDS_PER_URL", 0.2)
    faults = fetch([web.host(Reply(b"x", delay=60)) for _ in range(100)])
    assert sum(fault.passing for fault in faults.values()) == 100
    assert len(web.log) <= 16


@pytest.mark.parametrize("allow_private", [True, False])
def test_no_network_is_passing(web, monkeypatch, allow_private):
    monkeypatch.setattr(guard, "is_public", lambda address: True)
    web.close()
    (fault,) = fetch([web.host(b"x")], allow_private).values()
    assert (str(fault), fault.passing) == ("the host cannot be reached", True)


def test_only_http_is_followed(web, tmp_path):
    (file := tmp_path / "a.jpg").write_bytes(b"x")
    urls = [file.as_uri(), redirect(web, file.as_uri()), str(file), web.url.replace("http", "ftp"), ""]
    assert [str(fault) for fault in fetch(urls).values()] == ["not an http or https URL"] * 5


def test_a_malformed_url_is_a_reason(web):
    faults = fetch(["http://", "http://127.0.0.1:port/", f"{web.url}0000/", f"{web.url}/a\nb", f"{web.url}/\ud800"])
    assert [str(fault) for fault in faults.values()] == ["not a valid URL"] * 5


def test_a_short_429_is_waited_out(web):
    web.fail("pictures", Reply(b"", 429, {"Retry-After": "0.1"}))
    assert list(fetch([web.host(b"x") for _ in range(20)]).values()) == [b"x"] * 20
    assert len(web.log) == 21


@pytest.mark.parametrize("headers", [{"Retry-After": "3600"}, {}])
def test_a_host_that_answers_429_is_left_alone(web, monkeypatch, headers):
    monkeypatch.setattr(downloader, "_DEFAULT_WAIT_SECONDS", 0.3)
    urls = [web.host(Reply(b"", 429, headers)) for _ in range(200)]
    assert all(fault.passing for fault in fetch(urls).values())
    asked = len(web.log)
    assert asked <= 12
    assert all(fault.passing for fault in fetch(urls).values())
    assert len(web.log) == asked


def test_it_works_ahead_of_the_caller_but_only_so_far(web):
    downloads = download([web.host(b"x") for _ in range(3 * MAX_PENDING_URLS)], allow_private=True, max_bytes=9)
    next(downloads)
    until(lambda: len(web.log) > MAX_PENDING_URLS)
    time.sleep(0.1)
    assert len(web.log) == MAX_PENDING_URLS + 1
    assert len(list(downloads)) == 3 * MAX_PENDING_URLS - 1


def test_large_pictures_fill_the_buffer_sooner(web, monkeypatch):
    monkeypatch.setattr(downloader, "MAX_BUFFERED_BYTES", 1000)
    downloads = download([web.host(b"x" * 900) for _ in range(60)], allow_private=True, max_bytes=1000)
    next(downloads)
    time.sleep(0.3)
    assert len(web.log) < 40
    assert len(list(downloads)) == 59


def test_closing_drops_the_rest_and_frees_the_host(web, monkeypatch):
    monkeypatch.setattr(downloader, "MAX_SECONDS_PER_URL", 600)
    urls = [web.host(b"x"), *(web.host(Reply(b"x", delay=600)) for _ in range(50))]
    downloads = download(urls, allow_private=True, max_bytes=9)
    next(downloads)
    downloads.close()
    assert fetch(urls[:1]) == {urls[0]: b"x"}
    assert len(web.log) <= 10


def test_loopback_is_refused_before_any_request(web):
    url = web.host(b"x")
    faults = fetch([url, url.replace("127.0.0.1", "localhost")], allow_private=False).values()
    assert [("private or loopback" in str(fault), fault.passing) for fault in faults] == [(True, False)] * 2
    assert not web.log


def test_a_redirect_is_checked_too(serve, monkeypatch):
    outer, inner = serve(), serve()
    predictions = iter([True, False])  # the first server passes for a public one
    monkeypatch.setattr(guard, "is_public", lambda address: next(predictions))
    (fault,) = fetch([redirect(outer, inner.host(b"x"))], allow_private=False).values()
    assert "private or loopback" in str(fault)
    assert (len(outer.log), len(inner.log)) == (1, 0)


def test_which_addresses_are_public():
    private = "127.0.0.1 10.0.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 :: fe80::1 fd00::1 ff0e::1"
    wrapped = "::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: ::10.0.0.1"
    public = "11.0.0.1 2a00::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1"
    assert not [address for address in f"{private} {wrapped}".split() if guard.is_public(ip_address(address))]
    assert all(guard.is_public(ip_address(address)) for address in public.split())
