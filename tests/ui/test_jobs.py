import threading
import time

import pytest

from visdis.errors import VisdisError
from visdis.ui.shared.jobs import Jobs

PATIENCE = 240  # seconds, after which a job counts as hung


def endless(job):
    while True:
        job.report("Working", 1, 2)
        threading.Event().wait(0.005)


def test_a_job_is_shared_by_all_who_ask():
    jobs, calls = Jobs(), []
    first, second = (jobs.get("key", calls.append, watcher) for watcher in "ab")
    assert first is second
    assert first.wait(PATIENCE) and len(calls) == 1


def test_cancelling_stops_the_work():
    job = Jobs().get("key", endless)
    job.cancel()
    assert job.wait(PATIENCE) and not job.succeeded and job.fault is None


def test_a_job_runs_until_its_last_watcher_moves_on():
    jobs = Jobs()
    job = jobs.get("old", endless, "a")
    jobs.get("old", endless, "b")
    jobs.get("new", str, "a")
    assert not job.cancelled
    jobs.get("new", str, "b")
    assert job.wait(PATIENCE) and not jobs.has("old")


def test_only_a_plain_fault_shows_its_message():
    def fail(error):
        def work(_):
            raise error

        job = Jobs().get("key", work)
        job.wait(PATIENCE)
        return job.fault

    assert fail(VisdisError("No network.")) == "No network."
    assert "secret" not in fail(KeyError("secret"))


def test_old_jobs_leave_memory():
    jobs = Jobs(max_finished=2)
    for key in range(5):
        jobs.get(key, str).wait(PATIENCE)
    assert not jobs.has(0) and jobs.has(4)


def test_the_queue_is_bounded_and_tells_each_their_place():
    jobs = Jobs(threads=1, max_queued=2)
    running, second, third = (jobs.get(key, endless) for key in "abc")
    assert [jobs.queue_position(job) for job in (running, second, third)] == [0, 1, 2]
    with pytest.raises(VisdisError, match="busy"):
        jobs.get("d", endless)
    assert jobs.get("e", str, pool="slow").wait(PATIENCE)
    second.cancel()
    assert jobs.queue_position(third) == 1
    for job in (running, third):
        job.cancel()
        assert job.wait(PATIENCE)


def test_background_work_gives_way_to_a_job_that_a_page_waits_for(monkeypatch):
    monkeypatch.setattr("visdis.ui.shared.jobs._MAX_PAUSE_SECONDS", PATIENCE)
    jobs, order, started, reporting = Jobs(), [], threading.Event(), threading.Event()

    def foreground(_):
        started.set()
        reporting.wait()
        time.sleep(0.05)
        order.append("page")

    def background(job):
        reporting.set()
        job.report("Preparing", 0, 1)
        order.append("background")

    jobs.get("page", foreground).awaited = True
    started.wait()
    jobs.get("background", background, pool="idle").wait()
    assert order == ["page", "background"]
