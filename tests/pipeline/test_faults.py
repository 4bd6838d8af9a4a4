"""A web search that fails partway says so, and the next run makes it whole."""

import csv
import re
from dataclasses import replace

import pytest

from tests.marks import slow_but
from tests.pipeline.results import SHAPES, content, run
from tests.servers import KEYS, Reply
from visdis.errors import VisdisError
from visdis.export import write_export
from visdis.export.options import DatasetOptions
from visdis.sources.web import NAMES

SERVICE = {"google": "serpapi", "bing": "serpapi"}
DOWN = [Reply(b"", 503)] * 400
# The services share their handling of faults, so one stands for all in the quick suite.
SOURCES = slow_but("commons", NAMES)


def outcome(pipeline, source):
    """The result, or None for a message."""
    try:
        return run(pipeline, source)
    except VisdisError as error:
        assert not any(key in str(error) for key in KEYS.values())
        return None


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("failing", "after"), [("pictures", 12), ("pictures", 50), ("search", 2)])
def test_an_outage_is_never_a_final_answer(online, web, without_synonyms, source, failing, after):
    web.fail(SERVICE.get(source, source) if failing == "search" else failing, *[None] * after, *DOWN)
    partial = outcome(online, source)
    assert partial is None or (after != 12 and not partial.complete and "incomplete" in partial.warnings[0])
    assert len(online.store.history.runs()) == 1  # the table's
    web._faults.clear()
    healed = run(online, source)
    assert (healed.complete, healed.skipped) == (True, ())
    assert content(healed) == without_synonyms


def test_an_incomplete_result_says_so_in_all_that_is_exported(online, web, tmp_path):
    web.fail("pictures", *[None] * 50, *DOWN)
    result = run(online, "commons")
    write_export(online, result, tmp_path / "out", DatasetOptions())
    assert result.as_json()["complete"] is False
    assert "incomplete" in (tmp_path / "out/report.html").read_text("utf-8")
    header, first, *_ = (tmp_path / "out/manifest.csv").read_text("utf-8-sig").splitlines()
    assert next(csv.DictReader([header, first]))["complete"] == "false"


def test_only_a_passing_fault_is_tried_again(online, web):
    web.fail("pictures", Reply(b"", 500), Reply(b"", 404))
    assert not run(online, "commons").complete
    again = run(online, "commons")
    assert (again.complete, [each.reason for each in again.skipped]) == (True, ["HTTP 404"])


def test_failed_discovery_is_asked_again(online, web):
    web.fail("wikipedia", *DOWN)
    assert not run(online, "commons").complete
    web._faults.clear()
    assert run(online, "commons").complete


@pytest.mark.parametrize("source", SOURCES)
def test_a_429_is_waited_out(online, web, source):
    web.fail(SERVICE.get(source, source), None, Reply(b"", 429, {"Retry-After": "0.2"}))
    web.fail("pictures", None, Reply(b"", 429, {"Retry-After": "0.2"}))
    result = run(online, source)
    assert (result.names, result.complete, result.skipped) == (SHAPES, True, ())


@pytest.mark.parametrize("service", ["commons", "pictures"])
def test_a_long_wait_counts_down_and_can_be_cancelled(online, web, service):
    def cancel(step, done, total):
        if "Waiting" in step:
            raise KeyboardInterrupt(step)

    web.fail(service, Reply(b"", 429, {"Retry-After": "100"}))
    with pytest.raises(KeyboardInterrupt, match=r"Waiting \d+ s"):
        run(replace(online, progress=cancel), "commons")


def test_a_spent_quota_is_one_message_and_the_next_run_goes_on(online, web):
    web.fail("serpapi", None, None, None, Reply({"error": "Your account has run out of searches."}, 429))
    with pytest.raises(VisdisError, match=r"(?i)searches|quota"):
        run(online, "google")
    asked = len(web.requests("serpapi"))
    assert run(online, "google").names == SHAPES
    assert web.requests("serpapi")[asked].params == web.requests("serpapi")[asked - 1].params


@pytest.mark.parametrize("source", SOURCES)
def test_a_wait_of_hours_is_a_message_and_the_service_is_left_alone(online, web, source):
    service = SERVICE.get(source, source)
    web.fail(service, None, Reply(b"", 429, {"Retry-After": "7200"}))
    for _ in range(2):
        try:
            [message] = run(online, source).missing  # the keyword's own results may have arrived
        except VisdisError as error:
            message = str(error)
        assert re.search(r"(?i)minutes|quota", message)
    assert len(web.requests(service)) == 2


def test_offline_asks_nobody(online, web, monkeypatch):
    monkeypatch.setenv("VISDIS_OFFLINE", "1")
    with pytest.raises(VisdisError, match=r"Wikimedia Commons is not stored"):
        run(online, "commons")
    assert not web.log
