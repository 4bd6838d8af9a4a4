"""Copies that augmentation and editing leave, and which of them stays."""

import os

import numpy as np
import pytest
from PIL import Image, ImageDraw

import visdis
from benchmarks.copies import AUGMENTED, COPIES
from tests.shapes import scene


def copies(root, images, cache):
    """Written in this order, a second apart."""
    for second, (name, image) in enumerate(images.items()):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(root / name)
        os.utime(root / name, (10**9 + second,) * 2)
    return visdis.audit(root, cache=cache).pictures.set_index("file").dropna(subset="duplicate_of")["reason"].to_dict()


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def test_changed_copies_of_training_pictures_are_leaks(tmp_path, cache):
    changes = AUGMENTED | {kind: COPIES[kind] for kind in ("cropped", "watermarked", "burst")}
    images, rng = {"test/other/1.png": scene(9)}, np.random.default_rng(0)
    for seed, (kind, change) in enumerate(changes.items()):
        images |= {f"test/{kind}/1.png": change(scene(seed), rng), f"train/{kind}/1.png": scene(seed)}
    assert copies(tmp_path / "set", images, cache) == {
        f"test/{kind}/1.png": f"copy of train/{kind}/1.png, across splits" for kind in changes
    }


def test_the_larger_and_earlier_copy_stays(tmp_path, cache):
    blank = Image.new("RGB", (60, 60), "white")  # in which nothing but the bytes can match
    images = {"a/dup0.png": scene(0).resize((160, 120)), "a/x.png": scene(0), "b/y.png": blank, "b/dup1.png": blank}
    assert copies(tmp_path / "set", images, cache) == {"a/dup0.png": "copy of a/x.png", "b/dup1.png": "copy of b/y.png"}


def test_two_subjects_before_one_backdrop_are_no_copies(tmp_path, cache):
    images = {f"{seed}/1.png": scene(0) for seed in (1, 2)}
    for seed, image in enumerate(images.values(), start=1):
        image.paste(scene(seed).resize((130, 100)), (55, 40))
    assert not copies(tmp_path / "set", images, cache)


def test_a_fixed_cameras_different_frames_are_no_copies(tmp_path, cache):
    images = {f"yard/{number}.png": scene(0) for number in range(3)}
    for number, image in enumerate(images.values()):
        left = 40 + 60 * number
        ImageDraw.Draw(image).ellipse((left, 80, left + 24, 104), "black")
    images |= {"yard/again.jpg": images["yard/1.png"], "road/0.png": scene(1)}
    assert copies(tmp_path / "set", images, cache) == {"yard/again.jpg": "copy of yard/1.png"}
