"""The real detector on drawn balls, from the picture to the trainers' files."""

import io
import json
import tarfile
from dataclasses import replace

import numpy as np
import pytest
import yaml
from PIL import Image, ImageDraw
from pyarrow.parquet import read_table
from pycocotools.coco import COCO

import visdis
from tests.export.exports import manifest, row_of, write_dataset
from tests.pipeline.results import run
from tests.shapes import draw
from visdis.cli import main
from visdis.encoders import hub, owlvit
from visdis.errors import VisdisError
from visdis.export.options import DatasetOptions
from visdis.pipeline.packing import write_pack
from visdis.pipeline.steps.detect import instances
from visdis.types import Hit, Member, Picture, Sense

WIDTH, HEIGHT = 400, 200
BALLS = {"two.png": [(0.1, 0.1, 0.3, 0.5), (0.6, 0.4, 0.85, 0.9)], "none.png": []}


def photo(balls):
    image = Image.new("RGB", (WIDTH, HEIGHT), "#9c9")
    for box in balls:
        ImageDraw.Draw(image).ellipse(list(np.multiply(box, (WIDTH, HEIGHT) * 2)), "red")
    ImageDraw.Draw(image).rectangle((170, 20, 220, 180), "navy")
    image.save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def are_the_balls(boxes):
    return np.array(sorted(map(tuple, boxes))) == pytest.approx(np.array(BALLS["two.png"]), abs=0.02)


@pytest.fixture(scope="module")
def answers():
    return {}


@pytest.fixture
def asked(answers, monkeypatch):
    """The names that the model is given. It sees each picture once in this file."""
    real, names = owlvit.find_boxes, []

    def once(image, wanted):
        names.extend(wanted)
        if (key := (image.tobytes(), *wanted)) not in answers:
            answers[key] = real(image, wanted)
        return answers[key]

    monkeypatch.setattr(owlvit, "find_boxes", once)
    return names


@pytest.fixture
def balls(pipeline, result, tmp_path):
    members = []
    for file, boxes in BALLS.items():
        (tmp_path / file).write_bytes(data := photo(boxes))
        picture = Picture(pipeline.store.pictures.put(data), Hit(file, str(tmp_path / file)))
        members.append(Member(picture, True, "", 1.0, (0, 0, 1, 1)))
    pipeline.features(result.request).vectors([member.picture.id for member in members])  # for a split
    return replace(result, senses=(Sense("ball", "red ball", (), tuple(members)),))


@pytest.mark.slow
def test_yolo_has_every_instance_and_the_boxes_are_stored(pipeline, balls, out, asked):
    for _ in range(2):
        write_dataset(pipeline, [balls], out, DatasetOptions(format="yolo", min_confidence=0), overwrite=True)
    assert asked == ["red ball"] * 2
    row = row_of(out, "two.png")
    lines = np.loadtxt((out / row["path"].replace("images/", "labels/", 1)).with_suffix(".txt"))
    assert are_the_balls(np.c_[lines[:, 1:3] - lines[:, 3:] / 2, lines[:, 1:3] + lines[:, 3:] / 2])
    listed = json.loads(row["boxes"])
    assert listed[0] == [float(row[column]) for column in ("x0", "y0", "x1", "y1", "confidence")]
    assert are_the_balls(each[:4] for each in listed) and listed[0][4] >= listed[1][4]


@pytest.mark.slow
def test_an_object_of_another_sense_gets_its_own_label(pipeline, balls, out, asked):
    [sense] = balls.senses
    two = sense.members[:1]
    senses = replace(sense, members=two), Sense("pillar", "blue pillar", (), two)
    write_dataset(pipeline, [replace(balls, senses=senses)], out, DatasetOptions(format="coco"))
    coco = COCO(out / "annotations/instances_train.json")
    [image] = [id for id, image in coco.imgs.items() if image["query"] == "blue pillar"]
    own, *others = (coco.cats[note["category_id"]]["name"] for note in coco.imgToAnns[image])
    assert (own, set(others)) == ("blue pillar", {"red ball"})
    *box, _, name = json.loads(manifest(out)[1]["other_boxes"])[0]
    assert name == "red ball" and any(box == pytest.approx(ball, abs=0.02) for ball in BALLS["two.png"])


