import numpy as np
import pytest
from hypothesis import given

from tests.model.clouds import JUNK, Clouds, examples, seeds
from visdis.model import clean
from visdis.model.corpus import Corpus, TextQuery
from visdis.model.duplicates import originals
from visdis.model.match import match_by_best_fit, match_by_probes
from visdis.model.similarity import centre, common_part, unit
from visdis.model.weights import fitted
from visdis.params import Params


def thetas(clouds, results, *bags, probes=5):
    """Return θ as the paper counts it."""
    queries = tuple(TextQuery("", None, rows) for rows in bags)
    corpus = Corpus(clouds.vectors, results, results, queries, threshold=0.6)
    return [match.theta for match in match_by_probes(corpus, Params(probes=probes), fitted())]


@examples(15)
@given(seeds)
def test_theta_counts_each_probes_matches_among_the_results(seed):
    clouds = Clouds(seed, noise=0.4)
    results = clouds.draw({0: 30, 1: 10, JUNK: 10})
    probes = [clouds.draw(counts) for counts in ({0: 5}, {1: 5}, {2: 5}, {0: 2, JUNK: 3})]
    assert thetas(clouds, results, *probes) == [150, 50, 0, 60]


def test_theta_is_zero_for_probes_that_are_unlike_each_other():
    clouds = Clouds(noise=0.4)
    results, probes = clouds.draw({0: 10, 1: 10}), clouds.draw({0: 1, 1: 1, 2: 1})
    assert thetas(clouds, results, probes, probes[:0]) == [0, 0]
    assert thetas(clouds, results, probes, probes=1) == [10]


def test_a_picture_that_both_searches_return_does_not_match_itself():
    clouds = Clouds(noise=0.4)
    results = clouds.draw({0: 10})
    assert thetas(clouds, results, results[:3]) == [27]


def test_the_probes_decide_which_results_a_query_wins():
    clouds = Clouds(noise=0.4)
    results = clouds.draw({0: 30, 1: 10})
    drifting, steady = clouds.draw({1: 1, 0: 8}), clouds.draw({0: 1, 1: 8})
    corpus = Corpus(clouds.vectors, results, results, (TextQuery("", None, drifting), TextQuery("", None, steady)), 0.6)
    for probes, won in ((1, [10, 30]), (9, [30, 10])):
        assert [len(match.won) for match in match_by_best_fit(corpus, Params(probes=probes), fitted())] == won


def test_what_all_pictures_share_is_taken_out_and_a_dominant_sense_is_not():
    clouds = Clouds()
    most, rest = clouds.draw({0: 70}), clouds.draw({1: 15, JUNK: 15})
    icons = unit(clouds.vectors + 1.2 * np.eye(clouds.vectors.shape[1])[-1])
    cleaned = unit(icons - common_part(icons))
    assert (icons[most] @ icons[rest].T).mean() > 0.5
    assert abs((cleaned[most] @ cleaned[rest].T).mean()) < 0.1
    assert (cleaned[most] @ cleaned[most].T).mean() > 0.25


@examples(15)
@given(seeds)
def test_a_centre_ignores_a_third_of_strangers(seed):
    clouds = Clouds(seed)
    clouds.draw({0: 40, 1: 12, JUNK: 8})
    middle, cosines = centre(clouds.vectors)
    assert middle[0] > 0.95
    assert cosines[:40].min() > cosines[40:].max()


@pytest.mark.parametrize("noise", [0.3, 1.2])
def test_closeness_is_one_for_members_and_zero_for_outliers_in_tight_and_loose_senses(noise):
    clouds = Clouds(noise=noise)
    bag, members, outliers = map(clouds.draw, ({0: 50, JUNK: 15}, {0: 50}, {JUNK: 50}))
    closeness = clouds.vectors @ clean.fit_centres(clouds.vectors, [bag]).T
    assert [closeness[members].mean(), closeness[outliers].mean()] == pytest.approx([1, 0], abs=0.1)


def test_a_near_duplicate_needs_both_the_features_and_the_look():
    rng = np.random.default_rng(0)
    vectors, thumbnails = unit(rng.standard_normal((700, 64))), rng.uniform(0, 255, (700, 256))
    vectors[[5, 600, 7]] = vectors[3]
    thumbnails[[5, 600, 9]] = 0.8 * thumbnails[3] + 10
    first = originals(vectors, thumbnails)
    assert {i: first[i] for i in range(700) if first[i] != i} == {5: 3, 600: 3}
