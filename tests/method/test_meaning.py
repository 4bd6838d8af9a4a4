"""The rules of meaning, on made-up scores in which each picture's true noun is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.method.clouds import Clouds, examples, seeds
from visdis.method import clean
from visdis.method.discover import can_name, group_by_meaning, split_into_looks
from visdis.method.distinguish import DIFFERENT, rho_with_meaning
from visdis.method.meaning import Phrases
from visdis.method.names import look_names, sense_names

TEXTS = ("jaguar", "animal", "car", "street", "panther", "coupe", "tiger", "black jaguar", *map(str, range(200)))
PHRASES = Phrases(
    TEXTS,
    nouns=np.r_[1:7, 8 : len(TEXTS)],
    senses=(np.array([4]),),
    everyday=np.array([1, 2, 3]),
    categories=np.array([1, 2]),
    specific=np.r_[1:7, 8 : len(TEXTS)],
    related=np.array([0]),
    compounds=np.zeros(0, int),
    colours=np.array([7]),
    media=np.array([8]),
    settings=np.array([3]),
)
# Each kind's axis among the vectors, and the phrases that fit it.
KINDS = {
    "spotted": (0, {"jaguar": 14, "panther": 11, "animal": 10}),
    "black": (1, {"jaguar": 13, "panther": 15, "animal": 10, "black jaguar": 17}),
    "car": (2, {"jaguar": 10, "car": 10, "coupe": 11}),
    "tiger": (3, {"jaguar": 8, "tiger": 15, "animal": 10}),
    "street": (4, {"jaguar": 6, "street": 12}),
}


def results(seed, **counts):
    clouds, rng = Clouds(seed), np.random.default_rng(seed)
    rows = {kind: clouds.draw({KINDS[kind][0]: count}) for kind, count in counts.items()}
    scores = rng.normal(0, 0.7, (len(clouds.vectors), len(TEXTS)))
    for kind, own in rows.items():
        for text, score in KINDS[kind][1].items():
            scores[own, TEXTS.index(text)] += score
    return scores, clouds.vectors, rows


@examples(15)
@given(seeds, st.integers(15, 80), st.integers(4, 12), st.integers(4, 10))
def test_looks_merge_and_a_small_other_thing_stays_apart(seed, spotted, black, cars):
    scores, vectors, rows = results(seed, spotted=spotted, black=black, car=cars)
    animals, others = group_by_meaning(PHRASES, scores, vectors)
    assert (set(animals), set(others)) == ({*rows["spotted"], *rows["black"]}, set(rows["car"]))
    assert list(map(set, split_into_looks(vectors, animals))) == [set(rows["spotted"]), set(rows["black"])]


@examples(10)
@given(seeds)
def test_one_thing_is_one_group_with_one_look(seed):
    scores, vectors, _ = results(seed, spotted=60)
    [group] = group_by_meaning(PHRASES, scores, vectors)
    assert [len(look) for look in split_into_looks(vectors, group)] == [60]


@pytest.mark.parametrize(
    ("kind", "share", "named"),
    [("car", 0.05, True), ("tiger", 0.05, False), ("tiger", 0.3, True), ("street", 0.3, False)],
)
def test_what_the_keyword_names(kind, share, named):
    assert can_name(PHRASES, results(0, **{kind: 6})[0], share) == named


def test_names_are_plain_and_a_look_is_named_by_what_sets_it_apart():
    scores, _, rows = results(0, spotted=20, black=20, car=20)
    spotted, black, car = (scores[own].mean(axis=0) for own in rows.values())
    assert next(sense_names(PHRASES, spotted, car[None], {})) == "jaguar (animal)"
    assert next(sense_names(PHRASES, car, spotted[None], {})) == "jaguar (car)"
    assert next(look_names(PHRASES, black, spotted[None])) == "black jaguar"


@given(st.floats(0, 1), st.floats(0, 20))
def test_however_sure_the_svm_is_only_meaning_crosses_the_default_alpha(by_look, distance):
    rho = rho_with_meaning(np.array([by_look]), np.array([distance]))[0]
    assert (rho >= DIFFERENT - 1e-9) == (distance >= 1 - 1e-9) or abs(distance - 1) < 1e-6
    assert rho_with_meaning(np.array([0.6]), np.zeros(1)) < 0.2  # synonyms, at the slider's low end


def test_meaning_keeps_an_unusual_member_and_drops_a_look_alike():
    looks, misfits = np.array([[0.0], [0.8], [0.4]]), np.array([[0.0], [12.0], [np.nan]])
    _, scores = clean.with_meaning(np.zeros((3, 1)), looks, misfits)
    assert (scores[:, 0] >= 0.5).tolist() == [True, False, False]
    assert scores[2] == 0.4
