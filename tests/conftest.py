import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.answers import remember_answers
from tests.servers import Picture, Web
from tests.shapes import png, searches, write_recorded
from visdis.pipeline.workspace import make_request, open_pipeline

os.environ["VISDIS_LEXICONS"] = str(Path(__file__).with_name("shapes.txt"))  # for child processes too


def pytest_collection_modifyitems(items):
    """The slowest files first, so that no process is left with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("ui", "pipeline"))


@pytest.fixture(scope="session", autouse=True)
def _models_compute_each_input_once(tmp_path_factory, worker_id):
    """Keep the models' answers for this test run, or for longer if VISDIS_TEST_ANSWERS names a folder."""
    run_folder = tmp_path_factory.getbasetemp()
    if worker_id != "master":
        run_folder = run_folder.parent  # which the workers share
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VISDIS_TEST_ANSWERS", os.environ.get("VISDIS_TEST_ANSWERS") or str(run_folder / "answers"))
        remember_answers(patch.setattr)
        yield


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


@pytest.fixture
def web(monkeypatch):
    """Every web service, on loopback, with the searches of `table`."""
    found = searches()
    pictures = {picture: Picture(png(*picture)) for each in found.values() for picture in each}
    catalogue = {query: [pictures[picture] for picture in each] for query, each in found.items()}
    books = {f"{query.split()[0]}_NOUN shape_NOUN": 1 / place for place, query in enumerate(found) if place}
    with Web(catalogue, books=books) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture(autouse=True)
def _no_default_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VISDIS_CACHE", str(tmp_path / "default-cache"))
    for switch in ("VISDIS_OFFLINE", "VISDIS_DEVICE"):  # so that what a flag sets ends with the test
        monkeypatch.setenv(switch, "")


@pytest.fixture(autouse=True)
def _own_main(monkeypatch):
    """AppTest leaves its script as `__main__`, which the child processes of later tests would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
