"""Keywords on a real scheduler and real worker processes, all on loopback."""

import asyncio
import json
import os
import pickle
import threading
import time
from collections import Counter
from contextlib import asynccontextmanager
from itertools import chain, cycle, product
from unittest.mock import patch

import dask
import psutil
import pytest
from distributed import Client, LocalCluster, get_worker
from PIL import Image

from tests.export.exports import contents
from tests.servers import KEYS, Picture, Reply, Web
from tests.shapes import png
from visdis.batch import cluster, worker
from visdis.batch.cluster import connect, run_on_cluster
from visdis.batch.outcome import Outcome, Row
from visdis.batch.pace import cluster_turn
from visdis.batch.worker import Finished
from visdis.cli import main
from visdis.corpus.entry import read_entry
from visdis.errors import Unavailable, VisdisError
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.sources.web import hosts, loop
from visdis.sources.web.download import download
from visdis.sources.web.flickr import Flickr
from visdis.sources.web.pacing import Rate, RateLimiter

KEYWORDS = ["alpha", "beta", "gamma"]
ON_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}

pytestmark = [pytest.mark.slow, pytest.mark.reopens_store]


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


@pytest.fixture
def limit_loopback(client):
    """Give the workers limits for the test's own picture host."""
    yield lambda limits: client.run(lambda: hosts.LIMITS.update({"127.0.0.1": limits}))
    client.run(lambda: hosts.LIMITS.pop("127.0.0.1"))


def leases(client):
    """Return how many leases on the host's connections have been acquired."""
    return client.cluster.scheduler.extensions["semaphores"].metrics["acquire_total"]["visdis: 127.0.0.1"]


def test_workers_take_turns_at_a_limited_host_and_the_drivers_contact_ends_with_it(
    batch, client, web, limit_loopback, monkeypatch, tmp_path
):
    monkeypatch.setenv("VISDIS_CONTACT", "first@example.org")
    web.catalogue["alpha"].append(Picture(Reply(b"", 500)))
    limit_loopback(hosts.Limits(at_once=1))
    leases_before = leases(client)
    row = batch(keywords=["alpha"])[1]["alpha"]
    assert len(row["senses"]) == 2 and not row["complete"]
    # No picture is asked for twice, though the keyword took two tasks and one picture failed.
    assert leases(client) - leases_before == len(web.requests("pictures")) == 13

    assert "first@example.org" in client.run(os.getenv, "VISDIS_CONTACT").values()
    monkeypatch.delenv("VISDIS_CONTACT")
    batch("--cache", tmp_path / "other", keywords=["alpha", "beta"])
    assert "first@example.org" not in client.run(os.getenv, "VISDIS_CONTACT").values()


def download_on_every_worker(client, urls):
    """Return the times at which the workers' requests began, in order."""

    def download_in_turn():
        times = []

        @asynccontextmanager
        async def noted_turn(host, rate):
            async with cluster_turn(this_worker, host, rate):
                times.append(time.time())
                yield

        this_worker = get_worker()
        downloads = download(urls, allow_private=True, max_bytes=100, shared_turn=noted_turn)
        assert [data for _, data in downloads] == [b"picture"] * len(urls)
        return times

    tasks = [client.submit(download_in_turn, workers=[address], pure=False) for address in client.nthreads()]
    return sorted(chain(*client.gather(tasks)))


def test_a_hosts_connections_rate_and_pause_hold_for_all_workers_together(client, web, limit_loopback):
    client.wait_for_workers(2)
    rate = Rate(3, 0.4)
    limit_loopback(hosts.Limits(at_once=1, originals=(rate, rate)))
    web.latency = 0.03
    times = download_on_every_worker(client, [web.host(b"picture") for _ in range(3)])
    assert len(times) == 6 and web.most_at_once == 1
    assert min(later - earlier for earlier, later in zip(times, times[rate.calls :], strict=False)) >= rate.seconds

    web.fail("pictures", Reply(b"", 429, headers={"Retry-After": "0.5"}))
    refused, following, _ = download_on_every_worker(client, [web.host(b"picture", thumbnail=True)])
    assert following - refused >= 0.5


