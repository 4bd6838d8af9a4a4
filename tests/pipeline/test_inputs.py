"""Pictures, folders and settings as they really come."""

import json
import os
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from tests.pipeline.results import SHAPES, add_rows, content, members, run
from tests.shapes import draw, png, save, searches, write_results, write_table
from visdis.evaluation.accuracy import assess
from visdis.params import TUNABLES
from visdis.pipeline.workspace import local_hits

SETTINGS = [
    (name, value)
    for name, tunable in TUNABLES.items()
    for value in (tunable.choices[1:] if tunable.low is None else (tunable.low, tunable.high))
    if name != "training"  # fine-tuning has tests of its own
]
RINGS, GRIDS = ([(kind, number) for number in range(10, 20)] for kind in ("ring", "grid"))
DEGENERATE = {
    "one query": {"shape": RINGS[:5], "ring shape": RINGS},
    "no query": {"shape": RINGS},
    "one picture": {"shape": RINGS[:1]},
    "bags of one": {"shape": RINGS[1:3] + GRIDS[1:3], "ring shape": RINGS[:1], "grid shape": GRIDS[:1]},
    "one picture everywhere": dict.fromkeys(("shape", "ring shape", "grid shape"), RINGS[:1]),
    "the same bag everywhere": dict.fromkeys(("shape", "ring shape", "grid shape"), RINGS),
}


def assert_sound(pipeline, result):
    assert result.selection.explanation
    assert len(set(result.names)) == len(result.names)
    json.dumps(result.as_json(), allow_nan=False)
    assert np.isfinite(result.analysis.evidence.rho).all()
    assert all(np.isfinite(prediction.probabilities).all() for prediction in result.results)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.slow
def test_every_parameter_at_each_end_of_its_range_gives_a_result(pipeline, shape, subtests):
    for name, value in SETTINGS:
        with subtests.test(**{name: value}):
            assert_sound(pipeline, pipeline.run(shape.but(**{name: value})))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("case", "senses", "agreement"),
    [
        ("one query", [1, 1, 1], None),
        ("no query", [1, 0, 1], None),
        ("one picture", [0, 0, 0], None),
        ("bags of one", [0, 0, 2], None),
        ("one picture everywhere", [0, 0, 2], None),
        ("the same bag everywhere", [1, 1, 2], 0.5),
    ],
)
def test_degenerate_searches_give_the_right_senses(pipeline, own_table, case, senses, agreement):
    write_results(own_table, DEGENERATE[case])
    settings = ({}, {"preset": "literal", "collect": 50}, {"senses": DEGENERATE[case].keys() - {"shape"}})
    results = [run(pipeline, own_table, epochs=3, **options) for options in settings]
    for result in results:
        assert_sound(pipeline, result)
    assert [len(result.senses) for result in results] == senses
    accuracies = [assess(pipeline, each.request, each.analysis, each.selection.bags) for each in results]
    assert [each and each.value for each in accuracies] == [None, None, agreement]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("preset", ["default", "literal"])
def test_many_files_of_one_picture_give_a_result(pipeline, tmp_path, preset):
    rows = [(query, f"{query} {n}.png") for query in ("shape", "ring shape", "grid shape") for n in range(10)]
    for _, file in rows:
        (tmp_path / file).write_bytes(png("ring", 0))
    result = run(pipeline, write_table(tmp_path / "same.csv", ("query", "file"), rows), preset=preset)
    assert_sound(pipeline, result)
    assert sum(len(sense.kept) for sense in result.senses) <= 1


@pytest.mark.parametrize("preset", ["default", "literal"])
def test_no_results_is_explained(pipeline, tmp_path, preset):
    gone = write_table(tmp_path / "gone.csv", ("query", "file"), [("shape", "a.png"), ("ring shape", "b.png")])
    (tmp_path / "a.png").touch()
    for result in (run(pipeline, gone, preset=preset), run(pipeline, "sample", "qwxyz", preset=preset)):
        assert_sound(pipeline, result)
        assert "no usable picture" in result.selection.explanation


