from contextlib import ExitStack

import pytest

from tests.servers import Web
from visdis.sources.base import SourceOptions


@pytest.fixture
def serve(monkeypatch):
    """Starts a server and points every service at it."""
    with ExitStack() as servers:

        def start(*args, **kwargs):
            web = servers.enter_context(Web(*args, **kwargs))
            for name, value in web.environment().items():
                monkeypatch.setenv(name, value)
            return web

        yield start


@pytest.fixture(autouse=True)
def web(serve):
    """Always there, so that no test can reach a real service."""
    return serve()


@pytest.fixture
def options(tmp_path):
    return SourceOptions(unpack_to=tmp_path, allow_private=True)
