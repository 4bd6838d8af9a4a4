"""Who is using the app, and what they may do."""

import hashlib
import os
import re
import secrets
import shutil
import threading
import time
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from urllib.parse import urlsplit

import streamlit as st

from visdis.ui.shared.jobs import Jobs

COOKIE = "visdis_visitor"
MAX_IDLE_SECONDS = 2 * 3600  # after a visitor's last click, until all that is theirs is deleted
MAX_UPLOAD_BYTES = 50_000_000  # of one file from a visitor
MAX_VISITOR_BYTES = 500_000_000  # of all that one visitor has
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip", "Via")


def is_public() -> bool:
    """Return whether strangers may come: the operator says so, or a proxy forwards to an app on loopback."""
    if os.environ.get("VISDIS_PUBLIC") == "1":
        return True
    return _is_proxied() and st.get_option("server.address") in _LOOPBACK


def _is_proxied() -> bool:
    headers = st.context.headers
    if any(name in headers for name in _PROXY_HEADERS):
        return True
    host = urlsplit(f"//{headers.get('Host', 'localhost')}").hostname
    origin = urlsplit(headers.get("Origin", "//localhost")).hostname
    return host not in _LOOPBACK or origin not in _LOOPBACK


def is_shared() -> bool:
    """Return whether the app is served beyond this machine."""
    return st.get_option("server.address") not in _LOOPBACK or is_public()


def may(allowance: str) -> bool:
    """Return whether this user has one of `params.ALLOWANCES`. Only a public app withholds any."""
    allowed = re.findall(r"\w+", os.environ.get("VISDIS_ALLOW", ""))
    return not is_public() or allowance in allowed


def token() -> str:
    """Return the visitor's secret, which their cookie holds. A new visitor gets a new one."""
    if COOKIE not in st.session_state:
        st.session_state[COOKIE] = secrets.token_hex(16)
        adopt_token(st.context.cookies.get(COOKIE))
    return str(st.session_state[COOKIE])


def adopt_token(brought: object) -> None:
    """Know the visitor by the secret that their browser has kept, if it is well formed."""
    if isinstance(brought, str) and re.fullmatch(r"[0-9a-f]{32}", brought):
        st.session_state[COOKIE] = brought


def visitor_folder(cache_folder: Path, jobs: Jobs) -> Path:
    """Return the folder of this visitor's store, and mark it as in use."""
    visitors = cache_folder / "visitors"
    _start_expiry_thread(visitors, jobs)
    # The folder's name may show in a message, so it must not give the token away.
    folder = visitors / hashlib.sha256(token().encode()).hexdigest()[:24]
    with suppress(OSError):
        os.utime(folder)
    return folder


def delete_idle_visitors(visitors: Path, jobs: Jobs) -> None:
    """Delete the stores of idle visitors, and the finished jobs that show their pictures."""
    for folder in visitors.glob("*"):
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - MAX_IDLE_SECONDS:
                shutil.rmtree(folder)
                jobs.forget(partial(_uses_store, folder))


def _uses_store(store: Path, job_key: tuple[object, Path]) -> bool:
    return job_key[1] == store


@cache
def _start_expiry_thread(visitors: Path, jobs: Jobs) -> None:
    def delete_forever() -> None:
        while True:
            delete_idle_visitors(visitors, jobs)
            time.sleep(MAX_IDLE_SECONDS / 20)

    threading.Thread(target=delete_forever, name="visdis-expiry", daemon=True).start()
