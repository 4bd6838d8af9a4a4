"""The audit, from the command line and from Python."""

import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw

import visdis
from tests.auditing.classes import FAULTS, write_classes
from tests.export.exports import contents
from tests.shapes import png
from visdis.auditing import examine
from visdis.cli import main
from visdis.errors import VisdisError


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("classes"))


@pytest.fixture(scope="module")
def cache(warm_cache, tmp_path_factory):
    return shutil.copytree(warm_cache, tmp_path_factory.mktemp("audits") / "cache")


def test_the_command_finds_each_fault_and_writes_a_cleaned_copy(classes, cache, tmp_path, capsys):
    before = contents(classes)
    assert not main(["audit", str(classes), "--json", f"--cache={cache}", f"--out={tmp_path / 'out'}"])
    rows = json.loads(capsys.readouterr().out)["pictures"]
    assert {row["file"]: (row["issue"], row["suggested"]) for row in rows if row["issue"]} == FAULTS
    assert [row["reason"] for row in rows if row["duplicate_of"]] == ["copy of train/grid/10.png, across splits"]
    assert contents(classes) == before
    sound = {name: data for name, data in before.items() if name not in FAULTS}
    assert contents(tmp_path / "out/images") == sound | {"train/grid/wrong.png": png("grid", 0)}
    with (tmp_path / "out/audit.csv").open(encoding="utf-8-sig") as file:
        assert {row["file"] for row in csv.DictReader(file)} == before.keys()
    assert "train/ring/wrong.png: looks like grid" in (tmp_path / "out/report.html").read_text()


def test_pictures_without_a_class_and_side_files_are_no_faults(classes, cache, tmp_path):
    root = shutil.copytree(classes / "train", tmp_path / "set/train").parent
    (root / "test").mkdir()
    (root / "test/1.png").write_bytes(png("ring", 21))
    for name in ("README.md", "train/ring/10.xml"):
        (root / name).write_text("words")
    audit = visdis.audit(root, cache=cache)
    faulty = audit.pictures.dropna(subset="issue")["file"]
    assert set(faulty) == FAULTS.keys() - {"test/grid/leak.jpg"}
    assert "such as test/1.png" in audit.warnings[0] and "left aside: 2" in audit.warnings[1]
    audit.export(tmp_path / "out")
    assert (tmp_path / "out/images/test/1.png").exists()


def test_the_copy_never_lands_among_the_users_files(classes, capsys):
    assert main(["audit", str(classes), f"--out={classes / 'clean'}"]) == 1
    assert "must lie outside" in capsys.readouterr().err


def test_a_class_that_hides_two_senses(cache):
    pictures = {"shape": [png(kind, n) for kind in ("ring", "grid") for n in range(10, 22)]}
    audit = visdis.audit(pictures | {"stripe": [png("stripe", n) for n in range(10, 22)]}, cache=cache)
    assert list(zip(audit.classes["label"], audit.classes["pictures"], strict=True)) == [
        ("shape", 12),
        ("shape", 12),
        ("stripe", 12),
    ]
    assert audit.pictures["sense"][:12].nunique() == 1 and "1 class hides" in audit._repr_html_()


def test_the_users_own_features_need_no_pictures():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], 40)
    features = np.eye(32)[labels] + rng.normal(0, 0.12, (120, 32))
    labels[5], features[50], features[90], features[100] = 2, np.eye(32)[9], features[89], np.nan
    found = visdis.audit(labels=labels, features=features).pictures
    assert found["issue"].dropna().to_dict() == {5: "mislabelled", 50: "outlier", 90: "duplicate", 100: "unreadable"}
    assert found["suggested"][5] == "0"
    with pytest.raises(VisdisError, match="a row for each of the 120"):
        visdis.audit(labels=labels, features=features[1:])


def test_a_set_without_classes_or_past_the_limit_is_refused(classes, monkeypatch):
    with pytest.raises(VisdisError, match="no classes"):
        visdis.audit(classes / "train/ring")
    monkeypatch.setattr(examine, "MAX_CLASSES", 2)
    with pytest.raises(VisdisError, match="Audit it in parts"):
        visdis.audit(classes)


def test_batch_points_to_audit(classes, tmp_path, capsys):
    (tmp_path / "list.txt").write_text("ring\ngrid\nstripe")
    for words in ([classes], [tmp_path / "list.txt", "--source", classes]):
        assert main(["batch", *map(str, words)]) == 1 and "visdis audit" in capsys.readouterr().err


def drawn(kind, count, start=10):
    return [png(kind, number) for number in range(start, start + count)]


@pytest.mark.slow
def test_the_name_counts_for_more_than_the_majority(cache):
    classes = {"stripe": drawn("grid", 15) + drawn("stripe", 6), "checkerboard": drawn("grid", 7, 25)}
    audit = visdis.audit(classes, cache=cache)
    assert audit.pictures["suggested"].dropna().to_dict() == dict.fromkeys(range(15), "checkerboard")
    assert audit.pictures["issue"].count() == 15 and "15 in stripe seem to show checkerboard" in audit._repr_html_()


@pytest.mark.parametrize("label", ["001.Vertical_Stripes", "n04330267"])
@pytest.mark.slow
def test_wrong_pictures_that_look_alike_are_one_finding(cache, label):
    found = visdis.audit(
        {label: drawn("stripe", 22) + drawn("dot", 5), "grid": drawn("grid", 12)}, cache=cache
    ).pictures
    assert found["issue"].dropna().to_dict() == dict.fromkeys(range(22, 27), "outlier")
    assert found["group"].value_counts().tolist() == [5]


def packet(word, number):
    """Return a box with a word on its label."""
    image = Image.new("RGB", (224, 224), "white")
    pen = ImageDraw.Draw(image)
    colour = ("firebrick", "seagreen", "royalblue", "darkorange")[number]
    left, right = 45 - 6 * number, 179 + 6 * number
    pen.rounded_rectangle((left, 15 + 5 * number, right, 210), 8, colour, "black", 2)
    pen.text((112, 70), word.upper(), "white", anchor="mm", font_size=28)
    pen.text((112, 120), "Original flavour", "yellow", anchor="mm", font_size=14)
    pen.text((112, 185), f"Net wt {250 + 50 * number} g", "white", anchor="mm", font_size=14)
    return image


def test_packets_that_bear_the_name_are_one_finding_and_are_left_out(cache, tmp_path):
    packets = [packet("stripe", number) for number in range(4)]
    audit = visdis.audit({"stripe": drawn("stripe", 22) + packets, "grid": drawn("grid", 12)}, cache=cache)
    assert audit.pictures["group"].dropna().to_dict() == dict.fromkeys(range(22, 26), "stripe packaging")
    assert audit.export(tmp_path / "out") == 34