def test_a_download_that_is_cancelled_while_it_waits_gives_its_lease_back(client, limit_loopback):
    def cancel_a_wait():
        async def take_turn():
            async with cluster_turn(this_worker, RateLimiter("127.0.0.1"), None):
                pass

        async def cancel_and_try_again():
            async with cluster_turn(this_worker, RateLimiter("127.0.0.1"), None):
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(take_turn(), 0.1)
            for _ in range(2):  # the first may overtake the cancelled wait
                await asyncio.wait_for(take_turn(), 20)
            return "free"

        this_worker = get_worker()
        return loop.submit(cancel_and_try_again()).result()

    limit_loopback(hosts.Limits(at_once=1))
    assert client.submit(cancel_a_wait).result() == "free"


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


def test_a_keyword_goes_on_at_another_worker_and_no_task_is_sent_a_key(batch, client, web, monkeypatch):
    client.wait_for_workers(2)
    addresses = cycle(client.nthreads())
    submit, sent = Client.submit, []

    def submit_elsewhere(self, function, *arguments, **options):
        if function is worker.run_job:
            sent.append(pickle.dumps(arguments[:2]))
            options["workers"] = [next(addresses)]
        return submit(self, function, *arguments, **options)

    monkeypatch.setattr(Client, "submit", submit_elsewhere)
    web.fail("flickr", None, None, Reply(b"", 403))
    row = batch(keywords=["alpha"])[1]["alpha"]
    assert row["error"] and "bug" not in row["error"] and len(web.requests("flickr")) == 3
    assert len(sent) == 2 and len(web.requests("pictures")) == 12
    assert not [key for key in KEYS.values() if key.encode() in b"".join(sent)]


def test_a_keyword_that_kills_its_worker_fails_alone(batch, client, monkeypatch):
    def fatal(job, answers, previous):
        if job.request.keyword == "beta":
            os._exit(1)
        return Finished(Outcome(Row(job.request.keyword)))

    monkeypatch.setattr(cluster, "store_result", lambda opened, outcome, pack: outcome)
    monkeypatch.setattr(cluster, "run_job", fatal)
    code, rows = batch(keywords=["beta", "alpha", "gamma", "delta"])
    assert code == 1 and [keyword for keyword, row in rows.items() if row["error"]] == ["beta"]
    assert len(rows) == 4 and "worker died" in rows["beta"]["error"]
    client.wait_for_workers(2)


def test_a_worker_gets_its_entry_from_the_driver(batch, web, monkeypatch, tmp_path):
    def report_entry(pipeline, request, exporting):
        entry = read_entry(request.keyword, pipeline.options, pipeline.store)
        return Outcome(Row(request.keyword, error=repr(entry)))

    def run_job(*arguments):
        assert b"only-on-the-driver" not in pickle.dumps(arguments)
        with patch.object(worker, "run_keyword", report_entry):
            return worker.run_job(*arguments)

    monkeypatch.setattr(cluster, "run_job", run_job)
    monkeypatch.setenv("VISDIS_LLM_KEY", "only-on-the-driver")
    (tmp_path / "own.txt").write_text("alpha: ring alpha | concentric circles")
    web.entries["qwzx"] = {"grid qwzx": ["crossing lines"]}
    _, rows = batch("--lexicon", tmp_path / "own.txt", "--llm", web.url, "--meaning=on", keywords=["alpha", "qwzx"])
    assert "concentric circles" in rows["alpha"]["error"] and "crossing lines" in rows["qwzx"]["error"]
    assert [request.headers["Authorization"] for request in web.requests("v1")] == ["Bearer only-on-the-driver"]