def test_yolo_is_split_and_has_only_sure_labels_and_one_for_each_object(pipeline, result, out, monkeypatch):
    """With a stand-in, which sees the same in every picture."""
    here, there = [0.1, 0.1, 0.4, 0.4], [0.6, 0.6, 0.8, 0.8]
    seen = {"ring shape": [[*here, 0.5]], "grid shape": [[*here, 0.8], [*there, 0.6]], "stripe shape": [[*there, 0.06]]}
    monkeypatch.setattr(owlvit, "find_boxes", lambda image, names: [np.array(seen[name]) for name in names])
    written = write_dataset(pipeline, [result], out, DatasetOptions(format="yolo"))
    about = yaml.safe_load((out / "data.yaml").read_text())
    train, val = ({file.name for file in (out / about[split]).rglob("*.png")} for split in ("train", "val"))
    assert train.isdisjoint(val) and len(val) == pytest.approx(written.pictures / 5, abs=1)
    assert written.warnings[0].startswith("stripe shape is left out: the detector rarely finds it")
    assert about["names"] == {0: "grid shape", 1: "ring shape"}
    for sense, classes in (("grid shape", [0, 0]), ("ring shape", [1, 0])):
        files = list(out.glob(f"labels/*/{sense}/*.txt"))
        assert files and all(np.loadtxt(file)[:, 0].tolist() == classes for file in files)


@pytest.mark.slow
def test_parquet_and_webdataset_have_the_detectors_boxes_or_none(pipeline, balls, out, asked):
    def boxes(**options):
        write_dataset(pipeline, [balls], out, DatasetOptions(format="parquet", **options), overwrite=True)
        in_parquet = read_table(out / "data")["weak_box"].to_pylist()
        write_dataset(pipeline, [balls], out, DatasetOptions(format="webdataset", **options), overwrite=True)
        with tarfile.open(out / "data/train-000000.tar") as tar:
            records = [json.load(tar.extractfile(name)) for name in tar.getnames() if name.endswith(".json")]
        assert [record["weak_box"] for record in records] == in_parquet
        return in_parquet

    assert boxes() == [None, None] and not asked
    assert any(box == pytest.approx(ball, abs=0.02) for box in boxes(boxes="detector") for ball in BALLS["two.png"])


@pytest.mark.slow
def test_coco_gives_masks_and_leaves_out_what_the_detector_does_not_see(pipeline, balls, out, asked):
    written = write_dataset(pipeline, [balls], out, DatasetOptions(format="coco"))
    coco = COCO(out / "annotations/instances_train.json")
    masks = [Image.fromarray(coco.annToMask(note)) for note in coco.anns.values()]
    assert are_the_balls(np.divide(mask.getbbox(), (WIDTH, HEIGHT) * 2) for mask in masks)
    assert len(coco.imgs) == 1 and all(note["score"] >= 0.1 and "confidence" not in note for note in coco.anns.values())
    assert "not sure enough" in row_of(out, "none.png")["reason"] and "confidence 0.1: 1" in written.warnings[0]
    with pytest.raises(VisdisError, match="Set it lower"):
        write_dataset(pipeline, [balls], out, DatasetOptions(min_confidence=0.99), overwrite=True)


@pytest.mark.slow
def test_a_crop_is_of_the_surest_box_and_plain_folders_need_no_detector(pipeline, balls, out, asked):
    write_dataset(pipeline, [balls], out, DatasetOptions())
    assert not asked and not any(row["boxes"] for row in manifest(out))
    write_dataset(pipeline, [balls], out, DatasetOptions(crop=True), overwrite=True)
    red = np.asarray(Image.open(out / row_of(out, "two.png")["path"])) == (255, 0, 0)
    assert red.all(axis=2).mean() == pytest.approx(np.pi / 4, abs=0.08)


@pytest.mark.slow
def test_boxes_that_are_guesses_are_said_to_be(pipeline, balls, out, asked):
    [sense] = balls.senses
    for member, doubted in zip(sense.members, (False, True), strict=True):
        one = replace(balls, senses=(replace(sense, members=(member,)),))
        written = write_dataset(pipeline, [one], out, DatasetOptions(boxes="detector"), overwrite=True)
        assert any('rarely finds "red ball"' in warning for warning in written.warnings) == doubted


