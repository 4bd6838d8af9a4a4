"""The best copy of each picture, as a file that any loader shows upright and in the right colours."""

import io
from collections import defaultdict
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from PIL import Image

from visdis.encoders.pictures import thumbnail
from visdis.errors import BadPicture
from visdis.export.manifest import SMALLER_COPY, STORED_COPY
from visdis.images.decode import compact, decode
from visdis.images.metadata import without_metadata
from visdis.images.overlay import cropped
from visdis.model.arrays import Box
from visdis.model.similarity import unit
from visdis.pipeline import Pipeline
from visdis.sources.base import PictureSource
from visdis.sources.files.pack import Pack
from visdis.sources.locations import Locations
from visdis.types import Hit, Picture

_SUFFIXES = {"JPEG": ".jpg", "PNG": ".png"}
_LOSSLESS = ("PNG", "GIF", "BMP")
_LOADABLE_PIXELS = 89_000_000  # above this, a loader's Pillow takes the picture for an attack
_ORIENTATION = 0x0112
_GOOD_SIDE = 448  # pixels of the shorter side, which leave room for a trainer's random crops
_LEAST_SIDE = 224  # what most networks take in. Under it, a full-size download is worth its time
_SAME_SCENE = 0.8  # correlation of thumbnails: a resized copy has nearly 1, and a "photo removed" notice nearly 0


@dataclass(frozen=True)
class Copy:
    data: bytes
    note: str = ""  # why it is not the copy that was asked for

    def as_file(self, box: Box | None = None) -> tuple[bytes, str]:
        """Return the bytes and the suffix. A plain JPEG or PNG is not encoded again, and only loses its metadata."""
        source = Image.open(io.BytesIO(self.data))
        if box is None and _is_plain(source):
            return without_metadata(self.data), _SUFFIXES[str(source.format)]
        image = cropped(decode(self.data), box) if box else decode(self.data)
        if image.width * image.height > _LOADABLE_PIXELS:
            image = image.reduce(2)
        kind, buffer = "PNG" if source.format in _LOSSLESS else "JPEG", io.BytesIO()
        image.save(buffer, kind, quality=95, subsampling=0)
        return buffer.getvalue(), _SUFFIXES[kind]


def best_copies(
    pipeline: Pipeline, source: str, min_sizes: Mapping[Picture, int], *, originals: bool
) -> Generator[tuple[Picture, Copy]]:
    """Yield every picture of one source, as they become ready. `min_sizes` has the shorter side that each needs."""
    stored, opened = pipeline.store.pictures.get, pipeline.source(source)
    packed = isinstance(opened, Pack)
    reader = (not packed and opened.reader) or Locations(pipeline.options.allow_private)
    untried = {
        picture: _locations(opened, picture.hit, stored(picture.id), min_size, originals=originals)
        for picture, min_size in min_sizes.items()
    }
    faults: dict[Picture, str] = {}
    while untried:
        wanted = defaultdict(list)
        for picture, locations in list(untried.items()):
            if locations:
                location = locations.pop(0)
                wanted[Hit(location, location)].append(picture)
                continue
            del untried[picture]
            fault = faults.get(picture, "a pack holds only thumbnails" if packed else "")
            yield picture, Copy(stored(picture.id), fault and STORED_COPY + fault)
        with closing(reader.read(list(wanted))) as arrivals:
            for hit, data in arrivals:
                for picture in wanted[hit]:
                    try:
                        checked = _checked(hit, data, stored(picture.id))
                    except BadPicture as error:
                        faults.setdefault(picture, f"its URL gave “{error}”" if hit.remote else str(error))
                    else:
                        del untried[picture]
                        yield picture, Copy(checked, SMALLER_COPY + faults[picture] if picture in faults else "")


def _locations(source: PictureSource, hit: Hit, stored: bytes, min_size: int, *, originals: bool) -> list[str]:
    """Return where to look for a better copy than the stored one, the first choice first."""
    packed = isinstance(source, Pack)
    if not (packed or hit.remote):
        return [hit.location]
    width, height = decode(stored).size
    side = min(width, height)
    if packed:
        return [hit.original] if "://" in hit.original and (originals or side < min_size) else []
    full_size = hit.original or hit.location
    full_side = int(hit.side) if hit.side.isdecimal() else 0
    scaled = ""
    for scaled_width, url in sorted(source.larger_copies(hit).items()):
        scaled_side = scaled_width * side / width - 1  # less a pixel, for rounding
        if max(side, min_size) <= scaled_side < full_side - 2:
            scaled = url
            if scaled_side >= _GOOD_SIDE:
                break
    if originals:
        return [full_size, scaled] if scaled else [full_size]
    if scaled and side < max(_GOOD_SIDE, min_size):
        return [scaled]
    if side < min_size or (side < _LEAST_SIDE and full_side != side):
        return [full_size]
    return []


def _checked(hit: Hit, data: bytes | BadPicture, stored: bytes) -> bytes:
    """Return the bytes just read. Raises BadPicture unless they still show the stored picture."""
    if isinstance(data, BadPicture):
        raise data
    if data == stored:
        return data
    if hit.remote and _correlation(decode(data), decode(stored)) < _SAME_SCENE:
        raise BadPicture("another picture")
    if not hit.remote and compact(data) != stored:
        raise BadPicture("the file has changed")
    return data


def _correlation(*images: Image.Image) -> float:
    first, second = unit(np.array([cells - cells.mean() for cells in map(thumbnail, images)]))
    return float(first @ second)


def _is_plain(image: Image.Image) -> bool:
    """Whether `Image.open(file).convert("RGB")`, which is all that loaders do, gives the right picture."""
    if image.format not in _SUFFIXES or image.mode not in ("RGB", "L") or image.has_transparency_data:
        return False
    try:
        return image.width * image.height <= _LOADABLE_PIXELS and image.getexif().get(_ORIENTATION, 1) == 1
    except Exception:  # damaged metadata, which would stop Hugging Face's loader too
        return False