def test_a_service_that_goes_down_leaves_the_keyword_incomplete_as_in_one_process(batch, web, monkeypatch, tmp_path):
    search = Flickr.search

    def search_only_the_keyword(self, keyword, query, cursor=None):
        if query != keyword:
            raise Unavailable("Flickr is down.")
        return search(self, keyword, query, cursor)

    monkeypatch.setattr(Flickr, "search", search_only_the_keyword)
    (tmp_path / "own.txt").write_text("alpha: ring alpha | concentric circles\n  grid alpha | crossing lines")
    flags = "--meaning=on", "--lexicon", tmp_path / "own.txt"
    # The worker is a thread of this process, so that it need not load SigLIP.
    with LocalCluster(processes=False, protocol="tcp", n_workers=1, **ON_LOOPBACK) as threaded:
        spread = batch(*flags, "--scheduler", threaded.scheduler_address, keywords=["alpha"], cluster=False)
    assert not spread[1]["alpha"]["error"] and "Flickr is down." in spread[1]["alpha"]["doubts"][0]
    assert batch(*flags, keywords=["alpha"], cluster=False) == spread


def test_a_batch_that_stops_ends_its_searches(client, web, tmp_path):
    def interrupted_requests():
        yield make_request(pipeline, "alpha", "flickr", meaning="off")
        while not web.requests("flickr"):
            time.sleep(0.01)
        raise KeyboardInterrupt

    web.fail("flickr", Reply(b"", delay=60))
    pipeline = open_pipeline(tmp_path, allow_private=True)
    with pytest.raises(KeyboardInterrupt):
        list(run_on_cluster(client, pipeline, interrupted_requests(), pytest.fail, exporting=False))
    assert [request.service for request in web.log] == ["flickr"]


def test_a_local_source_is_searched_for_one_keyword_at_a_time(client, tmp_path, table, monkeypatch):
    events = []

    def slow_search(opened):
        events.append("start")
        time.sleep(0.5)
        events.append("end")
        raise VisdisError("No task is needed.")

    monkeypatch.setattr(cluster, "stored_outcome", lambda *_, **__: None)
    monkeypatch.setattr(cluster, "first_answers", slow_search)
    pipeline = open_pipeline(tmp_path)
    requests = [make_request(pipeline, keyword, table) for keyword in ("shape", "ring")]
    list(run_on_cluster(client, pipeline, requests, pytest.fail, exporting=False))
    assert events == ["start", "end", "start", "end"]


def test_a_worker_keeps_the_same_copy_of_a_picture_as_one_process(client, tmp_path):
    rows = ["file,keyword,query"]
    for kind, number in product(("ring", "grid"), range(10, 16)):
        (tmp_path / f"{kind}{number}.png").write_bytes(png(kind, number))
        rows += [f"{kind}{number}.png,shape,{query}" for query in ("shape", f"{kind} shape")]
    # The store shrinks both copies to one size, so only their files tell which is the larger.
    with Image.open(tmp_path / "ring10.png") as image:
        image.resize((600, 600), Image.Resampling.NEAREST).save(tmp_path / "a.bmp")
        image.resize((900, 900), Image.Resampling.BILINEAR).save(tmp_path / "b.bmp")
    rows += ["a.bmp,shape,ring shape", "b.bmp,shape,ring shape"]
    (tmp_path / "table.csv").write_text("\n".join(rows))
    pipeline = open_pipeline(tmp_path / "cache")
    request = make_request(pipeline, "shape", tmp_path / "table.csv", meaning="off")
    [outcome] = run_on_cluster(client, pipeline, [request], pytest.fail, exporting=True)
    kept = {entry.picture.hit.file for entry in outcome.entries if entry.kept}
    assert kept & {"ring10.png", "a.bmp", "b.bmp"} == {"b.bmp"}


def one_keyword(client, cache, table, warn):
    pipeline = open_pipeline(cache)
    return list(run_on_cluster(client, pipeline, [make_request(pipeline, "shape", table)], warn, exporting=False))


def test_a_wait_for_workers_is_said_and_ends_with_the_scheduler(tmp_path, table):
    empty = LocalCluster(n_workers=0, **ON_LOOPBACK)
    said = []

    def close_on_hearing(message):
        said.append(message)
        empty.close()

    client = Client(empty.scheduler_address, timeout=3, set_as_default=False)  # for so long it tries to reconnect
    with empty, client, pytest.raises(VisdisError, match="has gone"):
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
