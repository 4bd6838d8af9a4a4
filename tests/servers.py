"""A real HTTP server on loopback that stands in for every web service and picture host.

with Web({"sea bass": [Picture(jpeg, "A sea bass")]}, latency=0.05) as web:
    os.environ.update(web.environment())  # and open sources with allow_private=True
"""

import json
import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.sources.web.services import KEYS, SERVICES, Reply, Result, language_model
from tests.sources.web.wikimedia import WikimediaLimits

__all__ = ["KEYS", "Picture", "Reply", "Request", "Web"]


@dataclass(frozen=True)
class Picture:
    data: bytes | Reply  # a Reply makes the download slow, broken or refused
    title: str = ""
    tags: tuple[str, ...] = ()
    reusable: bool = True
    small: bool = False  # has no thumbnail, so its original is served


@dataclass(frozen=True)
class Request:
    service: str  # commons, openverse, flickr, serpapi, ngrams, wikipedia, v1 (the language model) or pictures
    path: str
    params: dict[str, str]
    headers: dict[str, str] = field(repr=False)
    body: dict | None = None  # the JSON of a POST


class Web:
    """Serves `catalogue` (query: pictures, best first) through each search API.

    `books` maps tagged n-grams ("sea_NOUN bass_NOUN", "bass_NOUN=>sea_NOUN") to their frequencies, and
    `meanings` maps the title of a disambiguation page to the titles it links to. A picture keeps one URL,
    however many queries return it. `limits` turns on Wikimedia's, for its API and for the pictures.

    `descriptions` maps a Wikipedia title to its short description. `entries` maps a word to what the language model
    at `url` writes for it, as a dict from names to glosses.
    """

    def __init__(self, catalogue=None, *, books=None, meanings=None, latency=0.0, limits=None):
        self.limits: WikimediaLimits | None = limits
        self.books, self.meanings, self.latency = books or {}, meanings or {}, latency
        self.descriptions, self.entries = {}, {}
        self.log: list[Request] = []
        self.most_at_once = 0
        self._at_once = 0
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._faults = defaultdict(deque)
        self._files: dict[str, Reply] = {}
        self._results: dict[int, Result] = {}
        self.catalogue = catalogue or {}
        self._server = _listen(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """From here on the services cannot be reached, as without a network."""
        if not self._closed.is_set():
            self._closed.set()
            self._server.shutdown()
            self._server.server_close()

    def environment(self) -> dict[str, str]:
        """Points every service at this server, with keys that it accepts."""
        urls = {f"VISDIS_{service.upper()}_URL": f"{self.url}/{service}" for service in SERVICES}
        return urls | KEYS | {"VISDIS_CONTACT": "tests@example.org", "no_proxy": "127.0.0.1,localhost"}

    def host(self, data: bytes | Reply, *, thumbnail: bool = False) -> str:
        """Serves one file, and gives its URL."""
        with self._lock:
            path = f"/pictures/{'thumb/' * thumbnail}{len(self._files)}.jpg"
            self._files[path] = data if isinstance(data, Reply) else Reply(data)
        return self.url + path

    def fail(self, service: str, *replies: Reply | None):
        """The service's next requests get these replies. None lets one through."""
        self._faults[service].extend(replies)

    def requests(self, service: str) -> list[Request]:
        return [request for request in self.log if request.service == service]

    def search(self, query: str) -> list[Result]:
        pictures = next((found for known, found in self.catalogue.items() if known.lower() == query.lower()), [])
        for picture in pictures:
            if id(picture) not in self._results:
                url = self.host(picture.data, thumbnail=not picture.small)
                self._results.setdefault(id(picture), Result(len(self._results) + 1, url, picture))
        return [self._results[id(picture)] for picture in pictures]

    def _answer(self, request: Request) -> Reply:
        with self._lock:
            self.log.append(request)
            fault = self._faults[request.service].popleft() if self._faults[request.service] else None
            fault = fault or (self.limits and self.limits.refusal(request))
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        time.sleep(self.latency)
        with self._lock:
            self._at_once -= 1
        if fault:
            return fault
        if request.path == "/v1/chat/completions":
            return language_model(self, request.body)
        if request.service in SERVICES:
            return SERVICES[request.service](self, request.params, request.headers)
        return self._files.get(request.path, Reply(b"Not found", 404))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._serve()

    def do_POST(self):
        self._serve(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def _serve(self, posted=None):
        web, url = self.server.web, urlsplit(self.path)
        if web._closed.is_set():
            self.close_connection = True
            return
        service, params = url.path.split("/")[1], dict(parse_qsl(url.query))
        reply = web._answer(Request(service, url.path, params, dict(self.headers), posted))
        web._closed.wait(reply.delay)
        body = reply.content()
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        if reply.sized:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.close_connection = reply.cut or not reply.sized
        if reply.drip:
            for byte in body:
                if web._closed.wait(reply.drip):
                    return
                self.wfile.write(bytes([byte]))
        else:
            self.wfile.write(body[: len(body) // 2] if reply.cut else body)

    def handle(self):
        try:
            super().handle()
        except ConnectionError:  # a client may hang up at any time
            self.close_connection = True

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


_used_ports = set()


def _listen(web):
    """On a port that is new to this process, because the clients remember which servers asked them to wait."""
    while (server := _Server(("127.0.0.1", 0), _Handler)).server_port in _used_ports:
        server.server_close()
    _used_ports.add(server.server_port)
    server.web = web
    return server
