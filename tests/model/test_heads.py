import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.model.clouds import JUNK, Clouds, examples, seeds
from visdis.model import dmil, localise
from visdis.model.features import MAX_PATCH_BYTES, Patches
from visdis.model.localise import WHOLE, box_of, cells_in
from visdis.model.similarity import unit
from visdis.params import Params
from visdis.types import Classifier

SIDE = 16


def overlap(a, b):
    width, height = (max(0, min(a[i + 2], b[i + 2]) - max(a[i], b[i])) for i in (0, 1))
    return width * height / (sum((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b)) - width * height)


def scenes(senses, seed, width=48):
    """Feature maps in which sense n is a square along axis n, on one of several backgrounds, and its boxes."""
    rng = np.random.default_rng(seed)
    cells = 0.03 * rng.standard_normal((len(senses), SIDE, SIDE, width), dtype=np.float32)
    corners = rng.integers(1, SIDE - 6, (len(senses), 2))
    for picture, sense, (x, y) in zip(cells, senses, corners, strict=True):
        axes = np.full((SIDE, SIDE), rng.integers(10, 13))
        axes[y : y + 6, x : x + 6] = sense
        picture += np.eye(width, dtype=np.float32)[axes]
    return cells.reshape(len(senses), -1, width), np.c_[corners, corners + 6] / SIDE


@examples(5)
@given(seeds)
def test_compressed_patches_give_the_maps_and_means_of_the_full_ones(seed):
    rng = np.random.default_rng(seed)
    cells = unit(rng.standard_normal((2, 256, 20)) @ rng.standard_normal((2, 20, 384))).astype(np.float32)
    weights, chosen = rng.standard_normal((3, 384)), rng.random((2, 256)) < 0.1
    patches = Patches.compress(cells)
    assert np.abs(patches.maps(weights) - weights @ cells.swapaxes(1, 2)).mean() < 0.03
    assert ((patches.pool(chosen) * unit((chosen[:, None] @ cells)[:, 0])).sum(axis=1) > 0.995).all()
    assert np.array_equal(Patches.compress(cells[1:]).basis, patches[1:].basis)


@pytest.mark.parametrize("shape", [(256, 384), (196, 768), (49, 2048), (169, 256)])
def test_patches_keep_to_their_budget_and_survive_a_blank_map(shape):
    patches = Patches.compress(np.zeros((1, *shape), np.float32))
    assert patches.mix.nbytes + patches.basis.nbytes <= MAX_PATCH_BYTES
    assert not patches.maps(np.ones((1, shape[1]))).any()


@examples(40)
@given(st.integers(0, 4), st.integers(0, 10), st.integers(4, 6), st.floats(0.01, 100))
def test_the_box_takes_the_largest_area_not_the_hottest(x, y, size, scale):
    saliency = np.zeros((SIDE, SIDE))
    saliency[y : y + size, x : x + size], saliency[1:3, 13:15] = scale, 1.3 * scale
    assert overlap(box_of(saliency), np.array([x, y, x + size, y + size]) / SIDE) > 0.75


@pytest.mark.parametrize("level", [-1, 0, 1])
def test_a_flat_map_gives_the_whole_picture(level):
    assert box_of(np.full((SIDE, SIDE), level)) == WHOLE


@examples(60)
@given(arrays(np.float32, (7, 7), elements=st.floats(-1000, 1000, width=32)))
def test_any_map_gives_a_box_that_touches_a_cell(saliency):
    x0, y0, x1, y1 = box = box_of(saliency)
    assert 0 <= x0 < x1 <= 1 and 0 <= y0 < y1 <= 1
    assert cells_in(np.array([box]), 7).any()


@examples(30)
@given(arrays(np.float64, (2, 4, 3), elements=st.floats(-30, 30)))
def test_the_poolings_are_the_papers(h):
    expected = {"max": h.max(axis=1), "mean": h.mean(axis=1), "log": np.log1p(np.exp(h).sum(axis=1))}
    for name, pool in dmil.POOLINGS.items():
        assert pool(torch.from_numpy(h)).numpy() == pytest.approx(expected[name])


@examples(30)
@given(arrays(np.float64, (2, 4, 3), elements=st.floats(-30, 30)), st.sampled_from(list(dmil.POOLINGS)))
def test_the_heads_gradient_is_torchs(h, pooling):
    logits = torch.tensor(h, requires_grad=True)
    (theirs := dmil.bag_loss(logits, torch.tensor([2, 0]), pooling)).backward()
    loss, gradient = dmil.loss_and_gradient(h, np.array([2, 0]), pooling)
    assert loss == pytest.approx(theirs.item(), abs=1e-9)
    assert gradient == pytest.approx(logits.grad.numpy(), abs=1e-9)


@examples(30)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=4), seeds)
def test_an_epoch_draws_every_sense_equally_and_only_from_its_own_pictures(sizes, seed):
    senses = np.repeat(np.arange(len(sizes)), sizes)
    steps = list(dmil.draw_bags(senses, np.random.default_rng(seed), bags_per_sense=2))
    assert steps
    for bags, labels in steps:
        assert (senses[bags] == labels[:, None]).all()
        assert np.bincount(labels).tolist() == [2] * len(sizes)


@pytest.mark.parametrize("pooling", dmil.POOLINGS)
def test_dmil_learns_from_bags_of_which_a_third_is_wrong(pooling):
    clouds = Clouds()
    train = np.concatenate([clouds.draw({sense: 28, (sense + 1) % 3: 7, JUNK: 7}) for sense in range(3)])
    test = clouds.draw({0: 30, 1: 30, 2: 30})
    settings = {"pooling": pooling, "rate": 0.001, "epochs": 30, "seed": 0}
    weights, curve = dmil.fit(clouds.vectors[train], np.repeat(range(3), 42), **settings)
    assert ((clouds.vectors[test] @ weights.T).argmax(axis=1) == np.repeat(range(3), 30)).mean() > 0.95
    assert curve[-1] < curve[0] / 2


@pytest.mark.parametrize("saliency", ["mended", "literal"])
@pytest.mark.parametrize("instance", ["salient", "box"])
def test_the_heads_find_and_name_the_object_in_new_pictures(saliency, instance):
    params, senses = Params(saliency=saliency, instance=instance, epochs=40), np.repeat(range(3), 20)
    (cells, _), (new_cells, boxes) = scenes(senses, 0), scenes(senses, 1)
    sgn = localise.fit(patches := Patches.compress(cells), senses, against_senses=saliency == "literal")
    instances = localise.instances(unit(cells.mean(axis=1)), patches, patches.maps(sgn), instance)
    weights, _ = dmil.fit(instances, senses, **params.pick("pooling", "rate", "epochs", "seed"))
    classifier = Classifier("", ("a", "b", "c"), params, {"sgn": sgn, "dmil": weights, "common": np.zeros(1)})
    output = classifier.read_features(new_cells.mean(axis=1), Patches.compress(new_cells))
    assert (output.logits.argmax(axis=1) == senses).mean() > 0.8
    assert np.median(list(map(overlap, map(box_of, output.maps[np.arange(60), senses]), boxes))) > 0.7
