"""Base URLs, keys and the User-Agent. All come from the environment, read at each use."""

import logging
import os
import re
from urllib.parse import quote

import httpx2

from visdis.environment import VERSION
from visdis.errors import VisdisError

_keys_in_use: set[str] = set()  # which no log may show


def _setting(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def http_url(text: str) -> httpx2.URL | None:
    """Return the URL, or None if the text is no http or https URL."""
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL:
        return None
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        return None
    return url


def base_url(variable: str, default: str) -> httpx2.URL:
    """Return the URL in an environment variable, or the default if it is not set."""
    url = http_url(_setting(variable) or default)
    if url is None:
        raise VisdisError(f"{variable} is not an http or https URL. Correct it, or unset it to use {default}.")
    return url


def key(variable: str) -> str:
    """Return the API key in an environment variable, or "" if it is not set."""
    value = _setting(variable)
    if not re.fullmatch(r"[!-~]*", value):
        raise VisdisError(f"{variable} holds a space or another character that no key has. Copy the key again.")
    if value:
        _keys_in_use.add(value)
    return value


def is_contact(text: str) -> bool:
    """Return whether the text is an e-mail address or a URL, which are the contacts that Wikimedia accepts."""
    return bool(re.fullmatch(r"[^\s@]+@[^\s@]+\.[^\s@]+|https?://[^\s/]+\.\S+", text))


def contact() -> str:
    """Return the user's contact, escaped for a header, or "" if no valid one is set."""
    value = _setting("VISDIS_CONTACT")
    if not is_contact(value):
        return ""
    return quote(value, safe="@:/;,?=&#+%")


def user_agent(*, for_wikimedia: bool) -> str:
    """Return the User-Agent in the form of Wikimedia's policy. Nobody else is told the contact."""
    comment = contact() if for_wikimedia else ""
    return f"visdis/{VERSION} ({comment or 'no contact given'}) httpx2/{httpx2.__version__}"


def _hide_keys(record: logging.LogRecord) -> bool:
    """Replace any API key in a log record, and let the record through."""
    record.msg = record.getMessage()
    for value in _keys_in_use.copy():
        record.msg = record.msg.replace(value, "hidden").replace(quote(value, safe=""), "hidden")
    record.args = ()
    return True


# Flickr's and SerpApi's keys travel in the URL. The first logger writes each URL, the second a redirect's target.
for _logger in ("httpx2", "httpcore2.http11"):
    logging.getLogger(_logger).addFilter(_hide_keys)
