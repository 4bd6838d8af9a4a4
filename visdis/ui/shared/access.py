"""Who is using the app, and what they may do."""

import hashlib
import os
import re
import secrets
import shutil
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import streamlit as st

from visdis.ui.shared.jobs import Jobs

COOKIE = "visdis_visitor"
LIFETIME = 2 * 3600  # seconds after a visitor's last click, until all that is theirs is deleted
MOST_UPLOADED = 50_000_000  # bytes of one file from a visitor
MOST_KEPT = 500_000_000  # bytes of all that one visitor has
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_FORWARDED = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip", "Via")


def is_public() -> bool:
    """Whether strangers may come: the operator says so, or a proxy stands before an app that listens on loopback."""
    if os.environ.get("VISDIS_PUBLIC") == "1":
        return True
    headers = st.context.headers
    hosts = (f"//{headers.get('Host', 'localhost')}", headers.get("Origin", "//localhost"))
    proxied = any(name in headers for name in _FORWARDED) or any(
        urlsplit(each).hostname not in _LOOPBACK for each in hosts
    )
    return proxied and st.get_option("server.address") in _LOOPBACK


def is_shared() -> bool:
    """Whether the app is served beyond this machine."""
    return st.get_option("server.address") not in _LOOPBACK or is_public()


def may(allowance: str) -> bool:
    """One of ALLOWANCES."""
    return not is_public() or allowance in re.findall(r"\w+", os.environ.get("VISDIS_ALLOW", ""))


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


def visitor_folder(cache: Path, jobs: Jobs) -> Path:
    """Its name shows in links to uploads, and so must not give the token away."""
    _keep_sweeping(cache / "visitors", jobs)
    folder = cache / "visitors" / hashlib.sha256(token().encode()).hexdigest()[:24]
    with suppress(OSError):
        os.utime(folder)
    return folder


def sweep(visitors: Path, jobs: Jobs) -> None:
    """Deletes what idle visitors left, with the finished jobs that show its pictures."""
    for folder in visitors.glob("*"):
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - LIFETIME:
                shutil.rmtree(folder)
                jobs.forget(partial(_is_about, folder))


def _is_about(store: Path, key: tuple[object, Path]) -> bool:
    return key[1] == store


@st.cache_resource(show_spinner=False)
def _keep_sweeping(visitors: Path, _jobs: Jobs) -> None:
    def forever() -> None:
        while True:
            sweep(visitors, _jobs)
            time.sleep(LIFETIME / 20)

    threading.Thread(target=forever, name="visdis-expiry", daemon=True).start()
