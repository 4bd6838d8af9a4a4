import os
import pickle
import shutil
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest

from tests.servers import Picture, Web
from tests.shapes import png, searches, write_recorded
from visdis.atomic import replacing
from visdis.encoders.pictures import BackboneEncoder
from visdis.encoders.siglip import SiglipText
from visdis.model.features import Features
from visdis.pipeline.workspace import make_request, open_pipeline

os.environ["VISDIS_LEXICONS"] = str(Path(__file__).with_name("shapes.txt"))  # for child processes too


def pytest_collection_modifyitems(items):
    """The slowest files first, so that no process is left with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("ui", "pipeline"))


@pytest.fixture(scope="session", autouse=True)
def _models_see_each_input_once(tmp_path_factory, worker_id):
    """Many tests give the same pictures and phrases to a new cache, and the real models' answers do not change.

    The answers lie in a folder of this test run, which its processes share. VISDIS_TEST_ANSWERS names a lasting one.
    """
    base = tmp_path_factory.getbasetemp()
    folder = Path(os.environ.get("VISDIS_TEST_ANSWERS") or (base if worker_id == "master" else base.parent) / "answers")
    see, read = BackboneEncoder.encode, SiglipText.encode

    def once(encode, encoder, inputs, keys):
        files = [folder / sha256(key).hexdigest() for key in keys]
        # Two processes that want the same batch start from its two ends.
        for file, each in list(zip(files, inputs, strict=True))[:: -1 if worker_id == "gw1" else 1]:
            if not file.exists():
                with replacing(file) as draft:
                    draft.write_bytes(pickle.dumps(encode(encoder, [each])))
        return [pickle.loads(file.read_bytes()) for file in files]

    def see_once(encoder, images):
        keys = (f"{encoder.key} {image.size}".encode() + image.tobytes() for image in images)
        return Features.join(once(see, encoder, images, keys))

    def read_once(encoder, phrases):
        return np.array([row for [row] in once(read, encoder, phrases, map(str.encode, phrases))])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BackboneEncoder, "encode", see_once)
        patch.setattr(SiglipText, "encode", read_once)
        yield {BackboneEncoder: see, SiglipText: read}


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
