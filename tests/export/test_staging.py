import subprocess
import sys

import pytest

from tests.export.exports import contents
from visdis.errors import VisdisError
from visdis.export import write_export
from visdis.export.dataset import DatasetOptions
from visdis.export.staging import staged
from visdis.pipeline.workspace import open_pipeline


def write(out, name, *, overwrite=False):
    with staged(out, overwrite=overwrite) as draft:
        (draft / "images").mkdir()
        (draft / "images" / name).write_text(name)


def test_an_export_is_replaced_only_on_request(out):
    out.mkdir(parents=True)
    write(out, "first")
    with pytest.raises(VisdisError, match="--overwrite"):
        write(out, "second")
    (out / "images" / ".DS_Store").touch()
    write(out, "third", overwrite=True)
    assert list(contents(out / "images")) == ["third"]
    assert list(out.parent.iterdir()) == [out]


def test_no_other_folder_or_file_is_ever_replaced(out):
    out.mkdir(parents=True)
    (out / "manifest.csv").write_text("mine")
    for place, message in ((out, "not an earlier export"), (out / "manifest.csv", "is a file")):
        with pytest.raises(VisdisError, match=message):
            write(place, "first", overwrite=True)
    assert contents(out) == {"manifest.csv": b"mine"}


def test_what_the_user_added_to_an_export_is_not_lost(out):
    write(out, "first")
    (out / "images" / "mine").touch()
    with pytest.raises(VisdisError, match="images/mine"):
        write(out, "second", overwrite=True)
    assert set(contents(out / "images")) == {"first", "mine"}


def test_two_exports_cannot_write_to_one_place(out):
    with staged(out, overwrite=False) as draft:
        with pytest.raises(VisdisError, match="Another export"):
            write(out, "second")
        (draft / "first").touch()
    assert (out / "first").exists()


def test_a_place_that_cannot_be_written_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(VisdisError, match="cannot be written"):
        write(tmp_path / "file" / "out", "first")


def test_cancelling_at_the_last_step_leaves_the_earlier_export(cache, result, out):
    def cancel(step, done, total):
        if step == "Writing the report":
            raise KeyboardInterrupt

    write(out, "first")
    before = contents(out.parent)
    with pytest.raises(KeyboardInterrupt):
        write_export(open_pipeline(cache, cancel), result, out, DatasetOptions(), overwrite=True)
    assert contents(out.parent) == before


def test_a_killed_export_leaves_no_half_and_the_next_sweeps_up(out):
    child = """
import os, pathlib, sys
from visdis.export.staging import staged
with staged(pathlib.Path(sys.argv[1]), overwrite=False) as draft:
    (draft / "half").touch()
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", child, out]).returncode == 9
    assert not out.exists()
    write(out, "first")
    assert list(out.parent.iterdir()) == [out] and not (out / "half").exists()
