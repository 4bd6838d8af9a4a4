"""Downloads through a proxy on loopback, which answers every request itself and forwards nothing."""

import os
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpcore2
import pytest

from visdis.sources.web import guard
from visdis.sources.web.download import download

ADDRESSES = {"public.test": "11.0.0.1", "inside.test": "127.0.0.1", "127.0.0.1": "127.0.0.1"}


class Proxy(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        _, _, target = self.path.partition("?to=")
        self.send_response(302 if target else 200)
        self.send_header("Location", target)
        self.end_headers()
        self.wfile.write(b"picture")

    def do_CONNECT(self):
        self.server.asked.append(self.path)
        self.send_response(200 if self.server.tls else 403)
        self.end_headers()
        if self.server.tls:
            with self.server.tls.wrap_socket(self.connection, server_side=True) as tunnel:
                Proxy(tunnel, self.client_address, self.server)

    def log_message(self, *_):
        pass


async def look_up(host, _port):
    if host not in ADDRESSES:
        raise httpcore2.ConnectError("unknown name")
    return [ADDRESSES[host]]


async def never_connect(*_, **__):
    pytest.fail("A download went round the proxy.")


@pytest.fixture
def proxy(monkeypatch):
    monkeypatch.setattr(guard, "_look_up", look_up)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.asked, server.tls = [], None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


@pytest.fixture
def proxy_only(proxy, monkeypatch):
    """The proxy, in a network that has no other way out."""
    monkeypatch.setattr(guard._PublicBackend, "connect_tcp", never_connect)
    return proxy


def fetch(url):
    [(_, outcome)] = download([url], allow_private=False, max_bytes=1000)
    return outcome


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_https_goes_through_a_tunnel(proxy_only, tmp_path, monkeypatch):
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=DNS:public.test"
    files = "-keyout key.pem -out cert.pem"
    subprocess.run(["openssl", *request.split(), *files.split()], cwd=tmp_path, check=True, capture_output=True)
    proxy_only.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    proxy_only.tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    monkeypatch.setattr(guard, "tls", lambda: ssl.create_default_context(cafile=tmp_path / "cert.pem"))
    assert fetch("https://public.test/a.jpg") == b"picture"
    assert proxy_only.asked == ["public.test:443", "/a.jpg"]


def test_a_name_that_only_the_proxy_can_look_up_is_fetched(proxy_only):
    assert fetch("http://unknown.test/a.jpg") == b"picture"


def test_the_proxys_refusal_is_named(proxy_only):
    assert str(fetch("https://public.test/a.jpg")) == "the proxy refused the connection"


@pytest.mark.parametrize("host", ["inside.test", "127.0.0.1", "intranet"])
def test_a_private_host_never_reaches_the_proxy(proxy_only, host):
    redirect = f"http://public.test/?to=http://{host}/a.jpg"
    for url in (f"https://{host}/a.jpg", redirect):
        assert "private or loopback" in str(fetch(url))
    assert proxy_only.asked == [redirect]


def test_a_host_in_no_proxy_goes_direct_and_is_still_guarded(proxy, serve, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    url = serve().host(b"direct")
    assert "private or loopback" in str(fetch(url))
    monkeypatch.setattr(guard, "is_public", lambda address: True)
    assert (fetch(url), proxy.asked) == (b"direct", [])
