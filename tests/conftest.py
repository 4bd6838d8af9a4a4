import shutil

import pytest

from tests.shapes import write_recorded
from visdis.workspace import make_request, open_pipeline


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    """A table of ranked results for "shape", whose senses are rings, stripes and grids. Do not change it."""
    return write_recorded(tmp_path_factory.mktemp("shapes"))


@pytest.fixture(scope="session")
def warm_cache(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("warm")
    pipeline = open_pipeline(folder)
    pipeline.run(make_request(pipeline, "shape", table))
    return folder


@pytest.fixture
def cache(warm_cache, tmp_path):
    """A cache of the test's own in which `table` has been run, so that the real model embeds it only once."""
    return shutil.copytree(warm_cache, tmp_path / "cache")


@pytest.fixture
def pipeline(cache):
    return open_pipeline(cache)


@pytest.fixture
def shape(pipeline, table):
    """The request for "shape"."""
    return make_request(pipeline, "shape", table)


@pytest.fixture(autouse=True)
def _no_default_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VISDIS_CACHE", str(tmp_path / "default-cache"))
