"""The dendrogram of results and the probability of belonging, on vectors with known senses."""

from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.model.clouds import JUNK, Clouds, examples, seeds
from visdis.model import clean
from visdis.model.clusters import dendrogram
from visdis.model.junk import on_topic_positions
from visdis.model.weights import fitted

mixes = st.dictionaries(st.sampled_from([0, 1, 2, 3, JUNK]), st.integers(6, 40), min_size=2)


@examples(10)
@given(seeds, st.integers(20, 80), st.integers(10, 20))
def test_senses_are_clusters_and_junk_is_set_aside(seed, large, small):
    corpus = Clouds(seed).corpus({0: large, 1: small, JUNK: 8})
    on_topic = on_topic_positions(corpus, fitted())
    junk = set(range(large + small, large + small + 8))
    clusters = [set(cluster.positions) - junk for cluster in dendrogram(corpus, on_topic, fitted()).cut(0.6)]
    assert [cluster for cluster in clusters if cluster] == [set(range(large)), set(range(large, large + small))]
    assert len(junk & set(on_topic)) <= 4


@examples(25)
@given(seeds, mixes, st.floats(0.5, 2.5))
def test_a_lower_cut_only_ever_splits(seed, counts, noise):
    corpus = Clouds(seed, noise).corpus(counts)
    tree = dendrogram(corpus, np.arange(len(corpus.sample)), fitted())
    for fine, coarse in pairwise(tree.cut(height / 10) for height in range(2, 9)):
        assert all(any(set(part.positions) <= set(whole.positions) for whole in coarse) for part in fine)


@examples(10)
@given(seeds)
def test_new_pictures_get_one_probability_a_sense_and_the_rest_is_none_of_these(seed):
    clouds = Clouds(seed)
    bags, new = [clouds.draw({0: 30}), clouds.draw({1: 8})], clouds.draw({0: 1, 1: 1, 2: 1, JUNK: 1})
    classes = clean.describe(clouds.vectors, None, bags, bags, None)
    chances = clean.probabilities(clean.log_odds(classes, clouds.vectors[new], None, fitted()))
    assert (chances > 0.5).tolist() == [[True, False], [False, True], [False, False], [False, False]]
    assert (chances.sum(axis=1) < 1).all()


def test_an_exemplar_does_not_vouch_for_itself():
    clouds = Clouds()
    bag = clouds.draw({0: 20, JUNK: 1})
    odds = clean.log_odds(clean.describe(clouds.vectors, None, [bag], [bag], None), clouds.vectors, None, fitted())
    assert (odds[:, 0] > 0).tolist() == [True] * 20 + [False]
