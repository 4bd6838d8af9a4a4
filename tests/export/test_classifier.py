import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from torchvision.datasets import ImageFolder

import visdis
from tests.icons import files_showing
from tests.shapes import SENSES, draw
from visdis.encoders.backbones import find_backbone
from visdis.errors import VisdisError
from visdis.export.classifier import load_classifier, save_classifier


@pytest.fixture
def folder(result, tmp_path):
    save_classifier(result.classifier, tmp_path / "classifier")
    return tmp_path / "classifier"


def edit(folder, **values):
    card = folder / "classifier.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | values))


@pytest.mark.slow
@pytest.mark.reopens_store
def test_a_new_process_gives_the_runs_answers_without_the_cache(table, cache, out, tmp_path):
    pictures = tmp_path / "new"
    pictures.mkdir()
    for kind in (*SENSES, "junk"):
        draw(kind, 70)[0].save(pictures / f"{kind}.png")
        draw(kind, 71)[0].resize((1400, 1100)).save(pictures / f"{kind}.jpg")  # which a run sees reduced
    (pictures / "page.jpg").write_text("<html>")
    found = visdis.run("shape", table, cache=cache)
    expected = found.classify(pictures).dropna(subset="score")
    found.export(out)
    shutil.rmtree(cache)

    command = [sys.executable, "-m", "visdis", "classify", out, pictures, "--json"]
    answer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert sorted(answer["senses"]) == ImageFolder(out / "images").classes
    assert [each["reason"] for each in answer["skipped"]] == ["not a picture (HTML)"]
    assert expected.sense.nunique() == 3 and expected.sense.isna().any()
    for got, want in zip(answer["classified"], expected.fillna("").itertuples(), strict=True):
        assert (got["file"], got["sense"] or "", got["nearest"]) == (want.file, want.sense, want.nearest)
        assert got["score"] == pytest.approx(want.score, abs=0.01)
        assert got["box"] == pytest.approx(want.box, abs=0.04)
    assert not (tmp_path / "default-cache").exists()
    assert visdis.load_classifier(out).classify(pictures).sense[:8].tolist() == pytest.approx(
        expected.sense.tolist(), nan_ok=True
    )


def test_it_scores_by_the_fit_that_it_was_saved_with(result, table, tmp_path):
    fit = result.classifier.fitted_weights
    doubting = {title: {**each, "bias": each["bias"] - 50} for title, each in fit.regressions.items()}
    for name, regressions in {"shipped": fit.regressions, "doubting": doubting}.items():
        save_classifier(
            replace(result.classifier, fitted_weights=replace(fit, regressions=regressions)), tmp_path / name
        )
    ring = table.parent / "images/ring-0.png"
    assert visdis.load_classifier(tmp_path / "shipped").classify(ring).score[0] > 0.5
    assert visdis.load_classifier(tmp_path / "doubting").classify(ring).score[0] < 0.01


def test_fine_tuned_networks_travel_with_it(result, tmp_path):
    networks = tmp_path / "1-networks.safetensors"
    networks.write_bytes(b"weights")
    tuned = replace(result.classifier, params=result.request.params.but(training="finetune"), networks=networks)
    save_classifier(tuned, tmp_path / "tuned")
    networks.unlink()
    loaded = load_classifier(tmp_path / "tuned")
    assert loaded.networks.read_bytes() == b"weights"
    loaded.networks.write_bytes(b"weight")
    with pytest.raises(VisdisError, match=r"networks\.safetensors is damaged"):
        load_classifier(tmp_path / "tuned")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"format": 5}, "newer visdis"),
        ({"format": "one"}, "damaged"),
        ({"senses": ["only one"]}, "damaged"),
        ({"params": None}, "damaged"),
        ({"sha256": {}}, "damaged"),
        ({"preprocessing": "crop"}, "prepared pictures in another way"),
        ({"backbone": {"revision": "dinov2@older", "identity": "0"}}, "trained on the backbone dinov2@older"),
    ],
)
def test_a_card_that_does_not_fit_is_refused(folder, values, message):
    edit(folder, **values)
    with pytest.raises(VisdisError, match=message):
        load_classifier(folder)


@pytest.mark.parametrize("name", ["classifier.json", "weights.safetensors"])
def test_a_cut_or_missing_file_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(VisdisError, match=f"{name} is damaged"):
        load_classifier(folder)
    (folder / name).unlink()
    with pytest.raises(VisdisError, match=r"holds no classifier|cannot be read"):
        load_classifier(folder)


def test_the_same_backbone_may_lie_elsewhere(folder):
    elsewhere = str(find_backbone("dinov2-small").weights)
    assert load_classifier(folder, elsewhere).params.backbone == elsewhere


def test_the_card_names_both_models(folder):
    dinov2, siglip = json.loads((folder / "classifier.json").read_text())["models"]
    assert "dinov2" in dinov2 and "siglip" in siglip


def test_a_parameter_that_visdis_no_longer_has_is_ignored(folder, result):
    params = json.loads((folder / "classifier.json").read_text())["params"]
    edit(folder, params=params | {"removed": "on", "preset": "paper"})
    assert load_classifier(folder).params == result.classifier.params


@pytest.mark.parametrize(
    ("released", "senses", "scores"),
    [
        ("format-1", ["shape", "shape (checker)", ""], [0.9767, 0.9936, 0.234]),
        ("format-2", ["ring shape", "grid shape", "grid shape"], [1.0521, 1.0539, 0.6431]),
        ("format-3", ["ring shape", "grid shape", ""], [0.9858, 0.9975, 0.2445]),
        ("format-4", ["ring shape", "grid shape", ""], [0.994, 0.999, 0.3841]),
    ],
)
def test_a_classifier_of_each_released_format_gives_the_scores_that_it_gave(table, released, senses, scores):
    """Formats 1 to 3 have the scores that release c058193 gave. That of noise varies most with the processor."""
    files = [table.parent / f"images/{kind}-0.png" for kind in ("ring", "grid", "junk")]
    sorted_into = visdis.load_classifier(Path(__file__).parent / released).classify(*files)
    assert sorted_into.sense.fillna("").tolist() == senses
    assert sorted_into.score[:2].tolist() == pytest.approx(scores[:2], abs=0.02)
    assert sorted_into.score[2] == pytest.approx(scores[2], abs=0.1)


@pytest.mark.parametrize("released", ["format-2", "format-3", "format-4"])
def test_a_classifier_with_meaning_of_each_released_format_still_sorts(table, released):
    """It holds the vectors of phrases, and of one noun in twenty, to stay small."""
    files = [*(table.parent / f"images/{kind}-0.png" for kind in ("ring", "grid")), *files_showing("palm tree", 1)]
    sorted_into = visdis.load_classifier(Path(__file__).parent / released).classify(*files)
    assert sorted_into.sense.fillna("").tolist() == ["ring shape", "grid shape", ""]
