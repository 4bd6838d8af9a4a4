import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.pipeline.results import SHAPES
from tests.shapes import png, searches
from visdis.cli import build_parser, flags, main
from visdis.params import Params
from visdis.types import Request


@pytest.fixture
def visdis(capsys, cache):
    """Gives the exit status, the standard output and the standard error."""

    def call(*words):
        return main([*map(str, words), "--cache", str(cache)]), *capsys.readouterr()

    return call


def test_json_is_one_object_with_the_documented_keys(visdis, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("new").mkdir()
    for name, data in {"a.png": png("grid", 0), "b.png": png("junk", 0), "c.jpg": b"<html>"}.items():
        Path("new", name).write_bytes(data)
    code, out, _ = visdis("run", " Shape ", "--source", table, "--classify", "new", "--json")
    report = json.loads(out)
    assert (code, report["keyword"]) == (0, "shape")
    assert [sense["query"] for sense in report["senses"]] == SHAPES
    ring = report["senses"][0]
    assert report["complete"] and len({sense["id"] for sense in report["senses"]}) == 3
    assert ring["aliases"] == ["round shape"]
    found = searches()["ring shape"] + searches()["round shape"] + [("ring", n) for n in range(8)]
    assert {image["file"] for image in ring["images"]} == {f"images/{kind}-{number}.png" for kind, number in found}
    for image in ring["images"]:
        x0, y0, x1, y1 = image["box"]
        assert 0 <= x0 < x1 <= 1 and 0 <= y0 < y1 <= 1
        assert (type(image["kept"]), type(image["score"])) == (bool, float)
    assert report["results"][0] == {"file": "images/ring-0.png", "sense": "ring shape"}
    assert report["results"][-1] == {"file": "images/junk-2.png", "sense": None}
    grid, junk = report["classified"]
    assert grid.keys() == junk.keys() >= {"file", "sense", "nearest", "score", "box"}
    assert (Path(grid["file"]), grid["sense"]) == (Path("new/a.png"), "grid shape")
    assert junk["sense"] is None and junk["nearest"] in SHAPES
    assert report["skipped"] == [{"file": str(Path("new/c.jpg")), "reason": "not a picture (HTML)"}]


def test_the_table_shows_the_given_senses_and_their_aca(visdis, table):
    senses, labels = "ring shape, grid shape", table.with_name("labels.csv")
    code, out, _ = visdis("run", "shape", "--source", table, "--senses", senses, "--labels", labels)
    assert code == 0
    assert all(text in out for text in ("2 visual senses, as given", "12 of 13", "none of these", "on 12 labelled"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([" "], "keyword is empty"),
        (["x" * 201], "200 characters"),
        (["glass", "--source", "flikr"], "no source 'flikr'"),
        (["glass", "--source", "no/such.csv"], "no readable file"),
        (["glass", "--alpha", "2"], "alpha must be a number from 0.2 to 0.8"),
        (["glass", "--alpha", "nan"], "alpha must be"),
        (["glass", "--backbone", "vit"], "no backbone 'vit'"),
        (["glass", "--classify", "absent.jpg"], "no file or folder absent.jpg"),
        (["glass", "--labels", "absent.csv"], "absent.csv"),
        (["glass", "--source", "./[red]\x1b[2J"], "[red]\ufffd[2J"),
    ],
)
def test_a_fault_of_the_input_is_one_plain_message_before_any_picture_is_read(visdis, words, message):
    code, out, err = visdis("run", *words, "--json")
    assert (code, out, len(err.splitlines())) == (1, "", 1)
    assert err.startswith("visdis: ") and message in err


def test_a_cache_that_is_a_file_is_one_plain_message(capsys, table):
    assert main(["run", "glass", "--cache", str(table)]) == 1
    assert "cannot be written" in capsys.readouterr().err


def test_again_starts_a_snapshot(visdis, pipeline, table):
    assert visdis("run", "shape", "--source", table, "--again")[0] == 0
    assert len(pipeline.store.searches.snapshots("shape")) == 2


def test_a_web_run_tells_its_cost_first_and_check_tells_what_works(visdis, web, monkeypatch):
    code, out, err = visdis("run", "shape", "--source", "google", "--allow-private", "--json")
    assert (code, len(json.loads(out)["senses"])) == (0, 3)
    assert "up to 8 calls of your google quota" in err and 0 < len(web.requests("serpapi")) <= 8
    web.catalogue["bass"] = web.catalogue["shape"]
    monkeypatch.setenv("FLICKR_API_KEY", "wrong")
    code, out, _ = visdis("check", "commons", "flickr", "--allow-private")
    assert (code, [line.partition(".")[0] for line in out.splitlines()]) == (1, ["commons: works", "flickr: fails"])


@pytest.mark.parametrize("keyword", ["it's $HOME", "-x"])
def test_the_shown_command_makes_the_same_request(pipeline, table, keyword):
    params = Params(alpha=0.7, strictness=0, pooling="log")
    request = Request(keyword, str(table), params, senses=("a b", "c"), queries=("-d", "e; f"))
    args = build_parser().parse_args(shlex.split(request.command(Params()))[1:])
    assert flags.request_from(args, pipeline, args.keyword) == request


def test_help_waits_for_no_heavy_library():
    words = [sys.executable, "-X", "importtime", "-m", "visdis", "run", "--help"]
    ended = subprocess.run(words, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "--alpha" in ended.stdout and "visdis.cli" in imported
    assert not imported & {"torch", "transformers", "cvxpy", "sklearn", "streamlit", "duckdb", "pandas"}
