"""Fetches the best copy of each picture, and makes it a file that any loader shows upright and in true colours."""

import io
from collections import defaultdict
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image

from visdis.encoders.pictures import thumbnail
from visdis.errors import BadPicture
from visdis.export.manifest import SMALLER_COPY, STORED_COPY
from visdis.images.decode import compact, decode
from visdis.images.metadata import without_metadata
from visdis.images.overlay import cropped
from visdis.model.arrays import Box
from visdis.model.similarity import unit
from visdis.pipeline import Pipeline
from visdis.sources.base import PictureReader, PictureSource
from visdis.sources.locations import Locations
from visdis.types import Hit, Picture

_SUFFIXES = {"JPEG": ".jpg", "PNG": ".png"}
_LOSSLESS_FORMATS = ("PNG", "GIF", "BMP")
_MAX_LOADABLE_PIXELS = 89_000_000  # above this, a loader's Pillow warns of a decompression bomb
_PREFERRED_SIDE = 448  # pixels of the shorter side, which leave room for a trainer's random crops
_MIN_USEFUL_SIDE = 224  # the input of most networks. Below it, a full-size download is worth its time
# A resized copy's thumbnail has a correlation near 1 with the stored one, and a "photo removed" notice near 0.
_MIN_THUMBNAIL_CORRELATION = 0.8


@dataclass(frozen=True)
class Copy:
    """The bytes of a picture that is to be exported."""

    data: bytes
    note: str = ""  # why it is not the copy that was asked for

    def as_file(self, box: Box | None = None) -> tuple[bytes, str]:
        """Return the file's bytes and suffix. An uncropped, plain JPEG or PNG only loses its metadata."""
        original = Image.open(io.BytesIO(self.data))
        if box is None and _is_plain(original):
            return without_metadata(self.data), _SUFFIXES[str(original.format)]
        image = decode(self.data)
        if box:
            image = cropped(image, box)
        if image.width * image.height > _MAX_LOADABLE_PIXELS:
            image = image.reduce(2)
        file_format = "PNG" if original.format in _LOSSLESS_FORMATS else "JPEG"
        buffer = io.BytesIO()
        image.save(buffer, file_format, quality=95, subsampling=0)
        return buffer.getvalue(), _SUFFIXES[file_format]


def best_copies(
    pipeline: Pipeline, source_name: str, min_sizes: Mapping[Picture, int], *, originals: bool
) -> Generator[tuple[Picture, Copy]]:
    """Yield each picture of one source with its best copy, in the order in which they arrive.

    `min_sizes` maps each picture to the shorter side that it needs. Each round tries every picture's next location.
    A picture that has no location left gets the store's copy.
    """
    read_stored = pipeline.store.pictures.get
    source = pipeline.source(source_name)
    reader = _reader(pipeline, source)
    untried = {}
    for picture, min_size in min_sizes.items():
        untried[picture] = _locations(source, picture.hit, read_stored(picture.id), min_size, originals=originals)
    first_errors: dict[Picture, str] = {}

    while untried:
        pictures_by_hit = defaultdict(list)
        for picture, locations in list(untried.items()):
            if locations:
                location = locations.pop(0)
                pictures_by_hit[Hit(location, location)].append(picture)
            else:
                del untried[picture]
                yield picture, Copy(read_stored(picture.id), _stored_copy_note(source, first_errors.get(picture)))
        with closing(reader.read(list(pictures_by_hit))) as arrivals:
            for hit, data in arrivals:
                for picture in pictures_by_hit[hit]:
                    try:
                        verified = _verify(hit, data, read_stored(picture.id))
                    except BadPicture as error:
                        first_errors.setdefault(picture, _describe_error(hit, error))
                        continue
                    del untried[picture]
                    note = SMALLER_COPY + first_errors[picture] if picture in first_errors else ""
                    yield picture, Copy(verified, note)


def _reader(pipeline: Pipeline, source: PictureSource) -> PictureReader:
    """Return the source's own reader if it has one, unless that would only return the thumbnails again."""
    if source.reader and not source.thumbnail_note:
        return source.reader
    return Locations(pipeline.options.allow_private)


def _stored_copy_note(source: PictureSource, error: str | None) -> str:
    if error:
        return STORED_COPY + error
    if source.thumbnail_note:
        return STORED_COPY + source.thumbnail_note
    return ""


def _describe_error(hit: Hit, error: BadPicture) -> str:
    if hit.remote:
        return f"its URL gave “{error}”"
    return str(error)


def _locations(source: PictureSource, hit: Hit, stored: bytes, min_size: int, *, originals: bool) -> list[str]:
    """Return the locations of better copies than the stored one, the first choice first."""
    if not source.thumbnail_note and not hit.remote:
        return [hit.location]
    stored_size = decode(stored).size
    stored_side = min(stored_size)
    if source.thumbnail_note:
        if "://" in hit.original and (originals or stored_side < min_size):
            return [hit.original]
        return []

    full_size_url = hit.original or hit.location
    full_side = int(hit.side) if hit.side.isdecimal() else 0
    scaled_url = _best_scaled_copy(source.larger_copies(hit), stored_size, min_size, full_side)
    if originals and scaled_url:
        return [full_size_url, scaled_url]
    if originals:
        return [full_size_url]
    if scaled_url and stored_side < max(_PREFERRED_SIDE, min_size):
        return [scaled_url]
    if stored_side < min_size or (stored_side < _MIN_USEFUL_SIDE and stored_side != full_side):
        return [full_size_url]
    return []


def _best_scaled_copy(
    urls_by_width: Mapping[int, str], stored_size: tuple[int, int], min_size: int, full_side: int
) -> str:
    """Return the URL of a scaled copy that is larger than the stored one and smaller than the original, or "".

    It is the smallest that reaches the preferred size, or else the largest.
    """
    stored_width, _ = stored_size
    stored_side = min(stored_size)
    best_url = ""
    for width, url in sorted(urls_by_width.items()):
        side = width * stored_side / stored_width - 1  # less a pixel, for rounding
        if max(stored_side, min_size) <= side < full_side - 2:
            best_url = url
            if side >= _PREFERRED_SIDE:
                break
    return best_url


def _verify(hit: Hit, data: bytes | BadPicture, stored: bytes) -> bytes:
    """Return the bytes that were just read. Raises BadPicture unless they still show the stored picture."""
    if isinstance(data, BadPicture):
        raise data
    if data == stored:
        return data
    if hit.remote and _thumbnail_correlation(data, stored) < _MIN_THUMBNAIL_CORRELATION:
        raise BadPicture("another picture")
    if not hit.remote and compact(data) != stored:
        raise BadPicture("the file has changed")
    return data


def _thumbnail_correlation(first: bytes, second: bytes) -> float:
    thumbnails = np.array([thumbnail(decode(first)), thumbnail(decode(second))])
    normalised = unit(thumbnails - thumbnails.mean(axis=1, keepdims=True))
    return float(normalised[0] @ normalised[1])


def _is_plain(image: Image.Image) -> bool:
    """Return whether `Image.open(file).convert("RGB")`, which is all that loaders do, gives the right picture."""
    if image.format not in _SUFFIXES or image.mode not in ("RGB", "L") or image.has_transparency_data:
        return False
    if image.width * image.height > _MAX_LOADABLE_PIXELS:
        return False
    try:
        return image.getexif().get(ExifTags.Base.Orientation, 1) == 1
    except Exception:  # damaged metadata, which would stop Hugging Face's loader too
        return False
