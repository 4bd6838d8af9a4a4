import stat
import struct
from pathlib import Path
from zipfile import ZipInfo

import pytest

from tests.sources.files.writing import found, queries, zipped
from visdis.errors import VisdisError
from visdis.sources.base import SourceOptions
from visdis.sources.files import archive
from visdis.sources.files.archive import unpack
from visdis.sources.files.local import open_local


def test_a_zip_reads_as_its_folder(tmp_path):
    files = {"crawl/bass/é.jpg": "one", "crawl\\sea bass\\1.jpg": "two", "__MACOSX/crawl/._x.jpg": ""}
    (tmp_path / "shared").mkdir()
    options = SourceOptions(tmp_path / "unpacked", roots=(tmp_path / "shared",))
    source = open_local(zipped(tmp_path / "shared/a.ZIP", files), options)
    (hit,) = source.search("bass", "bass").hits
    assert (hit.file, Path(hit.location).read_text()) == ("crawl/bass/é.jpg", "one")
    assert queries(source, "bass") == ["sea bass"]


def test_the_same_content_is_unpacked_once(tmp_path):
    first = zipped(tmp_path / "a.zip", ["a.jpg"])
    (tmp_path / "b.zip").write_bytes(first.read_bytes())
    assert unpack(first, tmp_path / "out") == unpack(tmp_path / "b.zip", tmp_path / "out")
    assert len(list((tmp_path / "out").iterdir())) == 1


@pytest.mark.parametrize("name", ["../a.jpg", "a/../../a.jpg", "..\\a.jpg", "{}/a.jpg", "C:/a.jpg"])
def test_members_stay_inside(tmp_path, name):
    with pytest.raises(VisdisError, match="outside"):
        unpack(zipped(tmp_path / "a.zip", [name.format(tmp_path)]), tmp_path / "out")
    assert not list(tmp_path.rglob("*.jpg"))


def test_links_are_left_out(tmp_path):
    link = ZipInfo("link.jpg")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    folder = unpack(zipped(tmp_path / "a.zip", {link: "../../a.zip", "a.jpg": ""}), tmp_path / "out")
    assert [path.name for path in folder.iterdir()] == ["a.jpg"]


def test_a_table_inside_stays_inside(tmp_path):
    path = zipped(tmp_path / "a.zip", {"r.csv": "query,file\nbass,../other/a.jpg"})
    with pytest.raises(VisdisError, match="outside"):
        found(open_local(path, SourceOptions(tmp_path / "out")), "bass")


@pytest.mark.parametrize(("limit", "value"), [("MAX_ARCHIVE_BYTES", 5000), ("MAX_ARCHIVE_FILES", 1)])
def test_limits_come_before_unpacking(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(archive, limit, value)
    with pytest.raises(VisdisError, match="holds over"):
        unpack(zipped(tmp_path / "a.zip", {"a.jpg": "0" * 9000, "b.jpg": ""}), tmp_path / "out")
    assert not list(tmp_path.glob("out/*"))


def test_an_understated_size_leaves_nothing_behind(tmp_path):
    path = zipped(tmp_path / "a.zip", {"a.jpg": "fine", "b.jpg": "0" * 9000})
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", 9000), struct.pack("<I", 10)))
    with pytest.raises(VisdisError, match="Cannot unpack"):
        unpack(path, tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())
