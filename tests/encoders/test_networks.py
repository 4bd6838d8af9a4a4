import shutil

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import load_file
from torchvision.models import get_model

from tests.shapes import SENSES, draw
from visdis.encoders.backbones import find_backbone
from visdis.encoders.networks import load_network, to_pixels
from visdis.encoders.pictures import BackboneEncoder
from visdis.errors import VisdisError
from visdis.finetune.streams import Sgn, Streams, crops

IMAGES = [draw("ring", 0)[0], draw("grid", 0)[0].resize((300, 90))]


@torch.no_grad()
@pytest.mark.slow
def test_alexnet_is_torchvisions_without_the_last_layer(tmp_path):
    model, x = get_model("alexnet").eval(), torch.randn(1, 3, 224, 224)
    torch.save(model.state_dict(), tmp_path / "alexnet.pth")
    embedding, feature_map = load_network(find_backbone(f"alexnet={tmp_path / 'alexnet.pth'}")).embed(x)
    assert (embedding.shape, feature_map.shape) == ((1, 4096), (1, 256, 13, 13))
    torch.testing.assert_close(model.classifier[-1](embedding), model(x))


@torch.no_grad()
@pytest.mark.slow
def test_vgg16_has_the_hubs_weights_in_torchvisions_model():
    backbone, x = find_backbone("vgg16"), torch.randn(1, 3, 224, 224)
    with torch.device("meta"):
        theirs = timm.create_model("vgg16").eval()
    theirs.load_state_dict(load_file(backbone.weights / "model.safetensors"), assign=True)
    network = load_network(backbone)
    embedding, feature_map = network.embed(x)
    assert feature_map.shape == (1, 512, 14, 14)
    torch.testing.assert_close(embedding, theirs.forward_head(theirs.forward_features(x), True), atol=1e-3, rtol=1e-3)

    sgn = Sgn(network, senses=3, seed=0)
    assert sgn.convolution.weight.shape == (1024, 512, 3, 3)
    assert sgn.class_maps(to_pixels(IMAGES[:1])[:, None]).shape == (1, 3, 14, 14)
    assert not any(isinstance(layer, torch.nn.Linear) for layer in sgn.modules())


@pytest.mark.slow
def test_vgg16_tells_the_shapes_apart():
    vectors = BackboneEncoder("vgg16").encode([draw(kind, n)[0] for kind in SENSES for n in (0, 1)]).whole.astype(float)
    assert (vectors @ vectors.T - np.eye(6)).argmax(axis=1).tolist() == [1, 0, 3, 2, 5, 4]


@torch.no_grad()
@pytest.mark.slow
def test_a_class_maps_mean_is_its_logit():
    sgn = Sgn(load_network(find_backbone("resnet18")), senses=2, seed=0)
    sgn.head.initialise(torch.randn(2, 1024), torch.rand(1024), scale=3.0)
    views = to_pixels(IMAGES)[:, None]
    torch.testing.assert_close(sgn.class_maps(views).mean(dim=(2, 3)), sgn(views), atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize(("instance", "width"), [("box", 384), ("whole", 384), ("salient", 768)])
@pytest.mark.slow
def test_the_streams_take_a_transformer_and_every_kind_of_instance(instance, width):
    streams = Streams("dinov2-small", 3, instance)
    output = streams.read(IMAGES[:1])
    assert (output.maps.shape, output.logits.shape) == ((1, 3, 16, 16), (1, 3))
    assert streams.dmil.head.weight.shape == (3, width)


@pytest.mark.parametrize("size", [(400, 100), (1, 1)])
def test_a_crop_is_the_boxs_own_pixels(size):
    image = Image.new("RGB", size, "white")
    image.paste("red", (size[0] // 2, 0, *size))
    assert crops(image, [(0.6, 0.25, 1.0, 0.75)]).flatten(2).unique(dim=2).tolist() == [[[255], [0], [0]]]


@pytest.mark.parametrize("name", [pytest.param("resnet18", marks=pytest.mark.slow), "dinov2-small"])
def test_a_model_folder_embeds_as_its_name_does(name):
    by_name, by_folder = (BackboneEncoder(spec).encode(IMAGES) for spec in (name, str(find_backbone(name).weights)))
    np.testing.assert_array_equal(by_name.whole, by_folder.whole)
    assert by_name.whole[0].astype(float) @ by_name.whole[1] < 0.9


def test_a_wrong_backbone_is_explained(tmp_path):
    with pytest.raises(VisdisError, match="Choose from dinov2-small"):
        find_backbone("vgg19")
    with pytest.raises(VisdisError, match="does not exist"):
        find_backbone(f"vgg16={tmp_path / 'absent.pth'}")
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(VisdisError, match="does not describe"):
        find_backbone(str(tmp_path))
    torch.save({"other": torch.zeros(1)}, tmp_path / "other.pth")
    with pytest.raises(VisdisError, match="alexnet weights could not be read"):
        load_network(find_backbone(f"alexnet={tmp_path / 'other.pth'}"))


@pytest.mark.slow
def test_a_folder_with_another_models_weights_is_refused(tmp_path):
    shutil.copy(find_backbone("dinov2-small").weights / "config.json", tmp_path)
    (tmp_path / "model.safetensors").symlink_to(find_backbone("resnet18").weights / "model.safetensors")
    with pytest.raises(VisdisError, match="dinov2 weights could not be read"):
        load_network(find_backbone(str(tmp_path)))
