"""A pack gives its run back on a machine that has nothing else."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import visdis
from tests.marks import slow_but
from tests.model.clouds import examples
from tests.packs.released import FOLDER
from tests.pipeline.results import SHAPES, run
from tests.shapes import png
from tests.store.released import assert_anchored_corrections_apply
from visdis.cli import main
from visdis.errors import VisdisError
from visdis.packs import archive
from visdis.packs.runs import add_run, read_run
from visdis.pipeline.packing import write_pack
from visdis.pipeline.packing.cost import cost_of_range
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.types import Edit

SMALL = FOLDER / "format-1.visdis"


def decisions(result):
    kept = {sense.name: {m.picture.hit.file for m in sense.kept} for sense in result.senses}
    return kept, [(each.picture.hit.file, each.sense) for each in result.results]


@pytest.fixture(scope="module")
def packed(warm_cache, table, tmp_path_factory):
    """The pipeline that packed "shape" with its labels, and the pack."""
    folder = tmp_path_factory.mktemp("packed")
    pipeline = open_pipeline(shutil.copytree(warm_cache, folder / "cache"))
    request = make_request(pipeline, "shape", table, labels=table.with_name("labels.csv"))
    write_pack(pipeline, [request], folder / "talk.visdis")
    return pipeline, folder / "talk.visdis"


@pytest.mark.parametrize(
    "settings",
    slow_but({"top_n": 2, "probes": 9}, [{}, {"alpha": 0.2, "beta": 10}, {"top_n": 2, "probes": 9}, {"probes": 1}]),
)
def test_the_same_settings_give_the_same_senses(packed, table, tmp_path, settings):
    pipeline, pack = packed
    original = run(pipeline, table, labels=table.with_name("labels.csv"), **settings)
    assert decisions(run(open_pipeline(tmp_path), pack, **settings)) == decisions(original)


@pytest.mark.slow
def test_only_a_new_picture_needs_a_model(packed, tmp_path):
    bare = os.environ | {"HF_HOME": str(tmp_path / "models"), "HF_HUB_CACHE": str(tmp_path / "models")}
    command = [sys.executable, "-X", "importtime", "-m", "visdis", "run", "shape", "--source", packed[1], "--offline"]
    opened = subprocess.run([*command, "--json"], env=bare, capture_output=True, text=True, check=True)
    report = json.loads(opened.stdout)
    assert [sense["query"] for sense in report["senses"]] == SHAPES and report["accuracy"]["aca"] == 1
    assert " torch\n" not in opened.stderr and " numpy\n" in opened.stderr
    (tmp_path / "new.png").write_bytes(png("ring", 77))
    refused = subprocess.run([*command, "--classify", tmp_path / "new.png"], env=bare, capture_output=True, text=True)
    assert refused.returncode == 1 and "dinov2-small" in refused.stderr.splitlines()[-1]


def test_with_a_model_a_pack_sorts_new_pictures(packed):
    assert list(visdis.run("shape", packed[1]).classify(png("grid", 77))["sense"]) == ["grid shape"]


def test_a_pack_names_no_path_of_its_machine(packed, table):
    with ZipFile(packed[1]) as pack:
        texts = b"".join(pack.read(name) for name in pack.namelist() if name.endswith(".json"))
    assert b"images/ring-0.png" in texts and table.parent.name.encode() not in texts


@pytest.mark.parametrize("spelled", ["{}", "file://{}"])
def test_labels_with_whole_paths_and_one_name_stay_apart(pipeline, table, tmp_path, spelled):
    rows = ["file,sense"]
    for kind in ("ring", "grid"):
        (file := tmp_path / f"private-{kind}.d" / "1.png").parent.mkdir()
        file.write_bytes(png(kind, 1))
        rows.append(f"{spelled.format(file)},{kind}")
    (labels := tmp_path / "labels.csv").write_text("\n".join(rows))
    write_pack(
        pipeline, [make_request(pipeline, "shape", table, labels=labels)], tmp_path / "a.visdis", whole_range=False
    )
    known = run(pipeline, tmp_path / "a.visdis").analysis.labels
    assert [(picture.hit.file, label) for picture, label in known] == [("1.png", "ring"), ("1.png", "grid")]


def test_corrections_travel(cache, table, tmp_path):
    found = visdis.run("shape", table, cache=cache).correct(
        rename={"ring shape": "target"}, drop=["images/grid-10.png"]
    )
    main(["pack", "shape", f"--source={table}", f"--cache={cache}", f"--out={tmp_path / 'a.visdis'}"])
    opened = visdis.run("shape", tmp_path / "a.visdis")
    assert list(opened.senses["sense"]) == list(found.senses["sense"]) and "target" in set(opened.senses["sense"])
    assert opened.pictures.set_index("file")["reason"]["images/grid-10.png"] == "you dropped it"


def test_the_cost_comes_first_and_a_run_as_it_stands_states_its_limits(cache, table, tmp_path, capsys):
    out = tmp_path / "a.visdis"
    command = ["pack", "shape", f"--source={table}", f"--cache={cache}", f"--out={out}", "--top-n=2"]
    assert not main(command) and "needs up to" in capsys.readouterr().err
    assert main(command) and "--overwrite" in capsys.readouterr().err
    assert not main([*command, "--overwrite", "--as-it-stands"])
    assert "holds the pictures for N at 2 and I(tq)" in " ".join(capsys.readouterr().err.split())
    with pytest.raises(VisdisError, match="holds top_n only 2"):
        visdis.run("shape", out, top_n=3)


def test_the_estimate_is_within_a_factor_of_two(pipeline, shape, tmp_path):
    estimate = int(cost_of_range(pipeline, [shape]).split("up to ")[1].split()[0].replace(",", ""))
    assert 0.5 < estimate / write_pack(pipeline, [shape], tmp_path / "a.visdis") < 2


@pytest.mark.slow
def test_one_pack_holds_several_keywords(tmp_path):
    assert not main(["pack", "bow", "wheel", "--as-it-stands", f"--out={tmp_path / 'two.visdis'}"])
    for keyword in ("bow", "wheel"):
        original = visdis.run(keyword)
        for _ in range(2):  # the second time, its candidates come from the store
            opened = visdis.run(keyword, tmp_path / "two.visdis")
            assert opened.senses.equals(original.senses) and opened.queries.equals(original.queries)
    with pytest.raises(VisdisError, match="Its keywords: bow, wheel"):
        visdis.run("glass", tmp_path / "two.visdis")


@pytest.mark.parametrize("pack", sorted(FOLDER.glob("format-*.visdis")), ids=lambda path: path.stem)
def test_a_pack_of_each_released_format_opens_whole(pack, tmp_path):
    result = run(open_pipeline(tmp_path), pack)
    assert sorted(result.names) == ["grid shape", "target"]
    assert len(result.request.corrections) == 7 and len(result.analysis.labels) == 1
    assert [each.reason for each in result.skipped] == ["HTTP 404"]
    assert {picture.hit.creator for picture in result.analysis.results} == {"Ann & Bo"}


def test_a_packs_corrections_of_format_1_are_converted_by_its_first_run(tmp_path):
    def unconverted(result):
        return [each.edit for each in result.request.corrections if each.senses and not each.anchors]

    first, second = (run(open_pipeline(tmp_path), SMALL) for _ in range(2))
    assert unconverted(first) == [Edit.RENAME, Edit.MERGE, Edit.DROP_SENSE, Edit.PLACE]
    assert unconverted(second) == [Edit.MERGE, Edit.DROP_SENSE]  # which wait for senses that these results lack
    assert decisions(second) == decisions(first) and second.selection.applied == first.selection.applied
    assert not open_pipeline(tmp_path).store.history.corrections(str(SMALL), "shape")


def test_a_released_packs_corrections_find_the_groups_that_they_were_anchored_to(tmp_path):
    assert_anchored_corrections_apply(run(open_pipeline(tmp_path), FOLDER / "anchored-2.visdis"))


@pytest.mark.reopens_store
def test_a_packs_embeddings_are_imported_apart_from_this_machines_and_again_after_a_clean_up(tmp_path):
    pipeline = open_pipeline(tmp_path)
    first = run(pipeline, SMALL)
    computed, models = pipeline.store.computed, pipeline.source(str(SMALL)).measurements.models
    assert computed.embedded(first.analysis.model) >= {picture.id for picture in first.analysis.results}
    assert not computed.embedded(models.features) and not computed.embedded(models.phrases)
    pipeline.store.upkeep.clean()
    assert not computed.embedded(first.analysis.model)
    assert run(pipeline, SMALL).as_json() == first.as_json()


def test_candidates_keep_their_glosses(tmp_path):
    old = read_run(archive.open_archive(SMALL), "shape")
    glossed = [replace(candidate, glosses=("a ring", "two rings")) for candidate in old.candidates]
    with archive.new_archive(tmp_path / "a.visdis") as draft:
        draft.card.models = archive.open_archive(SMALL).card.models
        add_run(draft, replace(old, candidates=glossed))
    assert {candidate.glosses for candidate in old.candidates} == {()}
    assert read_run(archive.open_archive(tmp_path / "a.visdis"), "shape").candidates == glossed


def edited(path, name, edit):
    with ZipFile(SMALL) as old, ZipFile(path, "w", ZIP_DEFLATED) as new:
        for member in old.namelist():
            new.writestr(member, edit(old.read(member)) if member.startswith(name) else old.read(member))
    return path


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("pack.json", lambda data: data.replace(b'"format": 1', b'"format": 99'), "newer visdis"),
        ("pack.json", lambda _: b'{"format": 99, "keywords": {}}', "newer visdis"),
        ("pack.json", lambda _: b"[]", "damaged"),
        ("pack.json", lambda data: data.replace(b'["shape"]', b"[]"), "damaged"),
        ("pack.json", lambda data: data.replace(b'"models"', b'"other"'), "damaged"),
        ("pack.json", lambda data: data.replace(b'"models"', b'"boxes": [], "models"'), "damaged"),
        ("runs/", lambda data: data.replace(b'"pack:0"', b'"/a/file.png"'), "damaged"),
        ("runs/", lambda data: data.replace(b'"dinov2-small"', b'"../a/model"'), "damaged"),
        ("runs/", lambda data: data.replace(b'"dinov2-small"', b'"vgg16"'), "damaged"),
        ("runs/", lambda data: data + b" " * 20_000_000, "damaged"),
        ("pictures/", lambda data: data[:-1], "damaged"),
        ("patches/", lambda data: data[:99], "damaged"),
        ("vectors/whole.json", lambda _: b'["a"]', "damaged"),
    ],
)
def test_a_faulty_pack_is_a_plain_message(tmp_path, name, edit, message):
    with pytest.raises(VisdisError, match=message):
        visdis.run("shape", edited(tmp_path / "a.visdis", name, edit))


@examples(5)
@given(share=st.floats(0, 0.999))
def test_a_pack_that_is_cut_short_is_damaged(tmp_path_factory, share):
    data, file = SMALL.read_bytes(), tmp_path_factory.mktemp("cut") / "a.visdis"
    file.write_bytes(data[: int(share * len(data))])
    with pytest.raises(VisdisError, match="damaged"):
        archive.open_archive(file)


def test_the_size_limit_holds_for_reading_and_for_writing(pipeline, shape, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 10_000)
    with pytest.raises(VisdisError, match="over a pack's limit"):
        visdis.run("shape", shutil.copy(SMALL, tmp_path))
    with pytest.raises(VisdisError, match="over a pack's limit"):
        write_pack(pipeline, [shape], tmp_path / "out" / "a.visdis")
    assert not list(tmp_path.glob("out/*"))
