"""Of a picture's copies, the best one is exported, once."""

import numpy as np
import pytest
from PIL import Image

import visdis
from tests.export.exports import manifest
from tests.shapes import scene
from visdis.export.split import held_for_test
from visdis.types import Hit, Index, Picture


def exported(folder, cache, out, **options):
    """The manifest's rows of what is kept of a folder, which is taken for one sense."""
    found = visdis.run("scene", folder.parent, senses=[folder.name], cache=cache, meaning="off", strictness=0)
    found.export(out, **options)
    return [row for row in manifest(out) if row["kept"] == "true"]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "photos" / "city scene").mkdir(parents=True)
    (folder.parent / "other scene").mkdir()
    scene(9).save(folder.parent / "other scene" / "1.png")
    return folder


def test_a_burst_is_exported_as_one_picture(folder, tmp_path, out):
    rng = np.random.default_rng(0)
    for seed in range(1, 6):
        scene(seed).save(folder / f"photo-{seed}.png")
    for frame in range(6):
        left, top = rng.uniform(0, 0.16, 2) * (240, 180)
        tilted = scene(0).rotate(rng.uniform(-3, 3), Image.Resampling.BICUBIC)
        tilted.crop((left, top, left + 200, top + 150)).save(folder / f"burst-{frame}.png")
    kept = exported(folder, tmp_path / "cache", out, test_share=0.3)
    assert sorted(row["file"].rpartition("/")[2][:5] for row in kept) == ["burst", *["photo"] * 5]


def test_the_better_copy_stays_whatever_its_name(folder, tmp_path, out):
    for seed in range(1, 6):
        photo = scene(seed).resize((1200, 900))
        photo.save(folder / f"DSC_{seed}.JPG", quality=90)
        if seed == 1:  # the store shrinks both to one size
            photo.resize((1100, 825)).save(folder / "A.png")
        elif seed == 2:
            photo.save(folder / "B.jpg", quality=30)
        else:
            photo.resize((160, 120)).save(folder / f"DSC_{seed}.DNG", "TIFF")
    kept = exported(folder, tmp_path / "cache", out)
    assert sorted(row["file"] for row in kept) == [f"city scene/DSC_{seed}.JPG" for seed in range(1, 6)]
    dropped = {row["file"]: row["reason"] for row in manifest(out) if row["sense"] and row["kept"] == "false"}
    assert len(dropped) == 5 and dropped["city scene/DSC_3.DNG"] == "duplicate of city scene/DSC_3.JPG"


def test_copies_in_two_senses_lie_on_one_side():
    pictures = [Picture(f"{number:02}", Hit("", "")) for number in range(20)]
    rows = {picture.id: int(picture.id) if int(picture.id) < 10 else 19 - int(picture.id) for picture in pictures}
    test = held_for_test([pictures[:10], pictures[10:]], Index((), np.zeros(0), rows), 0.3)
    assert test == {"00", "01", "02", "17", "18", "19"}
