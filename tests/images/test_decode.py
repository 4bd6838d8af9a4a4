import io
import os
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

from visdis.errors import BadPicture
from visdis.images.decode import MAX_BYTES, compact, decode, encode, read_file

FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF"]


def saved(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def scene():
    image = Image.new("RGB", (96, 64), (200, 40, 40))
    image.paste((30, 60, 180), (0, 0, 48, 32))
    return image


def noise(width, height):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8))


def assert_looks_like(image, expected):
    assert (image.mode, image.size) == ("RGB", expected.size)
    assert np.abs(np.asarray(image, float) - np.asarray(expected, float)).mean() < 6


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_picture(kind):
    assert_looks_like(decode(saved(scene(), kind)), scene())
    assert_looks_like(decode(compact(saved(scene(), kind))), scene())


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_a_sideways_photo_is_turned_upright_once(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    data = saved(scene().transpose(Image.Transpose.ROTATE_90), kind, exif=exif.tobytes())
    assert_looks_like(decode(data), scene())
    assert_looks_like(decode(compact(data)), scene())


def test_cmyk_profiles_and_damaged_metadata():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert_looks_like(decode(saved(scene().convert("CMYK"), "JPEG")), scene())
    assert_looks_like(decode(saved(scene(), icc_profile=srgb)), scene())
    assert_looks_like(decode(saved(scene(), icc_profile=b"junk", exif=b"Exif\0\0junk")), scene())


@pytest.mark.parametrize(
    ("mode", "options"),
    [("RGBA", {}), ("LA", {}), ("P", {"transparency": 0}), ("I;16", {"transparency": 0})],
)
def test_transparency_is_white(mode, options):
    assert decode(saved(Image.new(mode, (8, 8)), **options)).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize(
    ("value", "kind"),
    [(np.uint8(128), "PNG"), (np.uint16(32896), "PNG"), (np.int32(32896), "TIFF"), (np.float32(0.502), "TIFF")],
)
def test_grey_of_any_depth_stays_grey(value, kind):
    assert decode(saved(Image.fromarray(np.full((8, 8), value)), kind)).getpixel((0, 0)) == (128, 128, 128)


def test_an_animation_gives_its_first_frame():
    assert_looks_like(decode(saved(scene(), "GIF", save_all=True, append_images=[noise(96, 64)])), scene())


@pytest.mark.parametrize("read", [decode, compact])
@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty file"),
        (b"\n<!DOCTYPE html><title>404</title>", r"not a picture \(HTML\)"),
        (b"<svg></svg>", "SVG"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 8 8\n", "not a picture"),
        (saved(noise(96, 64), "JPEG")[:2000], "^truncated"),
        (saved(noise(96, 64), "PNG")[:2000], "truncated"),
        (saved(noise(96, 64), "WEBP")[:2000], "truncated"),
    ],
    ids=["empty", "html", "svg", "eps", "jpeg", "png", "webp"],
)
def test_what_is_no_picture_has_a_reason(read, data, reason):
    with pytest.raises(BadPicture, match=reason):
        read(data)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [17_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    data = bytearray(saved(scene()))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(BadPicture, match="megapixels"):
        decode(bytes(data))


def test_read_file_reads_only_plain_files_within_the_limit(tmp_path):
    (tmp_path / "é.JPG").write_bytes(b"abc")
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", MAX_BYTES + 1)
    assert read_file(tmp_path / "é.JPG") == b"abc"
    for name, reason in [("gone.jpg", "missing"), (".", "not a file"), ("huge", "too large")]:
        with pytest.raises(BadPicture, match=reason):
            read_file(tmp_path / name)


def test_compact_keeps_small_pictures_and_shrinks_the_rest():
    small = saved(scene())
    assert compact(small) == small
    for image, size in [(noise(448, 448), (448, 448)), (scene().resize((3000, 2000)), (448, 299))]:
        kept = compact(saved(image, "JPEG", quality=100))
        assert len(kept) < 100_000
        assert decode(kept).size == size
        assert compact(kept) == kept


def test_encode_leaves_its_picture_alone():
    image = scene()
    assert decode(encode(image, 48)).size == (48, 32)
    assert image.size == (96, 64)


def test_threads_get_their_own_pictures():
    files = [saved(noise(40 + n, 40), kind) for n, kind in enumerate(FORMATS)] * 3
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(compact, files)) == [compact(file) for file in files]


@pytest.mark.filterwarnings("ignore")
@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.sampled_from([saved(scene(), kind) for kind in FORMATS]), st.floats(0, 1), st.binary(max_size=4))
def test_damaged_bytes_give_a_picture_or_a_reason(data, where, damage):
    at = int(where * len(data))
    try:
        assert decode(compact(data[:at] + damage + data[at + 2 :])).mode == "RGB"
    except BadPicture as error:
        assert 0 < len(str(error)) < 40
