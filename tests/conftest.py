import os
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import pytest
from filelock import FileLock

from tests.answers import remember_answers
from tests.open_store import stores_kept_open
from tests.servers import Picture, Web
from tests.shapes import png, searches, write_recorded
from visdis.pipeline.workspace import make_request, open_pipeline

os.environ["VISDIS_LEXICONS"] = str(Path(__file__).with_name("shapes.txt"))  # for child processes too


def pytest_collection_modifyitems(items):
    """Put the slowest files first, so that no process is left with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("ui", "pipeline"))


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory, worker_id):
    """The folder that all the processes of this test run share."""
    own_folder = tmp_path_factory.getbasetemp()
    return own_folder if worker_id == "master" else own_folder.parent


@pytest.fixture(scope="session", autouse=True)
def _models_compute_each_input_once(run_folder):
    """Keep the models' answers for this test run, or for longer if VISDIS_TEST_ANSWERS names a folder."""
    with pytest.MonkeyPatch.context() as session:
        session.setenv("VISDIS_TEST_ANSWERS", os.environ.get("VISDIS_TEST_ANSWERS") or str(run_folder / "answers"))
        remember_answers(session.setattr)
        yield


def built_once(folder, build):
    """Return a folder that the first process to ask for it fills by calling `build(folder)`."""
    marker = folder.with_suffix(".built")
    with FileLock(folder.with_suffix(".lock")):
        if not marker.exists():
            folder.mkdir(exist_ok=True)
            build(folder)
            marker.touch()
    return folder


@pytest.fixture(scope="session")
def table(run_folder):
    """A table of ranked results for "shape", whose senses are rings, stripes and grids. Do not change it."""
    return built_once(run_folder / "shapes", write_recorded) / "results.csv"


@pytest.fixture(scope="session")
def warm_cache(run_folder, table):
    """A cache in which `table` has been run. Tests work on copies of it."""

    def run_table(folder):
        with stores_kept_open():  # and closed at its end, even if a running test asked for this fixture
            pipeline = open_pipeline(folder)
            pipeline.run(make_request(pipeline, "shape", table))

    return built_once(run_folder / "warm", run_table)


@pytest.fixture(scope="session")
def shape_result(warm_cache, table, tmp_path_factory):
    """The result of `shape`, which holds for any copy of `warm_cache`."""
    pipeline = open_pipeline(shutil.copytree(warm_cache, tmp_path_factory.mktemp("result") / "cache"))
    return pipeline.run(make_request(pipeline, "shape", table))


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
def _own_environment(tmp_path):
    """Keep each test away from the user's cache, and undo the variables that a flag, a page or a worker sets."""
    with patch.dict(os.environ, VISDIS_CACHE=str(tmp_path / "default-cache"), VISDIS_OFFLINE="", VISDIS_DEVICE=""):
        yield


@pytest.fixture(autouse=True)
def _own_main(monkeypatch):
    """AppTest leaves its script as `__main__`, which the child processes of later tests would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture(autouse=True)
def _stores_stay_open(request):
    """Save a test the time of opening its store for each transaction, unless it is marked `reopens_store`."""
    reopens = request.node.get_closest_marker("reopens_store")
    with nullcontext() if reopens else stores_kept_open():
        yield
