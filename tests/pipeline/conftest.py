import shutil

import pytest

from visdis.vision.embed import Embedder


@pytest.fixture
def embedded(monkeypatch):
    """The pictures that the real model is shown during the test."""
    images, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, batch: images.extend(batch) or embed(self, batch))
    return images


@pytest.fixture
def own_table(table, tmp_path):
    """A copy of `table` and its pictures that the test may change."""
    return shutil.copytree(table.parent, tmp_path / "shapes") / table.name
