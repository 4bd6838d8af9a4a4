"""Decodes bytes to upright RGB pictures, and encodes small copies of them."""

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
FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF"]

# The store keeps a picture unchanged if it is within these limits. It shrinks any other to a JPEG.
_STORED_FORMATS = ("JPEG", "PNG", "WEBP")
_MAX_STORED_BYTES = 100_000
_MAX_STORED_SIDE = 1024
_SHRUNK_SIDE = 448  # twice a backbone's input

_MAX_PACKED_BYTES = 16_000
_MAX_PACKED_SIDE = 288

# Decoding a picture above this size takes up to a gigabyte, so threads take turns.
_MAX_PIXELS_WITHOUT_LOCK = 30_000_000
_huge_picture_lock = threading.Lock()

_PICTURE_SIGNATURES = (b"\xff\xd8", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*")  # JPEG, PNG, GIF and two of TIFF
_HTML_TAGS = (b"<!doctype html", b"<html", b"<head", b"<body")

_TOO_MANY_PIXELS = f"too large (over {MAX_PIXELS // 10**6} megapixels)"
_TOO_MANY_BYTES = f"too large (over {MAX_BYTES // 10**6} MB)"

with suppress(ImportError):
    from pillow_heif import register_heif_opener

    register_heif_opener()
    FORMATS.append("HEIF")
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # such a picture is refused with a reason


def read_file(path: Path) -> bytes:
    """Return the bytes of a picture file. Raises BadPicture rather than read a device, a pipe or a huge file."""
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
    """Return whether a file is a picture, judging by its first bytes and not by its name."""
    try:
        if path.is_file():
            Image.open(path, formats=FORMATS).close()
            return True
    except Image.DecompressionBombError:
        return True
    except Exception:  # decoders raise almost any type on foreign bytes
        pass
    return False


def decode(data: bytes) -> Image.Image:
    """Return the picture, or an animation's first frame, upright and in sRGB, with transparency on white."""
    return _load(_open(data))


def compact(data: bytes) -> bytes:
    """Return the bytes that the store keeps: a small picture unchanged, and any other as a small JPEG.

    Raises BadPicture if the picture cannot be decoded.
    """
    image = _open(data)
    is_small = len(data) <= _MAX_STORED_BYTES and max(image.size) <= _MAX_STORED_SIDE
    if is_small and image.format in _STORED_FORMATS:
        _load(image)  # to notice damage
        return data
    image = _load(image, _SHRUNK_SIDE)
    for quality in (90, 75, 50, 20):
        jpeg = _to_jpeg(image, quality)
        if len(jpeg) < _MAX_STORED_BYTES:
            break
    return jpeg


def shrink(data: bytes) -> bytes:
    """Return a stored picture for a pack: without metadata, and just large enough for a gallery and a backbone."""
    image = _open(data)
    if len(data) <= _MAX_PACKED_BYTES:
        if image.format != "WEBP":
            return without_metadata(data)
        if "exif" not in image.info and "xmp" not in image.info:
            return data
    image = _load(image, _MAX_PACKED_SIDE)
    for quality in (75, 50, 20):
        buffer = io.BytesIO()
        image.save(buffer, "WEBP", quality=quality, method=2)
        if buffer.tell() <= _MAX_PACKED_BYTES:
            break
    return buffer.getvalue()


def shorter_side(data: bytes) -> int:
    """Return the length of the picture's shorter side in pixels, without decoding it."""
    return min(_open(data).size)


def encode(image: Image.Image, side: int) -> bytes:
    """Return a JPEG thumbnail of at most `side` pixels a side."""
    thumbnail = _to_rgb(image).copy()
    thumbnail.thumbnail((side, side), Image.Resampling.LANCZOS)
    return _to_jpeg(thumbnail, 85)


def _open(data: bytes) -> Image.Image:
    """Open a picture and check its size. Only the header is read."""
    if not data:
        raise BadPicture("empty file")
    if len(data) > MAX_BYTES:
        raise BadPicture(_TOO_MANY_BYTES)
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
    except UnidentifiedImageError:
        raise BadPicture(_reason_for_unknown_format(data)) from None
    except Exception as error:
        raise BadPicture(_reason_for_error(error)) from error
    if image.width * image.height > MAX_PIXELS:
        raise BadPicture(_TOO_MANY_PIXELS)
    return image


def _load(image: Image.Image, side: int | None = None) -> Image.Image:
    """Decode an opened picture to upright RGB. If `side` is given, shrink it to at most that many pixels a side."""
    try:
        if side:
            image.draft(None, (side, side))  # a JPEG then decodes at down to an eighth of its size
        is_huge = image.width * image.height > _MAX_PIXELS_WITHOUT_LOCK
        with _huge_picture_lock if is_huge else nullcontext():
            image.load()
            with suppress(Exception):  # damaged metadata does not spoil the pixels
                ImageOps.exif_transpose(image, in_place=True)
            image = _to_rgb(image)
            if side:
                image.thumbnail((side, side), Image.Resampling.LANCZOS)
    except Exception as error:  # decoders raise almost any type on damaged bytes
        raise BadPicture(_reason_for_error(error)) from error
    image.info = {}
    return image


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        opaque = Image.new("RGB", image.size, "white")
        opaque.paste(layer, mask=layer)
    else:
        opaque = image
    profile = image.info.get("icc_profile")
    if profile and opaque.mode in ("RGB", "CMYK"):
        with suppress(ImageCms.PyCMSError):  # a damaged profile is ignored, as it is by viewers
            srgb = ImageCms.createProfile("sRGB")
            opaque = ImageCms.profileToProfile(opaque, io.BytesIO(profile), srgb, outputMode="RGB") or opaque
    return opaque.convert("RGB")


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Scale a 16-bit or 32-bit grey picture to 8 bits. Pillow's own conversion would clip it to white."""
    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    white = _white_level(image.mode, brightest=float(values.max()))
    if "transparency" in image.info:
        values[values == image.info["transparency"]] = white
    scaled = values * (255 / white)
    return Image.fromarray(scaled.round().clip(0, 255).astype(np.uint8))


def _white_level(mode: str, brightest: float) -> float:
    """Return the value that means white. A 32-bit file does not state it, so take the lowest usual one that fits."""
    if mode.startswith("I;16"):
        return 65535
    for level in (1, 255, 65535):
        if brightest <= level:
            return level
    return brightest


def _to_jpeg(image: Image.Image, quality: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def _reason_for_error(error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return _TOO_MANY_PIXELS
    if "truncated" in str(error).lower():
        return "truncated"
    return "damaged or truncated"


def _reason_for_unknown_format(data: bytes) -> str:
    """Return why Pillow cannot open the bytes, naming the formats that are often saved under a picture's name."""
    head = data[:1024].lower()
    if data.startswith(_PICTURE_SIGNATURES):
        return "damaged or truncated"
    if any(tag in head for tag in _HTML_TAGS):
        return "not a picture (HTML)"
    if head[4:11] in (b"ftyphei", b"ftypmif") and "HEIF" not in FORMATS:
        return f"HEIC {needs_extra('heic')}"
    if b"<svg" in head:
        return "unsupported format (SVG)"
    if head.startswith(b"%pdf"):
        return "not a picture (PDF)"
    return "not a picture"
