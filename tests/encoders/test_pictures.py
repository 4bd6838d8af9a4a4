from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from tests.shapes import draw
from visdis.encoders.networks import to_pixels_on
from visdis.encoders.pictures import BackboneEncoder
from visdis.model.features import factorise


@pytest.fixture(autouse=True)
def _several_cores():
    usual = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(usual)


@pytest.mark.parametrize("backbone", ["dinov2-small", pytest.param("resnet18", marks=pytest.mark.slow)])
def test_half_precision_gives_nearly_the_same_features(backbone):
    """On a CPU without bf16 it is emulated: slow, but the same arithmetic."""
    images, vectors = [draw("ring", 0)[0], draw("junk", 1)[0]], []
    for precision in (torch.float32, torch.bfloat16):
        encoder = BackboneEncoder(backbone)
        encoder.precision = precision
        vectors.append(encoder.encode(images).whole.astype(np.float32))
    assert not np.array_equal(*vectors)
    assert (vectors[0] * vectors[1]).sum(axis=1).min() > 0.99


def test_resizing_and_compressing_by_torch_as_on_a_gpu_gives_nearly_the_same_features():
    sizes = [(448, 300), (96, 96), (40, 700)]
    images = [draw("junk", seed)[0].resize(size) for seed, size in enumerate(sizes)]
    encoder = BackboneEncoder("dinov2-small")
    usual = encoder.encode(images)
    by_torch = encoder._embed_on_device(encoder._network, images)

    assert np.array_equal(by_torch.thumbnail, usual.thumbnail)
    assert (by_torch.whole.astype(np.float32) * usual.whole).sum(axis=1).min() > 0.99
    left_half = np.tile(np.arange(256) % 16 < 8, (len(images), 1))
    assert (by_torch.patches.pool(left_half) * usual.patches.pool(left_half)).sum(axis=1).min() > 0.99
    for field in ("mix", "scale", "basis"):
        assert getattr(by_torch.patches, field).dtype == getattr(usual.patches, field).dtype


def test_resizing_and_compressing_stay_on_the_device():
    """Torch's "meta" device computes nothing, but like a GPU it refuses to be mixed with the CPU."""
    pixels = to_pixels_on(torch.device("meta"), [draw("ring", 0)[0]])
    factors = factorise(torch.empty(2, 256, 384, device="meta"), torch)
    assert {tensor.device.type for tensor in (pixels, *factors)} == {"meta"}


@pytest.mark.slow
def test_a_batch_shared_among_the_cores_keeps_its_order():
    encoder, images = BackboneEncoder("resnet18"), [draw("junk", seed)[0] for seed in range(5)]
    singly = np.concatenate([encoder.encode([image]).whole for image in images])
    np.testing.assert_allclose(encoder.encode(images).whole, singly, atol=1e-3)


@pytest.mark.slow
def test_later_threads_of_the_callers_program_keep_all_their_cores():
    BackboneEncoder("resnet18").encode([draw("ring", 0)[0]])
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == 3
