"""Removes a picture's metadata, which can tell where it was taken, and leaves its pixels as they are."""

import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress

from PIL import ExifTags, Image

_KEPT_TAGS = (ExifTags.Base.Orientation, ExifTags.Base.Artist, ExifTags.Base.Copyright)

_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # less those that have no length, or lie within a scan
_JPEG_START, _JPEG_END, _JFIF, _EXIF, _COMMENT = b"\xff\xd8", b"\xff\xd9", 0xE0, 0xE1, 0xFE
_APPLICATIONS = range(0xE0, 0xF0)
_JPEG_COLOURS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")  # how the applications' segments begin that a decoder needs

_PNG_START = b"\x89PNG\r\n\x1a\n"
_PNG_PIXELS = (b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP", b"pHYs")


def without_metadata(data: bytes) -> bytes:
    """Return a JPEG or PNG with only its pixels, colour profile, orientation, author and copyright.

    All else goes, as a position can also lie in XMP, in a maker's notes, or in a video after the picture's end.
    """
    exif = _kept_exif(data)
    if data.startswith(_PNG_START):
        header, *chunks = (chunk for chunk in _png_chunks(data) if chunk[4:8] in _PNG_PIXELS)
        added = _png_chunk(b"eXIf", exif.removeprefix(b"Exif\0\0")) if exif else b""
        return b"".join([_PNG_START, header, added, *chunks])
    segments = [segment for segment in _jpeg_segments(data) if not _is_metadata(segment)]
    if exif:
        after_jfif = int(segments[0][1] == _JFIF)
        segments.insert(after_jfif, bytes([0xFF, _EXIF]) + (len(exif) + 2).to_bytes(2) + exif)
    return b"".join([_JPEG_START, *segments, _JPEG_END])


def _kept_exif(data: bytes) -> bytes:
    with suppress(Exception):  # damaged metadata does not spoil the pixels
        found, kept = Image.open(io.BytesIO(data)).getexif(), Image.Exif()
        for tag in _KEPT_TAGS:
            if tag in found:
                kept[tag] = found[tag][:1000] if isinstance(found[tag], str | bytes) else found[tag]
        if kept:
            return kept.tobytes()
    return b""


def _jpeg_segments(data: bytes) -> Iterator[bytes]:
    """Yield each segment up to the picture's end. A scan's segment includes its coded pixels."""
    marker = _JPEG_MARKER.search(data)
    while marker and marker[0] != _JPEG_END:
        start = marker.start()
        length = int.from_bytes(data[start + 2 : start + 4])
        marker = _JPEG_MARKER.search(data, start + 2 + length)
        yield data[start : marker.start() if marker else None]


def _is_metadata(segment: bytes) -> bool:
    kind = segment[1]
    return kind == _COMMENT or (kind in _APPLICATIONS and not segment.startswith(_JPEG_COLOURS, 4))


def _png_chunks(data: bytes) -> Iterator[bytes]:
    start = len(_PNG_START)
    while start < len(data):
        end = start + 12 + int.from_bytes(data[start : start + 4])
        yield data[start:end]
        if data[start + 4 : start + 8] == b"IEND":
            return
        start = end


def _png_chunk(kind: bytes, content: bytes) -> bytes:
    return len(content).to_bytes(4) + kind + content + zlib.crc32(kind + content).to_bytes(4)
