"""visdis's own DINOv2 and SigLIP against those of transformers."""

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer, SiglipTextModel

from tests.shapes import draw
from visdis.encoders import layers
from visdis.encoders.backbones import find_backbone
from visdis.encoders.hardware import runs_int8
from visdis.encoders.hub import from_hub
from visdis.encoders.networks import load_network, to_pixels
from visdis.encoders.pictures import BackboneEncoder, backbone_encoder
from visdis.encoders.siglip import SiglipText
from visdis.encoders.towers import int8_network
from visdis.model.similarity import unit

IMAGES = [draw("ring", 0)[0], draw("junk", 1)[0], draw("grid", 0)[0].resize((300, 90))]
on_int8 = pytest.mark.skipif(not runs_int8(), reason="needs an x86 CPU, and no GPU")


@on_int8
@pytest.mark.parametrize("name", ["dinov2-small", "siglip"])
@torch.no_grad()
@pytest.mark.slow
def test_int8_gives_nearly_the_floats_features(name):
    ours = backbone_encoder(name).encode(IMAGES)
    whole, cells = load_network(find_backbone(name))(to_pixels(IMAGES))
    assert (ours.whole * unit(whole.numpy())).sum(axis=1).min() > 0.98
    pooled = unit(unit(cells.flatten(2).transpose(1, 2).numpy()).mean(axis=1))
    assert (ours.patches.pool(np.ones(ours.patches.mix.shape[:2], bool)) * pooled).sum(axis=1).min() > 0.98


@torch.no_grad()
def test_without_the_int8_operators_the_layers_run_in_float(monkeypatch):
    monkeypatch.setattr(torch.ops, "onednn", object(), raising=False)
    backbone, pixels = find_backbone("dinov2-small"), to_pixels(IMAGES[:1])
    ours, theirs = load_network(backbone, int8_network)(pixels)[0], load_network(backbone)(pixels)[0]
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


@on_int8
def test_int8_features_are_keyed_apart_and_can_be_turned_off(monkeypatch):
    key = BackboneEncoder("dinov2-small").key
    monkeypatch.setenv("VISDIS_PRECISION", "float")
    assert layers._has_int8()
    assert "|int8|" in key and "|torch." in BackboneEncoder("dinov2-small").key


@torch.no_grad()
@pytest.mark.slow
def test_phrases_are_read_as_transformers_reads_them():
    phrases = ["Sea Bass", "jack-o'-lantern (lit)", "café  au lait", "zebra " * 100]
    folder = from_hub("google/siglip-base-patch16-224", "tokenizer_config.json", "spiece.model", "model.safetensors")
    prompts = [f"a photo of a {phrase.lower()}." for phrase in phrases]
    tokens = AutoTokenizer.from_pretrained(folder)(
        prompts, padding="max_length", max_length=64, truncation=True, return_tensors="pt"
    )
    theirs = SiglipTextModel.from_pretrained(folder)(input_ids=tokens["input_ids"]).pooler_output.numpy()
    np.testing.assert_allclose(unit(SiglipText().encode(phrases)), unit(theirs), atol=1e-4)
