"""Keywords on a real scheduler and real worker processes, all on loopback."""

import json
import os
import threading
import time
from collections import Counter
from contextlib import closing
from unittest.mock import patch

import dask
import psutil
import pytest
from distributed import LocalCluster

from tests.export.exports import contents
from tests.servers import KEYS, Picture, Reply, Web
from tests.shapes import png
from visdis.batch import channel, cluster, worker
from visdis.batch.cluster import connect, run_on_cluster
from visdis.batch.outcome import Outcome, Row
from visdis.cli import main
from visdis.corpus.entry import read_entry
from visdis.errors import VisdisError
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.sources.web import hosts

KEYWORDS = ["alpha", "beta", "gamma"]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    """As on a busy machine, a worker takes longer to restart than Dask would wait."""
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "10ms"}), connect(2, None) as started:
        yield started


@pytest.fixture
def web(monkeypatch):
    """Started after the workers, which so have no key."""
    catalogue = {}
    for place, keyword in enumerate(KEYWORDS):
        rings, grids = ([Picture(png(kind, 10 * place + n)) for n in range(10, 16)] for kind in ("ring", "grid"))
        catalogue |= {keyword: [*rings, *grids], f"ring {keyword}": rings, f"grid {keyword}": grids}
    books = {f"{kind}_NOUN {keyword}_NOUN": 1 for kind in ("ring", "grid") for keyword in KEYWORDS}
    with Web(catalogue, books=books) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def batch(client, web, tmp_path, capsys):
    def run(*flags, keywords=KEYWORDS, cluster=True):
        (tmp_path / "list.txt").write_text("\n".join(keywords))
        flags += ("--scheduler", client.scheduler.address) * cluster
        words = [
            "batch",
            tmp_path / "list.txt",
            "--source=flickr",
            "--allow-private",
            "--meaning=off",
            "--json",
            *flags,
        ]
        code = main(list(map(str, words)))
        return code, {row["keyword"]: row for row in json.loads(capsys.readouterr().out)["keywords"]}

    return run


def test_a_killed_worker_costs_a_retry_and_the_outcome_is_that_of_one_process(batch, client, web, tmp_path):
    pids, killed = client.run(os.getpid), []

    def kill_one_at_work():
        while not web.requests("pictures"):
            time.sleep(0.01)
        killed.append(next(pids[worker] for worker, tasks in client.processing().items() if tasks))
        psutil.Process(killed[0]).kill()

    threading.Thread(target=kill_one_at_work, daemon=True).start()
    spread = batch("--out", tmp_path / "spread")
    assert killed and not psutil.pid_exists(killed[0])
    assert {keyword: len(row["senses"]) for keyword, row in spread[1].items()} == dict.fromkeys(KEYWORDS, 2)
    assert set(Counter(repr(each.params) for each in web.requests("flickr")).values()) == {1}
    seen = repr((client.get_scheduler_logs(), client.get_worker_logs(), client.get_events()))
    assert not [key for key in KEYS.values() if key in seen]

    assert batch("--out", tmp_path / "alone", "--cache", tmp_path / "other", cluster=False) == spread
    assert contents(tmp_path / "spread/images") == contents(tmp_path / "alone/images")
    web.log.clear()
    assert batch(cluster=False) == spread and not web.log


def test_the_driver_fetches_from_limited_hosts_and_its_contact_ends_with_it(batch, client, web, monkeypatch, tmp_path):
    monkeypatch.setenv("VISDIS_CONTACT", "first@example.org")
    web.catalogue["alpha"].append(Picture(Reply(b"", 500)))
    client.run(lambda: hosts.LIMITS.update({"127.0.0.1": None}))  # no worker could use these
    try:
        row = batch(keywords=["alpha"])[1]["alpha"]
    finally:
        client.run(lambda: hosts.LIMITS.pop("127.0.0.1"))
    assert len(row["senses"]) == 2 and not row["complete"]

    assert "first@example.org" in client.run(os.getenv, "VISDIS_CONTACT").values()
    monkeypatch.delenv("VISDIS_CONTACT")
    batch("--cache", tmp_path / "other", keywords=["alpha", "beta"])
    assert "first@example.org" not in client.run(os.getenv, "VISDIS_CONTACT").values()


def test_a_failed_keyword_is_listed_first_and_a_second_run_repeats_no_other(batch, web, tmp_path, caplog):
    assert batch(keywords=["alpha"])[0] == 0
    assert not [record for record in caplog.records if record.exc_info]
    web.log.clear()
    web.fail("flickr", Reply(b"", 403))
    code, rows = batch("--out", tmp_path / "out", keywords=["alpha", "beta"])
    assert code == 1 and rows["beta"]["error"] and len(rows["alpha"]["senses"]) == 2
    assert [request.params["text"] for request in web.requests("flickr")] == ["beta"]
    # The export fetches small pictures at full size, and the run itself downloads nothing again.
    assert all(request.params == {"size": "full"} for request in web.requests("pictures"))
    report = (tmp_path / "out/report.html").read_text()
    assert report.index("beta") < report.index("ring alpha")


