import json
import runpy
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torchvision.models import alexnet

from tests.shapes import draw, kind_of, write_results
from visdis.encoders.backbones import find_backbone
from visdis.encoders.networks import load_network
from visdis.encoders.pictures import backbone_encoder
from visdis.errors import VisdisError
from visdis.export.classifier import save_classifier
from visdis.export.standalone import add_script_and_card
from visdis.finetune.train import describe_duration, finetune
from visdis.params import Params
from visdis.pipeline.steps.localise import read_images
from visdis.pipeline.workspace import make_request, open_pipeline

KINDS = ("ring", "stripe")
SENSES = [f"{kind} shape" for kind in KINDS]

pytestmark = [pytest.mark.slow, pytest.mark.reopens_store]


class Stop(Exception):
    pass


def stop(*_):
    raise Stop


@pytest.fixture(scope="module", autouse=True)
def _small_steps():
    """One bag of each sense a step. The usual eight would take four times as long."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("visdis.finetune.descent._BAGS_PER_STEP", 2)
        yield


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """A pipeline, its fine-tuned result, and all that it reported."""
    folder, reports = tmp_path_factory.mktemp("tuned"), []
    found = {f"{kind} shape": [(kind, number) for number in range(4)] for kind in KINDS}
    table = write_results(folder / "results.csv", {"shape": [(k, n) for k in KINDS for n in (8, 9)], **found})
    pipeline = open_pipeline(folder / "cache", lambda *report: reports.append(report))
    request = make_request(pipeline, "shape", table, preset="paper", backbone="resnet18", senses=SENSES, epochs=3)
    yield pipeline, pipeline.run(request), list(reports)
    shutil.rmtree(folder)


def test_both_networks_learn_end_to_end(tuned):
    _, result, _ = tuned
    assert [v.sense for v in result.results] == [f"{kind_of(v.picture.hit.file)} shape" for v in result.results]
    curve = result.classifier.weights["curve"]
    assert len(curve) == 3
    assert curve[-1] < curve[0]
    tensors = load_file(result.classifier.networks)
    pretrained = load_network(find_backbone("resnet18")).model.conv1.weight
    for stream in ("sgn", "dmil"):
        assert not torch.equal(tensors[f"{stream}.network.model.conv1.weight"], pretrained)
    assert tensors["sgn.convolution.weight"][:, :, 0, 0].any()


def test_the_estimate_comes_first_and_the_count_runs_to_its_total(tuned):
    reports = [report for report in tuned[2] if report[0].startswith("Fine-tuning")]
    title, _, total = reports[0]
    assert ": about " in title
    assert reports == [(title, done, total) for done in range(total)]


def test_one_file_is_left_and_not_trained_again(tuned):
    pipeline, result, _ = tuned
    assert list(pipeline.store.networks.iterdir()) == [result.classifier.networks]
    assert result.classifier.networks.name.startswith(f"{result.analysis.snapshot.id}-")
    again = replace(pipeline, progress=stop).learn(result.request, result.analysis, result.selection)
    assert again.results == result.results


def test_its_export_has_a_script_that_calls_visdis(tuned, tmp_path, monkeypatch, capsys):
    _, result, _ = tuned
    save_classifier(result.classifier, tmp_path / "out/classifier")
    add_script_and_card(result.classifier, result, {"not stated": 8}, tmp_path / "out/classifier")
    assert "This classifier needs visdis" in (tmp_path / "out/classifier/README.md").read_text(encoding="utf-8")
    draw("ring", 8)[0].save(tmp_path / "ring.png")
    monkeypatch.setattr("sys.argv", ["predict.py", str(tmp_path / "ring.png"), str(tmp_path / "absent.png")])
    assert runpy.run_path(str(tmp_path / "out/classifier/predict.py"))["main"]() == 0
    ring, absent = json.loads(capsys.readouterr().out)
    assert ring["sense"] == result.results[0].sense and absent["skipped"]
    assert ring["score"] == pytest.approx(result.results[0].score, abs=0.01)


def test_a_copy_of_the_classifier_needs_no_cache(tuned, tmp_path):
    pipeline, result, _ = tuned
    copy = replace(result.classifier, networks=shutil.copy(result.classifier.networks, tmp_path / "networks"))
    pictures, encoder = result.analysis.results, backbone_encoder("resnet18")
    whole, output = read_images(encoder, copy, [draw(kind, number)[0] for kind in KINDS for number in (8, 9)])
    for alone, stored in zip(copy.decide(pictures, whole, copy.measure(output)), result.results, strict=True):
        assert alone.sense == stored.sense
        assert alone.probabilities == pytest.approx(stored.probabilities, abs=0.01)
    np.testing.assert_allclose(pipeline.saliency(result, pictures), output.maps, atol=0.01 * output.maps.max())
    with pytest.raises(VisdisError, match="missing or damaged"):
        read_images(encoder, replace(copy, networks=tmp_path / "absent"), [draw("ring", 0)[0]])


def test_lost_networks_are_trained_anew_and_stops_change_nothing(tuned):
    pipeline, result, _ = tuned
    file, totals = result.classifier.networks, []
    unbroken = file.read_bytes()
    file.write_bytes(unbroken[:1000])

    def learn(stop_with_left):
        def progress(step, done, total):
            if ": about " in step and done == 0:
                totals.append(total)
            if ": about " in step and total - done == stop_with_left:
                raise Stop

        return replace(pipeline, progress=progress).learn(result.request, result.analysis, result.selection)

    for left in (6, 2):  # before SGN's only step, and after DMIL's first
        with pytest.raises(Stop):
            learn(left)
    assert learn(None).results == result.results
    assert file.read_bytes() == unbroken
    assert totals == [7, 6, 3]
    assert list(file.parent.iterdir()) == [file]


def test_alexnet_trains_from_a_weights_file(tmp_path):
    torch.manual_seed(0)
    torch.save(alexnet().state_dict(), tmp_path / "alexnet.pth")
    params = Params.of("paper", backbone=f"alexnet={tmp_path / 'alexnet.pth'}", epochs=1, pooling="log")
    file = tmp_path / "networks.safetensors"
    curve = finetune(lambda n: draw(KINDS[n // 2], n)[0], np.array([0, 0, 1, 1]), params, file, lambda *_: None)
    assert curve[0] < np.log(2)
    assert load_file(file)["dmil.head.weight"].shape == (2, 4096)
    shutil.rmtree(tmp_path)


def test_one_sense_needs_no_training(tuned, tmp_path):
    pipeline = open_pipeline(tmp_path)
    result = pipeline.run(replace(tuned[1].request, senses=SENSES[:1]))
    assert {(prediction.sense, prediction.box) for prediction in result.results} == {(SENSES[0], (0, 0, 1, 1))}


@pytest.mark.parametrize(
    ("seconds", "words"), [(3, "a minute"), (600, "10 minutes"), (7300, "2 hours"), (260_000, "3 days")]
)
def test_durations(seconds, words):
    assert describe_duration(seconds) == words
