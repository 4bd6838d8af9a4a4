"""Where a photo was taken stays out of exports and packs."""

import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from tests.shapes import scene
from visdis.export.copies import Copy
from visdis.images.decode import compact, decode, shrink
from visdis.images.metadata import without_metadata

PLACE = b"Secret Street"
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def photo(kind, orientation=1, **options):
    """It names its place wherever cameras, phones and editors do."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = orientation, "Ann"
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (51.0, 30.0, 7.0), ExifTags.GPS.GPSMapDatum: PLACE.decode()}
    xmp = b'<x:xmpmeta exif:GPSAreaInformation="%s"/>' % PLACE
    texts = PngImagePlugin.PngInfo()
    texts.add_itxt("XML:com.adobe.xmp", xmp)
    buffer, image = io.BytesIO(), scene(0).resize((64, 48))
    image.save(buffer, kind, exif=exif, xmp=xmp, comment=PLACE, pnginfo=texts, icc_profile=PROFILE, **options)
    video = b"ftypmp42" + PLACE if kind == "JPEG" else b""
    return buffer.getvalue() + video


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF"])
def test_neither_an_export_nor_a_pack_tells_the_place(kind, orientation):
    data = photo(kind, orientation)
    assert PLACE in data
    for copy in (Copy(data).as_file()[0], shrink(compact(data))):
        assert PLACE not in copy and ExifTags.IFD.GPSInfo not in Image.open(io.BytesIO(copy)).getexif()
        assert decode(copy).size == decode(data).size


@pytest.mark.parametrize(
    ("kind", "options"), [("JPEG", {}), ("JPEG", {"progressive": True, "restart_marker_rows": 1}), ("PNG", {})]
)
def test_the_pixels_the_colour_profile_and_the_author_stay(kind, options):
    data = photo(kind, 6, **options)
    bare = without_metadata(data)
    assert np.array_equal(decode(bare), decode(data))
    image = Image.open(io.BytesIO(bare))
    assert (image.info["icc_profile"], image.getexif()[ExifTags.Base.Artist]) == (PROFILE, "Ann")
    assert without_metadata(bare) == bare
