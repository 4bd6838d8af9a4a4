"""Labelled sets as their publishers lay them out. No picture is read, so the files are empty."""

import json
import shutil
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import pytest

from tests.sources.files.writing import write
from visdis.api.inputs import with_source
from visdis.auditing.examine import open_set
from visdis.errors import VisdisError
from visdis.pipeline.workspace import open_pipeline


def opened(path, **choices):
    return open_set(open_pipeline(), str(path), **choices)


def read(path):
    return sorted((row.split, row.label) for row in opened(path).rows)


def by_file(path, root, **choices):
    rows = opened(path, **choices).rows
    return {Path(row.hit.location).relative_to(root).as_posix(): f"{row.split} {row.label}".strip() for row in rows}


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
        (["steam_train/1.jpg", "crash_test/1.jpg"], [("", "crash_test"), ("", "steam_train")]),
        (
            ["seg_train/seg_train/cat/1.jpg", "seg_train/seg_train/dog/1.jpg", "seg_test/seg_test/cat/1.jpg"],
            [("test", "cat"), *TRAIN],
        ),
        (["0/1.jpg", "1/1.jpg"], [("", "0"), ("", "1")]),
        (["A/1.jpg", "a/1.jpg", "-1/1.jpg", "1/1.jpg"], [("", "-1"), ("", "1"), ("", "A"), ("", "a")]),
        (
            ["train/sea_bass/1.jpg", "train/sea_bass/2.jpg", "test/Sea bass/1.jpg"],
            [("test", "sea_bass"), *[("train", "sea_bass")] * 2],
        ),
        (
            ["train/cat.0.jpg", "train/cat.1.jpg", "train/dog.0.jpg", "train/dog.1.jpg", "test1/1.jpg"],
            sorted([("test", ""), *TRAIN * 2]),
        ),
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


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.csv", "id,breed\n1,cat\n2,dog"),
        ("train.csv", "Image,Id\n1.jpg,cat\n2.jpg,dog"),
        ("train_v2.csv", "image_name,tags\n1,cat\n2,dog"),
        ("labels.csv", "My pets\n\nbreed;id\ncat;1\ndog;2\nTotal;all"),
        ("labels.csv", ",id,breed\n1,2,dog\n2,1,cat"),
        ("labels.csv", "1.jpg,cat\n2.jpg,dog"),
        ("labels.csv", "1.jpg,cat\n2.jpg,dog\n".replace(",", "\t")),
        ("train.txt", "train/1.jpg cat\ntrain/2.jpg dog"),
        ("labels.csv", "filepaths,kind\n/kaggle/input/pets/train/1.jpg,cat\nC:\\pets\\train\\2.jpg,dog"),
        ("labels.csv", "id,cat,dog\n1,1.0,0.0\n2,0.0,1.0"),
        ("labels.csv", "id,cat,dog\n1,1E+00,0E+00\n2,0E+00,1E+00"),
        ("labels.csv", "id,label,name\n1,7,cat\n2,8,dog"),
        ("labels.json", '{"1.jpg": "cat", "2.jpg": "dog"}'),
        ("labels.jsonl", '{"id": 1, "breed": "cat"}\n{"id": 2, "breed": "dog"}'),
        ("train/_classes.csv", "filename, cat, dog\n1.jpg, 1, 0\n2.jpg, 0, 1"),
    ],
)
def test_columns_are_told_by_what_they_hold(tmp_path, name, text):
    files = empty("train/1.jpg", "train/2.jpg", "test/1.jpg", "test/2.jpg", "test/3.jpg")
    root = write(tmp_path / "set", files | {name: text, "sample_submission.csv": "id,label\n3,cat"})
    named = {"train/1.jpg": "train cat", "train/2.jpg": "train dog"}
    assert by_file(root / name, root) == named
    assert by_file(root, root) == named | {f"test/{n}.jpg": "test" for n in (1, 2, 3)}


@pytest.mark.parametrize(
    "tables",
    [
        {"all.csv": "file,label,split\n1.jpg,cat,train\n2.jpg,dog,train\n3.jpg,cat,val"},
        {"all.csv": "id,Usage,kind\n1,Training,cat\n2,Training,dog\n3,Val,cat"},
        {"all.csv": "id,kind,is_val\n1,cat,False\n2,dog,False\n3,cat,True"},
        {"train.csv": "id,kind\n1,cat\n2,dog", "val.csv": "id,kind\n3,cat"},
        {"labels.csv": "id,kind\n1,cat\n2,dog\n3,cat", "meta/train.txt": "1\n2", "meta/val.txt": "3"},
    ],
)
def test_a_tables_splits_are_kept_apart(tmp_path, tables):
    root = write(tmp_path / "set", empty("part_1/1.jpg", "part_1/2.jpg", "part_2/3.jpg") | tables)
    assert list(by_file(root, root).values()) == ["train cat", "train dog", "val cat"]


def test_a_table_gives_a_flat_split_the_classes_of_the_folders(tmp_path):
    files = empty("train/n1/1.jpg", "train/n2/2.jpg", "val/images/3.jpg", "val/images/4.jpg")
    root = write(tmp_path / "set", files | {"val/val_annotations.txt": "3.jpg\tn2\t0\t9\n4.jpg\tn1\t5\t7"})
    assert by_file(root, root) == dict(zip(files, ("train n1", "train n2", "val n2", "val n1"), strict=True))


