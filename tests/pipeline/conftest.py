import shutil

import pytest

from tests.pipeline.results import content, run
from visdis.encoders.pictures import BackboneEncoder
from visdis.pipeline.workspace import open_pipeline


@pytest.fixture
def embedded(monkeypatch):
    """The pictures that the real backbone is shown during the test."""
    images, embed = [], BackboneEncoder.encode
    monkeypatch.setattr(
        BackboneEncoder,
        "encode",
        lambda self, batch: (self.backbone.architecture == "dinov2" and images.extend(batch)) or embed(self, batch),
    )
    return images


@pytest.fixture
def own_table(table, tmp_path):
    """A copy of `table` and its pictures that the test may change."""
    return shutil.copytree(table.parent, tmp_path / "shapes") / table.name


@pytest.fixture
def online(cache, web):
    return open_pipeline(cache, allow_private=True)


@pytest.fixture(scope="session")
def without_synonyms(warm_cache, table, tmp_path_factory):
    """The table's content less "round shape", which wins no result by its text and so costs no web call."""
    pipeline = open_pipeline(shutil.copytree(warm_cache, tmp_path_factory.mktemp("plain") / "cache"))
    return content(run(pipeline, table, aliases="off"))
