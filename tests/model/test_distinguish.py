import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.svms import reference_rho
from tests.model.clouds import JUNK, Clouds, examples, seeds
from visdis.model.distinguish import distinctness
from visdis.model.svm import halves, rho_matrix

overlapping_bags = st.lists(st.lists(st.integers(0, 30), unique=True, max_size=20), max_size=6).map(
    lambda bags: [np.array(bag, dtype=np.intp) for bag in bags]
)


@examples(3)
@given(seeds, st.floats(0.8, 1.6))
def test_the_batched_svms_agree_with_scikit_learn(seed, noise):
    clouds = Clouds(seed, noise)
    kinds = [{0: 100}, {0: 80}, {1: 70, JUNK: 30}, {0: 50, 1: 50}, {JUNK: 60}]
    bags = [clouds.draw(counts) for counts in kinds]
    theirs = np.mean([reference_rho(clouds.vectors, bags, split) for split in range(3)], axis=0)
    differences = np.abs(rho_matrix(clouds.vectors, bags, 0) - theirs)[np.triu_indices(len(bags), k=1)]
    assert differences.mean() < 0.02


@examples(8)
@given(seeds, st.integers(12, 60))
def test_synonyms_fall_below_the_papers_alpha_and_distinct_queries_above(seed, size):
    clouds = Clouds(seed)
    bags = [clouds.draw({sense: size}) for sense in (0, 0, 1)]
    rho = rho_matrix(clouds.vectors, bags, seed)
    assert rho[0, 1] < 0.6 < min(rho[0, 2], rho[1, 2])


@examples(100)
@given(overlapping_bags, seeds)
def test_no_picture_is_on_both_sides_of_a_split(bags, seed):
    splits = halves(bags, np.random.default_rng(seed))
    assert not {row for train, _ in splits for row in train} & {row for _, test in splits for row in test}
    assert [sorted([*train, *test]) for train, test in splits] == [sorted(bag) for bag in bags]


def test_bags_that_share_nothing_are_split_evenly():
    splits = halves([np.arange(9), np.arange(9, 29)], np.random.default_rng(0))
    assert [(len(train), len(test)) for train, test in splits] == [(5, 4), (10, 10)]


@examples(40)
@given(overlapping_bags, st.sampled_from([0, 0.9]))
def test_rho_is_a_symmetric_probability_for_any_bags(bags, noise):
    clouds = Clouds(noise=noise)
    clouds.draw({0: 16, 1: 15})
    rho = rho_matrix(clouds.vectors, bags, 0)
    assert np.array_equal(rho, rho.T)
    assert ((rho >= 0) & (rho <= 1)).all()
    assert np.array_equal(rho, rho_matrix(clouds.vectors, bags, 0))


def test_a_pairs_rho_depends_on_no_other_bag():
    clouds = Clouds()
    bags = [clouds.draw({0: 20}), clouds.draw({0: 9, 1: 5}), clouds.draw({1: 70})]
    assert rho_matrix(clouds.vectors, bags, 0)[0, 1] == pytest.approx(rho_matrix(clouds.vectors, bags[:2], 0)[0, 1])


def test_two_queries_with_the_same_pictures_are_not_told_apart():
    clouds = Clouds()
    bag = clouds.draw({0: 15, JUNK: 15})
    assert rho_matrix(clouds.vectors, [bag, bag[::-1]], 0)[0, 1] == pytest.approx(0.5, abs=0.01)


def test_d_is_the_papers_formula_with_a_zero_diagonal():
    d = distinctness(np.array([[0.5, 0.6, 0.9], [0.6, 0.5, 0.5], [0.9, 0.5, 0.5]]), alpha=0.6, beta=30)
    assert not d.diagonal().any()
    assert [d[0, 1], d[0, 2], d[1, 2]] == pytest.approx([0, 1 - np.exp(-9), 1 - np.exp(3)])