def test_a_small_table_from_another_machine(tmp_path):
    rows = "".join(f"/upload/7/{n}.jpg,{label},64{n}\n" for n, label in enumerate(("1", "1.0", "2", "2", "3")))
    root = write(tmp_path / "set", empty(*(f"img/{n}.jpg" for n in range(5))) | {"t.csv": f"at,kind,width\n{rows}"})
    assert list(by_file(root, root).values()) == list("11223")


@pytest.mark.parametrize(
    "written",
    [
        "/home/ann/pets/{label}/{name}",
        "D:\\pets\\{label}\\{name}",
        "../input/pets/{label}/{name}",
        "old/all/{name}",
        "s3://bucket/pets/{label}/{quoted}",
        "/data/upload/3/0a1b2c3d-{name}",
        "/data/local-files/?d=pets/{label}/{quoted}",
        "http://localhost:8080/data/upload/3/0a1b2c3d-{quoted}",
    ],
)
def test_paths_from_elsewhere_find_their_pictures_by_name(tmp_path, written):
    files = {f"img/{label}/my {number}.jpg": label for label in ("cat", "dog") for number in (1, 2)}
    lines = ["image,label"]
    for file, label in files.items():
        name = Path(file).name
        lines.append(f"{written.format(label=label, name=name, quoted=quote(name))},{label}")
    root = write(tmp_path / "set", empty(*files) | {"t.csv": "\n".join(lines)})
    assert by_file(root / "t.csv", root) == files


def test_a_missing_picture_is_not_taken_for_its_namesake_in_another_class(tmp_path):
    table = {"t.csv": "file,label\n/pets/cat/1.jpg,cat\n/pets/cat/2.jpg,cat\n/pets/dog/3.jpg,dog"}
    root = write(tmp_path / "set", empty("img/cat/1.jpg", "img/dog/2.jpg", "img/dog/3.jpg") | table)
    assert [Path(row.hit.location).exists() for row in opened(root / "t.csv").rows] == [True, False, True]


def test_a_dataframe_is_read_as_a_table_is():
    frame = pd.DataFrame({"where": ["1.jpg", "2.jpg"], "breed": ["cat", "dog"], "set": ["train", "test"]})
    rows = open_set(*with_source(open_pipeline(), frame)).rows
    assert [(row.split, row.label) for row in rows] == [("train", "cat"), ("test", "dog")]


def test_a_rows_own_cells_tell_which_folder_is_meant(tmp_path):
    table = {"all.csv": "id,split,label\n1,train,cat\n1,test,dog\n2,train,dog"}
    root = write(tmp_path / "set", empty("train/1.jpg", "test/1.jpg", "test/2.jpg") | table)
    rows = opened(root / "all.csv").rows
    assert [(row.hit.file, row.label) for row in rows] == [("train/1.jpg", "cat"), ("test/1.jpg", "dog"), ("2", "dog")]


def test_two_columns_that_could_hold_the_classes_are_both_named(tmp_path):
    rows = "".join(f"{n},{kind},{sex},{n}.5\n" for n, (kind, sex) in enumerate(zip("aabb", "mfmf", strict=True)))
    root = write(tmp_path / "set", empty(*(f"{n}.jpg" for n in range(4))) | {"t.csv": f"id,dx,sex,age\n{rows}"})
    with pytest.raises(VisdisError, match=r"columns dx, sex\. .*--classes-from"):
        opened(root)
    assert list(by_file(root, root, classes_from="sex").values()) == list("mfmf")
    with pytest.raises(VisdisError, match="Choose from dx, sex"):
        opened(root, classes_from="breed")


def test_two_folders_that_could_hold_the_pictures_are_both_named(tmp_path):
    root = write(
        tmp_path / "set",
        empty("day/1.jpg", "night/1.jpg", "day/2.jpg", "night/2.jpg") | {"t.csv": "id,label\n1,cat\n2,dog"},
    )
    with pytest.raises(VisdisError, match=r"day.1\.jpg or night.1\.jpg.*--picture-folder"):
        opened(root)
    assert by_file(root, root, picture_folder="night") == {"night/1.jpg": "cat", "night/2.jpg": "dog"}


def test_a_table_that_disagrees_with_the_folders_is_mentioned(tmp_path):
    table = {"t.csv": "file,label\ncat/1.jpg,old\ncat/2.jpg,young\ndog/1.jpg,old"}
    root = write(tmp_path / "set", empty("cat/1.jpg", "cat/2.jpg", "dog/1.jpg") | table)
    assert "from the folders" in opened(root).summary and '--classes-from "label"' in opened(root).warnings[0]
    assert list(by_file(root, root, classes_from="label").values()) == ["old", "young", "old"]


def test_a_picture_with_boxes_of_two_classes_has_none(tmp_path):
    table = {"t.csv": "filename,class,xmin\n1.jpg,cat,1\n1.jpg,cat,2\n2.jpg,cat,3\n2.jpg,dog,4"}
    root = write(tmp_path / "set", empty("1.jpg", "2.jpg") | table)
    assert by_file(root, root) == {"1.jpg": "cat", "2.jpg": ""}
    assert "more than one class" in opened(root).warnings[0]


@pytest.mark.parametrize(
    "files",
    [
        ["IMG_1.jpg", "IMG_2.jpg", "DSC_1.jpg", "DSC_2.jpg"],
        {
            f"{n}.jpg{end}": json.dumps(
                {"category": "flickr", "subcategory": "search", "extension": "jpg", "label": size}
            )
            for n, size in enumerate(("Large", "Original"))
            for end in ("", ".json")
        },
    ],
)
def test_cameras_and_flickrs_sizes_are_no_classes(tmp_path, files):
    with pytest.raises(VisdisError, match="no classes"):
        read(write(tmp_path / "set", files))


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
