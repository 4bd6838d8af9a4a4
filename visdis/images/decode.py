"""Bytes to upright RGB pictures, and back to small JPEGs."""

import io
import stat
import threading
import warnings
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from visdis.errors import BadPicture, needs_extra
from visdis.images.metadata import without_metadata

MAX_BYTES = 100_000_000
MAX_PIXELS = 250_000_000  # the largest phone cameras take 200 million

# Left to itself, Pillow also opens formats that run other programs, such as EPS.
_FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF"]
_KEPT_FORMATS = ("JPEG", "PNG", "WEBP")
_KEPT_BYTES = 100_000
_KEPT_SIDE = 1024
_SHRUNK_SIDE = 448  # twice what a backbone sees
_PACKED_SIDE, _PACKED_BYTES = 288, 16_000
_HUGE_PIXELS = 30_000_000
_huge_turn = threading.Lock()  # a huge picture takes up to a gigabyte, so threads take turns

_TOO_MANY_PIXELS = f"too large (over {MAX_PIXELS // 10**6} megapixels)"
_TOO_MANY_BYTES = f"too large (over {MAX_BYTES // 10**6} MB)"

with suppress(ImportError):
    from pillow_heif import register_heif_opener

    register_heif_opener()
    _FORMATS.append("HEIF")
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # such a picture is refused with a reason


def read_file(path: Path) -> bytes:
    """The bytes of a picture file. Raises BadPicture rather than read a device, a pipe or a huge file."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise BadPicture("not a file")
        if status.st_size > MAX_BYTES:
            raise BadPicture(_TOO_MANY_BYTES)
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise BadPicture("missing file") from None
    except OSError as error:
        raise BadPicture(f"unreadable ({error.strerror})") from None


def is_picture(path: Path) -> bool:
    """By its first bytes, whatever it is called."""
    try:
        if path.is_file():
            Image.open(path, formats=_FORMATS).close()
            return True
    except Image.DecompressionBombError:
        return True
    except Exception:  # decoders raise almost any type on foreign bytes
        pass
    return False


def decode(data: bytes) -> Image.Image:
    """The picture, or an animation's first frame, upright and in sRGB, with transparency on white."""
    return _load(_open(data))


def compact(data: bytes) -> bytes:
    """What the store keeps: a small picture as it came, any other as a small JPEG. Raises as `decode` does."""
    image = _open(data)
    small = image.format in _KEPT_FORMATS and len(data) <= _KEPT_BYTES and max(image.size) <= _KEPT_SIDE
    if small:
        _load(image)
        return data
    image = _load(image, _SHRUNK_SIDE)
    return next(jpeg for quality in (90, 75, 50, 20) if len(jpeg := _jpeg(image, quality)) < _KEPT_BYTES)


def shrink(data: bytes) -> bytes:
    """A stored picture as a pack holds it: without metadata, and just large enough for a gallery and a backbone."""
    image = _open(data)
    if len(data) <= _PACKED_BYTES:
        if image.format != "WEBP":
            return without_metadata(data)
        if not image.info.keys() & {"exif", "xmp"}:
            return data
    image = _load(image, _PACKED_SIDE)
    for quality in (75, 50, 20):
        image.save(buffer := io.BytesIO(), "WEBP", quality=quality, method=2)
        if buffer.tell() <= _PACKED_BYTES:
            break
    return buffer.getvalue()


def shorter_side(data: bytes) -> int:
    return min(_open(data).size)


def encode(image: Image.Image, side: int) -> bytes:
    """A JPEG thumbnail of at most `side` pixels a side."""
    thumbnail = _to_rgb(image).copy()
    thumbnail.thumbnail((side, side), Image.Resampling.LANCZOS)
    return _jpeg(thumbnail, 85)


def _open(data: bytes) -> Image.Image:
    """Reads the header alone."""
    if not data:
        raise BadPicture("empty file")
    if len(data) > MAX_BYTES:
        raise BadPicture(_TOO_MANY_BYTES)
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        raise BadPicture(_what_else(data)) from None
    except Exception as error:
        raise BadPicture(_reason(error)) from error
    if image.width * image.height > MAX_PIXELS:
        raise BadPicture(_TOO_MANY_PIXELS)
    return image


def _load(image: Image.Image, side: int | None = None) -> Image.Image:
    try:
        if side:
            image.draft(None, (side, side))  # a JPEG then decodes at down to an eighth of its size
        with _huge_turn if image.width * image.height > _HUGE_PIXELS else nullcontext():
            image.load()
            with suppress(Exception):  # damaged metadata does not spoil the pixels
                ImageOps.exif_transpose(image, in_place=True)
            image = _to_rgb(image)
            if side:
                image.thumbnail((side, side), Image.Resampling.LANCZOS)
    except Exception as error:  # decoders raise almost any type on damaged bytes
        raise BadPicture(_reason(error)) from error
    image.info = {}
    return image


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _eight_bit(image)
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        flat = Image.new("RGB", image.size, "white")
        flat.paste(layer, mask=layer)
    else:
        flat = image
    if (profile := image.info.get("icc_profile")) and flat.mode in ("RGB", "CMYK"):
        with suppress(ImageCms.PyCMSError):  # as viewers do with a damaged profile
            srgb = ImageCms.createProfile("sRGB")
            flat = ImageCms.profileToProfile(flat, io.BytesIO(profile), srgb, outputMode="RGB") or flat
    return flat.convert("RGB")


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scales deep grey, which Pillow's own conversion clips to white."""
    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    # 32-bit files do not state their range, so take the first usual one that holds them.
    peak = float(values.max())
    ranges = (65535,) if image.mode.startswith("I;16") else (1, 255, 65535)
    white = next((top for top in ranges if peak <= top), peak)
    if "transparency" in image.info:
        values[values == image.info["transparency"]] = white
    return Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))


def _jpeg(image: Image.Image, quality: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def _reason(error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return _TOO_MANY_PIXELS
    return "truncated" if "truncated" in str(error).lower() else "damaged or truncated"


def _what_else(data: bytes) -> str:
    """Names what is commonly saved under a picture's name."""
    head = data[:1024].lower()
    if data.startswith((b"\xff\xd8", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*")):
        return "damaged or truncated"
    if any(tag in head for tag in (b"<!doctype html", b"<html", b"<head", b"<body")):
        return "not a picture (HTML)"
    if head[4:11] in (b"ftyphei", b"ftypmif") and "HEIF" not in _FORMATS:
        return f"HEIC {needs_extra('heic')}"
    if b"<svg" in head:
        return "unsupported format (SVG)"
    if head.startswith(b"%pdf"):
        return "not a picture (PDF)"
    return "not a picture"
