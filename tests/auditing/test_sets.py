"""Labelled sets as their publishers lay them out. No picture is read, so the files are empty."""

import json
import shutil

import pytest

from tests.sources.files.writing import write
from visdis.auditing.examine import open_set
from visdis.errors import VisdisError
from visdis.pipeline.workspace import open_pipeline


def read(path):
    rows = open_set(open_pipeline(path.with_name("cache")), str(path)).rows
    return sorted((row.split, row.label) for row in rows)


TRAIN = [("train", "cat"), ("train", "dog")]
PLAIN = [("", "cat"), ("", "dog")]


def empty(*names):
    return dict.fromkeys(names, "")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["train/cat/1.jpg", "train/dog/1.jpg", "test/1.jpg"], [("test", ""), *TRAIN]),
        (["train/train/1.jpg", "train/bus/1.jpg"], [("train", "bus"), ("train", "train")]),
        (["train/1.jpg", "bus/1.jpg"], [("", "bus"), ("", "train")]),
        (["steam_train/1.jpg", "crash_test/1.jpg"], [("", "crash test"), ("", "steam train")]),
        (
            ["seg_train/seg_train/cat/1.jpg", "seg_train/seg_train/dog/1.jpg", "seg_test/seg_test/cat/1.jpg"],
            [("test", "cat"), *TRAIN],
        ),
        (["0/1.jpg", "1/1.jpg"], [("", "0"), ("", "1")]),
        (empty("train/1.jpg", "train/2.jpg", "test/3.jpg") | {"train.csv": "image,label\n1.jpg,cat\n2.jpg,dog"}, PLAIN),
        (
            empty("train/1.jpg", "valid/1.jpg")
            | {
                "train/_annotations.csv": "filename,class\n1.jpg,cat",
                "valid/_annotations.csv": "filename,class\n1.jpg,dog",
            },
            [("train", "cat"), ("valid", "dog")],
        ),
        (
            empty("cat/1.jpg", "dog/1.jpg") | {"metadata.csv": "file_name,text\ncat/1.jpg,asleep\ndog/1.jpg,awake"},
            PLAIN,
        ),
        (
            empty("00000/1.jpg", "00001/2.jpg")
            | {"00000/1.json": json.dumps({"label": "cat"}), "00001/2.json": json.dumps({"label": "dog"})},
            PLAIN,
        ),
    ],
)
def test_splits_are_told_from_classes(tmp_path, files, expected):
    assert read(write(tmp_path / "set", files)) == expected


def test_a_tables_paths_may_start_in_the_folder_of_its_name(tmp_path):
    root = write(tmp_path / "set", empty("train_images/1.jpg") | {"train.csv": "image,label\n1.jpg,cat"})
    [row] = open_set(open_pipeline(tmp_path / "cache"), str(root / "train.csv")).rows
    assert row.hit.location == str(root / "train_images/1.jpg")


def test_splits_alone_are_no_classes(tmp_path):
    with pytest.raises(VisdisError, match="no classes"):
        read(write(tmp_path / "set", ["train/images/1.jpg", "valid/images/1.jpg"]))


@pytest.mark.parametrize(
    "tars",
    [
        {"photos": ["photos/cat/1.jpg", "photos/dog/1.jpg"]},
        {"cat": ["1.jpg"], "dog": ["1.jpg"]},
        {
            "0": {
                "1.jpg": "",
                "1.cls": "0",
                "1.json": '{"query": "cat"}',
                "2.jpg": "",
                "2.cls": "1",
                "2.json": '{"query": "dog"}',
            }
        },
    ],
)
def test_a_folder_of_tars(tmp_path, tars):
    for name, files in tars.items():
        shutil.make_archive(tmp_path / "set" / name, "tar", write(tmp_path / name, files))
    assert read(tmp_path / "set") == PLAIN
