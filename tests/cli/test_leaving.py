"""export, diff, batch and cache, as a user types them."""

import json
import shutil

import pytest
from torchvision.datasets import ImageFolder

from tests.export.exports import manifest
from tests.shapes import save, searches, write_table
from visdis.cli import main


@pytest.fixture
def visdis(cache, capsys):
    """Runs a command on the warm cache. Gives its exit code, output and messages."""

    def run(*words):
        code = main([*map(str, words), "--cache", str(cache)])
        return code, *capsys.readouterr()

    return run


def test_export_writes_all_three_and_asks_before_replacing_them(visdis, table, tmp_path):
    command = "export", "shape", "--source", table, "--out", tmp_path / "out"
    exported, licences = visdis(*command)[1].splitlines()[-2:]
    assert "Exported 3 senses" in exported
    assert licences == f"Licences: not stated ({len(ImageFolder(tmp_path / 'out/images'))})."
    assert {"images", "manifest.csv", "classifier", "report.html"} < {p.name for p in (tmp_path / "out").iterdir()}
    code, _, message = visdis(*command)
    assert code == 1 and "--overwrite" in message
    cropped = "--crop", "--boxes", "saliency"
    export = json.loads(visdis(*command, "--overwrite", *cropped, "--test-share", 0.2, "--json")[1])["export"]
    assert export["tests"] == len(ImageFolder(tmp_path / "out/images/test"))


def test_diff_of_two_sources(visdis, table):
    command = "diff", "shape", "--source", table, "--against", table.with_name("later.csv")
    changes = json.loads(visdis(*command, "--json")[1])
    assert (changes["arrived"], changes["left"], changes["grew"]) == (["dot shape"], ["grid shape"], [])
    assert ["left", "grid", "shape", "30%", "0%"] in [line.split() for line in visdis(*command)[1].splitlines()]


@pytest.mark.slow
def test_diff_of_stored_searches(visdis, table, tmp_path):
    folder = shutil.copytree(table.parent, tmp_path / "source")
    source = "--source", folder / "results.csv"
    visdis("run", "shape", *source)
    assert "only one stored search" in visdis("diff", "shape", *source)[2]
    (folder / "later.csv").replace(folder / "results.csv")
    visdis("run", "shape", *source)
    shutil.rmtree(folder / "images")  # the old search needs only the store
    assert json.loads(visdis("diff", "shape", *source, "--json")[1])["left"] == ["grid shape"]
    new, old, _ = (each["snapshot"] for each in json.loads(visdis("diff", "Shape", "--list", "--json")[1])["snapshots"])
    assert json.loads(visdis("diff", "shape", "--snapshots", new, old, "--json")[1])["left"] == ["dot shape"]
    assert "no stored search 999" in visdis("diff", "shape", "--snapshots", old, 999)[2]


@pytest.mark.slow
@pytest.mark.reopens_store
def test_batch_goes_on_past_a_failure_and_redoes_nothing(visdis, tmp_path):
    rows = [
        (keyword, query.replace("shape", keyword), save(tmp_path, *picture))
        for keyword in ("shape", "form")
        for query, pictures in searches().items()
        for picture in pictures
    ]
    source = "--source", write_table(tmp_path / "both.csv", ("keyword", "query", "file"), rows)
    (tmp_path / "first.txt").write_text("shape\n")
    (tmp_path / "all.txt").write_text("shape\nunknown\nForm\n")
    code, table, messages = visdis("batch", tmp_path / "first.txt", *source)
    assert code == 0 and "grid shape" in table and "Reading the keyword's results" in messages

    code, output, messages = visdis("batch", tmp_path / "all.txt", *source, "--out", tmp_path / "out", "--json")
    shape, unknown, form = json.loads(output)["keywords"]
    assert code == 1 and 'no results for "unknown"' in unknown["error"]
    assert "Reading the keyword's results" not in messages.partition("2 of 3")[0]
    assert len(ImageFolder(tmp_path / "out/images").classes) == 6
    assert sum(row["kept"] == "true" for row in manifest(tmp_path / "out")) == shape["kept"] + form["kept"]


@pytest.mark.reopens_store
def test_cache_lists_cleans_and_forgets(visdis):
    def listed():
        return json.loads(visdis("cache", "--json")[1])["keywords"]

    [before] = listed()
    assert before["recomputable"] > 0 and "shape" in visdis("cache")[1]
    assert "holds nothing" in visdis("cache", "clean", "shapes")[2]
    assert "Name the keyword" in visdis("cache", "forget")[2]
    assert json.loads(visdis("cache", "clean", "Shape", "--json")[1])["freed"] > before["recomputable"] / 2
    assert listed() == [before | {"recomputable": 0}]
    visdis("cache", "forget", "shape")
    assert listed() == []
