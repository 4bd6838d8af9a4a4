"""The best copy of each picture, as a file that any loader shows upright and in the right colours."""

import io
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from visdis.errors import BadPicture
from visdis.method.similarity import unit
from visdis.model import Box, Picture
from visdis.pipeline import Pipeline
from visdis.store.pictures import picture_id
from visdis.vision.decode import MAX_BYTES, compact, decode, read_file
from visdis.vision.embed import glance
from visdis.vision.overlay import cropped

_SUFFIXES = {"JPEG": ".jpg", "PNG": ".png"}
_LOSSLESS = ("PNG", "GIF", "BMP")
_LOADABLE_PIXELS = 89_000_000  # above this, a loader's Pillow takes the picture for an attack
_ORIENTATION = 0x0112
_SAME_SCENE = 0.8  # correlation of glances: a resized copy has nearly 1, and a "photo removed" notice nearly 0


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


def best_copies(pipeline: Pipeline, pictures: Iterable[Picture], *, originals: bool) -> Generator[tuple[Picture, Copy]]:
    """Every picture, in the order in which they become ready."""
    stored = pipeline.store.pictures.get
    wanted = defaultdict(list)
    for picture in pictures:
        if not picture.hit.remote:
            yield picture, _own_file(picture, stored)
        elif originals:
            wanted[picture.hit.original or picture.hit.location].append(picture)
        else:
            yield picture, Copy(stored(picture.id))
    if wanted:
        from visdis.sources.web.download import download

        with closing(download(wanted, allow_private=pipeline.options.allow_private, max_bytes=MAX_BYTES)) as arrivals:
            for url, data in arrivals:
                yield from ((picture, _original(data, stored(picture.id))) for picture in wanted[url])


def _own_file(picture: Picture, stored: Callable[[str], bytes]) -> Copy:
    try:
        data = read_file(Path(picture.hit.location))
        if picture_id(data) == picture.id or picture_id(compact(data)) == picture.id:
            return Copy(data)
        fault = "the file has changed"
    except BadPicture as error:
        fault = str(error)
    return Copy(stored(picture.id), f"stored copy: {fault}")


def _original(data: bytes | BadPicture, stored: bytes) -> Copy:
    try:
        if isinstance(data, BadPicture):
            raise data
        if data == stored or _correlation(decode(data), decode(stored)) >= _SAME_SCENE:
            return Copy(data)
        fault = "another picture"
    except BadPicture as error:
        fault = str(error)
    return Copy(stored, f"stored copy: the original's URL gave “{fault}”")


def _correlation(*images: Image.Image) -> float:
    first, second = unit(np.array([cells - cells.mean() for cells in map(glance, images)]))
    return float(first @ second)


def _is_plain(image: Image.Image) -> bool:
    """Whether `Image.open(file).convert("RGB")`, which is all that loaders do, gives the right picture."""
    if image.format not in _SUFFIXES or image.mode not in ("RGB", "L") or image.has_transparency_data:
        return False
    try:
        return image.width * image.height <= _LOADABLE_PIXELS and image.getexif().get(_ORIENTATION, 1) == 1
    except Exception:  # damaged metadata, which would stop Hugging Face's loader too
        return False
