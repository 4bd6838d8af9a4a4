"""The best copy of each picture, as a file that any loader shows upright and in the right colours."""

import io
from collections import defaultdict
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from PIL import Image

from visdis.encoders.pictures import thumbnail
from visdis.errors import BadPicture
from visdis.images.decode import compact, decode
from visdis.images.overlay import cropped
from visdis.model.arrays import Box
from visdis.model.similarity import unit
from visdis.pipeline import Pipeline
from visdis.sources.files.pack import Pack
from visdis.sources.locations import Locations
from visdis.types import Hit, Picture

_SUFFIXES = {"JPEG": ".jpg", "PNG": ".png"}
_LOSSLESS = ("PNG", "GIF", "BMP")
_LOADABLE_PIXELS = 89_000_000  # above this, a loader's Pillow takes the picture for an attack
_ORIENTATION = 0x0112
_SAME_SCENE = 0.8  # correlation of thumbnails: a resized copy has nearly 1, and a "photo removed" notice nearly 0


@dataclass(frozen=True)
class Copy:
    data: bytes
    note: str = ""  # why it is not the copy that was asked for

    def as_file(self, box: Box | None = None) -> tuple[bytes, str]:
        """The bytes and the suffix. A plain JPEG or PNG stays as it is."""
        source = Image.open(io.BytesIO(self.data))
        if box is None and _is_plain(source):
            return self.data, _SUFFIXES[str(source.format)]
        image = cropped(decode(self.data), box) if box else decode(self.data)
        if image.width * image.height > _LOADABLE_PIXELS:
            image = image.reduce(2)
        kind, buffer = "PNG" if source.format in _LOSSLESS else "JPEG", io.BytesIO()
        image.save(buffer, kind, quality=95, subsampling=0)
        return buffer.getvalue(), _SUFFIXES[kind]


def best_copies(
    pipeline: Pipeline, source: str, pictures: Iterable[Picture], *, originals: bool
) -> Generator[tuple[Picture, Copy]]:
    """Every picture of one source, in the order in which they become ready."""
    stored, wanted = pipeline.store.pictures.get, defaultdict(list)
    opened = pipeline.source(source)
    packed = isinstance(opened, Pack)
    for picture in pictures:
        if packed and not (originals and "://" in picture.hit.original):
            yield picture, Copy(stored(picture.id), "stored copy: a pack holds only thumbnails")
        elif picture.hit.remote and not originals:
            yield picture, Copy(stored(picture.id))
        else:
            location = ((packed or picture.hit.remote) and picture.hit.original) or picture.hit.location
            wanted[Hit(location, location)].append(picture)
    reader = (not packed and opened.reader) or Locations(pipeline.options.allow_private)
    with closing(reader.read(list(wanted))) as arrivals:
        for hit, data in arrivals:
            yield from ((picture, _checked(hit, data, stored(picture.id))) for picture in wanted[hit])


def _checked(hit: Hit, data: bytes | BadPicture, stored: bytes) -> Copy:
    """The bytes just read, if they still show the stored picture."""
    try:
        if isinstance(data, BadPicture):
            raise data
        if data == stored or (
            _correlation(decode(data), decode(stored)) >= _SAME_SCENE if hit.remote else compact(data) == stored
        ):
            return Copy(data)
        fault = "another picture" if hit.remote else "the file has changed"
    except BadPicture as error:
        fault = str(error)
    return Copy(stored, f"stored copy: the original's URL gave “{fault}”" if hit.remote else f"stored copy: {fault}")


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
