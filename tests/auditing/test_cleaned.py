"""The cleaned copy has the form of the original. The findings are given, so no picture is read."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.export.exports import contents
from tests.sources.files.writing import write
from visdis.auditing.cleaned import write_cleaned
from visdis.auditing.decisions import DROP, decide, stored_decisions, with_decisions
from visdis.auditing.examine import open_set
from visdis.auditing.findings import KEYWORD, Findings, Issue
from visdis.pipeline.workspace import open_pipeline
from visdis.types import Correction, Edit

PICTURES = {f"img/{n}.jpg": f"picture {n}" for n in (1, 2, 3)}


def cleaned(source, out, homes):
    """`homes` gives a class, or None, for rows by their place."""
    labelled = open_set(pipeline := open_pipeline(), str(source))
    rows = list(labelled.rows)
    for at, home in homes.items():
        rows[at] = replace(rows[at], issue=Issue.MISLABELLED if home else Issue.OUTLIER, suggested=home)
    findings = Findings(labelled.source, tuple(rows), np.zeros((len(rows), 1)), (), labelled.form)
    write_cleaned(pipeline, findings, out)
    return findings


def texts(folder):
    return {name: data.decode() for name, data in contents(folder).items()}


def test_every_name_stays_to_the_letter(tmp_path):
    names = [
        "001.Touring_Bicycle/a_b.c.JPEG",
        "computer_mouse/web/train 1.gif",
        "-1/x.jpg",
        "1/x.jpg",
        "README",
        "a.md",
    ]
    files = {f"wrapper/{name}": name for name in names}
    cleaned(write(tmp_path / "set", files), tmp_path / "out", {})
    assert texts(tmp_path / "out/images") == files


def test_a_picture_moves_with_its_caption_and_overwrites_nothing(tmp_path):
    files = {f"{name}.{end}": name for name in ("-1/x", "-1/y", "1/x") for end in ("jpg", "txt")}
    cleaned(write(tmp_path / "set", files), tmp_path / "out", {0: "1", 1: None})
    assert texts(tmp_path / "out/images") == {
        "1/x.jpg": "1/x",
        "1/x.txt": "1/x",
        "1/x-2.jpg": "-1/x",
        "1/x-2.txt": "-1/x",
    }


def test_an_emptied_class_keeps_its_folder_and_is_named(tmp_path):
    root = write(tmp_path / "set", [f"{split}/{name}/1.jpg" for split in ("test", "train") for name in ("cat", "dog")])
    findings = cleaned(root, tmp_path / "out", {0: None})
    assert sorted(path.name for path in (tmp_path / "out/images/test").iterdir()) == ["cat", "dog"]
    assert "no picture left of cat in test" in findings.warnings[0]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("t.csv", "Pets\r\nid;breed\r\n1;chät\r\n\r\n2;dog\r\n3;dog", "Pets\r\nid;breed\r\n1;chät\r\n\r\n3;chät"),
        (
            "t.csv",
            "filename, cat, dog\n1.jpg, 1, 0\n2.jpg, 0, 1\n3.jpg, 0, 1\n",
            "filename, cat, dog\n1.jpg, 1, 0\n3.jpg, 1, 0\n",
        ),
        (
            "t.csv",
            '\ufeffid,note,label,name\n1,"a\nb",0,"x, y"\n2,c,1,z\n3, "d, ""e""",1,z\n',
            '\ufeffid,note,label,name\n1,"a\nb",0,"x, y"\n3, "d, ""e""",0,"x, y"\n',
        ),
        ("t.txt", "img/1.jpg 0\nimg/2.jpg 1\nimg/3.jpg 1\n", "img/1.jpg 0\nimg/3.jpg 0\n"),
        ("t.json", '{"1.jpg": 0, "2.jpg": 1, "3.jpg": 1}', '{"1.jpg": 0, "3.jpg": 0}'),
        ("t.jsonl", '{"id":1,"y":0}\n{"id":2,"y":1}\n{"id":3,"y":1}\n', '{"id":1,"y":0}\n{"id": 3, "y": 0}\n'),
    ],
)
@pytest.mark.parametrize("whole", [True, False])
def test_a_table_comes_back_less_the_rows(tmp_path, name, before, after, whole):
    (write(tmp_path / "set", PICTURES) / name).write_bytes(before.encode())
    source = tmp_path / "set" / ("" if whole else name)
    cleaned(source, tmp_path / "out", {1: None, 2: open_set(open_pipeline(), str(source)).rows[0].label})
    assert texts(tmp_path / "out/images") == {name: after, "img/1.jpg": "picture 1", "img/3.jpg": "picture 3"}


@pytest.mark.parametrize(("suffix", "kind"), [("xlsx", "excel"), ("parquet", "parquet")])
def test_other_formats_keep_their_types(tmp_path, suffix, kind):
    frame = pd.DataFrame({"id": [1, 2, 3], "label": [5, 6, 6], "weight": [0.5, 1.5, 2.5]})
    getattr(frame, f"to_{kind}")(write(tmp_path / "set", PICTURES) / f"t.{suffix}", index=False)
    cleaned(tmp_path / "set", tmp_path / "out", {1: None, 2: "5"})
    after = getattr(pd, f"read_{kind}")(tmp_path / f"out/images/t.{suffix}")
    assert after.to_dict("list") == {"id": [1, 3], "label": [5, 5], "weight": [0.5, 2.5]}


