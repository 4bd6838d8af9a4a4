"""The copy finder, with features that are made up."""

import io

import numpy as np
from PIL import Image, ImageDraw

from tests.shapes import scene
from visdis.encoders.pictures import thumbnail
from visdis.images.copies import copies_among
from visdis.model.similarity import unit
from visdis.progress import silent
from visdis.types import picture_id


def firsts(images, vectors):
    files = {}
    for image in images:
        image.save(buffer := io.BytesIO(), "PNG")
        files[picture_id(buffer.getvalue())] = buffer.getvalue()
    thumbnails = np.array([thumbnail(image) for image in images], np.float32)
    return copies_among(list(files), unit(vectors), thumbnails, files.__getitem__, silent).tolist()


def icon(*holes):
    image = Image.new("RGB", (224, 224), "white")
    ImageDraw.Draw(image).circle((112, 112), 95, outline="black", width=12)
    for centre in holes:
        ImageDraw.Draw(image).circle(centre, 14, "black")
    return image


def test_a_burst_is_one_picture_though_each_frames_neighbours_lie_in_its_own_half():
    frames = [scene(0).crop((5 * step, 0, 180 + 5 * step, 180)) for step in (0, 1, 2, 3, 9, 10, 11, 12)]
    halves = np.repeat([[1, 1, 0], [1, 0, 1]], 4, axis=0)
    vectors = np.c_[halves * [4, 1, 1], np.eye(8) * 2]
    assert firsts(frames, vectors) == [0] * 8


def test_icons_of_one_outline_are_no_copies_but_a_turned_icon_is():
    first = icon((80, 70), (120, 70), (100, 100))
    icons = [first, icon((140, 80), (140, 120), (115, 140)), icon((70, 100), (110, 60)), first.rotate(90)]
    assert firsts(icons, np.c_[np.full(4, 3), np.eye(4)]) == [0, 1, 2, 0]
