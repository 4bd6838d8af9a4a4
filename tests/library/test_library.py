"""A folder in which few pictures show any one word, through the real models."""

import json
import shutil
from dataclasses import replace

import pytest

from tests.icons import files_showing
from tests.pipeline.results import run
from visdis.cli import main
from visdis.encoders.pictures import BackboneEncoder
from visdis.pipeline.library import PictureFolder
from visdis.pipeline.workspace import open_pipeline

THINGS = {"magnifying glass": 4, "palm tree": 4, "credit card": 8, "soccer ball": 8, "ferris wheel": 8}


class Stop(Exception):
    pass


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    for thing, count in THINGS.items():
        for number, file in enumerate(files_showing(thing, count)):
            shutil.copy(file, folder / f"{thing.split()[-1]}-{number}.webp")
    return folder


@pytest.fixture
def pipeline(tmp_path):
    return open_pipeline(tmp_path / "cache")


@pytest.fixture
def embedded(monkeypatch):
    """The architecture that embedded each picture, in order."""
    architectures = []
    encode = BackboneEncoder.encode

    def counting(encoder, images):
        architectures.extend([encoder.backbone.architecture] * len(images))
        return encode(encoder, images)

    monkeypatch.setattr(BackboneEncoder, "encode", counting)
    monkeypatch.setattr(BackboneEncoder, "batch_size", 8)
    return architectures


def results(result):
    return {prediction.picture.hit.file for prediction in result.results}


def stopped_after_one_batch(pipeline, photos):
    def stop(step, done, total):
        if done:
            raise Stop

    with pytest.raises(Stop):
        PictureFolder(replace(pipeline, progress=stop), str(photos)).build_index()


def test_only_the_matches_are_copied_and_embedded_by_the_backbone(pipeline, photos, embedded):
    (photos / "broken.jpg").write_text("<html>")
    result = run(pipeline, photos, "glass")
    assert result.names == ["magnifying glass"]
    assert results(result) == {f"glass-{number}.webp" for number in range(4)}
    assert (embedded.count("siglip"), embedded.count("dinov2")) == (32, 4)
    assert len(list(pipeline.store.pictures.folder.glob("*/*"))) == 4
    assert [skipped.file for skipped in run(pipeline, photos, "glass").skipped] == ["broken.jpg"]


def test_a_word_that_is_not_shown_has_no_sense_and_an_unknown_one_says_so(pipeline, photos):
    absent = run(pipeline, photos, "giraffe")
    assert not absent.senses and not absent.warnings
    unknown = run(pipeline, photos, "Eichhörnchen")
    assert "No lexicon knows “eichhörnchen”" in " ".join([unknown.selection.explanation, *unknown.warnings])


def test_a_tag_adds_its_picture_to_the_matches(pipeline, photos):
    (photos / "card-0.caption").write_text("glass, bank")
    assert results(run(pipeline, photos, "glass")) == {"card-0.webp", *(f"glass-{n}.webp" for n in range(4))}


def test_only_new_and_changed_pictures_are_embedded(pipeline, photos, embedded):
    PictureFolder(pipeline, str(photos)).build_index()
    embedded.clear()
    first, *others = files_showing("wine glass", 10)
    shutil.copy(first, photos / "card-0.webp")
    for file in others:
        shutil.copy(file, photos)
    (photos / "tree-0.webp").unlink()
    assert len(PictureFolder(pipeline, str(photos)).build_index().hits) == 40
    assert len(PictureFolder(pipeline, str(photos.rename(photos.with_name("moved")))).build_index().hits) == 40
    assert embedded == ["siglip"] * 10


def test_stopped_indexing_can_be_searched_and_resumed(pipeline, photos, embedded):
    stopped_after_one_batch(pipeline, photos)
    early = run(pipeline, photos, "glass")
    assert not early.senses and "only 8 of the 32 pictures were searched" in early.warnings[0]
    PictureFolder(pipeline, str(photos)).build_index()
    assert embedded == ["siglip"] * 32
    late = run(pipeline, photos, "glass")
    assert late.names == ["magnifying glass"] and not late.warnings


def test_a_damaged_index_is_rebuilt_from_the_store(pipeline, photos, embedded):
    PictureFolder(pipeline, str(photos)).build_index()
    [segment] = pipeline.store.indexes.glob("*/*.safetensors")
    segment.write_bytes(segment.read_bytes()[:999])
    assert len(PictureFolder(pipeline, str(photos)).build_index().hits) == len(embedded) == 32


def test_many_segments_are_merged_without_loss(pipeline, photos):
    folder = PictureFolder(pipeline, str(photos))
    whole = folder.build_index()
    for hit, embedding in [*zip(whole.hits, whole.embeddings, strict=True)] * 2:
        folder.indexer.add({hit: embedding})
    folder.indexer.read()
    assert len(list(pipeline.store.indexes.glob("*/*.safetensors"))) == 1
    assert (folder.indexer.read().embeddings == whole.embeddings).all()


def test_a_librarys_searches_follow_it_when_it_moves(pipeline, photos):
    run(pipeline, photos, "glass")
    moved = photos.rename(photos.with_name("moved"))
    assert run(pipeline, moved, "glass").names == ["magnifying glass"]
    assert pipeline.store.searches.sources("glass") == [str(moved)]


def test_a_keyword_that_was_run_on_a_deleted_folder_is_searched_in_another(pipeline, photos, tmp_path):
    gone = tmp_path / "gone"
    gone.mkdir()
    for file in files_showing("wine glass", 3):
        shutil.copy(file, gone)
    run(pipeline, gone, "glass")
    shutil.rmtree(gone)
    assert run(pipeline, photos, "glass").names == ["magnifying glass"]
    assert pipeline.store.searches.sources("glass") == [str(photos), str(gone)]


def test_a_sense_can_be_added_where_the_keyword_finds_nothing(pipeline, photos):
    [sense] = run(pipeline, photos, "giraffe", add=["soccer ball"]).senses
    assert {member.picture.hit.file.partition("-")[0] for member in sense.kept} == {"ball"}


def test_with_no_keyword_the_subjects_are_listed(photos, capsys):
    assert main(["run", "--source", str(photos), "--json"]) == 0
    senses = json.loads(capsys.readouterr().out)["senses"]
    things = [{image["file"].partition("-")[0] for image in sense["images"]} for sense in senses]
    assert all(len(each) == 1 for each in things) and {"card"} in things
    assert senses[things.index({"ball"})]["query"] in ("football", "soccer", "ball")


@pytest.mark.slow
@pytest.mark.reopens_store
def test_workers_index_the_folder(pipeline, tmp_path, embedded):
    folder = tmp_path / "two"
    folder.mkdir()
    for file in files_showing("palm tree", 2):
        shutil.copy(file, folder)
    assert main(["index", str(folder), "--workers", "1", "--cache", str(pipeline.store.folder)]) == 0
    assert len(PictureFolder(pipeline, str(folder)).indexer.read().hits) == 2
    assert not embedded


def test_each_subject_finds_its_pictures_as_a_keyword(pipeline, tmp_path):
    folder = tmp_path / "two"
    folder.mkdir()
    for file in [*files_showing("magnifying glass", 8), *files_showing("ferris wheel", 8)]:
        shutil.copy(file, folder)
    pictures = PictureFolder(pipeline, str(folder))
    subjects = pictures.overview(pictures.build_index()).subjects
    assert subjects
    for name, hits in subjects.items():
        kept = {member.picture.hit.file for sense in run(pipeline, folder, name).senses for member in sense.kept}
        assert hits[0].file in kept, name
