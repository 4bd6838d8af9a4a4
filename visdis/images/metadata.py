"""Removes a picture's metadata, which can tell where it was taken, and leaves its pixels as they are."""

import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress

from PIL import ExifTags, Image

_KEPT_TAGS = (ExifTags.Base.Orientation, ExifTags.Base.Artist, ExifTags.Base.Copyright)
_MAX_TAG_LENGTH = 1000

# This matches every marker except those that have no length or lie within a scan.
_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_JPEG_START = b"\xff\xd8"
_JPEG_END = b"\xff\xd9"
_JFIF_MARKER = 0xE0
_EXIF_MARKER = 0xE1
_COMMENT_MARKER = 0xFE
_APPLICATION_MARKERS = range(0xE0, 0xF0)
# A decoder needs the application segments that begin with one of these, to get the colours right.
_COLOUR_SEGMENT_NAMES = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")

_PNG_START = b"\x89PNG\r\n\x1a\n"
_KEPT_PNG_CHUNKS = (b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP", b"pHYs")
_PNG_CHUNK_OVERHEAD = 12  # bytes: four each for the length, the type and the checksum


def without_metadata(data: bytes) -> bytes:
    """Return a JPEG or PNG with only its pixels, colour profile, orientation, author and copyright.

    Everything else is removed, because a GPS position can also lie in XMP, in a maker's notes, or in a video after the
    picture's end.
    """
    exif = _kept_exif(data)
    if data.startswith(_PNG_START):
        return _rebuild_png(data, exif)
    return _rebuild_jpeg(data, exif)


def _kept_exif(data: bytes) -> bytes:
    """Return an EXIF block with only the tags that are kept, or no bytes if the picture has none of them."""
    with suppress(Exception):  # damaged metadata does not spoil the pixels
        original = Image.open(io.BytesIO(data)).getexif()
        kept = Image.Exif()
        for tag in _KEPT_TAGS:
            if tag not in original:
                continue
            value = original[tag]
            if isinstance(value, str | bytes):
                value = value[:_MAX_TAG_LENGTH]
            kept[tag] = value
        if kept:
            return kept.tobytes()
    return b""


def _rebuild_jpeg(data: bytes, exif: bytes) -> bytes:
    segments = [segment for segment in _jpeg_segments(data) if not _is_metadata(segment)]
    if exif:
        exif_segment = bytes([0xFF, _EXIF_MARKER]) + (len(exif) + 2).to_bytes(2) + exif
        starts_with_jfif = segments[0][1] == _JFIF_MARKER  # which must stay first
        segments.insert(1 if starts_with_jfif else 0, exif_segment)
    return b"".join([_JPEG_START, *segments, _JPEG_END])


def _jpeg_segments(data: bytes) -> Iterator[bytes]:
    """Yield each segment up to the picture's end. A scan's segment includes its coded pixels."""
    marker = _JPEG_MARKER.search(data)
    while marker and marker[0] != _JPEG_END:
        start = marker.start()
        length = int.from_bytes(data[start + 2 : start + 4])
        marker = _JPEG_MARKER.search(data, start + 2 + length)
        end = marker.start() if marker else len(data)
        yield data[start:end]


def _is_metadata(segment: bytes) -> bool:
    marker = segment[1]
    if marker in _APPLICATION_MARKERS:
        return not segment.startswith(_COLOUR_SEGMENT_NAMES, 4)  # the name follows the marker and the length
    return marker == _COMMENT_MARKER


def _rebuild_png(data: bytes, exif: bytes) -> bytes:
    chunks = [chunk for chunk_type, chunk in _png_chunks(data) if chunk_type in _KEPT_PNG_CHUNKS]
    if exif:
        exif_chunk = _png_chunk(b"eXIf", exif.removeprefix(b"Exif\0\0"))
        chunks.insert(1, exif_chunk)  # after the header
    return b"".join([_PNG_START, *chunks])


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the type and the whole bytes of each chunk up to the picture's end."""
    start = len(_PNG_START)
    while start < len(data):
        length = int.from_bytes(data[start : start + 4])
        chunk_type = data[start + 4 : start + 8]
        end = start + _PNG_CHUNK_OVERHEAD + length
        yield chunk_type, data[start:end]
        if chunk_type == b"IEND":
            return
        start = end


def _png_chunk(chunk_type: bytes, content: bytes) -> bytes:
    checksum = zlib.crc32(chunk_type + content)
    return len(content).to_bytes(4) + chunk_type + content + checksum.to_bytes(4)
