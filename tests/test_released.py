"""All that programs and links can rely on since it was released, as listed in released.json."""

import inspect
import json
from operator import attrgetter
from pathlib import Path

import visdis
from visdis.cli import build_parser, main
from visdis.export.manifest import COLUMNS
from visdis.params import TUNABLES
from visdis.types import Edit

ROOT = Path(__file__).parents[1]
RELEASED = json.loads((ROOT / "tests/released.json").read_text())


def test_flags_and_their_choices():
    commands = build_parser()._subparsers._group_actions[0].choices
    for name, flags in RELEASED["flags"].items():
        assert set(flags) <= {flag for action in commands[name]._actions for flag in action.option_strings}, name
    for name, choices in RELEASED["choices"].items():
        assert set(choices) <= set(TUNABLES[name].choices), name


def test_the_python_api():
    assert set(RELEASED["all"]) <= set(visdis.__all__)
    for name, members in RELEASED["members"].items():
        assert set(members) <= set(vars(getattr(visdis, name))), name
    for name, arguments in RELEASED["arguments"].items():
        assert [
            each for each in inspect.signature(attrgetter(name)(visdis)).parameters if each in arguments
        ] == arguments


def test_pages_manifest_and_stored_corrections():
    assert set(RELEASED["pages"]) <= {page.stem.rpartition("_")[2] for page in ROOT.glob("pages/*.py")}
    assert list(COLUMNS)[: len(RELEASED["manifest"])] == RELEASED["manifest"]
    assert set(RELEASED["edits"]) <= set(Edit)


def test_json_keys(table, cache, capsys):
    flags = {"source": table, "cache": cache, "labels": table.with_name("labels.csv")}
    flags["classify"] = table.parent / "images/ring-0.png"
    main(["run", "shape", "--json", *(f"--{name}={value}" for name, value in flags.items())])
    report = json.loads(capsys.readouterr().out)
    assert report.keys() >= {"keyword", "source", "explanation", "warnings", "skipped"}
    assert report["senses"][0].keys() >= {"query", "aliases", "share", "images"}
    assert report["senses"][0]["images"][0].keys() >= {"file", "kept", "score", "box", "reason"}
    assert report["results"][0].keys() >= {"file", "sense"}
    assert report["classified"][0].keys() >= {"file", "sense", "nearest", "score", "box"}
    assert report["accuracy"].keys() >= {"aca", "interval", "senses", "pictures", "by_label"}
