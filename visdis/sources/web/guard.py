"""Keeps downloads away from private and loopback addresses."""

import asyncio
import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from itertools import chain, zip_longest

import httpcore2
import httpx2
from httpx2._utils import get_environment_proxies

from visdis.errors import BadPicture
from visdis.sources.web.client import tls

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_FALLBACK_TIMEOUT = 3  # seconds for an address, when the host has another to try
_PRIVATE_REASON = "private or loopback address (allow it with --allow-private)"


def is_public(address: IPv4Address | IPv6Address) -> bool:
    """Return whether the address is on the public internet. One that wraps an IPv4 address is judged by that."""
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    wrapped = address.ipv4_mapped or address.sixtofour
    if wrapped:
        return is_public(wrapped)
    return address.is_global and address in _GLOBAL_UNICAST


class PublicOnly(httpx2.AsyncHTTPTransport):
    """Checks each connection as it is made, so redirects are covered and a second look-up cannot differ."""

    def __init__(self, limits: httpx2.Limits) -> None:
        # httpx2 has no argument for the network backend, so this builds the pool itself.
        # That is private, so requirements.txt holds httpx2 to the minor version that it is tested with.
        self._pool = httpcore2.AsyncConnectionPool(
            ssl_context=tls(),
            max_connections=limits.max_connections,
            max_keepalive_connections=limits.max_keepalive_connections,
            keepalive_expiry=limits.keepalive_expiry,
            network_backend=_PublicBackend(),
        )


class _PublicThroughProxy(httpx2.AsyncHTTPTransport):
    """Checks the host of each request, and hands the request to a proxy, which may itself have a private address."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.raw_host.decode("ascii")
        try:
            _require_public(await _look_up(host, request.url.port or 0))
        except httpcore2.ConnectError:
            # In many company networks only the proxy can look up outside names. A name without a dot is an inside one.
            if "." not in host.rstrip("."):
                raise BadPicture(_PRIVATE_REASON) from None
        return await super().handle_async_request(request)


def guarded_proxies(limits: httpx2.Limits) -> dict[str, httpx2.AsyncBaseTransport | None]:
    """Return a client's mounts for the environment's proxies. A pattern of NO_PROXY gets None, and so goes direct."""
    mounts: dict[str, httpx2.AsyncBaseTransport | None] = {}
    for pattern, proxy in get_environment_proxies().items():
        mounts[pattern] = _PublicThroughProxy(proxy=proxy, verify=tls(), limits=limits) if proxy else None
    return mounts


def _require_public(addresses: Iterable[str]) -> None:
    if not all(is_public(ip_address(address)) for address in addresses):
        raise BadPicture(_PRIVATE_REASON)


class _PublicBackend(httpcore2.AsyncNetworkBackend):
    """Resolves a host, requires all of its addresses to be public, and connects to the first that answers."""

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore2.SOCKET_OPTION] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        addresses = await _look_up(host, port)
        _require_public(addresses)
        backend = httpcore2.AnyIOBackend()
        for address in addresses[:-1]:
            try:
                return await backend.connect_tcp(address, port, _FALLBACK_TIMEOUT, local_address, socket_options)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
                continue
        return await backend.connect_tcp(addresses[-1], port, timeout, local_address, socket_options)


async def _look_up(host: str, port: int) -> list[str]:
    """Return the host's addresses, with IPv4 and IPv6 alternating, as either may be out of order."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except OSError as error:
        raise httpcore2.ConnectError(str(error)) from error
    ipv4 = [str(address[0]) for family, *_, address in found if family == socket.AF_INET]
    ipv6 = [str(address[0]) for family, *_, address in found if family == socket.AF_INET6]
    alternating = chain.from_iterable(zip_longest(ipv4, ipv6))
    return list(filter(None, alternating))
