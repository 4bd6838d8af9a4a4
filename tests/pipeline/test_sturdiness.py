"""Crashes, full disks, other processes and oversized input, each met by a real process."""

import json
import os
import signal
import struct
import subprocess
import sys
import zlib
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.marks import slow_but
from tests.pipeline.children import Child, posix_only, visdis
from tests.pipeline.results import SHAPES, add_rows, content, run
from tests.shapes import png, searches, write_results
from visdis.cli import main
from visdis.pipeline.workspace import open_pipeline
from visdis.sources.files.archive import MAX_ARCHIVE_BYTES
from visdis.store.database import transaction
from visdis.types import Correction, Edit

pytestmark = [posix_only, pytest.mark.reopens_store]

RENAME = Correction(Edit.RENAME, "ring shape", "target")
STEPS = [
    ("Reading the keyword's results", 10),
    ("Searching", 0),
    ("Matching the candidates", 10),
    ("Matching: fetching the best queries' pictures", 10),
    ("Distinguishing the queries", 0),
    ("Cleaning: training DMIL", 0),
    ("Cleaning: sorting the pictures", 0),
]


def run_until_killed(cache, moment):
    def progress(step, done, total):
        if (step, done) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    run(open_pipeline(cache, progress, allow_private=True), "commons", seed=1)


def limited(name, size, words):
    import resource

    if name == "RLIMIT_DATA":  # on top of what the libraries have taken
        size += int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    resource.setrlimit(getattr(resource, name), (size, size))
    return main(list(map(str, words)))


def assert_plain(ended, *words):
    assert (ended.code, ended.out) == (1, "")
    assert "Traceback" not in ended.err
    assert all(str(word) in ended.err.splitlines()[-1] for word in words)


@pytest.mark.slow
def test_a_kill_at_any_step_loses_no_search_or_correction(cache, web, without_synonyms):
    pipeline = open_pipeline(cache, allow_private=True)
    pipeline.store.history.correct("commons", "shape", [RENAME])
    for moment in STEPS:
        assert Child(run_until_killed, cache, moment).wait().code == -signal.SIGKILL, moment
    result = run(pipeline, "commons", seed=1)
    assert result.names == ["target", *SHAPES[1:]]
    assert list(content(result)[0].values()) == list(without_synonyms[0].values())
    asked = Counter((r.service, *r.params.items()) for r in web.log if r.service != "pictures")
    assert set(asked.values()) == {1}


@pytest.mark.parametrize("room", slow_but(100_000, [4_000, 100_000]))
def test_a_full_disk_is_one_message_and_the_next_run_goes_on(pipeline, cache, own_table, room):
    pipeline.store.history.correct(str(own_table), "shape", [RENAME])
    found = searches()
    found["grid shape"] += [("junk", 103), *(("grid", number) for number in range(100, 105))]
    words = ["run", "shape", "--source", write_results(own_table, found), "--cache", cache]
    assert_plain(Child(limited, "RLIMIT_FSIZE", room, words).wait(), cache, "cannot be written")
    result = run(pipeline, own_table)
    assert (sorted(result.names), result.skipped) == ([*SHAPES[1:], "target"], ())
    assert not list(cache.glob("pictures/*/.*"))


def test_three_processes_fill_one_cold_cache_at_once(own_table, tmp_path):
    found = {"shape": searches()["shape"][:12], **{query: searches()[query][:6] for query in SHAPES}}
    cache, table = tmp_path / "cold", write_results(own_table, found)
    children = [
        visdis("run", "shape", "--source", table, "--cache", cache, "--preset", "literal", "--json") for _ in range(2)
    ]
    pipeline = open_pipeline(cache)
    result = run(pipeline, table, preset="literal")
    assert sorted(result.names) == sorted(SHAPES)
    for ended in [child.wait() for child in children]:
        assert ended.code == 0, ended.err
        assert json.loads(ended.out)["results"] == result.as_json()["results"]
    with transaction(pipeline.store.database) as db:
        counts = [db.execute(f"SELECT count(*) FROM {name}").fetchall() for name in ("snapshots", "pages", "features")]
    assert counts == [[(1,)], [(4,)], [(30,)]]


@pytest.mark.parametrize("rot", [b"", b"rot"])
def test_damaged_stored_pictures_are_read_again_in_one_run(pipeline, shape, rot):
    result = pipeline.run(shape)
    paths = [pipeline.store.pictures.path(prediction.picture.id) for prediction in result.results[:3]]
    for path in paths:
        path.write_bytes(rot)
        with transaction(pipeline.store.database) as db:
            db.execute("DELETE FROM features WHERE picture = ?", [path.name])
    assert content(pipeline.run(shape)) == content(result)
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in paths)


@pytest.mark.slow
def test_a_model_that_cannot_be_downloaded_is_one_message(web, table, tmp_path):
    hub = {"HF_ENDPOINT": f"{web.url}/hub", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    words = [sys.executable, "-m", "visdis", "run", "shape", "--source", table]
    ended = subprocess.run(words, env=os.environ | hub | {"HF_HUB_OFFLINE": "0"}, capture_output=True, text=True)
    assert web.requests("hub")
    assert (ended.returncode, ended.stdout, "Traceback" in ended.stderr) == (1, "", False)
    assert "could not be downloaded" in ended.stderr and "Check the connection" in ended.stderr


def black_png(side):
    """A real one, of one bit a pixel: small on disk, and gigabytes once decoded."""
    packer, row = zlib.compressobj(1), bytes(1 + side // 8)
    pixels = b"".join(packer.compress(row) for _ in range(side)) + packer.flush()
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0), b"IDAT" + pixels, b"IEND")
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
@pytest.mark.slow
def test_a_picture_and_an_archive_past_the_limits_are_refused_under_a_memory_cap(cache, own_table):
    for side in (16_000, 40_000):
        own_table.with_name(f"{side}.png").write_bytes(black_png(side))
        add_rows(own_table, ("ring shape", f"{side}.png"))
    words = ["run", "shape", "--json", "--cache", cache, "--source"]
    ended = Child(limited, "RLIMIT_DATA", 800_000_000, [*words, own_table]).wait()
    assert [each["reason"] for each in json.loads(ended.out)["skipped"]] == ["too large (over 250 megapixels)"] * 2

    with ZipFile(own_table.with_name("huge.zip"), "w") as archive:
        archive.writestr("shape/1.png", png("ring", 0))
        archive.infolist()[0].file_size = MAX_ARCHIVE_BYTES + 1
    assert_plain(
        Child(limited, "RLIMIT_DATA", 800_000_000, [*words, archive.filename]).wait(), "huge.zip", "over 20 GB"
    )
    assert not list(cache.glob("uploads/*"))


@pytest.mark.slow
def test_offline_names_the_missing_model_and_asks_nobody(web, table, tmp_path):
    hub = {"HF_ENDPOINT": f"{web.url}/hub", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    words = [sys.executable, "-m", "visdis", "run", "shape", "--source", table, "--offline"]
    ended = subprocess.run(words, env=os.environ | hub | {"HF_HUB_OFFLINE": "0"}, capture_output=True, text=True)
    assert (ended.returncode, web.log) == (1, [])
    assert "facebook/dinov2-small (88 MB)" in ended.stderr
