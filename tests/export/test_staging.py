import csv
import subprocess
import sys

import pytest

from tests.export.exports import contents, manifest
from visdis.errors import VisdisError
from visdis.export import write_export
from visdis.export.manifest import COLUMNS, add_rows
from visdis.export.options import DatasetOptions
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
    (out / "labels").mkdir()
    (out / "labels" / "train.cache").touch()
    (out / "classifier" / "__pycache__").mkdir(parents=True)
    (out / "classifier" / "__pycache__" / "predict.cpython-311.pyc").touch()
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


def test_a_file_that_the_user_edited_is_not_replaced(out):
    write(out, "label.txt")
    (out / "images" / "label.txt").write_text("corrected")
    with pytest.raises(VisdisError, match=r"label\.txt .* was edited"):
        write(out, "label.txt", overwrite=True)
    assert contents(out / "images") == {"label.txt": b"corrected"}


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8-sig"), (";", "windows-1252"), ("\t", "utf-16")])
def test_the_users_notes_outlast_every_overwriting(out, delimiter, encoding):
    def export(**notes):
        with staged(out, overwrite=True) as draft:
            rows = [{"keyword": "bass", "file": file, "note": note} for file, note in notes.items()]
            add_rows(draft / "manifest.csv", COLUMNS, ([row.get(column) for column in COLUMNS] for row in rows))

    export(a="stored copy: missing file", b="", c="")
    export(a="stored copy: missing file", b="", c="")
    assert not list(out.glob("manifest.edited*"))
    a, b, c = manifest(out)
    with (out / "manifest.csv").open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, [*COLUMNS, "checked"], delimiter=delimiter)
        writer.writeheader()
        writer.writerows([c | {"checked": "Zoë, twice"}, a | {"reason": "mine"}, b | {"note": "blurred"}])
    edited = (out / "manifest.csv").read_bytes()
    for _ in range(2):
        export(a="", b="stored copy: missing file")
        assert [(row["file"], row["note"], row["checked"]) for row in manifest(out)] == [
            ("a", "", ""),
            ("b", "blurred | stored copy: missing file", ""),
            ("c", "", "Zoë, twice"),
        ]
        assert [file.read_bytes() for file in out.glob("manifest.edited*")] == [edited]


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
from visdis.export.manifest import COLUMNS, add_rows
from visdis.export.staging import staged
with staged(pathlib.Path(sys.argv[1]), overwrite=False) as draft:
    (draft / "half").touch()
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", child, out]).returncode == 9
    assert not out.exists()
    write(out, "first")
    assert list(out.parent.iterdir()) == [out] and not (out / "half").exists()
