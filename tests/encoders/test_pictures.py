from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from tests.shapes import draw
from visdis.encoders.pictures import BackboneEncoder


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