def test_without_the_model_only_crops_fall_back_to_saliency(pipeline, balls, out, monkeypatch):
    monkeypatch.setenv("VISDIS_OFFLINE", "1")
    monkeypatch.setitem(hub.MODELS, owlvit.REPOSITORY, hub.MODELS[owlvit.REPOSITORY]._replace(revision="0" * 40))
    [warning] = write_dataset(pipeline, [balls], out, DatasetOptions(crop=True)).warnings
    assert "come from saliency" in warning and "613 MB" in warning
    for options in ({"boxes": "detector"}, {"format": "yolo"}, {"format": "coco"}):
        with pytest.raises(VisdisError, match="613 MB"):
            write_dataset(pipeline, [balls], out, DatasetOptions(**options), overwrite=True)


@pytest.mark.parametrize("name", ["C#", 'AC/DC: "live"', "train station", "no"])
def test_a_class_keeps_its_name(pipeline, balls, out, name):
    [sense] = balls.senses
    named = replace(balls, senses=(replace(sense, name=name), replace(sense, name="C")))
    write_dataset(pipeline, [named], out, DatasetOptions(format="yolo", boxes="saliency"))
    names = yaml.safe_load((out / "data.yaml").read_text())["names"]
    for row in (row for row in manifest(out) if row["path"]):
        label = (out / row["path"].replace("images/", "labels/", 1)).with_suffix(".txt")
        assert names[int(label.read_text().split()[0])] == row["sense"]
    write_dataset(pipeline, [named], out, DatasetOptions(format="coco", boxes="saliency"), overwrite=True)
    assert [each["name"] for each in COCO(out / "annotations/instances_train.json").cats.values()] == [*names.values()]


@pytest.mark.slow
def test_a_run_and_its_exported_classifier_give_the_same_boxes(cache, table, out, tmp_path, capsys):
    image, box = draw("ring", 70)
    image.save(file := tmp_path / "ring.png")
    main(["run", "shape", f"--source={table}", f"--cache={cache}", f"--classify={file}", "--boxes=detector", "--json"])
    [answer] = json.loads(capsys.readouterr().out)["classified"]
    assert answer["box"] == answer["boxes"][0]["box"] == pytest.approx(box, abs=0.04)
    visdis.run("shape", table, cache=cache).export(out)
    main(["classify", str(out), str(file), "--boxes=detector", "--json"])
    assert json.loads(capsys.readouterr().out)["classified"][0]["boxes"] == answer["boxes"]
    assert visdis.load_classifier(out, boxes="detector").classify(file).boxes[0] == answer["boxes"]
    assert "boxes" not in visdis.load_classifier(out).classify(file)


@pytest.mark.slow
def test_a_pack_brings_its_boxes(pipeline, table, tmp_path, out, monkeypatch, capsys):
    """With a stand-in, as the model would take a minute over all these pictures."""
    rows = np.pad([[0.25, 0.25, 0.5, 0.75, 0.5]], ((0, owlvit.MAX_BOXES_PER_NAME - 1), (0, 0)))
    monkeypatch.setattr(owlvit, "find_boxes", lambda image, names: [rows] * len(names))
    write_pack(pipeline, [run(pipeline, table, boxes="detector").request], pack := tmp_path / "a.visdis")
    monkeypatch.delattr(owlvit, "find_boxes")
    main(["export", "shape", f"--source={pack}", f"--out={out}", "--format=yolo", "--json"])
    images = [image for sense in json.loads(capsys.readouterr().out)["senses"] for image in sense["images"]]
    assert {tuple(image["box"]) for image in images if image["kept"]} == {(0.25, 0.25, 0.5, 0.75)}
    assert {row["confidence"] for row in manifest(out) if row["path"]} == {"0.5"}


@pytest.mark.parametrize(("confidences", "count"), [((0.8, 0.5, 0.3), 2), ((0.04, 0.03, 0.03), 1), ((), 0)])
def test_a_further_instance_rivals_the_surest_and_is_no_guess(confidences, count):
    assert len(instances(np.array([[0, 0, 1, 1, each] for each in confidences]))) == count


def test_a_damaged_packs_rows_give_only_boxes_inside_the_picture():
    rows = np.array([[0.5, 0.5, 0.2, 0.9, 0.9], [-3, 0.1, 7, 0.5, 0.4], [0, 0, 0, 0, 0]])
    assert [(each.box, each.confidence) for each in instances(rows)] == [((0, 0.1, 1, 0.5), 0.4)]


@pytest.mark.parametrize(
    "options", [{"boxes": "sgn"}, {"min_confidence": 30}, {"min_confidence": 0.1, "boxes": "saliency"}]
)
def test_wrong_options_are_refused(options):
    with pytest.raises(VisdisError, match=r"boxes|confidence"):
        DatasetOptions(**options)
