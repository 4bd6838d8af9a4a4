"""The hub's real client, against a hub on loopback."""

import threading
from collections import Counter
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from visdis.encoders import Encoders
from visdis.encoders.hub import MODELS, from_hub
from visdis.encoders.transfer import Transfer
from visdis.errors import VisdisError

DINOV2, SIGLIP = "facebook/dinov2-small", "google/siglip-base-patch16-224"


class Handler(BaseHTTPRequestHandler):
    """A file holds its own path, and arrives once the server is opened. An `outage` comes after so many bytes."""

    def do_HEAD(self, start=0):
        self.send_response(206 if start else self.server.status)
        self.send_header("X-Repo-Commit", self.path.split("/")[-2])
        self.send_header("ETag", sha256(self.path.encode()).hexdigest())
        self.send_header("Content-Length", str(len(self.path) - start))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(self.path) - 1}/{len(self.path)}")
        self.end_headers()

    def do_GET(self):
        if "/resolve/" not in self.path:
            self.send_error(404)
            return
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        self.server.starts.append(start)
        self.server.sent[self.path] += 1
        self.server.asked.release()
        self.server.opened.wait(60)
        if self.server.outage and start:
            self.send_error(403)
            return
        self.do_HEAD(start)
        self.wfile.write(self.path.encode()[start : self.server.outage])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.sent = 200, Counter()
        server.starts, server.outage = [], None
        server.asked, server.opened = threading.Semaphore(0), threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        settings = {"ENDPOINT": url, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": False}
        settings["DOWNLOAD_CHUNK_SIZE"] = 10
        settings["HUGGINGFACE_CO_URL_TEMPLATE"] = url + "/{repo_id}/resolve/{revision}/{filename}"
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        yield server
        server.opened.set()
        server.shutdown()


def test_both_models_download_side_by_side_in_the_background_and_only_once(hub):
    Encoders().prefetch("dinov2-small", meaning=True)
    assert all(hub.asked.acquire(timeout=30) for _ in range(5))
    threading.Timer(0.1, hub.opened.set).start()
    for repository, *more in ([DINOV2], [SIGLIP, "spiece.model"]):
        folder = from_hub(repository, "config.json", "model.safetensors", *more)
        assert (folder / "model.safetensors").read_text().startswith(f"/{repository}/")
    assert list(hub.sent.values()) == [1] * 5


def test_a_download_that_failed_is_tried_again(hub):
    hub.opened.set()
    hub.status = 403
    with pytest.raises(VisdisError, match="could not be downloaded"):
        from_hub(DINOV2, "config.json")
    hub.status = 200
    assert (from_hub(DINOV2, "config.json") / "config.json").exists()


WEIGHTS = "model.safetensors"
CONTENT = f"/{DINOV2}/resolve/{MODELS[DINOV2].revision}/{WEIGHTS}"


@pytest.fixture
def interrupted(hub):
    """The hub, after a download of the weights has broken off at 30 bytes."""
    hub.opened.set()
    hub.outage = 30
    with pytest.raises(VisdisError, match="could not be downloaded"):
        from_hub(DINOV2, WEIGHTS)
    hub.outage = None
    hub.starts.clear()
    return hub


def test_an_interrupted_download_goes_on_and_each_byte_counts_once(interrupted, tmp_path):
    [incomplete] = tmp_path.rglob("*.incomplete")
    left_by_the_hubs_client = incomplete.with_name(f"{sha256(CONTENT.encode()).hexdigest()}.0123abcd.incomplete")
    left_by_the_hubs_client.write_text("abandoned")
    transfer = Transfer(DINOV2, MODELS[DINOV2].revision, WEIGHTS)
    assert transfer.received_bytes() == 30
    assert (from_hub(DINOV2, WEIGHTS) / WEIGHTS).read_text() == CONTENT
    assert interrupted.starts == [30]
    assert transfer.received_bytes() == len(CONTENT)
    assert not list(tmp_path.rglob("*.incomplete"))


def test_a_damaged_start_is_never_taken_for_the_model(interrupted, tmp_path):
    [incomplete] = tmp_path.rglob("*.incomplete")
    incomplete.write_bytes(bytes(30))
    with pytest.raises(VisdisError, match="could not be downloaded"):
        from_hub(DINOV2, WEIGHTS)
    assert (from_hub(DINOV2, WEIGHTS) / WEIGHTS).read_text() == CONTENT