def test_a_table_follows_a_picture_into_its_new_folder(tmp_path):
    table = {"train.txt": "cat/1.jpg 0\ndog/1.jpg 1\ndog/2.jpg 1\n"}
    root = write(tmp_path / "set", {f"images/{name}.jpg": name for name in ("cat/1", "dog/1", "dog/2")} | table)
    cleaned(root, tmp_path / "out", {1: "cat"})
    after = texts(tmp_path / "out/images")
    assert (after["train.txt"], after["images/cat/1-2.jpg"]) == ("cat/1.jpg 0\ncat/1-2.jpg 0\ndog/2.jpg 1\n", "dog/1")


def test_a_flat_split_beside_folders_stays_flat(tmp_path):
    files = dict.fromkeys(("train/a/1.jpg", "train/b/2.jpg", "val/3.jpg"), "") | {"val/t.txt": "3.jpg\ta\n"}
    cleaned(write(tmp_path / "set", files), tmp_path / "out", {0: "b"})
    assert texts(tmp_path / "out/images") == files | {"val/t.txt": "3.jpg\tb\n"}


def test_a_class_in_a_files_name_or_its_sidecar_is_changed_there(tmp_path):
    cleaned(write(tmp_path / "a", ["cat.1.jpg", "cat.2.jpg", "dog.3.jpg", "dog.4.jpg"]), tmp_path / "a2", {0: "dog"})
    assert sorted(texts(tmp_path / "a2/images")) == ["cat.2.jpg", "dog.1.jpg", "dog.3.jpg", "dog.4.jpg"]
    files = {"1.jpg": "", "1.json": '{"label": "cat", "n": 1}', "2.jpg": "", "2.json": '{"label": "dog", "n": 2}'}
    cleaned(write(tmp_path / "b", files), tmp_path / "b2", {0: "dog"})
    assert texts(tmp_path / "b2/images") == files | {"1.json": '{"label": "dog", "n": 1}'}


def test_cocos_annotations_follow_their_pictures(tmp_path):
    document = {
        "images": [{"id": n, "file_name": f"img/{n}.jpg"} for n in (1, 2, 3)],
        "annotations": [{"image_id": n, "category_id": 7 + (n > 1)} for n in (1, 2, 3)],
        "categories": [{"id": 7, "name": "cat"}, {"id": 8, "name": "dog"}],
    }
    cleaned(write(tmp_path / "set", PICTURES | {"t.json": json.dumps(document)}), tmp_path / "out", {1: None, 2: "cat"})
    after = json.loads((tmp_path / "out/images/t.json").read_text())
    assert after["images"] == document["images"][::2]
    assert after["annotations"] == [{"image_id": 1, "category_id": 7}, {"image_id": 3, "category_id": 7}]


def test_parquet_shards_come_back_as_shards(tmp_path):
    rows = [{"image": {"bytes": bytes([n]), "path": None}, "kind": int(n > 0)} for n in range(3)]
    about = {"huggingface": json.dumps({"info": {"features": {"kind": {"names": ["cat", "dog"]}}}})}
    (tmp_path / "set/data").mkdir(parents=True)
    parquet.write_table(pa.Table.from_pylist(rows, metadata=about), tmp_path / "set/data/test-00000-of-00001.parquet")
    findings = cleaned(tmp_path / "set", tmp_path / "out", {1: None, 2: "cat"})
    assert [(row.split, row.label) for row in findings.rows] == [("test", "cat"), ("test", "dog"), ("test", "dog")]
    after = parquet.read_table(tmp_path / "out/images/data/test-00000-of-00001.parquet")
    assert after.to_pylist() == [rows[0], rows[2] | {"kind": 0}] and b"huggingface" in after.schema.metadata


def test_a_row_for_a_missing_file_empties_no_class(tmp_path):
    table = {"t.csv": "file,label\ntrain/1.jpg,cat\ntrain/2.jpg,dog\ngone.jpg,cat"}
    root = write(tmp_path / "set", {"train/1.jpg": "", "train/2.jpg": ""} | table)
    assert not cleaned(root, tmp_path / "out", {2: None}).warnings


def unexamined(root):
    """Return a set's findings with no issues, in which each file's text stands for its picture's id."""
    labelled = open_set(open_pipeline(), str(root))
    rows = tuple(replace(row, picture=Path(row.hit.location).read_text()) for row in labelled.rows)
    return Findings(labelled.source, rows, np.zeros((len(rows), 1)), ())


def labels_after_decisions(findings):
    reviewed = with_decisions(findings, stored_decisions(open_pipeline().store.history, findings))
    return [row.cleaned_label for row in reviewed.rows]


def test_a_decision_that_an_earlier_release_stored_finds_its_file_and_folder(tmp_path):
    findings = unexamined(write(tmp_path / "set", {"sea_bass/1.jpg": "a bass", "cod/1.jpg": "another"}))
    decisions = [Correction(Edit.LABEL, row.hit.file, "sea bass") for row in findings.rows]
    open_pipeline().store.history.correct(findings.source, KEYWORD, decisions)
    assert labels_after_decisions(findings) == ["sea_bass", "sea_bass"]


def test_decisions_follow_their_pictures_into_another_upload(tmp_path):
    files = {"cat/1.jpg": "first", "cat/2.jpg": "second", "cat/3.jpg": "first", "dog/4.jpg": "fourth"}
    before = unexamined(write(tmp_path / "pets", files))
    history = open_pipeline().store.history
    decide(history, before, before.rows[:2], DROP)
    decide(history, before, before.rows[3:], "cat")
    files["cat/2.jpg"] = "a replacement"
    after = unexamined(write(tmp_path / "pets (1)", {f"wrapper/{name}": text for name, text in files.items()}))
    assert labels_after_decisions(after) == [None, "cat", "cat", "cat"]
