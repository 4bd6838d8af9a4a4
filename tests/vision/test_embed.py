import numpy as np
import pytest
import torch

from tests.shapes import draw
from visdis.vision.embed import Embedder


@pytest.mark.parametrize("backbone", ["dinov2-small", "resnet18"])
def test_half_precision_gives_nearly_the_same_features(backbone):
    """On a CPU without bf16 it is emulated: slow, but the same arithmetic."""
    images, vectors = [draw("ring", 0)[0], draw("junk", 1)[0]], []
    for precision in (torch.float32, torch.bfloat16):
        embedder = Embedder(backbone)
        embedder.precision = precision
        vectors.append(embedder.embed(images).whole.astype(np.float32))
    assert not np.array_equal(*vectors)
    assert (vectors[0] * vectors[1]).sum(axis=1).min() > 0.99
