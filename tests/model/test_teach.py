"""The head that learns from answers, on vectors with known senses."""

import numpy as np

from tests.model.clouds import Clouds
from visdis.model.teach import UNANSWERED, corrected, fit_head, most_informative

NONE = 2  # the answer that a picture has neither of two senses


def senses_after(clouds, senses, answers, moves=(0, 0)):
    """Return each picture's sense once a classifier that was sure of `senses` has had these answers, by row."""
    probabilities = 0.99 * np.eye(3)[senses][:, :2]
    given = np.full(len(senses), UNANSWERED)
    given[list(answers)] = list(answers.values())
    head = fit_head(clouds.vectors, probabilities, given, np.array(moves))
    taught = corrected(head, clouds.vectors, probabilities)
    return np.where(taught.max(axis=1) >= 0.5, taught.argmax(axis=1), NONE).tolist()


def test_dropping_a_typical_picture_leaves_its_sense():
    clouds = Clouds(noise=0.6)
    clouds.draw({0: 20, 1: 20})
    senses = [0] * 20 + [1] * 20
    assert senses_after(clouds, senses, {0: NONE})[1:] == senses[1:]


def test_dropping_two_of_a_stray_kind_drops_the_rest_of_that_kind():
    clouds = Clouds(noise=0.6)
    clouds.draw({0: 20, 1: 20, 2: 5})
    assert senses_after(clouds, [0] * 20 + [1] * 20 + [0] * 5, {40: NONE, 41: NONE}) == [0] * 20 + [1] * 20 + [NONE] * 5


def test_moving_two_typical_pictures_moves_their_like():
    clouds = Clouds(noise=0.6)
    clouds.draw({0: 20, 1: 10})
    assert senses_after(clouds, [0] * 20 + [1] * 10, {20: 0, 21: 0}, moves=(0, 2)) == [0] * 30


def test_a_picture_with_no_embedding_keeps_its_probabilities():
    probabilities = np.array([[0.7, 0.1]])
    assert np.array_equal(corrected(np.ones((2, 4)), np.full((1, 4), np.nan), probabilities), probabilities)


def test_the_most_informative_pictures_are_one_of_each_group_that_has_no_answer():
    clouds = Clouds(noise=0.6)
    clouds.draw({0: 20, 1: 20, 2: 10})
    chosen = most_informative(clouds.vectors, np.full((50, 1), 0.99), answered=np.array([0]), count=2)
    assert [row // 20 for row in chosen] == [1, 2]
