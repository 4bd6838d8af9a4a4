"""One small search, saved as other tools save it."""

import io
import json
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow.parquet import write_table

from tests.pipeline.results import content, run
from tests.shapes import png, searches
from visdis.errors import VisdisError
from visdis.sources.files import shards
from visdis.sources.files.local import open_local
from visdis.sources.locations import Locations

ROWS = [(query, n, png(*picture)) for query, some in searches().items() for n, picture in enumerate(some)]


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())


def folders(root, suffixes=(".png",)):
    for query, n, data in ROWS:
        put(root / query / f"{n}{suffixes[n % len(suffixes)]}", data)
    return root


def scraped_names(root):
    return folders(root, (".jpg_large", ".jpg!d", ".php", ".pjpeg"))


def splits(root):
    for query, n, data in ROWS:
        put(root / ("train" if n < 7 else "valid") / query / f"{n}.png", data)
    return root


def imagefolder(root):
    for split in ("test", "train"):
        rows = [(f"{k}.png", query, data) for k, (query, n, data) in enumerate(ROWS) if (n < 7) == (split == "test")]
        put(root / split / "metadata.jsonl", "\n".join(json.dumps({"file_name": f, "text": q}) for f, q, _ in rows))
        for file, _, data in rows:
            put(root / split / file, data)
    return root


def gallery_dl(root):
    for k, (query, _, data) in enumerate(ROWS):
        put(root / f"{k}.jpg", data)
        put(root / f"{k}.jpg.json", json.dumps({"title": query, "tags": [], "owner": {"username": "ann"}}))
    return root


def webdataset(root):
    root.mkdir()
    for shard, start in enumerate(range(0, len(ROWS), 50)):
        with tarfile.open(root / f"{shard:05}.tar", "w") as tar:
            for k, (query, _, data) in enumerate(ROWS[start : start + 50], start):
                for suffix, part in {"jpg": data, "txt": query.encode()}.items():
                    member = tarfile.TarInfo(f"{k:09}.{suffix}")
                    member.size = len(part)
                    tar.addfile(member, io.BytesIO(part))
        put(root / f"{shard:05}_stats.json", '{"count": 50}')
    return root


def parquet(root):
    (root / "data").mkdir(parents=True)
    for shard, start in enumerate((0, 50)):
        rows = [{"image": {"bytes": data, "path": None}, "text": query} for query, _, data in ROWS[start : start + 50]]
        write_table(pa.Table.from_pylist(rows), root / f"data/train-{shard:05}-of-00002.parquet", row_group_size=20)
    return root


def archived(write, kind):
    def archive(root):
        return Path(shutil.make_archive(root, kind, write(root)))

    archive.__name__ = f"{write.__name__} in a {kind}"
    return archive


LAYOUTS = [scraped_names, splits, imagefolder, gallery_dl, webdataset, parquet]
LAYOUTS += [archived(folders, "tar"), archived(gallery_dl, "gztar"), archived(webdataset, "gztar")]


def results(source, query):
    hits = source.search("shape", query).hits
    data = dict(Locations(False).read(hits))
    return [data[hit] for hit in hits]


@pytest.mark.parametrize("write", LAYOUTS, ids=lambda write: write.__name__)
def test_every_layout_gives_each_querys_pictures_in_order(write, tmp_path, options):
    source = open_local(write(tmp_path / "saved"), replace(options, unpack_to=tmp_path / "unpacked"))
    for query in searches():
        assert results(source, query) == [data for own, _, data in ROWS if own == query]
    found = {candidate.query for each in source.query_sources("shape") for candidate in each.candidates("shape", [])}
    assert found == searches().keys() - {"shape"}
    assert source.reading("shape").summary.startswith(f"{len(ROWS)} pictures, ")


def test_shards_give_the_tables_senses_and_are_not_unpacked(pipeline, shape_result, tmp_path):
    assert content(run(pipeline, parquet(tmp_path / "saved"))) == content(shape_result)
    assert not list(pipeline.store.uploads.glob("*"))


def test_every_file_is_used_or_skipped_with_a_reason(pipeline, tmp_path):
    put(scraped_names(tmp_path / "saved") / "ring shape/99.php", "<html>Sign in</html>")
    put(tmp_path / "saved/ring shape/98.jpg", "")
    result = run(pipeline, tmp_path / "saved")
    assert result.analysis.reading == f"{len(ROWS) + 1} pictures, in 7 query folders"
    assert {each.file for each in result.skipped} == {"ring shape/99.php", "ring shape/98.jpg"}


def test_a_sidecar_gives_the_credit_and_a_broken_one_is_listed(tmp_path, options):
    put(gallery_dl(tmp_path / "a") / "90.jpg.json", '{"title": "stock shape",}')
    source = open_local(tmp_path / "a", options)
    assert {hit.creator for hit in source.search("shape", "shape").hits} == {"ann"}
    assert [each.file for each in source.reading("shape").skipped] == ["90.jpg.json"]


@pytest.mark.parametrize(
    ("layout", "how"), [("auto", "named by their captions"), ("captions", "searched by"), ("pictures", "no queries")]
)
def test_the_user_may_overrule_the_layout(tmp_path, options, layout, how):
    assert how in open_local(gallery_dl(tmp_path / "a"), replace(options, layout=layout)).reading("shape").summary


@pytest.mark.parametrize("write", [webdataset, parquet])
def test_damaged_shards_and_too_many_pictures_are_refused(write, tmp_path, options, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(VisdisError, match="hold over 60 pictures"):
        patch.setattr(shards, "MAX_PICTURES", 60)
        open_local(write(tmp_path / "a"), options).reading("shape")
    shard = max(file for file in (tmp_path / "a").rglob("*") if file.suffix in (".tar", ".parquet"))
    shard.write_bytes(shard.read_bytes()[:3000])
    with pytest.raises(VisdisError, match=f"Cannot read .*{shard.name}"):
        open_local(tmp_path / "a", options).reading("shape")


@pytest.mark.parametrize("name", ["../a.jpg", "{}/a.jpg"])
def test_a_tars_members_stay_inside(tmp_path, options, name):
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(tarfile.TarInfo(name.format(tmp_path)))
    with pytest.raises(VisdisError, match="outside"):
        open_local(tmp_path / "a.tar", replace(options, unpack_to=tmp_path / "out")).reading("shape")
    assert not list(tmp_path.rglob("*.jpg"))
