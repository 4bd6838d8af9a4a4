"""The whole pipeline through the web sources, against a server on loopback."""

from collections import Counter
from dataclasses import replace
from importlib import import_module

import pytest

from tests.pipeline.results import SHAPES, content, run
from tests.servers import KEYS, Picture, Reply
from tests.shapes import png
from visdis.corpus.builder import MAX_WEB_SEARCHES
from visdis.pipeline.workspace import most_calls
from visdis.sources.web import NAMES
from visdis.types import Request, picture_id

preview = import_module("visdis.pipeline.preview")  # the package has a function of that name


def repeated(web):
    asked = Counter((request.path, *sorted(request.params.items())) for request in web.log)
    return [request for request, times in asked.items() if times > 1]


@pytest.mark.parametrize("source", NAMES)
@pytest.mark.reopens_store
def test_each_source_gives_the_tables_result_and_then_needs_no_network(online, web, without_synonyms, cache, source):
    result = run(online, source)
    assert content(result) == without_synonyms
    assert all(member.picture.hit.page for sense in result.senses for member in sense.members)
    assert not repeated(web)
    assert len(web.requests("serpapi")) <= most_calls(online.source(source), result.request)
    web.close()
    assert run(online, source).as_json() == result.as_json()
    stored = b"".join(file.read_bytes() for file in cache.rglob("*") if file.is_file())
    assert web.url.encode() in stored
    assert not [key for key in KEYS.values() if key.encode() in stored]
    assert not [key for key in KEYS.values() if key in repr(online.store.searches.pages(result.analysis.snapshot.id))]


def test_going_deep_reuses_all_of_the_quick_pass(online, web, embedded):
    web.catalogue["grid shape"] += [Picture(png("grid", 10 + n % 12)) for n in range(48)]
    quick = run(online, "commons")
    asked = len(web.log)
    deep = run(online, "commons", deep=True, download="all")
    assert [max(len(query.found) for query in each.analysis.top) for each in (quick, deep)] == [30, 61]
    assert Counter(request.service for request in web.log[asked:]) == {"commons": 1, "pictures": 31}
    assert not repeated(web) and not embedded


def test_raising_n_fetches_only_the_new_queries(online, web):
    few = run(online, "commons", top_n=2, groups="off")
    asked = len(web.log)
    more = run(online, "commons", top_n=3, groups="off")
    [new] = [query for query in more.analysis.top if query.text not in [old.text for old in few.analysis.top]]
    assert {request.path for request in web.log[asked:] if request.service == "pictures"} <= {
        p.hit.location.removeprefix(web.url) for p in new.pictures
    }
    assert len(web.log) > asked and not repeated(web)


def test_a_failing_discovery_source_is_a_warning(online, web):
    web.fail("wikipedia", Reply(b"", 403))
    result = run(online, "commons")
    assert result.names == SHAPES
    assert len(result.warnings) == 1 and "Wikipedia" in result.warnings[0]


def test_bad_downloads_and_placeholders_are_skipped_with_reasons(online, web, without_synonyms):
    bad = [Reply(b"", 404), Reply(b"<html>Sign in</html>"), Reply(png("ring", 0), cut=True), *[png("junk", 99)] * 8]
    web.catalogue["ring shape"] += map(Picture, bad)
    result = run(online, "commons")
    assert Counter(each.reason for each in result.skipped) == {
        "HTTP 404": 1,
        "not a picture (HTML)": 1,
        "the download broke off": 1,
        "placeholder (served for 8 URLs)": 8,
    }
    assert content(result) == without_synonyms


def test_private_addresses_are_refused_until_the_user_allows_them(pipeline, online, web):
    assert run(pipeline, "commons").senses == ()
    assert not web.requests("pictures")
    assert run(online, "commons").names == SHAPES