def test_a_keyword_that_kills_its_worker_fails_alone(batch, client, monkeypatch):
    def fatal(job):
        if job.request.keyword == "beta":
            os._exit(1)
        return Outcome(Row(job.request.keyword)), b""

    monkeypatch.setattr(cluster, "run_job", fatal)
    code, rows = batch(keywords=["beta", "alpha", "gamma", "delta"])
    assert code == 1 and [keyword for keyword, row in rows.items() if row["error"]] == ["beta"]
    assert len(rows) == 4 and "worker died" in rows["beta"]["error"]
    client.wait_for_workers(2)


def test_a_worker_gets_its_entry_from_the_driver(batch, web, monkeypatch, tmp_path):
    def report_entry(pipeline, request, exporting):
        entry = read_entry(request.keyword, pipeline.options, pipeline.store)
        return Outcome(Row(request.keyword, error=repr(entry)))

    def run_job(job):
        with patch.object(worker, "run_keyword", report_entry):
            return worker.run_job(job)

    monkeypatch.setattr(cluster, "run_job", run_job)
    monkeypatch.setenv("VISDIS_LLM_KEY", "only-on-the-driver")
    (tmp_path / "own.txt").write_text("alpha: ring alpha | concentric circles")
    web.entries["qwzx"] = {"grid qwzx": ["crossing lines"]}
    _, rows = batch("--lexicon", tmp_path / "own.txt", "--llm", web.url, keywords=["alpha", "qwzx"])
    assert "concentric circles" in rows["alpha"]["error"] and "crossing lines" in rows["qwzx"]["error"]
    assert [request.headers["Authorization"] for request in web.requests("v1")] == ["Bearer only-on-the-driver"]


def test_a_task_waits_for_a_slow_driver_and_ends_when_the_driver_has_gone(client):
    called, released = threading.Event(), threading.Event()

    class SlowServices:
        def search(self):
            time.sleep(0.3)
            return "a late page"

        def download(self):
            called.set()
            released.wait(60)

    def call_driver(queue_name, method):
        with (
            patch.object(channel, "_DRIVER_CHECK_SECONDS", 0.05),
            channel.connect_to_driver(queue_name, "alpha") as driver,
        ):
            return driver.call(method)

    with connect(None, client.scheduler.address) as own_client, closing(channel.CallServer(own_client)) as server:
        server.add("alpha", SlowServices())
        assert own_client.submit(call_driver, server.queue_name, "search").result() == "a late page"
        unanswered = own_client.submit(call_driver, server.queue_name, "download")
        assert called.wait(60) and not unanswered.done()
    # Each worker has one thread, so these finish only once the abandoned task has ended.
    probes = [client.submit(os.getpid, workers=[address], pure=False) for address in client.nthreads()]
    assert all(probe.result(timeout=30) for probe in probes)
    released.set()


def one_keyword(client, cache, table, warn):
    pipeline = open_pipeline(cache)
    return list(run_on_cluster(client, pipeline, [make_request(pipeline, "shape", table)], warn, exporting=False))


def test_a_wait_for_workers_is_said_and_ends_with_the_scheduler(tmp_path, table):
    empty = LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", scheduler_kwargs={"dashboard": False}
    )
    said = []

    def close_on_hearing(message):
        said.append(message)
        empty.close()

    with empty, connect(None, empty.scheduler_address) as client, pytest.raises(VisdisError, match="has gone"):
        one_keyword(client, tmp_path, table, close_on_hearing)
    assert said == ["The cluster has no worker. Waiting for one."]


def test_a_local_cluster_that_has_lost_every_worker_for_good_stops(tmp_path, table):
    with connect(1, None) as client:
        client.sync(client.cluster.workers[0].close)
        with pytest.raises(VisdisError, match="No worker could be started"):
            one_keyword(client, tmp_path, table, pytest.fail)


def test_the_sample_needs_no_model_on_a_worker(batch, tmp_path):
    flags = {"keywords": ["bow", "wheel"]}
    alone = batch("--source=sample", "--cache", tmp_path / "other", cluster=False, **flags)
    assert batch("--source=sample", **flags) == alone and alone[1]["wheel"]["aca"]


def test_a_local_cluster_listens_on_loopback_alone_and_has_no_dashboard(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    listening = {each.laddr.ip for p in processes for each in p.net_connections() if each.status == "LISTEN"}
    assert listening == {"127.0.0.1"}
    assert not client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.http_application.applications)
