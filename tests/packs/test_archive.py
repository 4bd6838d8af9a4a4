"""The file of a pack: what it may cost to read, and what it leaves behind."""

import shutil
import subprocess
import sys
import tracemalloc
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import psutil
import pytest

import visdis
from tests.packs.released import FOLDER
from visdis.errors import VisdisError
from visdis.packs.archive import new_archive, open_archive

SMALL = FOLDER / "format-1.visdis"


@pytest.mark.parametrize("method", [ZIP_DEFLATED, ZIP_BZIP2])
def test_a_member_that_understates_its_size_is_not_inflated(tmp_path, method):
    with ZipFile(tmp_path / "a.visdis", "w", method) as pack:
        pack.writestr("pack.json", bytes(20_000_000))
        pack.getinfo("pack.json").file_size = 400
    tracemalloc.start()
    try:
        with pytest.raises(VisdisError, match="damaged"):
            open_archive(tmp_path / "a.visdis")
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_swapped_pictures_are_noticed(tmp_path):
    with ZipFile(SMALL) as old, ZipFile(tmp_path / "a.visdis", "w") as new:
        one, other, *_ = (name for name in old.namelist() if name.startswith("pictures/"))
        for name in old.namelist():
            new.writestr(name, old.read({one: other, other: one}.get(name, name)))
    with pytest.raises(VisdisError, match="not the one that was packed"):
        visdis.run("shape", tmp_path / "a.visdis")


def test_a_pack_is_not_held_open_and_its_removal_is_named(tmp_path):
    shutil.copy(SMALL, path := tmp_path / "a.visdis")
    archive = open_archive(path)
    assert archive.read("pack.json")
    assert str(path) not in [file.path for file in psutil.Process().open_files()]
    path.unlink()
    with pytest.raises(VisdisError, match="replaced or removed"):
        archive.read("pack.json")


def test_a_killed_writer_leaves_nothing(tmp_path):
    script = """if True:
        import os, pathlib, sys, visdis.packs.archive as archive
        with archive.new_archive(pathlib.Path(sys.argv[1])) as draft:
            draft.add("a", os.urandom(100_000))
            os._exit(9)
    """
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "a.visdis"]).returncode == 9
    assert not list(tmp_path.iterdir())


def test_a_kill_during_the_last_copy_hides_nothing_and_the_next_pack_sweeps_up(tmp_path):
    script = """if True:
        import os, pathlib, shutil, sys, visdis.packs.archive as archive
        shutil.copyfileobj = lambda *_: os._exit(9)
        with archive.new_archive(pathlib.Path(sys.argv[1])):
            pass
    """
    path = tmp_path / "a[1].visdis"
    path.write_bytes(b"the earlier pack")
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_bytes() == b"the earlier pack"
    assert all(file.name.startswith(path.name) for file in tmp_path.iterdir())
    with new_archive(path):
        pass
    assert list(tmp_path.iterdir()) == [path]