@pytest.mark.slow
def test_searching_again_keeps_the_old_search_as_it_was(online, web):
    web.catalogue["shape"] += [Picture(png("junk", n), "a wavy shape") for n in (10, 11)]
    run(online, "commons", results=20)
    old = run(online, "commons")
    online.search_again(old.request)
    web.catalogue["shape"] = web.catalogue["dot shape"]
    assert run(online, "commons").names == ["dot shape"]
    web.close()
    for results in (120, 20, 120):
        reread = online.run(replace(old.request, snapshot=old.analysis.snapshot.id).but(results=results))
        assert ("wavy shape" in [query.text for query in reread.analysis.queries]) == (results == 120)
    assert reread.as_json() == old.as_json()


def test_a_query_is_judged_by_its_first_pictures_and_the_export_fetches_the_rest(online, web):
    web.catalogue["grid shape"] += [Picture(png("grid", 10 + n % 12)) for n in range(20)] + [Picture(png("grid", 60))]
    web.catalogue["dot shape"] += [Picture(png("dot", 10 + n % 10)) for n in range(40)]
    sparing = run(online, "commons", deep=True)
    before = len(web.requests("pictures"))
    completed = online.completed(sparing)
    assert len(web.requests("pictures")) - before == 4  # the grids, and none of the dots, which are no sense
    assert content(completed)[0] == content(run(online, "commons", deep=True, download="all"))[0] != content(sparing)[0]


def test_a_first_search_shows_its_results_and_then_provisional_senses(online, web):
    shown = []
    watched = replace(online, preview=lambda preview: shown.append((preview, len(web.requests("pictures")))))
    run(watched, "commons")
    assert [len(preview.pictures) for preview, _ in shown[:3]] == [1, 2, 3]
    (last, downloads), previews = shown[-1], len(shown)
    assert len(last.senses) == 3 and downloads == len(web.catalogue["shape"])
    run(watched, "commons", top_n=5)
    assert len(shown) == previews and not repeated(web)


def test_provisional_senses_follow_the_search_and_change_neither_its_cost_nor_its_result(online, web, monkeypatch):
    monkeypatch.setattr(preview, "_FIRST_RESULTS", 20)
    shown = []
    watched = replace(online, preview=lambda each: each.senses and shown.append((each, len(web.requests("commons")))))
    result = run(watched, "commons")
    everything = len(web.catalogue["shape"])
    assert [(len(each.pictures), calls) for each, calls in shown] == [(20, 1), (everything, 1)]
    assert not repeated(web)
    online.search_again(result.request)
    assert content(run(online, "commons")) == content(result)


@pytest.mark.slow
def test_only_queries_that_match_by_text_cost_a_call_and_no_slider_does(online, web):
    web.books |= {f"{noun}_NOUN shape_NOUN": 1e-3 for noun in ("banana", "horse", "violin", "rocket", "boot", "tree")}
    result = run(online, "commons")
    tried = [query for query in result.analysis.queries if not query.is_group]
    assert len(tried) >= 10 and len(web.requests("commons")) <= 1 + MAX_WEB_SEARCHES
    calls = len(web.requests("commons"))
    for values in ({"alpha": 0.3}, {"beta": 10}, {"top_n": 60}, {"probes": 9}, {"probes": 1}):
        online.run(result.request.but(**values))
    assert len(web.requests("commons")) == calls


def test_the_stated_cost_counts_only_the_queries_that_are_searched(online):
    google, request = online.source("google"), Request("shape", "google").but(results=100, pictures=100, top_n=60)
    assert most_calls(google, request) == 1 + MAX_WEB_SEARCHES
    assert (
        most_calls(google, replace(request, queries=("my shape",), add=("a=dots", "a=spots"))) == 4 + MAX_WEB_SEARCHES
    )
    assert most_calls(google, replace(request, senses=("ring", "grid"))) == 3
    assert most_calls(google, request.but(selection="literal")) == 1 + request.params.candidates


def test_a_sense_that_the_results_lack_is_reported_and_can_be_fetched(online):
    assert run(online, "commons").selection.absent == ["dot shape"]
    kept, _ = content(run(online, "commons", add=["dot shape"]))
    assert kept["dot shape"] == {picture_id(png("dot", number)) for number in range(10, 20)}
