"""The tree and the one score, on vectors with known senses."""

from itertools import pairwise, permutations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.model.clouds import JUNK, Clouds, examples, seeds
from visdis.model import clean
from visdis.model.discover import Pictures, leaf_of_each, tree_of
from visdis.model.select import cut, senses_of
from visdis.model.tree import rho_on_tree
from visdis.model.weights import fitted
from visdis.params import Params

mixes = st.dictionaries(st.sampled_from([0, 1, 2, 3, JUNK]), st.integers(6, 40), min_size=2)
noises = st.floats(0.5, 2.5)


def grown(seed, counts, noise=0.9):
    clouds = Clouds(seed, noise)
    rows = {sense: clouds.draw({sense: count}) for sense, count in counts.items()}
    pictures = Pictures(clouds.vectors, np.arange(len(clouds.vectors)))
    tree = tree_of(pictures, fitted())
    places = leaf_of_each(pictures, tree, fitted())
    return tree.refilled(lambda leaf: np.flatnonzero(places == tree.leaves.index(leaf))), rows


@examples(10)
@given(seeds, st.integers(20, 80), st.integers(10, 20))
def test_senses_are_branches_and_junk_is_on_none(seed, large, small):
    tree, rows = grown(seed, {0: large, 1: small, JUNK: 8})
    found = senses_of(tree, Params())
    assert [set(some) - set(rows[JUNK]) for some in found] == [set(rows[0]), set(rows[1])]
    assert len(np.intersect1d(np.concatenate(found), rows[JUNK])) <= 4


@examples(25)
@given(seeds, mixes, noises, st.floats(10, 50), st.floats(0.1, 20))
def test_a_lower_alpha_only_ever_splits(seed, counts, noise, beta, lam):
    tree, _ = grown(seed, counts, noise)
    cuts = [cut(tree, Params(alpha=alpha / 10, beta=beta, lam=lam)) for alpha in range(2, 9)]
    for fine, coarse in pairwise(cuts):
        assert all(any(set(part.rows) <= set(whole.rows) for whole in coarse) for part in fine)


@examples(15)
@given(seeds, mixes, noises)
def test_rho_between_leaves_is_the_height_at_which_they_join(seed, counts, noise):
    tree, _ = grown(seed, counts, noise)
    leaves = dict(enumerate(tree.leaves[:8]))
    rho = rho_on_tree(tree, leaves, np.full((len(leaves),) * 2, np.nan))
    assert ((rho >= 0) & (rho <= 1) & (rho == rho.T)).all()
    assert all(rho[a, c] <= max(rho[a, b], rho[b, c]) for a, b, c in permutations(leaves, 3))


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
