"""Each format, loaded by its own consumer and read back into visdis."""

import csv
import io
import json
from collections import Counter

import pytest
from PIL import Image

import visdis
from tests.export.exports import manifest
from tests.pipeline.results import SHAPES
from tests.shapes import searches
from visdis.errors import VisdisError
from visdis.export import sense_name
from visdis.params import FORMATS
from visdis.types import Sense


@pytest.fixture
def found(cache, table):
    return visdis.run("shape", table, cache=cache)


def kept(out, split=None):
    return [row for row in manifest(out) if row["kept"] == "true" and split in (None, row["split"])]


def box(row):
    return pytest.approx([float(row[edge]) for edge in ("x0", "y0", "x1", "y1")], abs=1e-3)


def test_coco(found, out):
    from pycocotools.coco import COCO

    found.export(out, format="coco", test_share=0.25, boxes="saliency")
    for split in ("train", "test"):
        coco, rows = COCO(out / f"annotations/instances_{split}.json"), {r["path"]: r for r in kept(out, split)}
        assert "weak" in coco.dataset["info"]["description"] and len(coco.anns) == len(rows) > 0
        for note in coco.anns.values():
            image, (x, y, width, height) = coco.imgs[note["image_id"]], note["bbox"]
            row = rows[f"images/{split}/{image['file_name']}"]  # where Datumaro, and so CVAT, looks
            assert [edge / image["width"] for edge in (x, y, x + width, y + height)] == box(row)
            assert coco.cats[note["category_id"]]["name"] == row["sense"] and (out / row["path"]).exists()


def test_yolo(found, out):
    import yaml

    found.export(out, format="yolo", test_share=0.25, boxes="saliency")
    about = yaml.safe_load((out / "data.yaml").read_text())
    assert (out / about["train"]).is_dir() and (out / about["val"]).is_dir()
    for row in kept(out):
        label = (out / row["path"].replace("images/", "labels/", 1)).with_suffix(".txt")
        number, x, y, width, height = map(float, label.read_text().split())
        assert about["names"][number] == row["sense"]
        assert [x - width / 2, y - height / 2, x + width / 2, y + height / 2] == box(row)


@pytest.mark.slow
def test_parquet(found, out, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    found.export(out, format="parquet", test_share=0.25)
    loaded = datasets.load_dataset(str(out), cache_dir=str(tmp_path / "datasets"))
    for split in ("train", "test"):
        names = loaded[split].features["label"].names
        assert Counter(names[n] for n in loaded[split]["label"]) == Counter(row["sense"] for row in kept(out, split))
    assert loaded["test"][0]["image"].size == (128, 128)
    audited = visdis.audit(loaded, cache=found._pipeline.store.folder).pictures
    assert set(audited["label"]) == set(SHAPES) and set(audited["split"]) == {"train", "test"}


def test_webdataset(found, out):
    import webdataset

    found.export(out, format="webdataset", boxes="saliency")
    samples = list(webdataset.WebDataset([str(path) for path in out.glob("data/*.tar")], shardshuffle=False))
    names, rows = (out / "classes.txt").read_text().splitlines(), {r["path"].partition("#")[2]: r for r in kept(out)}
    assert len(samples) == len(rows) > 0
    for sample in samples:
        row = rows[sample["__key__"]]
        assert names[int(sample["cls"])] == row["sense"] and json.loads(sample["json"])["weak_box"] == box(row)
        assert Image.open(io.BytesIO(sample["jpg"])).size == (128, 128)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_reads_back(found, out, pipeline, format):
    found.export(out, format=format, test_share=0.25, boxes="saliency")
    source = pipeline.source(str(out))
    sizes = {sense: len(source.search("shape", sense).hits) for sense in SHAPES}
    assert sizes == Counter(row["sense"] for row in kept(out))


def test_only_the_senses_named_are_written_and_every_picture_has_a_row(found, out):
    assert found.export(out, only="Grid Shape").senses == 1
    assert [folder.name for folder in (out / "images").iterdir()] == ["grid shape"]
    every = {f"images/{kind}-{n}.png" for some in searches().values() for kind, n in some}
    unfetched = {f"images/dot-{n}.png" for n in range(15, 20)}  # beyond the probes of a query that did not go on
    assert {row["file"] for row in manifest(out)} == every - unfetched
    assert all(row["reason"] for row in manifest(out) if row["kept"] == "false")
    with pytest.raises(VisdisError, match=r'no sense "square".*ring shape'):
        found.export(out, only=["square"], overwrite=True)


def test_the_classifier_has_only_the_senses_named_and_refuses_the_others(found, out, table):
    found.export(out, only=["grid shape", "ring shape"])
    assert sorted(json.loads((out / "classifier/classifier.json").read_text())["senses"]) == [
        "grid shape",
        "ring shape",
    ]
    files = [table.parent / f"images/{kind}-12.png" for kind in ("grid", "ring", "stripe")]
    senses = visdis.load_classifier(out).classify(*files)["sense"]
    assert senses.fillna("none").tolist() == ["grid shape", "ring shape", "none"]


def test_a_name_goes_before_another_senses_alias():
    senses = [Sense("1", "Bass", (), ()), Sense("2", "guitar", ("bass", "axe"), ())]
    for order in (senses, senses[::-1]):
        assert [sense_name(text, order) for text in (" bass", "AXE", "2", "drum")] == [
            "Bass",
            "guitar",
            "guitar",
            "drum",
        ]


def test_the_urls_let_others_fetch_the_set(cache, web, out):
    written = visdis.run("shape", "commons", cache=cache, allow_private=True).export(out)
    assert written.licences == {"CC BY 2.0": written.pictures}
    with (out / "urls.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["url"] for row in rows] == [row["url"] for row in kept(out)]
    assert all(row["url"].startswith(web.url) and row["creator"] and row["licence"] for row in rows)