def test_unusable_files_are_skipped_with_their_reasons_and_change_nothing(pipeline, shape_result, own_table):
    files = {"page.jpg": b"<!DOCTYPE html>", "empty.jpg": b"", "half.png": png("ring", 0)[:300]}
    for name, data in files.items():
        own_table.with_name(name).write_bytes(data)
    add_rows(own_table, *(("ring shape", name) for name in files), ("shape", "gone.jpg"))
    result = run(pipeline, own_table)
    assert {each.file: each.reason for each in result.skipped} == {
        "page.jpg": "not a picture (HTML)",
        "empty.jpg": "empty file",
        "half.png": "truncated",
        "gone.jpg": "missing file",
    }
    assert content(result) == content(shape_result)


@pytest.mark.slow
def test_odd_formats_give_the_clean_result(pipeline, shape_result, own_table):
    exif = Image.Exif()
    exif[0x0112] = 6
    odd = {
        10: lambda image, path: image.transpose(Image.Transpose.ROTATE_90).save(path, "JPEG", exif=exif, quality=95),
        11: lambda image, path: image.convert("CMYK").save(path, "JPEG", quality=95),
        12: lambda image, path: Image.fromarray(np.asarray(image.convert("L")).astype("u2") * 257).save(path, "PNG"),
        13: lambda image, path: image.save(path, "GIF", save_all=True, append_images=[draw("junk", 0)[0]]),
        14: lambda image, path: image.convert("RGBA").save(path, "WEBP", lossless=True),
        15: lambda image, path: image.save(path, "AVIF", quality=95),
        16: lambda image, path: image.save(path, "HEIF", quality=95),
        17: lambda image, path: image.save(path, "TIFF"),
    }
    for number, write in odd.items():
        write(draw("stripe", number)[0], own_table.parent / f"images/stripe-{number}.png")
    clean, result = shape_result, run(pipeline, own_table)
    assert (result.names, result.skipped, content(result)[1]) == (SHAPES, (), content(clean)[1])
    for name, member in members(result, "stripe shape").items():
        expected = members(clean, "stripe shape")[name]
        assert member.kept == expected.kept
        assert not member.kept or member.box == pytest.approx(expected.box, abs=0.1)


def crawl(table, folder):
    for query, pictures in searches().items():
        (folder / query).mkdir(parents=True)
        for rank, picture in enumerate(pictures, start=1):
            shutil.copy(table.parent / save(table.parent, *picture), folder / query / f"{rank:06}.PNG")
    return folder


def test_a_folder_for_each_query_and_its_zip_give_the_tables_result(pipeline, shape_result, table, tmp_path):
    folder = crawl(table, tmp_path / "crawl")
    for source in (folder, shutil.make_archive(str(folder), "zip", folder)):
        assert content(run(pipeline, source)) == content(shape_result)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_a_file_name_in_an_old_encoding_is_read_and_remembered(pipeline, shape_result, table, tmp_path, embedded):
    folder = crawl(table, tmp_path / "crawl")
    odd = (folder / "grid shape/000001.PNG").rename(folder / "grid shape" / os.fsdecode(b"000001 caf\xe9.png"))
    for _ in range(2):
        result = run(pipeline, folder)
        assert content(result) == content(shape_result)
        assert pipeline.classify(result, local_hits([odd]))[0][0].sense == "grid shape"
    assert not embedded


@pytest.mark.slow
def test_a_collection_of_100_000_rows_embeds_only_what_its_queries_return(pipeline, tmp_path, embedded):
    wanted = [(save(tmp_path, kind, n), f"a {kind} shape") for kind in ("ring", "grid") for n in range(100, 106)]
    other = save(tmp_path, "dot", 100)
    rest = [(other, "some dots"), *((f"images/{n}.png", f"a boat at pier {n % 500}") for n in range(99_987))]
    result = run(pipeline, write_table(tmp_path / "captions.csv", ("file", "caption"), rest + wanted))
    assert sorted(result.names) == ["grid shape", "ring shape"]
    assert (len(embedded), result.skipped) == (len(wanted), ())
