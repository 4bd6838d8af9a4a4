import shutil
from dataclasses import replace

import pytest

from tests.pipeline.results import run
from tests.shapes import png
from tests.store.released import CORRECTIONS, FOLDER, assert_anchored_corrections_apply
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.store.database import transaction
from visdis.types import picture_id

pytestmark = pytest.mark.reopens_store


@pytest.mark.parametrize("archive", sorted(FOLDER.glob("format-?.zip")), ids=lambda path: path.stem)
def test_a_store_of_each_released_format_opens_whole(archive, tmp_path, web):
    shutil.unpack_archive(archive, tmp_path)
    pipeline = open_pipeline(tmp_path)
    store = pipeline.store
    assert [replace(each, id=0, anchors=()) for each in store.history.corrections("commons", "shape")] == CORRECTIONS
    assert [sorted(each.senses) for each in store.history.runs()] == [
        ["grid shape", "target"],
        ["grid shape", "ring shape"],
    ]
    with transaction(store.database) as db:
        sql = "SELECT model, list(picture) FROM features WHERE model LIKE 'dinov2%' GROUP BY model"
        [(model, ids)] = db.execute(sql).fetchall()
        steps = db.execute("SELECT key FROM steps").fetchall()
    assert len(store.computed.patches(model, ids)) == len(store.computed.vectors(model, ids)) == 18
    assert all(map(store.pictures.get, ids))
    assert steps and all(store.computed.step(key) for (key,) in steps)

    new, old = store.searches.snapshots("shape")
    for snapshot in (new, old):
        result = pipeline.run(replace(make_request(pipeline, "shape", "commons"), snapshot=snapshot.id))
        assert sorted(result.names) == ["grid shape", "target"]
        assert [each.reason for each in result.skipped] == ["HTTP 404"]
        assert {picture.hit.creator for picture in result.analysis.results} == {"Ann & Bo"}
    assert not web.log


@pytest.mark.parametrize("archive", sorted(FOLDER.glob("format-?.zip")), ids=lambda path: path.stem)
def test_a_new_store_has_the_tables_of_a_released_one(archive, tmp_path):
    """Fails if a released migration is edited, where another should have been added."""
    shutil.unpack_archive(archive, tmp_path / "old")
    columns = []
    for name in ("old", "new"):
        with transaction(open_pipeline(tmp_path / name).store.database) as db:
            columns.append(db.execute("SELECT name, column_names, column_types FROM (SHOW ALL TABLES)").fetchall())
    assert columns[0] == columns[1] != []


def test_corrections_find_the_senses_that_the_first_release_named_otherwise(tmp_path, web):
    """It called them "shape" and "shape (checker)", and the user renamed both."""
    shutil.unpack_archive(FOLDER / "format-1-groups.zip", tmp_path)
    kept = {s.name: {m.picture.id for m in s.kept} for s in run(open_pipeline(tmp_path), "commons").senses}
    assert picture_id(png("ring", 10)) in kept["my rings"]
    assert picture_id(png("grid", 10)) in kept["my grids"]

    # Their anchors are now stored, and the next run finds the same senses by them.
    again = run(open_pipeline(tmp_path), "commons")
    assert again.request.corrections and all(correction.anchors for correction in again.request.corrections)
    assert {s.name: {m.picture.id for m in s.kept} for s in again.senses} == kept


def test_corrections_find_the_groups_that_the_second_release_anchored_them_to(tmp_path, web):
    shutil.unpack_archive(FOLDER / "format-2-groups.zip", tmp_path)
    assert_anchored_corrections_apply(run(open_pipeline(tmp_path), "commons"))
