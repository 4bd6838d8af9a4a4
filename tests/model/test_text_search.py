"""A library of made-up embeddings, in which each axis stands for one thing that a picture can show."""

import numpy as np
import pytest

from visdis.model.similarity import unit
from visdis.model.text_search import Library, LibraryQuery

WIDTH = 256
AXES = np.eye(WIDTH, dtype=np.float32)
SNOW, BOARD, SKI, SKATER, HAWK, STREET = AXES[:6]
OTHER_THINGS = AXES[6:]
TEXT_LENGTH = 20  # about what SigLIP's scores differ by between a true noun and a false one


def text(*parts):
    return TEXT_LENGTH * unit(sum(parts))


def pictures(count, *parts):
    noise = np.random.default_rng(count).normal(0, 0.01, (count, WIDTH))
    return unit(sum(parts) + noise).astype(np.float32)


def library(*groups, size=600):
    """Return a library that begins with these pictures, and goes on with pictures of other things."""
    shown = np.vstack(groups)
    others = pictures(size - len(shown), *OTHER_THINGS)
    nouns = np.vstack([text(SNOW, SKI), text(STREET), TEXT_LENGTH * OTHER_THINGS])
    return Library(np.vstack([shown, others]), nouns, np.ones(len(nouns), bool), np.zeros(WIDTH, np.float32))


def found(library, description, typed, **options):
    [rows] = library.search([LibraryQuery(description[None], **options)], typed)
    return set(rows.tolist())


def test_a_look_alike_in_the_same_scene_is_not_a_match():
    snowboard = text(SNOW, BOARD)
    slopes = library(pictures(20, SNOW, BOARD), pictures(30, SNOW, SKI))
    assert found(slopes, snowboard, snowboard) == set(range(20))


def test_a_look_alike_does_not_stand_in_for_what_is_absent():
    snowboard = text(SNOW, BOARD)
    assert not found(library(pictures(30, SNOW, SKI)), snowboard, snowboard)


@pytest.mark.parametrize(("skaters", "size", "is_found"), [(8, 600, True), (8, 6000, False), (80, 6000, True)])
def test_a_sense_that_the_keyword_does_not_fit_needs_more_pictures_than_chance_gives(skaters, size, is_found):
    parks = library(pictures(skaters, SKATER, -0.1 * HAWK), size=size)
    assert found(parks, text(HAWK, SKATER), text(HAWK)) == (set(range(skaters)) if is_found else set())


def test_three_pictures_that_the_keyword_fits_are_enough_in_any_library():
    assert found(library(pictures(3, HAWK), size=6000), text(HAWK), text(HAWK)) == {0, 1, 2}


def test_a_description_alone_does_not_find_a_proper_name():
    anyone, the_one = pictures(80, SKATER, -0.1 * HAWK), pictures(5, SKATER, HAWK)
    assert not found(library(anyone), text(HAWK, SKATER), text(HAWK), is_proper_name=True)
    assert found(library(the_one), text(HAWK, SKATER), text(HAWK), is_proper_name=True) == set(range(5))


def test_a_sense_does_not_take_the_pictures_that_another_fits_better():
    queries = [LibraryQuery(text(HAWK)[None]), LibraryQuery(text(HAWK, SKATER)[None])]
    birds, skaters = library(pictures(20, HAWK)).search(queries, text(HAWK))
    assert (len(birds), len(skaters)) == (20, 0)
