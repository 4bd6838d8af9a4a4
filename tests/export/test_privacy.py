"""What is made to be passed on tells neither where a photo was taken nor where the user's files lie."""

import shutil
from zipfile import ZipFile

import pytest
from PIL import ExifTags, Image
from pyarrow.parquet import read_table

from tests.export.exports import manifest
from visdis.export import write_export
from visdis.export.options import DatasetOptions
from visdis.params import FORMATS
from visdis.pipeline.packing import write_pack
from visdis.pipeline.workspace import make_request, open_pipeline

PLACE = "Secret Street"


@pytest.fixture(scope="module")
def home(table, warm_cache, tmp_path_factory):
    """A folder with a cache, and with the shapes as pictures that have a GPS position."""
    folder = tmp_path_factory.mktemp("home")
    shutil.copytree(warm_cache, folder / "cache")
    shutil.copytree(table.parent, folder / "photos")
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSAreaInformation: PLACE.encode()}
    for file in folder.glob("photos/images/*.png"):
        Image.open(file).copy().save(file, exif=exif)
        assert PLACE.encode() in file.read_bytes()
    return folder


@pytest.fixture(scope="module")
def run(home):
    pipeline = open_pipeline(home / "cache")
    request = make_request(pipeline, "shape", home / "photos/results.csv", labels=home / "photos/labels.csv")
    return pipeline, pipeline.run(request)


def content_of(file):
    if file.suffix == ".parquet":  # which is compressed
        return repr(read_table(file).to_pylist()).encode()
    return file.read_bytes()


def leaks(contents, home):
    """Return the names of the contents that hold the place or the folder's path."""
    return [name for name, data in contents.items() if PLACE.encode() in data or str(home).encode() in data]


@pytest.mark.parametrize("format", FORMATS)
def test_no_file_of_an_export_holds_a_position_or_a_path(run, home, out, format):
    write_export(*run, out, DatasetOptions(format=format, boxes="saliency"))
    assert any(row["path"] for row in manifest(out))
    assert leaks({file: content_of(file) for file in out.rglob("*") if file.is_file()}, home) == []


def test_no_member_of_a_pack_holds_a_position_or_a_path(run, home, tmp_path):
    pipeline, result = run
    assert write_pack(pipeline, [result.request], tmp_path / "shape.visdis", whole_range=False) > 0
    with ZipFile(tmp_path / "shape.visdis") as pack:
        assert leaks({name: pack.read(name) for name in pack.namelist()}, home) == []
