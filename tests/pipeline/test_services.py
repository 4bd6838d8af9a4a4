"""What users do with each picture service. `make live` runs the same against the real ones, and spends quota."""

import os

import pytest
from PIL import Image

from tests.marks import slow_but
from tests.pipeline.results import run
from visdis.export import write_export
from visdis.export.options import DatasetOptions
from visdis.pipeline.workspace import open_pipeline
from visdis.sources.web import NAMES

LIVE = os.environ.get("VISDIS_LIVE", "").split()


@pytest.mark.parametrize("source", LIVE or slow_but("commons", NAMES))
def test_search_collect_export_and_search_again(request, tmp_path, source):
    pipeline = open_pipeline(tmp_path / "cache") if LIVE else request.getfixturevalue("online")
    keyword, senses = ("bass", ["bass guitar", "bass fish"]) if LIVE else ("shape", ["grid shape", "stripe shape"])
    small = {"senses": senses, "results": 20, "pictures": 10}

    first = run(pipeline, source, keyword, **small)
    assert first.complete and sorted(first.names) == sorted(senses)
    assert all(5 <= len(sense.kept) <= 10 for sense in first.senses)

    more = run(pipeline, source, keyword, **small, collect=12)
    assert all(len(sense.kept) >= 12 for sense in more.senses)

    written = write_export(pipeline, more, tmp_path / "out", DatasetOptions(originals=True))
    files = list((tmp_path / "out/images").glob("*/*"))
    assert len(files) == written.pictures >= 24
    assert all(min(Image.open(file).size) >= 32 for file in files)

    pipeline.search_again(first.request)
    again = run(pipeline, source, keyword, **small)
    assert again.complete and again.analysis.snapshot.id != first.analysis.snapshot.id
