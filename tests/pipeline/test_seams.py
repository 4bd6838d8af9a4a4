"""A new source or encoder is one small class, and a comment does not make users compute again."""

import json
from dataclasses import replace

import numpy as np
import pytest

from tests.pipeline.results import run
from tests.shapes import png
from visdis.encoders import Encoders
from visdis.errors import VisdisError
from visdis.export.classifier import load_classifier, save_classifier
from visdis.model.features import Features, Patches
from visdis.model.similarity import unit
from visdis.pipeline.workspace import open_pipeline
from visdis.sources.base import PictureSource
from visdis.store import memo
from visdis.store.memo import bare_code
from visdis.types import Hit, Page


class InMemory(PictureSource):
    name = "memory"

    def __init__(self):
        self.reader = self

    def search(self, keyword, query, cursor=None):
        kinds = ["ring", "grid"] if query == keyword else [query]
        return Page(tuple(Hit(f"{kind} {n}", f"{kind} {n}") for kind in kinds for n in range(6)))

    def stamp(self, hit):
        return ""

    def read(self, hits):
        return ((hit, png(hit.location.split()[0], int(hit.location.split()[1]))) for hit in hits)


class Pixels:
    key, batch_size, warning = "pixels", 8, ""

    def encode(self, images):
        cells = np.array([np.asarray(image.resize((8, 8))).reshape(64, 3) for image in images], np.float32)
        grey = np.array([np.asarray(image.convert("L").resize((16, 16))).ravel() for image in images])
        return Features(unit(cells.reshape(len(images), -1)), grey, Patches.compress(cells))


def test_a_source_in_memory_and_an_encoder_of_ones_own(tmp_path):
    pipeline = open_pipeline(tmp_path, own_sources={"memory": InMemory()})
    pipeline = replace(pipeline, encoders=Encoders(pictures=lambda name: Pixels()))
    result = run(pipeline, "memory", senses=["ring", "grid"], meaning="off", instance="whole")
    assert (result.analysis.model, result.analysis.index.whole.shape) == ("pixels", (12, 192))
    assert {sense.name: len(sense.members) for sense in result.senses} == {"ring": 6, "grid": 6}
    save_classifier(result.classifier, tmp_path / "classifier")
    assert json.loads((tmp_path / "classifier/classifier.json").read_text())["models"] == ["pixels"]
    with pytest.raises(VisdisError, match="trained on the backbone pixels"):
        load_classifier(tmp_path / "classifier")


def test_a_steps_key_follows_its_code_and_not_its_comments():
    code = "def f(x):\n    return x + 1\n"
    assert bare_code('"""A module."""\ndef f(x):\n    """Adds."""\n    return (x + 1)  # one\n') == bare_code(code)
    assert bare_code(code.replace("1", "2")) != bare_code(code)


@pytest.mark.parametrize("file", ["model/dmil.py", "model/localise.py"])
def test_a_fine_tuned_networks_key_follows_the_code_of_its_loss_and_its_crops(file, tmp_path, monkeypatch):
    for name in {file, *memo._CODE["finetune"]}:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x = 1")
    monkeypatch.setattr(memo, "_PACKAGE", tmp_path)
    monkeypatch.setattr(memo, "_code", memo._code.__wrapped__)  # without its cache
    before = memo.step_key("finetune")
    (tmp_path / file).write_text("x = 2")
    assert memo.step_key("finetune") != before
